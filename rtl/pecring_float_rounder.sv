// SPDX-License-Identifier: Apache-2.0

// Rounds a two's complement number to the 24 significant bits of a float32, with ties to even. It
// is combinational.
module pecring_float_rounder #(
  localparam int unsigned FloatBits  = pecring_pkg::FloatBits,
  localparam int unsigned TotalBits  = pecring_pkg::TotalBits,
  localparam int unsigned ExcessBits = TotalBits-1-FloatBits
) (
  input  logic signed [TotalBits-1:0] value_i,
  input  logic                        enable_i,
  output logic signed [TotalBits-1:0] rounded_o
);

  // Inverting is one short of negating. That matters only to a power of two, which is exact anyway.
  logic [ExcessBits-1:0] dropped;

  always_comb begin
    dropped = enable_i ? value_i[FloatBits +: ExcessBits] ^ {ExcessBits{value_i[TotalBits-1]}} : '0;
    dropped = dropped | (dropped >> 1);
    dropped = dropped | (dropped >> 2);
    dropped = dropped | (dropped >> 4);
    dropped = dropped | (dropped >> 8);
    dropped = dropped | (dropped >> 16);
  end

  logic [ExcessBits-1:0] half;
  assign half = dropped & ~(dropped >> 1);

  // It goes up from a half on, unless that is all and the last place is even.
  logic [ExcessBits:0]  others;
  logic                 up;
  logic [TotalBits-1:0] filled;
  logic [TotalBits-1:0] carries;

  assign others    = {half, 1'b0} | (ExcessBits+1)'($unsigned(dropped >> 1));
  assign up        = (|(value_i[ExcessBits-1:0] & half)) && (|(value_i[ExcessBits:0] & others));
  assign filled    = $unsigned(value_i) | TotalBits'(dropped);
  assign carries   = filled ^ (filled + 1'b1);
  assign rounded_o = ($unsigned(value_i) ^ (up ? carries : '0)) & ~(TotalBits'(dropped));

endmodule
