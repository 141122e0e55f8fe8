// SPDX-License-Identifier: Apache-2.0

// Keeps the largest value of the chunks since the first. It shows a chunk from the next cycle on.
module pecring_row_peak #(
  localparam int unsigned ChunkBytes = pecring_pkg::ChunkBytes
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic                    valid_i,
  input  logic                    first_i,
  input  logic [8*ChunkBytes-1:0] chunk_i,
  output logic [7:0]              largest_o
);

  logic [31:0] best_4;

  for (genvar i = 0; i < 4; i++) begin : gen_best_4
    assign best_4[i*8 +: 8] = ($signed(chunk_i[2*i*8 +: 8]) < $signed(chunk_i[(2*i+1)*8 +: 8])) ?
                              chunk_i[(2*i+1)*8 +: 8] : chunk_i[2*i*8 +: 8];
  end

  logic [15:0] best_2;

  for (genvar i = 0; i < 2; i++) begin : gen_best_2
    assign best_2[i*8 +: 8] = ($signed(best_4[2*i*8 +: 8]) < $signed(best_4[(2*i+1)*8 +: 8])) ?
                              best_4[(2*i+1)*8 +: 8] : best_4[2*i*8 +: 8];
  end

  logic        counts_q;
  logic [15:0] pair_held_q;
  logic        starts_held_q;
  logic [7:0]  best;
  logic [7:0]  earlier_q;

  assign best      = ($signed(pair_held_q[7:0]) < $signed(pair_held_q[15:8])) ? pair_held_q[15:8] :
                     pair_held_q[7:0];
  assign largest_o = starts_held_q ? best : ($signed(best) < $signed(earlier_q)) ? earlier_q : best;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      counts_q <= 1'b0;
    end else begin
      counts_q <= valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      pair_held_q   <= best_2;
      starts_held_q <= first_i;
    end
    if (counts_q) begin
      earlier_q <= largest_o;
    end
  end

endmodule
