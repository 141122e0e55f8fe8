// SPDX-License-Identifier: Apache-2.0

// Holds the stages in one narrow single-port RAM. Parts take hundreds of cycles, so it can afford
// to store a stage a word a cycle, and to move one on a word at a time. It does one thing at a
// time.
module pecring_stage_table #(
  localparam int unsigned StageBits     = pecring_pkg::StageBits,
  localparam int unsigned WordsPerStage = 6,
  localparam int unsigned Stages        = 32
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic                         stage_valid_i,
  output logic                         stage_ready_o,
  input  pecring_pkg::set_stage_t      stage_data_i,
  input  logic [StageBits-1:0]         index_i,
  input  logic                         look_i,
  output pecring_pkg::stage_progress_t seen_o,
  input  logic                         advance_i,
  input  pecring_pkg::stage_progress_t progress_i,
  input  logic                         accept_i,
  output logic                         advanced_o,
  output pecring_pkg::part_t           next_part_o,
  output pecring_pkg::stage_code_t     code_o
);

  localparam int unsigned CountBits          = pecring_pkg::CountBits;
  localparam int unsigned OffsetBits         = pecring_pkg::OffsetBits;
  localparam int unsigned StageCursorWidth   = pecring_pkg::StageCursorWidth;
  localparam int unsigned StageProgressWidth = pecring_pkg::StageProgressWidth;
  localparam int unsigned StageRowsWidth     = pecring_pkg::StageRowsWidth;
  localparam int unsigned StageWordBits      = pecring_pkg::StageWordBits;

  //////////////////////
  // Words and phases //
  //////////////////////

  pecring_pkg::stage_word_e word_d, word_q;
  pecring_pkg::word_phase_e phase_d, phase_q;
  assign stage_ready_o = word_q == pecring_pkg::StageWordProgress;
  assign advanced_o    = word_q == pecring_pkg::StageWordCode &&
                         phase_q == pecring_pkg::WordPhaseWrite;

  always_comb begin
    word_d  = word_q;
    phase_d = phase_q;
    if (advance_i && (!advanced_o || accept_i)) begin
      phase_d = pecring_pkg::word_phase_e'(phase_q + 1'b1);
    end
    if (stage_ready_o || accept_i) begin
      word_d = pecring_pkg::StageWordRows;
    end else if (stage_valid_i ||
                 (advance_i && phase_q == pecring_pkg::WordPhaseWrite && !advanced_o)) begin
      word_d = pecring_pkg::stage_word_e'(word_q + 1'b1);
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      word_q  <= pecring_pkg::StageWordRows;
      phase_q <= pecring_pkg::WordPhaseRead;
    end else begin
      word_q  <= word_d;
      phase_q <= phase_d;
    end
  end

  /////////////
  // The RAM //
  /////////////

  logic [StageWordBits-1:0] ram_data;
  logic [StageWordBits-1:0] read_q;
  assign seen_o = read_q[StageProgressWidth-1:0];
  assign code_o = read_q;

  // The code's word never changes, so the progress is written in its turn.
  logic                         updates;
  logic                         to_progress;
  logic [StageBits+2:0]         address;
  pecring_pkg::demand_t         new_first;
  pecring_pkg::demand_t         new_second;
  pecring_pkg::stage_progress_t new_progress;
  pecring_pkg::stage_rows_t     new_rows;
  pecring_pkg::stage_code_t     new_code;
  pecring_pkg::stage_cursor_t   new_source;
  pecring_pkg::stage_cursor_t   new_side;
  pecring_pkg::stage_cursor_t   new_dest;
  logic [StageWordBits-1:0]     new_word;

  assign updates               = (word_q == pecring_pkg::StageWordCode) ?
                                 advance_i && phase_q == pecring_pkg::WordPhaseAdd :
                                 advance_i && phase_q == pecring_pkg::WordPhaseWrite;
  assign to_progress           = look_i || (updates && word_q == pecring_pkg::StageWordCode);
  assign address               = {to_progress ? pecring_pkg::StageWordProgress : word_q,
                                  stage_valid_i ? stage_data_i.index : index_i};
  assign new_first.present     = stage_data_i.stage.first.present;
  assign new_first.producer    = stage_data_i.stage.first.producer;
  assign new_first.rows        = stage_data_i.stage.first.rows;
  assign new_second.present    = stage_data_i.stage.second.present;
  assign new_second.producer   = stage_data_i.stage.second.producer;
  assign new_second.rows       = stage_data_i.stage.second.rows;
  assign new_progress.made     = '0;
  assign new_progress.finished = stage_data_i.stage.rows == '0;
  assign new_progress.first    = new_first;
  assign new_progress.second   = new_second;
  assign new_rows.y            = '0;
  assign new_rows.y_step       = stage_data_i.stage.y_step;
  assign new_rows.part_rows    = stage_data_i.stage.part_rows;
  assign new_rows.rows         = stage_data_i.stage.rows;
  assign new_code.offset       = stage_data_i.stage.code;
  assign new_code.bytes        = stage_data_i.stage.code_bytes;
  assign new_code.first_slack  = stage_data_i.stage.first.slack;
  assign new_code.second_slack = stage_data_i.stage.second.slack;
  assign new_source.offset     = '0;
  assign new_source.step       = stage_data_i.stage.source.step;
  assign new_source.wrap       = stage_data_i.stage.source.wrap;
  assign new_side.offset       = '0;
  assign new_side.step         = stage_data_i.stage.side.step;
  assign new_side.wrap         = stage_data_i.stage.side.wrap;
  assign new_dest.offset       = '0;
  assign new_dest.step         = stage_data_i.stage.dest.step;
  assign new_dest.wrap         = stage_data_i.stage.dest.wrap;

  always_comb begin
    unique case (word_q)
      pecring_pkg::StageWordRows: new_word = StageWordBits'(new_rows);
      pecring_pkg::StageWordSource: new_word = StageWordBits'(new_source);
      pecring_pkg::StageWordSide: new_word = StageWordBits'(new_side);
      pecring_pkg::StageWordDest: new_word = StageWordBits'(new_dest);
      pecring_pkg::StageWordCode: new_word = new_code;
      default: new_word = StageWordBits'(new_progress);
    endcase
  end

  pecring_pkg::stage_rows_t     rows;
  logic [CountBits-1:0]         rows_left_q;
  logic                         is_last;
  logic                         last_part_q;
  logic [CountBits-1:0]         rows_part_q;
  logic [CountBits+1:0]         y_part_q;
  logic [CountBits-1:0]         y_step_part_q;
  pecring_pkg::stage_rows_t     next_rows;
  pecring_pkg::stage_cursor_t   cursor;
  logic [OffsetBits-1:0]        source_part_q;
  logic [OffsetBits-1:0]        side_part_q;
  logic [OffsetBits-1:0]        dest_part_q;
  logic [OffsetBits-1:0]        moved_q;
  logic [OffsetBits:0]          beyond;
  pecring_pkg::stage_cursor_t   next_cursor;
  pecring_pkg::demand_t         next_first;
  pecring_pkg::demand_t         next_second;
  pecring_pkg::stage_progress_t next_progress;
  logic                         unused_finished;
  logic [StageWordBits-1:0]     next_word;
  logic                         select;

  assign rows                   = read_q[StageRowsWidth-1:0];
  assign is_last                = rows_left_q <= rows.part_rows;
  assign next_rows.y            = rows.y + (CountBits+2)'(rows.y_step);
  assign next_rows.y_step       = rows.y_step;
  assign next_rows.part_rows    = rows.part_rows;
  assign next_rows.rows         = rows.rows;
  assign cursor                 = read_q[StageCursorWidth-1:0];
  assign next_part_o.rows       = rows_part_q;
  assign next_part_o.y          = y_part_q;
  assign next_part_o.source     = source_part_q;
  assign next_part_o.side       = side_part_q;
  assign next_part_o.dest       = dest_part_q;
  assign beyond                 = (OffsetBits+1)'(moved_q) - (OffsetBits+1)'(cursor.wrap);
  assign next_cursor.offset     = beyond[OffsetBits] ? moved_q : beyond[OffsetBits-1:0];
  assign next_cursor.step       = cursor.step;
  assign next_cursor.wrap       = cursor.wrap;
  assign next_first.present     = progress_i.first.present;
  assign next_first.producer    = progress_i.first.producer;
  assign next_first.rows        = $signed(progress_i.first.rows) +
                                  $signed((CountBits+2)'(y_step_part_q));
  assign next_second.present    = progress_i.second.present;
  assign next_second.producer   = progress_i.second.producer;
  assign next_second.rows       = $signed(progress_i.second.rows) +
                                  $signed((CountBits+2)'(y_step_part_q));
  assign next_progress.made     = progress_i.made + rows_part_q;
  assign next_progress.finished = last_part_q;
  assign next_progress.first    = next_first;
  assign next_progress.second   = next_second;
  assign unused_finished        = progress_i.finished;
  assign next_word              = (word_q == pecring_pkg::StageWordRows) ?
                                  StageWordBits'(next_rows) :
                                  (word_q == pecring_pkg::StageWordCode) ?
                                  StageWordBits'(next_progress) : StageWordBits'(next_cursor);
  assign select                 = stage_valid_i || updates || look_i ||
                                  (advance_i && phase_q == pecring_pkg::WordPhaseRead);

  pecring_ram_1rw #(
    .Width(StageWordBits),
    .Depth(WordsPerStage*Stages),
    .Slice(74)
  ) u_entries (
    .clk_i,
    .select_i    (select),
    .write_i     (stage_valid_i || updates),
    .address_i   (address),
    .write_mask_i(1'b1),
    .write_data_i(stage_valid_i ? new_word : next_word),
    .read_data_o (ram_data)
  );

  always_ff @(posedge clk_i) begin
    read_q      <= ram_data;
    rows_left_q <= rows.rows - progress_i.made;
    if (updates && word_q == pecring_pkg::StageWordRows) begin
      last_part_q   <= is_last;
      rows_part_q   <= is_last ? rows_left_q : rows.part_rows;
      y_part_q      <= rows.y;
      y_step_part_q <= rows.y_step;
    end
    if (updates && word_q == pecring_pkg::StageWordSource) begin
      source_part_q <= cursor.offset;
    end
    if (updates && word_q == pecring_pkg::StageWordSide) begin
      side_part_q <= cursor.offset;
    end
    if (updates && word_q == pecring_pkg::StageWordDest) begin
      dest_part_q <= cursor.offset;
    end
    moved_q <= cursor.offset + cursor.step;
  end

endmodule
