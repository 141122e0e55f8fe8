// SPDX-License-Identifier: Apache-2.0

// Sends a fused step through the requantisers twice: its sums become bytes, and those then meet the
// side operands. Any other step goes through once. finish_i must hold from an instruction's first
// step until its last is taken, which is only when that starts its second way.
module pecring_fuser #(
  localparam int unsigned ChannelWidth  = pecring_pkg::ChannelWidth,
  localparam int unsigned OutputBits    = pecring_pkg::OutputBits,
  localparam int unsigned StepLanes     = pecring_pkg::StepLanes,
  localparam int unsigned SumBits       = pecring_pkg::SumBits,
  localparam int unsigned TableRowBits  = pecring_pkg::TableRowBits,
  localparam int unsigned TableWordBits = pecring_pkg::TableWordBits,
  localparam int unsigned Steps         = 8,
  localparam int unsigned FirstWay      = 7
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,

  // Sums in
  input  logic                              in_valid_i,
  output logic                              in_ready_o,
  input  logic [StepLanes*SumBits-1:0]      sums_i,
  input  logic [StepLanes*OutputBits-1:0]   operands_i,
  input  logic [StepLanes*ChannelWidth-1:0] channels_i,
  input  pecring_pkg::finish_t              finish_i,
  input  logic                              tag_i,

  // Bytes out, with no back-pressure
  output logic                              out_valid_o,
  output logic [StepLanes*OutputBits-1:0]   bytes_o,
  output logic                              tag_o,

  // The function table, which is indexed by the unsigned byte
  input  logic                              table_write_i,
  input  logic [TableRowBits-1:0]           table_row_i,
  input  logic [TableWordBits-1:0]          table_data_i,

  // The step is its instruction's last
  input  logic                              closes_i
);

  localparam int unsigned FusedStepWidth = pecring_pkg::FusedStepWidth;
  localparam int unsigned StepsW         = $clog2(Steps+1);

  //////////////////////////
  // Between the two ways //
  //////////////////////////

  logic                     accepts;
  logic                     starts;
  logic                     arrives;
  pecring_pkg::fused_step_t new_step;
  logic                     step_valid;
  logic                     step_ready;
  pecring_pkg::fused_step_t step_data;
  logic [StepsW-1:0]        step_spare;

  assign new_step.operands = operands_i;
  assign new_step.tag      = tag_i;
  assign new_step.closes   = closes_i;

  pecring_fifo #(
    .Width(FusedStepWidth),
    .Depth(Steps)
  ) u_step_queue (
    .clk_i,
    .rst_ni,
    .push_i     (starts),
    .data_i     (new_step),
    .spare_o    (step_spare),
    .pop_valid_o(step_valid),
    .pop_ready_i(step_ready),
    .pop_data_o (step_data)
  );

  logic [FirstWay-1:0]             returning_d, returning_q;
  logic                            made_valid;
  logic                            made_ready;
  logic [StepLanes*OutputBits-1:0] made_data;
  logic [StepsW-1:0]               made_spare;

  assign returning_d = {returning_q[FirstWay-2:0], starts};

  pecring_fifo #(
    .Width(StepLanes*OutputBits),
    .Depth(Steps)
  ) u_made_queue (
    .clk_i,
    .rst_ni,
    .push_i     (returning_q[FirstWay-1]),
    .data_i     (bytes_o),
    .spare_o    (made_spare),
    .pop_valid_o(made_valid),
    .pop_ready_i(made_ready),
    .pop_data_o (made_data)
  );

  assign out_valid_o = arrives && !returning_q[FirstWay-1];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      returning_q <= '0;
    end else begin
      returning_q <= returning_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      step_queue_fills: cover (step_valid && (step_spare >> 1) == '0);
      made_queue_fills: cover (made_valid && (made_spare >> 1) == '0);
      finish_holds: assert (!step_valid || finish_i.fused.present);
    end
  end
`endif

  /////////////////////////////////////////////
  // Taking turns; the second way goes first //
  /////////////////////////////////////////////

  logic closing_d, closing_q;
  logic may_enter;
  assign may_enter  = !made_valid && !closing_q && (|step_spare);
  assign starts     = in_valid_i && may_enter && accepts && finish_i.fused.present;
  assign made_ready = accepts;
  assign step_ready = made_valid && made_ready;
  assign in_ready_o = accepts &&
                      (made_valid ? step_data.closes :
                       may_enter && !(finish_i.fused.present && closes_i));
  assign closing_d  = closing_q ? !in_ready_o : starts && closes_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      closing_q <= 1'b0;
    end else begin
      closing_q <= closing_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      sums_wait_for_a_second_way: cover (in_valid_i && made_valid && !closing_q);
    end
  end
`endif

  ///////////////////////////////
  // What the requantisers get //
  ///////////////////////////////

  logic [StepLanes*SumBits-1:0] either_sums;

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    logic [SumBits-1:0] sum;
    assign sum = sums_i[i*SumBits +: SumBits];
    assign either_sums[i*SumBits +: SumBits] = {sum[SumBits-1:OutputBits],
                                                made_valid ? made_data[i*OutputBits +: OutputBits] :
                                                sum[OutputBits-1:0]};
  end

  logic [StepLanes*ChannelWidth-1:0] either_channels;

  always_comb begin
    either_channels = channels_i;
    if (made_valid) begin
      either_channels[ChannelWidth-1:0] = finish_i.fused.channel;
    end
  end

  logic                 is_first_way;
  pecring_pkg::finish_t either_finish;
  assign is_first_way = finish_i.fused.present && !made_valid;

  always_comb begin
    either_finish = finish_i;
    if (is_first_way) begin
      either_finish.zero     = finish_i.fused.zero;
      either_finish.min      = finish_i.fused.min;
      either_finish.max      = finish_i.fused.max;
      either_finish.lookup   = finish_i.fused.lookup;
      either_finish.rounding = finish_i.fused.rounding;
      either_finish.combine  = pecring_pkg::CombineNone;
    end
  end

  pecring_requantisers u_requantisers (
    .clk_i,
    .rst_ni,
    .in_valid_i (made_valid || (in_valid_i && may_enter)),
    .in_ready_o (accepts),
    .sums_i     (either_sums),
    .operands_i (made_valid ? step_data.operands : operands_i),
    .channels_i (either_channels),
    .finish_i   (either_finish),
    .tag_i      (made_valid ? step_data.tag : tag_i),
    .out_valid_o(arrives),
    .bytes_o,
    .tag_o,
    .table_write_i,
    .table_row_i,
    .table_data_i
  );

  logic unused_spare;
  assign unused_spare = ^made_spare;

endmodule
