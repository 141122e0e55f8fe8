// A Yosys techmap that puts every register on the solver's one clock. A clock's wire becomes a flag
// that says whether it pulses in this cycle, so gated clocks keep their meaning. A register with a
// reset starts at its reset value, and any other starts at any value.

(* techmap_celltype = "$dff" *)
module plain (CLK, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1;
  input CLK;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  \$ff #(.WIDTH(WIDTH)) state (.D(CLK ? D : Q), .Q(Q));
endmodule

(* techmap_celltype = "$adff" *)
module with_reset (CLK, ARST, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1, ARST_POLARITY = 0, ARST_VALUE = 0;
  input CLK, ARST;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  wire [WIDTH-1:0] value = ARST_VALUE;
  \$aldff #(.WIDTH(WIDTH), .CLK_POLARITY(CLK_POLARITY), .ALOAD_POLARITY(ARST_POLARITY))
      loaded (.CLK(CLK), .ALOAD(ARST), .AD(value), .D(D), .Q(Q));
endmodule

// A mutant may change the reset value.
(* techmap_celltype = "$aldff" *)
module with_load (CLK, ALOAD, AD, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1, ALOAD_POLARITY = 0;
  input CLK, ALOAD;
  input [WIDTH-1:0] AD, D;
  output [WIDTH-1:0] Q;

  wire resets = ALOAD == ALOAD_POLARITY;
  // It holds the difference from the reset value, and so starts at 0.
  (* init = {WIDTH{1'b0}} *) wire [WIDTH-1:0] held;
  assign Q = resets ? AD : held ^ AD;
  \$ff #(.WIDTH(WIDTH)) state (.D((CLK && !resets ? D : Q) ^ AD), .Q(held));
endmodule

// The only latch is a clock gate's, which passes the enable from before the pulse.
(* techmap_celltype = "$dlatch" *)
module gate_latch (EN, D, Q);
  parameter WIDTH = 1, EN_POLARITY = 0;
  input EN;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  assign Q = D;
endmodule
