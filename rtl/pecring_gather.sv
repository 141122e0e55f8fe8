// SPDX-License-Identifier: Apache-2.0

// Requantises each step and gathers a block's bytes into one result. Raw sums go round the
// requantisers once those are empty, so results stay in order.
module pecring_gather #(
  localparam int unsigned ChannelWidth  = pecring_pkg::ChannelWidth,
  localparam int unsigned ResultBytes   = pecring_pkg::ResultBytes,
  localparam int unsigned StepLanes     = pecring_pkg::StepLanes,
  localparam int unsigned TableRowBits  = pecring_pkg::TableRowBits,
  localparam int unsigned TableWordBits = pecring_pkg::TableWordBits,
  localparam int unsigned BlockSteps    = 4,
  localparam int unsigned InsideBits    = 5
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic                              step_valid_i,
  output logic                              step_ready_o,
  input  pecring_pkg::step_t                step_data_i,
  input  logic [StepLanes*ChannelWidth-1:0] channels_i,
  input  logic                              table_write_i,
  input  logic [TableRowBits-1:0]           table_row_i,
  input  logic [TableWordBits-1:0]          table_data_i,
  output logic                              gathered_valid_o,
  output logic [ResultBytes*8-1:0]          gathered_o
);

  localparam int unsigned Lanes            = pecring_pkg::Lanes;
  localparam int unsigned WideResultValues = pecring_pkg::WideResultValues;
  localparam int unsigned Log2BlockSteps   = $clog2(BlockSteps);

  logic                   is_wide;
  logic                   narrow;
  logic                   accepts;
  logic                   arrives;
  logic                   ends_block;
  logic [StepLanes*8-1:0] bytes;

  assign is_wide = !step_data_i.raw && step_data_i.finish.wide != pecring_pkg::WideOpNone;
  assign narrow  = !step_data_i.raw && !is_wide;

  pecring_fuser u_fuser (
    .clk_i,
    .rst_ni,
    .in_valid_i (step_valid_i && narrow),
    .in_ready_o (accepts),
    .sums_i     (step_data_i.sums),
    .operands_i (step_data_i.operands),
    .channels_i,
    .finish_i   (step_data_i.finish),
    .tag_i      (step_data_i.last),
    .out_valid_o(arrives),
    .bytes_o    (bytes),
    .tag_o      (ends_block),
    .table_write_i,
    .table_row_i,
    .table_data_i,
    .closes_i   (step_data_i.closes)
  );

  logic [Log2BlockSteps-1:0]         index_d, index_q;
  logic [BlockSteps*StepLanes*8-1:0] block_q;
  assign index_d = arrives ? (ends_block ? '0 : index_q + 1'b1) : index_q;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < BlockSteps; i++) begin
      if (arrives && index_q == Log2BlockSteps'(i)) begin
        block_q[i*StepLanes*8 +: StepLanes*8] <= bytes;
      end
    end
  end

  logic                  complete_q;
  logic [InsideBits-1:0] blocks_inside_d, blocks_inside_q;
  logic                  empty_q;

  assign blocks_inside_d = blocks_inside_q +
                           InsideBits'(step_valid_i && step_ready_o && narrow && step_data_i.last) -
                           InsideBits'(complete_q);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      index_q         <= '0;
      complete_q      <= 1'b0;
      blocks_inside_q <= '0;
      empty_q         <= 1'b1;
    end else begin
      index_q         <= index_d;
      complete_q      <= arrives && ends_block;
      blocks_inside_q <= blocks_inside_d;
      empty_q         <= blocks_inside_q == '0 && !(step_valid_i && narrow);
    end
  end

  /////////////////////////////////////////////////
  // 16-bit values wait for the requantisers too //
  /////////////////////////////////////////////////

  logic                           wide_ready;
  logic                           wide_complete;
  logic [WideResultValues*16-1:0] wide_values;

  pecring_wide_unit u_wide_unit (
    .clk_i,
    .rst_ni,
    .in_valid_i (step_valid_i && is_wide && empty_q),
    .in_ready_o (wide_ready),
    .sums_i     (step_data_i.sums),
    .operands_i (step_data_i.operands),
    .channels_i,
    .finish_i   (step_data_i.finish),
    .last_i     (step_data_i.last),
    .closes_i   (step_data_i.closes),
    .out_valid_o(wide_complete),
    .values_o   (wide_values)
  );

  assign step_ready_o     = step_data_i.raw ? empty_q : is_wide ? wide_ready : accepts;
  assign gathered_valid_o = complete_q || (step_valid_i && step_ready_o && step_data_i.raw) ||
                            wide_complete;
  assign gathered_o       = complete_q ? block_q[Lanes*8-1:0] :
                            wide_complete ? wide_values : step_data_i.sums;

endmodule
