// SPDX-License-Identifier: Apache-2.0

// The weights of one multiplier in every lane, in single-port RAM. A read and a write never come
// together.
module pecring_weight_ram #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned WeightRowBits  = pecring_pkg::WeightRowBits
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic                      fill_valid_i,
  input  logic [WeightRowBits-1:0]  fill_row_i,
  input  logic [15:0]               fill_mask_i,
  input  logic [BlockBytesBits-1:0] fill_data_i,

  // The word comes a cycle after a read, and holds
  input  logic                      read_i,
  input  logic [WeightRowBits-1:0]  row_i,
  output logic [BlockBytesBits-1:0] word_o
);

  pecring_ram_1rw #(
    .Width(BlockBytesBits),
    .Depth(256),
    .Slice(8)
  ) u_rows (
    .clk_i,
    .select_i    (fill_valid_i || read_i),
    .write_i     (fill_valid_i),
    .address_i   (fill_valid_i ? fill_row_i : row_i),
    .write_mask_i(fill_mask_i),
    .write_data_i(fill_data_i),
    .read_data_o (word_o)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      has_one_port: assert (!(read_i && fill_valid_i));
    end
  end
`endif

endmodule
