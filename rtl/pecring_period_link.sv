// SPDX-License-Identifier: Apache-2.0

// Passes the larger of its PEC's period and the one from the tail's side towards the head, and the
// sync period back. Each hop takes a cycle and nothing stalls. All links get their own periods
// together, so each queues its own until the chain reaches it.
module pecring_period_link #(
  localparam int unsigned PeriodBits   = pecring_pkg::PeriodBits,
  localparam int unsigned WaitingDepth = 5
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  own_valid_i,
  input  logic [PeriodBits-1:0] own_period_i,

  // Towards the head: the largest period so far
  input  logic                  up_valid_i,
  input  logic [PeriodBits-1:0] up_period_i,
  output logic                  up_valid_o,
  output logic [PeriodBits-1:0] up_period_o,

  // Back towards the tail: the sync period
  input  logic                  down_valid_i,
  input  logic [PeriodBits-1:0] down_period_i,
  output logic                  down_valid_o,
  output logic [PeriodBits-1:0] down_period_o
);

  localparam int unsigned WaitingDepthW = $clog2(WaitingDepth+1);

  logic                     waiting_valid;
  logic                     waiting_ready;
  logic [PeriodBits-1:0]    waiting_data;
  logic [WaitingDepthW-1:0] waiting_spare;

  pecring_fifo #(
    .Width(PeriodBits),
    .Depth(WaitingDepth)
  ) u_waiting_queue (
    .clk_i,
    .rst_ni,
    .push_i     (own_valid_i),
    .data_i     (own_period_i),
    .spare_o    (waiting_spare),
    .pop_valid_o(waiting_valid),
    .pop_ready_i(waiting_ready),
    .pop_data_o (waiting_data)
  );

  logic                  unused_spare;
  logic                  up_valid_q;
  logic [PeriodBits-1:0] up_q;
  logic                  down_valid_q;
  logic [PeriodBits-1:0] down_q;

  assign waiting_ready = up_valid_i;
  assign unused_spare  = ^waiting_spare;
  assign up_valid_o    = up_valid_q;
  assign up_period_o   = up_q;
  assign down_valid_o  = down_valid_q;
  assign down_period_o = down_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      up_valid_q   <= 1'b0;
      down_valid_q <= 1'b0;
    end else begin
      up_valid_q   <= waiting_valid && waiting_ready;
      down_valid_q <= down_valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    up_q   <= (waiting_data > up_period_i) ? waiting_data : up_period_i;
    down_q <= down_period_i;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      waiting_queue_fills: cover (waiting_valid && (waiting_spare >> 1) == '0);
      longer_sync_period_comes_back: cover (down_valid_i && down_period_i > 6'd1);
      own_period_wins: cover (waiting_valid && waiting_ready && waiting_data > up_period_i);
      passed_period_wins: cover (waiting_valid && waiting_ready && waiting_data < up_period_i);
    end
  end
`endif

endmodule
