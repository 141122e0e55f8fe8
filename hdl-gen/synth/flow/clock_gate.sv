// Stands in for the clock gate's wrapper. The flow puts the library's own gate in its place.
(* blackbox *)
module `CLOCK_GATE (
  input  logic clk_i, enable_i, test_enable_i,
  output logic clk_o
);
endmodule
