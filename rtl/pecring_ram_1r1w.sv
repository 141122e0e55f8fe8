// A RAM with a write port and a read port; put vendor macros here. Read data comes one cycle later
// and holds until the next read. A slice that is read while it is written may give any value.
module pecring_ram_1r1w #(
  parameter int unsigned Width = 256,
  parameter int unsigned Depth = 64,
  parameter int unsigned Slice = 256
) (
  input  logic                     clk_i,

  // Write port
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  logic [Width/Slice-1:0]   write_mask_i,
  input  logic [Width-1:0]         write_data_i,

  // Read port
  input  logic                     read_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output logic [Width-1:0]         read_data_o
);

  logic [Width-1:0] words_q [Depth];

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      for (int i = 0; i < Width/Slice; i++) begin
        if (write_mask_i[i]) begin
          words_q[write_address_i][i*Slice +: Slice] <= write_data_i[i*Slice +: Slice];
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      read_data_o <= words_q[read_address_i];
    end
  end

endmodule
