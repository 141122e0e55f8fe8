// SPDX-License-Identifier: Apache-2.0

// Runs a core's compute instructions: walks the windows, reads and pads them, multiplies,
// requantises and stores. Queues part the stages, so one instruction's scan overlaps the drain of
// the one before.
module pecring_engine #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned BusyCountBits  = pecring_pkg::BusyCountBits,
  localparam int unsigned Pecs           = pecring_pkg::Pecs,
  localparam int unsigned TurnBits       = pecring_pkg::TurnBits,
  localparam int unsigned WordBits       = pecring_pkg::WordBits
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,

  // From the controller
  input  logic                           message_push_i,
  input  pecring_pkg::message_t          message_i,
  input  logic [TurnBits-1:0]            retired_i,
  output logic                           message_taken_o,

  // Weights, channel constants and the function table
  input  pecring_pkg::ask_t              ask_i,
  input  logic                           reserve_i,
  input  logic                           load_valid_i,
  input  pecring_pkg::piece_t            load_i,
  output logic                           fits_o,
  input  logic                           unpacked_valid_i,
  input  logic                           unpacked_rows_i,
  input  logic [Pecs*BlockBytesBits-1:0] unpacked_data_i,
  input  logic                           moved_valid_i,
  output logic                           moved_ready_o,
  input  pecring_pkg::flit_t             moved_data_i,

  // The core's memory ports
  output logic                           read_valid_o,
  input  logic                           read_ready_i,
  output pecring_pkg::read_request_t     read_data_o,
  input  logic [WordBits-1:0]            read_word_i,
  input  logic                           shared_spans_i,
  output logic                           write_valid_o,
  input  logic                           write_ready_i,
  output pecring_pkg::write_request_t    write_data_o,

  // Each stored result, and what the multipliers do
  output logic                           stored_valid_o,
  output pecring_pkg::result_t           stored_place_o,
  output logic [WordBits-1:0]            stored_bytes_o,
  output pecring_pkg::activity_e         activity_o,
  output logic [BusyCountBits-1:0]       operands_o,
  output logic                           summed_o
);

  localparam int unsigned BeatBytes         = pecring_pkg::BeatBytes;
  localparam int unsigned ChannelRowBits    = pecring_pkg::ChannelRowBits;
  localparam int unsigned ChannelWidth      = pecring_pkg::ChannelWidth;
  localparam int unsigned LaneTotalBits     = pecring_pkg::LaneTotalBits;
  localparam int unsigned Lanes             = pecring_pkg::Lanes;
  localparam int unsigned Multipliers       = pecring_pkg::Multipliers;
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth;
  localparam int unsigned ResultBytes       = pecring_pkg::ResultBytes;
  localparam int unsigned StepLanes         = pecring_pkg::StepLanes;
  localparam int unsigned TableRowBits      = pecring_pkg::TableRowBits;
  localparam int unsigned TableWordBits     = pecring_pkg::TableWordBits;
  localparam int unsigned WeightRowBits     = pecring_pkg::WeightRowBits;
  localparam int unsigned WindowBanks       = pecring_pkg::WindowBanks;
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth;

  ////////////////////////////////////
  // Instructions and their weights //
  ////////////////////////////////////

  pecring_pkg::stock_t    stock;
  pecring_pkg::rows_t     claim;
  pecring_pkg::rows_t     spent;
  logic                   op_valid;
  logic                   op_ready;
  pecring_pkg::compute_t  op_data;
  pecring_pkg::layer_t    layer;
  pecring_pkg::activity_e waiting;

  pecring_issue u_issue (
    .clk_i,
    .rst_ni,
    .message_push_i,
    .message_i,
    .retired_i,
    .message_taken_o,
    .stock_i   (stock),
    .claim_o   (claim),
    .op_valid_o(op_valid),
    .op_ready_i(op_ready),
    .op_data_o (op_data),
    .layer_o   (layer),
    .waiting_o (waiting)
  );

  logic                              fill_valid;
  logic [WeightRowBits-1:0]          fill_row;
  logic [Pecs*16-1:0]                fill_mask;
  logic [Pecs*BlockBytesBits-1:0]    fill_data;
  logic                              channel_read;
  logic [ChannelRowBits-1:0]         channel_row;
  logic [StepLanes*ChannelWidth-1:0] channels;
  logic                              table_write;
  logic [TableRowBits-1:0]           table_row;
  logic [TableWordBits-1:0]          table_data;
  logic                              mark_rows;
  logic [WeightRowBits-1:0]          mark_row;
  logic [Pecs-1:0]                   mark_useful;

  pecring_weight_store u_weight_store (
    .clk_i,
    .rst_ni,
    .ask_i,
    .reserve_i,
    .load_valid_i,
    .load_i,
    .fits_o,
    .unpacked_valid_i,
    .unpacked_rows_i,
    .unpacked_data_i,
    .moved_valid_i,
    .moved_ready_o,
    .moved_data_i,
    .stock_o       (stock),
    .claim_i       (claim),
    .spent_i       (spent),
    .fill_valid_o  (fill_valid),
    .fill_row_o    (fill_row),
    .fill_mask_o   (fill_mask),
    .fill_data_o   (fill_data),
    .mark_rows_o   (mark_rows),
    .mark_row_o    (mark_row),
    .mark_useful_o (mark_useful),
    .channel_read_i(channel_read),
    .channel_row_i (channel_row),
    .channels_o    (channels),
    .table_write_o (table_write),
    .table_row_o   (table_row),
    .table_data_o  (table_data)
  );

  //////////
  // Scan //
  //////////

  logic                   array_room;
  logic                   side_room;
  logic                   beat_room_q;
  logic                   pending;
  logic                   position_valid;
  logic                   position_ready;
  pecring_pkg::position_t position_data;

  pecring_position_walker u_position_walker (
    .clk_i,
    .rst_ni,
    .op_valid_i      (op_valid),
    .op_ready_o      (op_ready),
    .op_data_i       (op_data),
    .layer_i         (layer),
    .stock_i         (stock),
    .position_valid_o(position_valid),
    .position_ready_i(position_ready),
    .position_data_o (position_data)
  );

  logic                         scan_valid;
  logic                         scan_ready;
  pecring_pkg::scan_t           scan_data;
  logic                         settings_valid;
  pecring_pkg::drain_settings_t settings;
  logic                         target_valid;
  pecring_pkg::target_t         target;
  logic                         settings_room;
  logic                         target_room;
  logic                         window_valid;
  logic                         window_ready;
  pecring_pkg::position_t       window_data;
  logic                         tap_valid;
  logic                         tap_ready;
  pecring_pkg::scan_t           tap_data;

  pecring_tap_walker u_tap_walker (
    .clk_i,
    .rst_ni,
    .op_i            (op_data),
    .layer_i         (layer),
    .position_valid_i(window_valid),
    .position_ready_o(window_ready),
    .position_data_i (window_data),
    .scan_valid_o    (tap_valid),
    .scan_ready_i    (tap_ready),
    .scan_data_o     (tap_data),
    .settings_valid_o(settings_valid),
    .settings_o      (settings),
    .target_valid_o  (target_valid),
    .target_o        (target),
    .settings_room_i (settings_room),
    .target_room_i   (target_room),
    .pending_i       (pending)
  );

  logic                   beat_valid;
  pecring_pkg::beat_t     beat;
  logic [BeatBytes*8-1:0] beat_bytes;

  pecring_reader u_reader (
    .clk_i,
    .rst_ni,
    .scan_valid_i (scan_valid),
    .scan_ready_o (scan_ready),
    .scan_data_i  (scan_data),
    .read_valid_o,
    .read_ready_i,
    .read_data_o,
    .read_word_i,
    .shared_spans_i,
    .mark_rows_i  (mark_rows),
    .mark_row_i   (mark_row),
    .mark_useful_i(mark_useful),
    .room_i       (beat_room_q),
    .beat_valid_o (beat_valid),
    .beat_o       (beat),
    .beat_bytes_o (beat_bytes)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      beat_room_q <= 1'b0;
    end else begin
      beat_room_q <= array_room && side_room;
    end
  end

  //////////////
  // Multiply //
  //////////////

  logic                                    sums_valid;
  logic                                    sums_ready;
  logic [Lanes*LaneTotalBits-1:0]          sums_data;
  logic                                    busy;
  logic                                    summed;
  logic                                    blocked;
  logic [Pecs*Multipliers-1:0]             live;
  logic [WindowBanks-1:0]                  tap_live;
  logic [Pecs*Multipliers+WindowBanks-1:0] fed;
  logic [Pecs-1:0]                         unused_done;
  logic                                    nearly_full;

  assign fed        = {live, tap_live};
  assign operands_o = BusyCountBits'($countones(fed));

  // The walker cannot see the zeros, so a task that has few is cut short here.
  pecring_pkg::beat_t cut_beat;
  assign cut_beat.feed  = beat.feed;
  assign cut_beat.bytes = beat.bytes;
  assign cut_beat.row   = beat.row;
  assign cut_beat.close = beat.close || nearly_full;
  assign cut_beat.work  = beat.work;

  pecring_pec_array u_pec_array (
    .clk_i,
    .rst_ni,
    .room_o       (array_room),
    .beat_valid_i (beat_valid),
    .beat_i       (cut_beat),
    .beat_bytes_i (beat_bytes),
    .nearly_full_o(nearly_full),
    .fill_valid_i (fill_valid),
    .fill_row_i   (fill_row),
    .fill_mask_i  (fill_mask),
    .fill_data_i  (fill_data),
    .sums_valid_o (sums_valid),
    .sums_ready_i (sums_ready),
    .sums_data_o  (sums_data),
    .busy_o       (busy),
    .summed_o     (summed),
    .live_o       (live),
    .tap_live_o   (tap_live),
    .done_o       (unused_done),
    .blocked_o    (blocked)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      task_is_cut_short: cover (beat_valid && nearly_full && !beat.close);
    end
  end
`endif

  ////////////
  // Finish //
  ////////////

  logic                 step_valid;
  logic                 step_ready;
  pecring_pkg::step_t   step_data;
  logic                 result_valid;
  pecring_pkg::result_t result_place;
  logic                 result_room;

  pecring_drain u_drain (
    .clk_i,
    .rst_ni,
    .sums_valid_i    (sums_valid),
    .sums_ready_o    (sums_ready),
    .sums_data_i     (sums_data),
    .settings_valid_i(settings_valid),
    .settings_i      (settings),
    .target_valid_i  (target_valid),
    .target_i        (target),
    .settings_room_o (settings_room),
    .target_room_o   (target_room),
    .side_valid_i    (beat_valid && beat.feed == pecring_pkg::FeedSide),
    .side_i          (beat_bytes),
    .side_room_o     (side_room),
    .pending_o       (pending),
    .step_valid_o    (step_valid),
    .step_ready_i    (step_ready),
    .step_data_o     (step_data),
    .channel_read_o  (channel_read),
    .channel_row_o   (channel_row),
    .result_valid_o  (result_valid),
    .result_place_o  (result_place),
    .result_room_i   (result_room),
    .spent_o         (spent)
  );

  logic                     gathered_valid;
  logic [ResultBytes*8-1:0] gathered;

  pecring_gather u_gather (
    .clk_i,
    .rst_ni,
    .step_valid_i    (step_valid),
    .step_ready_o    (step_ready),
    .step_data_i     (step_data),
    .channels_i      (channels),
    .table_write_i   (table_write),
    .table_row_i     (table_row),
    .table_data_i    (table_data),
    .gathered_valid_o(gathered_valid),
    .gathered_o      (gathered)
  );

  logic                     merged_place_valid;
  pecring_pkg::result_t     merged_place;
  logic                     merged_bytes_valid;
  logic [ResultBytes*8-1:0] merged_bytes;
  logic                     merged_room;
  logic                     row_busy;
  logic                     row_ends;

  pecring_row_port u_row_port (
    .clk_i,
    .rst_ni,
    .op_i                 (op_data),
    .layer_i              (layer),
    .walked_i             (op_valid && op_ready),
    .finished_i           (stored_valid_o && stored_place_o.last),
    .position_valid_i     (position_valid),
    .position_ready_o     (position_ready),
    .position_data_i      (position_data),
    .window_valid_o       (window_valid),
    .window_ready_i       (window_ready),
    .window_data_o        (window_data),
    .tap_valid_i          (tap_valid),
    .tap_ready_o          (tap_ready),
    .tap_data_i           (tap_data),
    .scan_valid_o         (scan_valid),
    .scan_ready_i         (scan_ready),
    .scan_data_o          (scan_data),
    .word_valid_i         (beat_valid && beat.feed == pecring_pkg::FeedRow),
    .word_i               (beat_bytes[63:0]),
    .drained_place_valid_i(result_valid),
    .drained_place_i      (result_place),
    .drained_bytes_valid_i(gathered_valid),
    .drained_bytes_i      (gathered),
    .drained_room_o       (result_room),
    .merged_place_valid_o (merged_place_valid),
    .merged_place_o       (merged_place),
    .merged_bytes_valid_o (merged_bytes_valid),
    .merged_bytes_o       (merged_bytes),
    .merged_room_i        (merged_room),
    .row_busy_o           (row_busy),
    .row_ends_o           (row_ends)
  );

  pecring_result_writer u_result_writer (
    .clk_i,
    .rst_ni,
    .result_valid_i  (merged_place_valid),
    .result_place_i  (merged_place),
    .result_room_o   (merged_room),
    .gathered_valid_i(merged_bytes_valid),
    .gathered_i      (merged_bytes),
    .write_valid_o,
    .write_ready_i,
    .write_data_o,
    .stored_valid_o,
    .stored_place_o,
    .stored_bytes_o
  );

  assign summed_o = summed || row_ends;

  /////////////////////////////
  // What the multipliers do //
  /////////////////////////////

  always_comb begin
    if (busy || row_busy) begin
      activity_o = pecring_pkg::ActivityBusy;
    end else if (fill_valid && !blocked && pending) begin
      activity_o = pecring_pkg::ActivityWaitWeights;
    end else if (blocked) begin
      activity_o = pecring_pkg::ActivityWaitOutput;
    end else if (op_valid || pending) begin
      activity_o = pecring_pkg::ActivityWaitScan;
    end else if (step_valid || !sums_ready || write_valid_o) begin
      activity_o = pecring_pkg::ActivityWaitOutput;
    end else begin
      activity_o = waiting;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(read_valid_o),
    .ready_i(read_ready_i),
    .data_i (read_data_o)
  );

  pecring_stream_checker #(.Width(WriteRequestWidth)) u_write_checker (
    .clk_i,
    .rst_ni,
    .valid_i(write_valid_o),
    .ready_i(write_ready_i),
    .data_i (write_data_o)
  );
`endif

endmodule
