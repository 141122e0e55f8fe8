// SPDX-License-Identifier: Apache-2.0

// Takes a block of sums, so that the aggregator can start the next, and passes it on in steps of
// one sum for each requantiser. On the way it adds partial sums, a term a cycle, reads the step's
// channel constants, and tells the writer where the bytes will go.
module pecring_drain #(
  localparam int unsigned ChannelRowBits  = pecring_pkg::ChannelRowBits,
  localparam int unsigned LaneTotalBits   = pecring_pkg::LaneTotalBits,
  localparam int unsigned Lanes           = pecring_pkg::Lanes,
  localparam int unsigned ResultBytes     = pecring_pkg::ResultBytes,
  localparam int unsigned RunningDepth    = 3,
  localparam int unsigned NextTargetDepth = 13,
  localparam int unsigned NextSideDepth   = 8,
  localparam int unsigned BlockSteps      = 4
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           sums_valid_i,
  output logic                           sums_ready_o,
  input  logic [Lanes*LaneTotalBits-1:0] sums_data_i,

  // From the scan; pending_o says that a block is scanned and its sums have not come
  input  logic                           settings_valid_i,
  input  pecring_pkg::drain_settings_t   settings_i,
  input  logic                           target_valid_i,
  input  pecring_pkg::target_t           target_i,
  output logic                           settings_room_o,
  output logic                           target_room_o,
  input  logic                           side_valid_i,
  input  logic [ResultBytes*8-1:0]       side_i,
  output logic                           side_room_o,
  output logic                           pending_o,

  // To the requantisers and the writer
  output logic                           step_valid_o,
  input  logic                           step_ready_i,
  output pecring_pkg::step_t             step_data_o,
  output logic                           channel_read_o,
  output logic [ChannelRowBits-1:0]      channel_row_o,
  output logic                           result_valid_o,
  output pecring_pkg::result_t           result_place_o,
  input  logic                           result_room_i,

  // Buffer rows that are free again
  output pecring_pkg::rows_t             spent_o
);

  localparam int unsigned AddressBits        = pecring_pkg::AddressBits;
  localparam int unsigned DrainSettingsWidth = pecring_pkg::DrainSettingsWidth;
  localparam int unsigned SideTermBits       = pecring_pkg::SideTermBits;
  localparam int unsigned StepLanes          = pecring_pkg::StepLanes;
  localparam int unsigned StepWidth          = pecring_pkg::StepWidth;
  localparam int unsigned TargetWidth        = pecring_pkg::TargetWidth;
  localparam int unsigned LanesW             = $clog2(Lanes+1);
  localparam int unsigned Log2BlockSteps     = $clog2(BlockSteps);
  localparam int unsigned NextSideDepthW     = $clog2(NextSideDepth+1);
  localparam int unsigned NextTargetDepthW   = $clog2(NextTargetDepth+1);
  localparam int unsigned RunningDepthW      = $clog2(RunningDepth+1);

  //////////////////////////////////
  // What the scan has sent ahead //
  //////////////////////////////////

  logic                         running_valid;
  logic                         running_ready;
  pecring_pkg::drain_settings_t running_data;
  logic [RunningDepthW-1:0]     running_spare;

  pecring_fifo #(
    .Width(DrainSettingsWidth),
    .Depth(RunningDepth)
  ) u_running_queue (
    .clk_i,
    .rst_ni,
    .push_i     (settings_valid_i),
    .data_i     (settings_i),
    .spare_o    (running_spare),
    .pop_valid_o(running_valid),
    .pop_ready_i(running_ready),
    .pop_data_o (running_data)
  );

  logic                        next_target_valid;
  logic                        next_target_ready;
  pecring_pkg::target_t        next_target_data;
  logic [NextTargetDepthW-1:0] next_target_spare;

  pecring_fifo #(
    .Width(TargetWidth),
    .Depth(NextTargetDepth)
  ) u_next_target_queue (
    .clk_i,
    .rst_ni,
    .push_i     (target_valid_i),
    .data_i     (target_i),
    .spare_o    (next_target_spare),
    .pop_valid_o(next_target_valid),
    .pop_ready_i(next_target_ready),
    .pop_data_o (next_target_data)
  );

  logic                      next_side_valid;
  logic                      next_side_ready;
  logic [ResultBytes*8-1:0]  next_side_data;
  logic [NextSideDepthW-1:0] next_side_spare;

  pecring_fifo #(
    .Width(ResultBytes*8),
    .Depth(NextSideDepth)
  ) u_next_side_queue (
    .clk_i,
    .rst_ni,
    .push_i     (side_valid_i),
    .data_i     (side_i),
    .spare_o    (next_side_spare),
    .pop_valid_o(next_side_valid),
    .pop_ready_i(next_side_ready),
    .pop_data_o (next_side_data)
  );

  // The walker sees these a cycle late. Its instructions start at least two cycles apart.
  logic settings_valid_late_q;
  logic target_valid_late_q;
  assign settings_room_o   = settings_valid_late_q;
  assign target_room_o     = target_valid_late_q;
  assign side_room_o       = next_side_spare >= NextSideDepthW'(2);
  assign pending_o         = next_target_valid;
  assign next_target_ready = sums_valid_i && sums_ready_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      settings_valid_late_q <= 1'b0;
      target_valid_late_q   <= 1'b0;
    end else begin
      settings_valid_late_q <= |running_spare;
      target_valid_late_q   <= next_target_spare > NextTargetDepthW'(1);
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      running_queue_fills: cover (running_valid && (running_spare >> 1) == '0);
      next_target_queue_fills: cover (next_target_valid && (next_target_spare >> 1) == '0);
      next_side_queue_fills: cover (next_side_valid && (next_side_spare >> 1) == '0);
      sums_have_a_target: assert (!sums_valid_i || (next_target_valid && running_valid));
    end
  end
`endif

  /////////////////////
  // Steps and terms //
  /////////////////////

  logic [Lanes*LaneTotalBits-1:0] block_q;
  pecring_pkg::target_t           target_q;
  logic                           full_d, full_q;
  logic                           valid_d, valid_q;
  logic [Log2BlockSteps-1:0]      index_d, index_q;
  logic [SideTermBits-1:0]        term_d, term_q;
  logic                           first_term_d, first_term_q;
  logic [LanesW-1:0]              lanes_left_d, lanes_left_q;
  logic                           last_step_d, last_step_q;
  logic                           last_term;
  logic                           go;
  logic                           step_ends;
  logic                           block_ends;

  assign last_term  = running_data.side != pecring_pkg::SideSums ||
                      term_q == running_data.side_terms;
  assign go         = full_q && result_room_i &&
                      (next_side_valid || running_data.side == pecring_pkg::SideNone) &&
                      (!valid_q || step_ready_i);
  assign step_ends  = go && last_term;
  assign block_ends = step_ends && last_step_q;

  always_comb begin
    index_d      = index_q;
    term_d       = term_q;
    lanes_left_d = lanes_left_q;
    last_step_d  = last_step_q;
    if (go) begin
      term_d = last_term ? 5'd1 : term_q + 1'b1;
    end
    if (step_ends) begin
      index_d = last_step_q ? '0 : index_q + 1'b1;
    end
    if (sums_ready_o) begin
      lanes_left_d = next_target_data.lanes;
      last_step_d  = next_target_data.lanes <= LanesW'(StepLanes);
    end else if (step_ends) begin
      lanes_left_d = lanes_left_q - LanesW'(StepLanes);
      last_step_d  = LanesW'(lanes_left_q - LanesW'(StepLanes)) <= LanesW'(StepLanes);
    end
  end

  assign first_term_d    = go ? last_term : first_term_q;
  assign sums_ready_o    = !full_q || block_ends;
  assign full_d          = sums_ready_o ? sums_valid_i : full_q;
  assign valid_d         = step_ends || (valid_q && !step_ready_i);
  assign step_valid_o    = valid_q;
  assign next_side_ready = go &&
                           (running_data.side == pecring_pkg::SideSums ||
                            (last_step_q && running_data.side != pecring_pkg::SideNone));
  assign running_ready   = block_ends && target_q.last;
  assign spent_o         = running_ready ? running_data.spent : '0;
  assign channel_read_o  = go;
  assign channel_row_o   = target_q.channel_row + ChannelRowBits'(index_q);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      full_q       <= 1'b0;
      valid_q      <= 1'b0;
      index_q      <= '0;
      term_q       <= 5'd1;
      first_term_q <= 1'b1;
    end else begin
      full_q       <= full_d;
      valid_q      <= valid_d;
      index_q      <= index_d;
      term_q       <= term_d;
      first_term_q <= first_term_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (sums_valid_i && sums_ready_o) begin
      block_q  <= sums_data_i;
      target_q <= next_target_data;
    end
    lanes_left_q <= lanes_left_d;
    last_step_q  <= last_step_d;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      adds_several_partial_sums: cover (go && !last_term);
    end
  end
`endif

  //////////////
  // The step //
  //////////////

  logic [StepLanes*LaneTotalBits-1:0] own;
  logic [StepLanes*LaneTotalBits-1:0] totals_d, totals_q;
  assign own = block_q[index_q*(StepLanes*LaneTotalBits) +: StepLanes*LaneTotalBits];

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    assign totals_d[i*LaneTotalBits +: LaneTotalBits] =
        go ?
        (first_term_q ? own[i*LaneTotalBits +: LaneTotalBits] :
         totals_q[i*LaneTotalBits +: LaneTotalBits]) +
        ((running_data.side == pecring_pkg::SideSums) ?
         next_side_data[i*LaneTotalBits +: LaneTotalBits] : '0) :
        totals_q[i*LaneTotalBits +: LaneTotalBits];
  end

  logic [StepLanes*8-1:0] operands_step_q;
  logic                   raw_step_q;
  logic                   ends_step_q;
  logic                   closes_step_q;
  pecring_pkg::finish_t   finish_step_q;

  assign step_data_o.sums     = totals_q;
  assign step_data_o.operands = operands_step_q;
  assign step_data_o.raw      = raw_step_q;
  assign step_data_o.last     = ends_step_q;
  assign step_data_o.closes   = closes_step_q;
  assign step_data_o.finish   = finish_step_q;

  always_ff @(posedge clk_i) begin
    totals_q <= totals_d;
    if (go) begin
      operands_step_q <= (running_data.side == pecring_pkg::SideBytes ||
                          running_data.side == pecring_pkg::SideScalar) ?
                         ((running_data.side == pecring_pkg::SideBytes) ?
                          next_side_data[index_q*(StepLanes*8) +: StepLanes*8] :
                          {StepLanes{next_side_data[7:0]}}) : '0;
      raw_step_q      <= running_data.raw;
      ends_step_q     <= last_step_q;
      closes_step_q   <= last_step_q && target_q.last;
      finish_step_q   <= running_data.finish;
    end
  end

  ///////////////////
  // Where it goes //
  ///////////////////

  // Raw sums are stored a step at a time, and bytes a block at a time.
  // So are the 16-bit values of single lanes.
  logic by_step;
  assign by_step                = running_data.raw ||
                                  (running_data.finish.wide != pecring_pkg::WideOpNone &&
                                   !running_data.finish.paired);
  assign result_valid_o         = step_ends && (by_step || last_step_q);
  assign result_place_o.shared  = running_data.shared;
  assign result_place_o.address = target_q.dest +
                                  (by_step ?
                                   (running_data.raw ?
                                    AddressBits'(index_q) * AddressBits'(StepLanes*4) :
                                    AddressBits'(index_q) * AddressBits'(StepLanes*2)) : '0);
  assign result_place_o.bytes   = by_step ?
                                  (running_data.raw ?
                                   (last_step_q ? lanes_left_q : LanesW'(StepLanes)) << 2 :
                                   (last_step_q ? lanes_left_q : LanesW'(StepLanes)) << 1) :
                                  target_q.lanes;
  assign result_place_o.last    = target_q.last && last_step_q;

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(StepWidth)) u_step_checker (
    .clk_i,
    .rst_ni,
    .valid_i(step_valid_o),
    .ready_i(step_ready_i),
    .data_i (step_data_o)
  );
`endif

endmodule
