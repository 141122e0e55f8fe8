// The weights of one multiplier in every lane, in single-port RAM. A write always wins the port,
// and conflict_o then tells the read to try again.
module pecring_weight_ram (
  input  logic         clk_i,
  input  logic         fill_valid_i,
  input  logic [8:0]   fill_row_i,
  input  logic         fill_mask_i,
  input  logic [127:0] fill_data_i,

  // The read, which happens if step_i is set; the word comes a cycle later and holds
  input  logic         want_i,
  input  logic [8:0]   row_i,
  output logic         conflict_o,
  input  logic         step_i,
  output logic [127:0] word_o
);

  assign conflict_o = fill_valid_i && want_i;

  pecring_ram_1rw #(
    .Width(128),
    .Depth(512),
    .Slice(128)
  ) u_rows (
    .clk_i,
    .select_i    (fill_valid_i || (step_i && want_i)),
    .write_i     (fill_valid_i),
    .address_i   (fill_valid_i ? fill_row_i : row_i),
    .write_mask_i(fill_mask_i),
    .write_data_i(fill_data_i),
    .read_data_o (word_o)
  );

endmodule
