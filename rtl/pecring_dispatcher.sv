// Collects each instruction, a word a cycle, and hands it to its unit with the turn at which it may
// start. It stops for good at an illegal instruction or another build's program.
module pecring_dispatcher (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic                    word_valid_i,
  output logic                    word_ready_o,
  input  logic [255:0]            word_data_i,
  input  logic [127:0]            bases_i,

  // The units' queues, and the tracker
  output logic [10:0]             push_o,
  input  logic [10:0]             room_i,
  output pecring_pkg::message_t   message_o,
  output pecring_pkg::errand_t    errand_o,
  output logic                    dispatch_o,
  output logic [3:0]              unit_o,
  input  logic                    window_room_i,
  input  logic [8:0]              dispatched_i,
  input  logic [8:0]              retired_i,
  output logic                    set_layer_o,
  output pecring_pkg::set_layer_t new_layer_o,

  // The rest of the first run of code
  output logic                    rest_valid_o,
  input  logic                    rest_ready_i,
  output pecring_pkg::block_t     rest_data_o,

  // Fused groups
  output logic                    set_stage_o,
  output pecring_pkg::set_stage_t new_stage_o,
  output logic                    run_valid_o,
  input  logic                    run_ready_i,
  output pecring_pkg::run_t       run_data_o,
  input  logic                    part_valid_i,
  output logic                    part_ready_o,
  input  pecring_pkg::part_t      part_data_i,

  // The end of the job
  output logic                    ended_o,
  output logic                    foreign_o,
  output logic                    illegal_o
);

  localparam int unsigned BeginWidth    = pecring_pkg::BeginWidth;
  localparam int unsigned BlockWidth    = pecring_pkg::BlockWidth;
  localparam int unsigned ComputeWidth  = pecring_pkg::ComputeWidth;
  localparam int unsigned RunWidth      = pecring_pkg::RunWidth;
  localparam int unsigned SetLayerWidth = pecring_pkg::SetLayerWidth;
  localparam int unsigned SetStageWidth = pecring_pkg::SetStageWidth;
  localparam int unsigned TransferWidth = pecring_pkg::TransferWidth;

  ////////////////
  // Collecting //
  ////////////////

  logic [511:0] code_q;
  logic         index_d, index_q;
  logic         complete_d, complete_q;
  logic         leaves;
  logic [3:0]   arriving;
  logic         last_index;

  assign arriving = index_q ? code_q[3:0] : word_data_i[3:0];

  always_comb begin
    unique case (arriving)
      pecring_pkg::OpcodeCompute: last_index = 1'b1;
      pecring_pkg::OpcodeStage: last_index = 1'b1;
      default: last_index = 1'b0;
    endcase
  end

  assign word_ready_o = !complete_q || leaves;
  assign index_d      = (word_valid_i && word_ready_o) ?
                        ((index_q == last_index) ? 1'b0 : index_q + 1'b1) : index_q;
  assign complete_d   = (word_valid_i && word_ready_o && index_q == last_index) || !word_ready_o;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 2; i++) begin
      if (word_valid_i && word_ready_o && index_q == 1'(i)) begin
        code_q[i*256 +: 256] <= word_data_i;
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      index_q    <= 1'b0;
      complete_q <= 1'b0;
    end else begin
      index_q    <= index_d;
      complete_q <= complete_d;
    end
  end

  //////////////
  // Decoding //
  //////////////

  pecring_pkg::header_t   header;
  pecring_pkg::begin_t    start;
  pecring_pkg::compute_t  compute;
  pecring_pkg::transfer_t transfer;
  logic [8:0]             turn;
  logic                   compute_legal;
  logic                   transfer_legal;
  pecring_pkg::errand_t   errand;

  assign header             = code_q[13:0];
  assign start              = code_q[16 +: BeginWidth];
  assign compute            = code_q[16 +: ComputeWidth];
  assign transfer           = code_q[16 +: TransferWidth];
  assign new_layer_o        = code_q[16 +: SetLayerWidth];
  assign new_stage_o        = code_q[16 +: SetStageWidth];
  assign run_data_o         = code_q[16 +: RunWidth];
  assign rest_data_o.offset = 28'd512;
  assign rest_data_o.bytes  = start.more_bytes;
  assign turn               = dispatched_i - 9'(header.overlap);

  pecring_relocator u_relocator (
    .turn_i          (turn),
    .in_part_i       (header.in_part),
    .part_i          (part_data_i),
    .bases_i,
    .compute_i       (compute),
    .message_o,
    .compute_legal_o (compute_legal),
    .transfer_i      (transfer),
    .errand_o        (errand),
    .transfer_legal_o(transfer_legal)
  );

  assign unit_o = (header.opcode == pecring_pkg::OpcodeCompute) ? 4'(compute.core) :
                  (transfer.carrier == pecring_pkg::CarrierCore) ? 4'(transfer.core) + 4'd4 :
                  4'(transfer.carrier) + 4'd8;

  /////////////////
  // Dispatching //
  /////////////////

  logic begun_d, begun_q;
  logic legal;
  logic able;
  logic has_room;

  assign has_room = room_i[unit_o] && window_room_i;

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
        able  = $signed(retired_i - turn) >= 9'sd0;
      end
      pecring_pkg::OpcodeCompute: begin
        legal = begun_q && compute_legal;
        able  = has_room;
      end
      pecring_pkg::OpcodeTransfer: begin
        legal = begun_q && transfer_legal;
        able  = has_room;
      end
      pecring_pkg::OpcodeStage: begin
        legal = begun_q;
        able  = 1'b1;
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

  logic        live;
  logic        offered;
  logic [10:0] chosen;

  assign illegal_o  = complete_q && !legal;
  assign foreign_o  = complete_q && header.opcode == pecring_pkg::OpcodeBegin &&
                      start.fingerprint != pecring_pkg::Fingerprint;
  assign live       = complete_q && legal && (!header.in_part || part_valid_i);
  assign leaves     = live && able;
  assign begun_d    = begun_q || leaves;
  assign offered    = live && window_room_i &&
                      (header.opcode == pecring_pkg::OpcodeCompute ||
                       header.opcode == pecring_pkg::OpcodeTransfer);
  assign dispatch_o = offered && has_room;
  assign chosen     = offered ? (11'd1 << unit_o) & room_i : '0;

  // A transfer takes a cycle more, for its addresses to reach all the queues.
  logic [6:0]           carriers_q;
  pecring_pkg::errand_t errand_q;
  logic                 unused_padding;

  assign push_o         = {carriers_q, chosen[3:0]};
  assign errand_o       = errand_q;
  assign set_layer_o    = leaves && header.opcode == pecring_pkg::OpcodeLayer;
  assign set_stage_o    = leaves && header.opcode == pecring_pkg::OpcodeStage;
  assign rest_valid_o   = live && header.opcode == pecring_pkg::OpcodeBegin && !foreign_o;
  assign run_valid_o    = live && header.opcode == pecring_pkg::OpcodeRun;
  assign part_ready_o   = leaves && header.ends_part;
  assign ended_o        = live && header.opcode == pecring_pkg::OpcodeEnd &&
                          $signed(retired_i - turn) >= 9'sd0;
  assign unused_padding = ^{code_q[15:14], code_q[511:427]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      begun_q    <= 1'b0;
      carriers_q <= '0;
    end else begin
      begun_q    <= begun_d;
      carriers_q <= chosen[10:4];
    end
  end

  always_ff @(posedge clk_i) begin
    errand_q <= errand;
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(BlockWidth)) u_rest_checker (
    .clk_i, .rst_ni, .valid_i(rest_valid_o), .ready_i(rest_ready_i), .data_i(rest_data_o)
  );
  pecring_stream_checker #(.Width(RunWidth)) u_run_checker (
    .clk_i, .rst_ni, .valid_i(run_valid_o), .ready_i(run_ready_i), .data_i(run_data_o)
  );
`endif

endmodule
