// Rounds a two's complement number to the 24 significant bits of a float32, with ties to even. It
// is combinational.
module pecring_float_rounder #(
  localparam int unsigned TotalBits  = pecring_pkg::TotalBits,
  localparam int unsigned ExcessBits = TotalBits-25
) (
  input  logic signed [TotalBits-1:0] value_i,
  input  logic                        enable_i,
  output logic signed [TotalBits-1:0] rounded_o
);

  // Inverting is one short of negating. That matters only to a power of two, which is exact anyway.
  logic [ExcessBits-1:0] dropped;

  always_comb begin
    dropped = enable_i ? value_i[24 +: ExcessBits] ^ {ExcessBits{value_i[TotalBits-1]}} : '0;
    dropped = dropped | (dropped >> 1);
    dropped = dropped | (dropped >> 2);
    dropped = dropped | (dropped >> 4);
    dropped = dropped | (dropped >> 8);
    dropped = dropped | (dropped >> 16);
  end

  logic [ExcessBits-1:0] half;
  logic                  tie;
  assign half = dropped & ~(dropped >> 1);
  assign tie  = (value_i[ExcessBits-1:0] & dropped) == half;

  // A tie goes up, and clearing the last place as well makes it even.
  logic [ExcessBits:0] cleared;
  assign cleared   = tie ? {dropped, dropped[0]} : {1'b0, dropped};
  assign rounded_o = ($unsigned(value_i) + TotalBits'(half)) & ~(TotalBits'(cleared));

endmodule
