// Every RAM of the design; put vendor macros here. Two ports, each of which reads or writes in a
// cycle. Read data comes one cycle later and holds until that port's next read. The ports never
// write one word together. Where one reads a word that the other writes, the slices that are not
// written must be right.
module pecring_ram #(
  parameter int unsigned Width = 256,
  parameter int unsigned Depth = 64,
  parameter int unsigned Slice = 256
) (
  input  logic                     clk_i,

  // Port A
  input  logic                     a_read_i,
  input  logic                     a_write_i,
  input  logic [$clog2(Depth)-1:0] a_address_i,
  input  logic [Width/Slice-1:0]   a_mask_i,
  input  logic [Width-1:0]         a_data_i,
  output logic [Width-1:0]         a_data_o,

  // Port B
  input  logic                     b_read_i,
  input  logic                     b_write_i,
  input  logic [$clog2(Depth)-1:0] b_address_i,
  input  logic [Width/Slice-1:0]   b_mask_i,
  input  logic [Width-1:0]         b_data_i,
  output logic [Width-1:0]         b_data_o
);

  logic [Width-1:0] words_q [Depth];

  always_ff @(posedge clk_i) begin
    if (a_write_i) begin
      for (int i = 0; i < Width/Slice; i++) begin
        if (a_mask_i[i]) begin
          words_q[a_address_i][i*Slice +: Slice] <= a_data_i[i*Slice +: Slice];
        end
      end
    end else if (a_read_i) begin
      a_data_o <= words_q[a_address_i];
    end
    if (b_write_i) begin
      for (int i = 0; i < Width/Slice; i++) begin
        if (b_mask_i[i]) begin
          words_q[b_address_i][i*Slice +: Slice] <= b_data_i[i*Slice +: Slice];
        end
      end
    end else if (b_read_i) begin
      b_data_o <= words_q[b_address_i];
    end
  end

endmodule
