// SPDX-License-Identifier: Apache-2.0

// A clock gate; put the library's own here. A pulse of the clock passes, whole, if enable_i or
// test_enable_i is set just before it rises.
module pecring_clock_gate (
  input  logic clk_i,
  input  logic enable_i,
  input  logic test_enable_i,
  output logic clk_o
);

  logic enable_latched;

  always_latch begin
    if (!clk_i) begin
      enable_latched = enable_i || test_enable_i;
    end
  end

  assign clk_o = clk_i && enable_latched;

endmodule
