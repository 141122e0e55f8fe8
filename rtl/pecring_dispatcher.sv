// SPDX-License-Identifier: Apache-2.0

// Hands each instruction to its unit with the turn at which it may start, and each Compute with the
// latest Layer. What goes to the units is registered. It stops for good at an illegal instruction
// or another build's program.
module pecring_dispatcher #(
  localparam int unsigned AxiAddressBits   = pecring_pkg::AxiAddressBits,
  localparam int unsigned Buffers          = pecring_pkg::Buffers,
  localparam int unsigned CodeWordBytes    = pecring_pkg::CodeWordBytes,
  localparam int unsigned InstructionWords = pecring_pkg::InstructionWords,
  localparam int unsigned OffsetBits       = pecring_pkg::OffsetBits,
  localparam int unsigned OwnerBits        = pecring_pkg::OwnerBits,
  localparam int unsigned ReadAheadBits    = pecring_pkg::ReadAheadBits,
  localparam int unsigned TurnBits         = pecring_pkg::TurnBits,
  localparam int unsigned Units            = pecring_pkg::Units
) (
  input  logic                                        clk_i,
  input  logic                                        rst_ni,
  input  logic                                        instruction_valid_i,
  output logic                                        instruction_ready_o,
  input  logic [InstructionWords*8*CodeWordBytes-1:0] instruction_data_i,
  input  logic [Buffers*AxiAddressBits-1:0]           bases_i,

  // The units, and the tracker
  output logic [Units-1:0]                            push_o,
  input  logic [Units-1:0]                            taken_i,
  output pecring_pkg::message_t                       message_o,
  output pecring_pkg::transfer_order_t                transfer_order_o,
  output logic                                        dispatch_o,
  output logic [OwnerBits-1:0]                        owner_o,
  input  logic                                        window_room_i,
  input  logic [TurnBits-1:0]                         dispatched_i,
  input  logic [TurnBits-1:0]                         retired_i,

  // What Begin says: the bytes of code after the first block, and how far reads run ahead
  output logic                                        rest_valid_o,
  input  logic                                        rest_ready_i,
  output logic [OffsetBits-1:0]                       rest_data_o,
  output logic [ReadAheadBits-1:0]                    read_ahead_o,

  // Fused groups
  output logic                                        stage_valid_o,
  input  logic                                        stage_ready_i,
  output pecring_pkg::set_stage_t                     stage_data_o,
  output logic                                        run_valid_o,
  input  logic                                        run_ready_i,
  output pecring_pkg::run_t                           run_data_o,
  input  logic                                        part_valid_i,
  output logic                                        part_ready_o,
  input  pecring_pkg::part_t                          part_data_i,

  // The end of the job
  output logic                                        ended_o,
  output logic                                        foreign_o,
  output logic                                        illegal_o
);

  localparam int unsigned BeginWidth    = pecring_pkg::BeginWidth;
  localparam int unsigned ComputeWidth  = pecring_pkg::ComputeWidth;
  localparam int unsigned Cores         = pecring_pkg::Cores;
  localparam int unsigned HeaderBits    = pecring_pkg::HeaderBits;
  localparam int unsigned HeaderWidth   = pecring_pkg::HeaderWidth;
  localparam int unsigned LayerWidth    = pecring_pkg::LayerWidth;
  localparam int unsigned RunWidth      = pecring_pkg::RunWidth;
  localparam int unsigned SetStageWidth = pecring_pkg::SetStageWidth;
  localparam int unsigned TransferWidth = pecring_pkg::TransferWidth;

  //////////////
  // Decoding //
  //////////////

  pecring_pkg::header_t         header;
  pecring_pkg::begin_t          start;
  pecring_pkg::layer_t          layer;
  pecring_pkg::compute_t        compute;
  pecring_pkg::transfer_t       transfer;
  logic [TurnBits-1:0]          turn;
  logic                         compute_legal;
  logic                         transfer_legal;
  pecring_pkg::compute_t        op;
  pecring_pkg::transfer_order_t transfer_order;

  assign header       = instruction_data_i[HeaderWidth-1:0];
  assign start        = instruction_data_i[HeaderBits +: BeginWidth];
  assign layer        = instruction_data_i[HeaderBits +: LayerWidth];
  assign compute      = instruction_data_i[HeaderBits +: ComputeWidth];
  assign transfer     = instruction_data_i[HeaderBits +: TransferWidth];
  assign stage_data_o = instruction_data_i[HeaderBits +: SetStageWidth];
  assign run_data_o   = instruction_data_i[HeaderBits +: RunWidth];
  assign rest_data_o  = start.more_bytes;
  assign turn         = dispatched_i - TurnBits'(header.overlap);

  // The drive mode. A group's parts all come between its Run and the next.
  logic data_driven_d, data_driven_q;
  assign data_driven_d = (run_valid_o && run_ready_i) ? run_data_o.data_driven : data_driven_q;

  pecring_relocator u_relocator (
    .turn_i          (turn),
    .in_part_i       (header.in_part),
    .data_driven_i   (data_driven_q),
    .part_i          (part_data_i),
    .bases_i,
    .compute_i       (compute),
    .op_o            (op),
    .compute_legal_o (compute_legal),
    .transfer_i      (transfer),
    .transfer_order_o(transfer_order),
    .transfer_legal_o(transfer_legal)
  );

  logic [OwnerBits-1:0] unit;
  assign unit = (header.opcode == pecring_pkg::OpcodeCompute) ? OwnerBits'(compute.core) :
                (transfer.carrier == pecring_pkg::CarrierCore) ?
                OwnerBits'(transfer.core) + OwnerBits'(Cores) :
                OwnerBits'(transfer.carrier) + OwnerBits'(2*Cores);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      data_driven_q <= 1'b0;
    end else begin
      data_driven_q <= data_driven_d;
    end
  end

  /////////////////
  // Dispatching //
  /////////////////

  logic [Units-1:0] sent;
  logic [Units-1:0] room;

  pecring_credits u_credits (
    .clk_i,
    .rst_ni,
    .sent_i(sent),
    .taken_i,
    .room_o(room)
  );

  logic [Units-1:0] places;
  logic             begun_d, begun_q;
  logic             has_layer_d, has_layer_q;
  logic             legal;
  logic             able;

  assign places = window_room_i ? (11'd1 << unit) & room : '0;

  always_comb begin
    unique case (header.opcode)
      pecring_pkg::OpcodeBegin: begin
        legal = !begun_q;
        able  = rest_ready_i && !foreign_o;
      end
      pecring_pkg::OpcodeNop: begin
        legal = begun_q;
        able  = 1'b1;
      end
      pecring_pkg::OpcodeLayer: begin
        legal = begun_q;
        able  = 1'b1;
      end
      pecring_pkg::OpcodeCompute: begin
        legal = has_layer_q && compute_legal;
        able  = |places;
      end
      pecring_pkg::OpcodeTransfer: begin
        legal = begun_q && transfer_legal;
        able  = |places;
      end
      pecring_pkg::OpcodeStage: begin
        legal = begun_q;
        able  = stage_ready_i;
      end
      pecring_pkg::OpcodeRun: begin
        legal = begun_q;
        able  = run_ready_i;
      end
      pecring_pkg::OpcodeEnd: begin
        legal = begun_q;
        able  = 1'b0;
      end
      default: {legal, able} = '0;
    endcase
  end

  logic live;
  logic runs_layer;
  assign live                = instruction_valid_i && legal && (!header.in_part || part_valid_i);
  assign instruction_ready_o = live && able;
  assign begun_d             = begun_q || instruction_ready_o;
  assign runs_layer          = layer.op <= pecring_pkg::OperatorLayerNorm &&
                               layer.operands <= pecring_pkg::OperandsWords &&
                               layer.finish.wide <= pecring_pkg::WideOpMin &&
                               layer.finish.combine <= pecring_pkg::CombineFloatSubtract;
  assign has_layer_d         = (live && header.opcode == pecring_pkg::OpcodeLayer) ? runs_layer :
                               has_layer_q;
  assign sent                = (live &&
                                (header.opcode == pecring_pkg::OpcodeCompute ||
                                 header.opcode == pecring_pkg::OpcodeTransfer)) ? places : '0;
  assign dispatch_o          = |sent;
  assign owner_o             = (header.opcode == pecring_pkg::OpcodeTransfer &&
                                transfer_order.prefetch) ? OwnerBits'(Units) : unit;
  assign rest_valid_o        = live && header.opcode == pecring_pkg::OpcodeBegin && !foreign_o;
  assign stage_valid_o       = live && header.opcode == pecring_pkg::OpcodeStage;
  assign run_valid_o         = live && header.opcode == pecring_pkg::OpcodeRun;
  assign part_ready_o        = instruction_ready_o && header.ends_part;
  assign illegal_o           = instruction_valid_i && !legal;
  assign foreign_o           = instruction_valid_i && header.opcode == pecring_pkg::OpcodeBegin &&
                               start.fingerprint != pecring_pkg::Fingerprint;
  assign ended_o             = live && header.opcode == pecring_pkg::OpcodeEnd &&
                               $signed(retired_i - turn) >= 9'sd0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      begun_q     <= 1'b0;
      has_layer_q <= 1'b0;
    end else begin
      begun_q     <= begun_d;
      has_layer_q <= has_layer_d;
    end
  end

  ////////////////////////
  // What the units see //
  ////////////////////////

  pecring_pkg::layer_t          layer_q;
  logic [TurnBits-1:0]          turn_sent_q;
  pecring_pkg::compute_t        op_sent_q;
  pecring_pkg::transfer_order_t transfer_order_q;
  logic [Units-1:0]             push_q;
  logic [ReadAheadBits-1:0]     read_ahead_d, read_ahead_q;
  logic                         unused_padding;

  assign message_o.turn   = turn_sent_q;
  assign message_o.op     = op_sent_q;
  assign message_o.layer  = layer_q;
  assign transfer_order_o = transfer_order_q;
  assign push_o           = push_q;
  assign read_ahead_d     = (instruction_valid_i && header.opcode == pecring_pkg::OpcodeBegin) ?
                            start.read_ahead : read_ahead_q;
  assign read_ahead_o     = read_ahead_q;
  assign unused_padding   = ^{instruction_data_i[15:14], instruction_data_i[511:423]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      push_q       <= '0;
      read_ahead_q <= 9'd48;
    end else begin
      push_q       <= sent;
      read_ahead_q <= read_ahead_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (instruction_valid_i && header.opcode == pecring_pkg::OpcodeLayer) begin
      layer_q <= layer;
    end
    if (instruction_valid_i && header.opcode == pecring_pkg::OpcodeCompute) begin
      turn_sent_q <= turn;
      op_sent_q   <= op;
    end
    if (instruction_valid_i && header.opcode == pecring_pkg::OpcodeTransfer) begin
      transfer_order_q <= transfer_order;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(OffsetBits)) u_rest_checker (
    .clk_i,
    .rst_ni,
    .valid_i(rest_valid_o),
    .ready_i(rest_ready_i),
    .data_i (rest_data_o)
  );

  pecring_stream_checker #(.Width(SetStageWidth)) u_stage_checker (
    .clk_i,
    .rst_ni,
    .valid_i(stage_valid_o),
    .ready_i(stage_ready_i),
    .data_i (stage_data_o)
  );

  pecring_stream_checker #(.Width(RunWidth)) u_run_checker (
    .clk_i,
    .rst_ni,
    .valid_i(run_valid_o),
    .ready_i(run_ready_i),
    .data_i (run_data_o)
  );
`endif

endmodule
