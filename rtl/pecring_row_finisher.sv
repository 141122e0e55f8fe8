// SPDX-License-Identifier: Apache-2.0

// Shifts each value, rounds it with ties up, adds the zero point and clamps. A chunk of bytes
// leaves 2 cycles after its last value comes.
module pecring_row_finisher #(
  localparam int unsigned ChunkBytes    = pecring_pkg::ChunkBytes,
  localparam int unsigned RowFactorBits = pecring_pkg::RowFactorBits,
  localparam int unsigned RowShiftBits  = pecring_pkg::RowShiftBits,
  localparam int unsigned DroppedBits   = 13,
  localparam int unsigned HalvesBits    = RowFactorBits-DroppedBits
) (
  input  logic                            clk_i,
  input  logic                            rst_ni,
  input  logic                            valid_i,
  input  logic                            last_i,
  input  logic signed [RowFactorBits-1:0] value_i,
  input  logic [RowShiftBits-1:0]         shift_i,
  input  logic signed [7:0]               zero_i,
  output logic                            bytes_valid_o,
  output logic                            row_ends_o,
  output logic [8*ChunkBytes-1:0]         bytes_o
);

  localparam int unsigned Log2ChunkBytes = $clog2(ChunkBytes);

  /////////////////////////
  // Shift to half steps //
  /////////////////////////

  logic                         valid_q;
  logic                         last_held_q;
  logic signed [HalvesBits-1:0] halves_held_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q <= 1'b0;
    end else begin
      valid_q <= valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      last_held_q   <= last_i;
      halves_held_q <= $signed(value_i[DroppedBits +: HalvesBits]) >>> shift_i;
    end
  end

  /////////////////////////////
  // Round, clamp and gather //
  /////////////////////////////

  logic signed [HalvesBits:0] lifted;
  logic                       fits;
  logic [7:0]                 clamped;
  logic [Log2ChunkBytes-1:0]  place_d, place_q;
  logic [8*ChunkBytes-1:0]    chunk_q;

  assign lifted  = (HalvesBits+1)'(halves_held_q) +
                   (HalvesBits+1)'($signed({$unsigned(zero_i), 1'b1}));
  assign fits    = lifted[HalvesBits-1:8] == {(HalvesBits-8){lifted[HalvesBits]}};
  assign clamped = fits ? lifted[8:1] : {lifted[HalvesBits], {7{!lifted[HalvesBits]}}};
  assign place_d = valid_q ? (last_held_q ? '0 : place_q + 1'b1) : place_q;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < ChunkBytes; i++) begin
      if (valid_q && place_q == Log2ChunkBytes'(i)) begin
        chunk_q[i*8 +: 8] <= clamped;
      end
    end
  end

  logic complete_q;
  logic ended_q;
  logic unused_fractions;

  assign bytes_valid_o    = complete_q;
  assign row_ends_o       = ended_q;
  assign bytes_o          = chunk_q;
  assign unused_fractions = ^{value_i[DroppedBits-1:0], lifted[0]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      place_q    <= '0;
      complete_q <= 1'b0;
      ended_q    <= 1'b0;
    end else begin
      place_q    <= place_d;
      complete_q <= valid_q && (last_held_q || (&place_q));
      ended_q    <= valid_q && last_held_q;
    end
  end

endmodule
