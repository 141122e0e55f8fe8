// SPDX-License-Identifier: Apache-2.0

// A single-port RAM; put vendor macros here. In a cycle with select_i it writes the slices in the
// mask if write_i is set, and else reads. Read data comes one cycle later and holds until the next
// read, through writes too.
module pecring_ram_1rw #(
  parameter  int unsigned Width     = 74,
  parameter  int unsigned Depth     = 192,
  parameter  int unsigned Slice     = 74,
  localparam int unsigned Log2Depth = $clog2(Depth)
) (
  input  logic                   clk_i,
  input  logic                   select_i,
  input  logic                   write_i,
  input  logic [Log2Depth-1:0]   address_i,
  input  logic [Width/Slice-1:0] write_mask_i,
  input  logic [Width-1:0]       write_data_i,
  output logic [Width-1:0]       read_data_o
);

  logic [Width-1:0] words_q [Depth];

  always_ff @(posedge clk_i) begin
    if (select_i) begin
      if (write_i) begin
        for (int i = 0; i < Width/Slice; i++) begin
          if (write_mask_i[i]) begin
            words_q[address_i][i*Slice +: Slice] <= write_data_i[i*Slice +: Slice];
          end
        end
      end else begin
        read_data_o <= words_q[address_i];
      end
    end
  end

endmodule
