// Serves two multipliers at any rows while new rows are written. Consecutive rows lie in different
// two-port banks, and a write takes whichever port of its bank is free. If both reads want that
// bank, the write wins and conflict_o tells them to try again.
module pecring_weight_ram (
  input  logic         clk_i,
  input  logic         fill_valid_i,
  input  logic [8:0]   fill_row_i,
  input  logic         fill_mask_i,
  input  logic [127:0] fill_data_i,

  // Two reads, which happen if step_i is set; the words come a cycle later and hold
  input  logic [1:0]   want_i,
  input  logic [17:0]  rows_i,
  output logic         conflict_o,
  input  logic         step_i,
  output logic [255:0] words_o
);

  logic [1:0]                 clash;
  (* mem2reg *) logic [127:0] a_words [2];
  (* mem2reg *) logic [127:0] b_words [2];

  for (genvar i = 0; i < 2; i++) begin : gen_bank
    logic fill;
    logic wants_a;
    logic wants_b;
    logic fill_a;
    logic fill_b;

    assign fill     = fill_valid_i && fill_row_i[0] == 1'(i);
    assign wants_a  = want_i[0] && rows_i[0] == 1'(i);
    assign wants_b  = want_i[1] && rows_i[9] == 1'(i);
    assign fill_a   = fill && wants_b;
    assign fill_b   = fill && !wants_b;
    assign clash[i] = fill_a && wants_a;

    pecring_ram #(
      .Width(128),
      .Depth(256),
      .Slice(128)
    ) u_bank (
      .clk_i      (clk_i),
      .a_read_i   (step_i && wants_a),
      .a_write_i  (fill_a),
      .a_address_i(fill_a ? fill_row_i[8:1] : rows_i[8:1]),
      .a_mask_i   (fill_mask_i),
      .a_data_i   (fill_data_i),
      .a_data_o   (a_words[i]),
      .b_read_i   (step_i && wants_b),
      .b_write_i  (fill_b),
      .b_address_i(fill_b ? fill_row_i[8:1] : rows_i[17:10]),
      .b_mask_i   (fill_mask_i),
      .b_data_i   (fill_data_i),
      .b_data_o   (b_words[i])
    );
  end

  logic [1:0] banks_q;
  assign conflict_o = |clash;
  assign words_o    = {b_words[banks_q[1]], a_words[banks_q[0]]};

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      banks_q <= {rows_i[9], rows_i[0]};
    end
  end

endmodule
