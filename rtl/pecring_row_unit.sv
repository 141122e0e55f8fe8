// SPDX-License-Identifier: Apache-2.0

// Takes the softmax of rows, or normalises them, in three passes: it finds the largest value, adds
// up a term for each value, and makes the outputs. Its constants stay in memory, so the last two
// passes take a read for each value. The last row is taken only when all results have left.
module pecring_row_unit #(
  localparam int unsigned ChunkBytes   = pecring_pkg::ChunkBytes,
  localparam int unsigned RowReadBytes = pecring_pkg::RowReadBytes,
  localparam int unsigned OpenDepth    = 6
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  pecring_pkg::row_settings_t settings_i,
  input  logic                       row_valid_i,
  output logic                       row_ready_o,
  input  pecring_pkg::row_t          row_data_i,

  // Reads, which are answered in order and at least three cycles later, padded with -128
  output logic                       read_valid_o,
  input  logic                       read_ready_i,
  output pecring_pkg::row_read_t     read_data_o,
  input  logic                       word_valid_i,
  input  logic [8*RowReadBytes-1:0]  word_i,

  // The place of each result, and later its bytes
  output logic                       result_valid_o,
  output pecring_pkg::result_t       result_place_o,
  input  logic                       result_room_i,
  output logic                       bytes_valid_o,
  output logic                       row_ends_o,
  output logic [8*ChunkBytes-1:0]    bytes_o,

  // A value or a result moves
  output logic                       busy_o
);

  localparam int unsigned GuardedBits   = pecring_pkg::GuardedBits;
  localparam int unsigned RowFactorBits = pecring_pkg::RowFactorBits;
  localparam int unsigned RowOffsetBits = pecring_pkg::RowOffsetBits;
  localparam int unsigned RowShiftBits  = pecring_pkg::RowShiftBits;
  localparam int unsigned RowTagWidth   = pecring_pkg::RowTagWidth;
  localparam int unsigned OpenDepthW    = $clog2(OpenDepth+1);

  ///////////
  // Reads //
  ///////////

  logic                      fetch_valid;
  logic                      fetch_ready;
  pecring_pkg::tagged_read_t fetch_data;
  logic                      lookup_valid;
  logic                      lookup_ready;
  pecring_pkg::tagged_read_t lookup_data;
  pecring_pkg::tagged_read_t chosen;
  logic                      open_valid;
  logic                      open_ready;
  pecring_pkg::row_tag_t     open_data;
  logic [OpenDepthW-1:0]     open_spare;

  assign chosen = fetch_valid ? fetch_data : lookup_data;

  pecring_fifo #(
    .Width(RowTagWidth),
    .Depth(OpenDepth)
  ) u_open_queue (
    .clk_i,
    .rst_ni,
    .push_i     (read_valid_o && read_ready_i),
    .data_i     (chosen.tag),
    .spare_o    (open_spare),
    .pop_valid_o(open_valid),
    .pop_ready_i(open_ready),
    .pop_data_o (open_data)
  );

  logic                  due_ready;
  logic                  due_valid_q;
  pecring_pkg::row_tag_t due_q;
  logic                  chunk_spent;
  logic                  solved;

  assign read_valid_o = (fetch_valid || lookup_valid) && (|open_spare);
  assign read_data_o  = chosen.read;
  assign fetch_ready  = read_ready_i && (|open_spare);
  assign lookup_ready = fetch_ready && !fetch_valid;
  assign open_ready   = !due_valid_q || due_ready;
  assign due_ready    = word_valid_i;

  pecring_row_fetcher u_fetcher (
    .clk_i,
    .rst_ni,
    .settings_i,
    .row_valid_i,
    .row_ready_o,
    .row_data_i,
    .fetch_valid_o(fetch_valid),
    .fetch_ready_i(fetch_ready),
    .fetch_data_o (fetch_data),
    .result_valid_o,
    .result_place_o,
    .result_room_i,
    .chunk_spent_i(chunk_spent),
    .result_made_i(bytes_valid_o)
  );

  logic [8*RowReadBytes-1:0] chunk;
  logic [7:0]                largest;
  assign chunk = word_i;

  pecring_row_peak u_peak (
    .clk_i,
    .rst_ni,
    .valid_i  (word_valid_i && due_q.usage == pecring_pkg::ReadUsePeak),
    .first_i  (due_q.first),
    .chunk_i  (chunk),
    .largest_o(largest)
  );

  pecring_row_lookup u_lookup (
    .clk_i,
    .rst_ni,
    .settings_i,
    .chunk_valid_i (word_valid_i && due_q.usage == pecring_pkg::ReadUseChunk),
    .chunk_i       (chunk),
    .largest_i     (largest),
    .chunk_spent_o (chunk_spent),
    .solved_i      (solved),
    .lookup_valid_o(lookup_valid),
    .lookup_ready_i(lookup_ready),
    .lookup_data_o (lookup_data)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      due_valid_q <= 1'b0;
    end else if (open_ready) begin
      due_valid_q <= open_valid;
    end
  end

  always_ff @(posedge clk_i) begin
    if (open_valid && open_ready) begin
      due_q <= open_data;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      open_queue_fills: cover (open_valid && (open_spare >> 1) == '0);
      word_has_a_tag: assert (!word_valid_i || due_valid_q);
    end
  end
`endif

  ////////////////
  // Arithmetic //
  ////////////////

  logic                   term_valid;
  pecring_pkg::row_term_t term;
  logic [GuardedBits-1:0] gain;

  pecring_row_terms u_terms (
    .clk_i,
    .rst_ni,
    .settings_i,
    .valid_i     ((word_valid_i && due_q.usage == pecring_pkg::ReadUseValue) ||
                  (word_valid_i && due_q.usage == pecring_pkg::ReadUseHeader)),
    .tag_i       (due_q),
    .word_i,
    .gain_i      (gain),
    .term_valid_o(term_valid),
    .term_o      (term)
  );

  logic                            factor_valid;
  logic                            factor_solving;
  logic                            factor_last;
  logic signed [RowFactorBits-1:0] factor_narrow;
  logic signed [RowFactorBits:0]   factor_wide;
  logic signed [RowOffsetBits-1:0] factor_offset;
  logic                            product_valid;
  logic                            product_solving;
  logic                            product_last;
  logic [2*RowFactorBits-1:0]      product_value;
  logic [RowShiftBits-1:0]         shift;

  pecring_row_solver u_solver (
    .clk_i,
    .rst_ni,
    .settings_i,
    .term_valid_i     (term_valid),
    .term_i           (term),
    .factor_valid_o   (factor_valid),
    .factor_solving_o (factor_solving),
    .factor_last_o    (factor_last),
    .factor_narrow_o  (factor_narrow),
    .factor_wide_o    (factor_wide),
    .factor_offset_o  (factor_offset),
    .product_valid_i  (product_valid),
    .product_solving_i(product_solving),
    .product_last_i   (product_last),
    .product_value_i  (product_value),
    .gain_o           (gain),
    .shift_o          (shift),
    .solved_o         (solved)
  );

  pecring_row_multiplier u_multiplier (
    .clk_i,
    .rst_ni,
    .rounds_i         (settings_i.softmax),
    .factor_valid_i   (factor_valid),
    .factor_solving_i (factor_solving),
    .factor_last_i    (factor_last),
    .factor_narrow_i  (factor_narrow),
    .factor_wide_i    (factor_wide),
    .factor_offset_i  (factor_offset),
    .product_valid_o  (product_valid),
    .product_solving_o(product_solving),
    .product_last_o   (product_last),
    .product_value_o  (product_value)
  );

  pecring_row_finisher u_finisher (
    .clk_i,
    .rst_ni,
    .valid_i(product_valid && !product_solving),
    .last_i (product_last),
    .value_i($signed(product_value[RowFactorBits-1 +: RowFactorBits])),
    .shift_i(shift),
    .zero_i ($signed(settings_i.zero)),
    .bytes_valid_o,
    .row_ends_o,
    .bytes_o
  );

  assign busy_o = word_valid_i || product_valid || bytes_valid_o;

endmodule
