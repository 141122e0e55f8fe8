// SPDX-License-Identifier: Apache-2.0

// Moves every byte of a word up by amount_i places, round the top.
module pecring_rotator #(
  parameter  int unsigned Bytes     = 32,
  localparam int unsigned Width     = Bytes*8,
  localparam int unsigned Log2Bytes = $clog2(Bytes)
) (
  input  logic [Width-1:0]     data_i,
  input  logic [Log2Bytes-1:0] amount_i,
  output logic [Width-1:0]     data_o
);

  always_comb begin
    data_o = data_i;
    for (int i = 0; i < Log2Bytes; i++) begin
      if (amount_i[i]) begin
        data_o = (data_o << (2**i*8)) | (data_o >> (Width-2**i*8));
      end
    end
  end

endmodule
