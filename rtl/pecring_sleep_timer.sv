// SPDX-License-Identifier: Apache-2.0

// Passes the clock in each cycle in which it is needed, and for a few more, so that the unit behind
// it comes to rest. It also runs in reset and just after.
module pecring_sleep_timer #(
  localparam int unsigned LingerCycles = 15
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic test_mode_i,
  input  logic needed_i,
  output logic clk_o,
  output logic asleep_o
);

  localparam int unsigned LingerCyclesW = $clog2(LingerCycles+1);

  logic [LingerCyclesW-1:0] left_d, left_q;
  assign asleep_o = left_q == '0;

  always_comb begin
    left_d = left_q;
    if (needed_i) begin
      left_d = LingerCyclesW'(LingerCycles);
    end else if (!asleep_o) begin
      left_d = left_q - 1'b1;
    end
  end

  pecring_clock_gate u_gate (
    .clk_i,
    .enable_i     (needed_i || !asleep_o),
    .test_enable_i(test_mode_i),
    .clk_o
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      left_q <= LingerCyclesW'(LingerCycles);
    end else begin
      left_q <= left_d;
    end
  end

endmodule
