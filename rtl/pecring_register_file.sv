// SPDX-License-Identifier: Apache-2.0

// A few words in flops, or in an FPGA's distributed RAM. The read is combinational, and shows a
// write from the next cycle on.
module pecring_register_file #(
  parameter int unsigned Width       = 256,
  parameter int unsigned Depth       = 32,
  parameter int unsigned AddressBits = 5
) (
  input  logic                   clk_i,

  // Write port
  input  logic                   write_i,
  input  logic [AddressBits-1:0] write_address_i,
  input  logic [Width-1:0]       write_data_i,

  // Read port
  input  logic [AddressBits-1:0] read_address_i,
  output logic [Width-1:0]       read_data_o
);

  logic [Width-1:0] words_q [Depth];

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      words_q[write_address_i] <= write_data_i;
    end
  end

  assign read_data_o = words_q[read_address_i];

endmodule
