// SPDX-License-Identifier: Apache-2.0

// Reads each row three times in chunks, as far ahead as the lookup has room. In the last pass it
// reserves the place of each chunk's result.
module pecring_row_fetcher (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  pecring_pkg::row_settings_t settings_i,
  input  logic                       row_valid_i,
  output logic                       row_ready_o,
  input  pecring_pkg::row_t          row_data_i,
  output logic                       fetch_valid_o,
  input  logic                       fetch_ready_i,
  output pecring_pkg::tagged_read_t  fetch_data_o,
  output logic                       result_valid_o,
  output pecring_pkg::result_t       result_place_o,
  input  logic                       result_room_i,

  // The lookup is done with a chunk; the bytes of a result leave
  input  logic                       chunk_spent_i,
  input  logic                       result_made_i
);

  localparam int unsigned AddressBits   = pecring_pkg::AddressBits;
  localparam int unsigned ChunkBytes    = pecring_pkg::ChunkBytes;
  localparam int unsigned RowLengthBits = pecring_pkg::RowLengthBits;
  localparam int unsigned RowReadBytes  = pecring_pkg::RowReadBytes;
  localparam int unsigned WordBytes     = pecring_pkg::WordBytes;
  localparam int unsigned RowReadBytesW = $clog2(RowReadBytes+1);
  localparam int unsigned WordBytesW    = $clog2(WordBytes+1);

  pecring_pkg::row_pass_e   pass_d, pass_q;
  logic [RowLengthBits-1:0] offset_d, offset_q;
  logic [1:0]               credits_d, credits_q;
  logic [3:0]               unmade_results_d, unmade_results_q;
  logic [RowLengthBits-1:0] left;
  logic                     ends;
  logic [RowReadBytesW-1:0] bytes;
  logic                     is_wanted;
  logic                     pass_ends;

  assign left          = settings_i.length - offset_q;
  assign ends          = left <= RowLengthBits'(ChunkBytes);
  assign bytes         = ends ? left[RowReadBytesW-1:0] : RowReadBytesW'(ChunkBytes);
  assign is_wanted     = pass_q == pecring_pkg::RowPassTerms ||
                         (pass_q == pecring_pkg::RowPassOutputs && result_room_i);
  assign fetch_valid_o = row_valid_i &&
                         (pass_q == pecring_pkg::RowPassPeak || (is_wanted && (|credits_q)));
  assign row_ready_o   = pass_q == pecring_pkg::RowPassLeaving;
  assign pass_ends     = fetch_valid_o && fetch_ready_i && ends;

  always_comb begin
    pass_d   = pass_q;
    offset_d = offset_q;
    if (fetch_valid_o && fetch_ready_i) begin
      offset_d = ends ? '0 : offset_q + RowLengthBits'(ChunkBytes);
    end
    if (pass_ends && pass_q == pecring_pkg::RowPassPeak) begin
      pass_d = pecring_pkg::RowPassTerms;
    end else if (pass_ends && pass_q == pecring_pkg::RowPassTerms) begin
      pass_d = pecring_pkg::RowPassOutputs;
    end else if (pass_ends && row_data_i.last) begin
      pass_d = pecring_pkg::RowPassDraining;
    end else if (pass_ends ||
                 (pass_q == pecring_pkg::RowPassDraining && unmade_results_q == '0)) begin
      pass_d = pecring_pkg::RowPassLeaving;
    end else if (row_ready_o) begin
      pass_d = pecring_pkg::RowPassPeak;
    end
  end

  logic takes_credit;
  assign takes_credit     = fetch_valid_o && fetch_ready_i && pass_q != pecring_pkg::RowPassPeak;
  assign credits_d        = credits_q + 2'(chunk_spent_i) - 2'(takes_credit);
  assign unmade_results_d = unmade_results_q + 4'(result_valid_o) - 4'(result_made_i);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      pass_q           <= pecring_pkg::RowPassPeak;
      offset_q         <= '0;
      credits_q        <= 2'd2;
      unmade_results_q <= '0;
    end else begin
      pass_q           <= pass_d;
      offset_q         <= offset_d;
      credits_q        <= credits_d;
      unmade_results_q <= unmade_results_d;
    end
  end

  /////////////////////////////
  // The read and the result //
  /////////////////////////////

  logic [AddressBits-1:0] moved;
  pecring_pkg::row_read_t read;
  pecring_pkg::row_tag_t  tag;
  logic                   unused_fields;

  assign moved                  = AddressBits'(offset_q);
  assign read.shared            = settings_i.source_shared;
  assign read.address           = row_data_i.source + moved;
  assign read.bytes             = bytes;
  assign tag.usage              = pecring_pkg::read_use_e'((pass_q == pecring_pkg::RowPassPeak) ?
          pecring_pkg::ReadUsePeak : pecring_pkg::ReadUseChunk);
  assign tag.outputs            = pass_q == pecring_pkg::RowPassOutputs;
  assign tag.first              = offset_q == '0;
  assign tag.last               = ends;
  assign tag.distance           = '0;
  assign fetch_data_o.read      = read;
  assign fetch_data_o.tag       = tag;
  assign result_valid_o         = fetch_valid_o && fetch_ready_i &&
                                  pass_q == pecring_pkg::RowPassOutputs;
  assign result_place_o.shared  = settings_i.dest_shared;
  assign result_place_o.address = row_data_i.dest + moved;
  assign result_place_o.bytes   = WordBytesW'(bytes);
  assign result_place_o.last    = row_data_i.last && ends;
  assign unused_fields          = ^{settings_i.softmax, settings_i.rounds_terms, settings_i.zero,
                                    settings_i.constants_shared, settings_i.constants};

endmodule
