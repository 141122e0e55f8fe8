// Runs a core's compute instructions: walks the windows, reads and pads them, multiplies,
// requantises and stores. Queues part the stages, so one instruction's scan overlaps the drain of
// the one before.
module pecring_engine (
  input  logic                        clk_i,
  input  logic                        rst_ni,

  // From the controller
  input  logic                        message_push_i,
  input  pecring_pkg::message_t       message_i,
  input  logic                        set_layer_i,
  input  pecring_pkg::set_layer_t     new_layer_i,
  input  logic [8:0]                  retired_i,
  output logic                        message_room_o,

  // Weights, channel constants and the function table
  input  pecring_pkg::ask_t           ask_i,
  input  logic                        reserve_i,
  input  logic                        load_valid_i,
  input  pecring_pkg::piece_t         load_i,
  output logic                        fits_o,
  input  logic                        moved_valid_i,
  output logic                        moved_ready_o,
  input  pecring_pkg::flit_t          moved_data_i,

  // The core's memory ports
  output logic                        read_valid_o,
  input  logic                        read_ready_i,
  output pecring_pkg::read_request_t  read_data_o,
  input  logic [127:0]                read_word_i,
  output logic                        write_valid_o,
  input  logic                        write_ready_i,
  output pecring_pkg::write_request_t write_data_o,

  // Each stored result, and what the multipliers do
  output logic                        stored_o,
  output pecring_pkg::result_t        stored_result_o,
  output logic [127:0]                stored_bytes_o,
  output logic                        summed_o,
  output pecring_pkg::activity_e      activity_o,
  output logic [2:0]                  operands_o
);

  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth;
  localparam int unsigned TicketWidth       = pecring_pkg::TicketWidth;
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
    .set_layer_i,
    .new_layer_i,
    .retired_i,
    .message_room_o,
    .stock_i   (stock),
    .claim_o   (claim),
    .op_valid_o(op_valid),
    .op_ready_i(op_ready),
    .op_data_o (op_data),
    .layer_o   (layer),
    .waiting_o (waiting)
  );

  logic         fill_valid;
  logic [8:0]   fill_row;
  logic [1:0]   fill_mask;
  logic [255:0] fill_data;
  logic         channel_read;
  logic [5:0]   channel_row;
  logic [287:0] channels;
  logic         table_write;
  logic [5:0]   table_row;
  logic [31:0]  table_data;

  pecring_weight_store u_weight_store (
    .clk_i,
    .rst_ni,
    .ask_i,
    .reserve_i,
    .load_valid_i,
    .load_i,
    .fits_o,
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

  logic                 scan_valid;
  logic                 scan_ready;
  pecring_pkg::scan_t   scan_data;
  logic                 scan_room;
  logic                 array_room;
  logic                 new_ticket_valid;
  pecring_pkg::ticket_t new_ticket;

  pecring_tap_walker u_tap_walker (
    .clk_i,
    .rst_ni,
    .op_i            (op_data),
    .layer_i         (layer),
    .position_valid_i(position_valid),
    .position_ready_o(position_ready),
    .position_data_i (position_data),
    .room_i          (scan_room),
    .scan_valid_o    (scan_valid),
    .scan_ready_i    (scan_ready),
    .scan_data_o     (scan_data),
    .ticket_valid_o  (new_ticket_valid),
    .ticket_o        (new_ticket)
  );

  logic               beat_valid;
  pecring_pkg::beat_t beat;
  logic [127:0]       beat_bytes;

  pecring_reader u_reader (
    .clk_i,
    .rst_ni,
    .scan_valid_i(scan_valid),
    .scan_ready_o(scan_ready),
    .scan_data_i (scan_data),
    .read_valid_o,
    .read_ready_i,
    .read_data_o,
    .read_word_i,
    .beat_valid_o(beat_valid),
    .beat_o      (beat),
    .beat_bytes_o(beat_bytes)
  );

  logic                 ticket_valid;
  logic                 ticket_ready;
  pecring_pkg::ticket_t ticket_data;
  logic [6:0]           ticket_spare;

  pecring_ram_fifo #(
    .Width(TicketWidth),
    .Depth(64)
  ) u_ticket_queue (
    .clk_i,
    .rst_ni,
    .push_i     (new_ticket_valid),
    .data_i     (new_ticket),
    .spare_o    (ticket_spare),
    .pop_valid_o(ticket_valid),
    .pop_ready_i(ticket_ready),
    .pop_data_o (ticket_data)
  );

  logic         side_valid;
  logic         side_ready;
  logic [127:0] side_data;
  logic [6:0]   side_spare;

  pecring_ram_fifo #(
    .Width(128),
    .Depth(64)
  ) u_side_queue (
    .clk_i,
    .rst_ni,
    .push_i     (beat_valid && beat.feed == pecring_pkg::FeedSide),
    .data_i     (beat_bytes),
    .spare_o    (side_spare),
    .pop_valid_o(side_valid),
    .pop_ready_i(side_ready),
    .pop_data_o (side_data)
  );

  logic room_q;
  assign scan_room = room_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      room_q <= 1'b0;
    end else begin
      room_q <= array_room && ticket_spare > 7'd1 && side_spare > 7'd7;
    end
  end

  //////////////
  // Multiply //
  //////////////

  logic         sums_valid;
  logic         sums_ready;
  logic [511:0] sums_data;
  logic         busy;
  logic         blocked;
  logic [3:0]   live;
  logic [3:0]   tap_live;
  logic [7:0]   fed;
  logic [1:0]   unused_done;

  assign fed        = {live, tap_live};
  assign operands_o = 3'($countones(fed));

  pecring_pec_array u_pec_array (
    .clk_i,
    .rst_ni,
    .room_o      (array_room),
    .beat_valid_i(beat_valid),
    .beat_i      (beat),
    .beat_bytes_i(beat_bytes),
    .fill_valid_i(fill_valid),
    .fill_row_i  (fill_row),
    .fill_mask_i (fill_mask),
    .fill_data_i (fill_data),
    .sums_valid_o(sums_valid),
    .sums_ready_i(sums_ready),
    .sums_data_o (sums_data),
    .busy_o      (busy),
    .summed_o,
    .live_o      (live),
    .tap_live_o  (tap_live),
    .done_o      (unused_done),
    .blocked_o   (blocked)
  );

  ////////////
  // Finish //
  ////////////

  logic                 step_valid;
  logic                 step_ready;
  pecring_pkg::step_t   step_data;
  logic                 result_valid;
  pecring_pkg::result_t result;
  logic                 result_room;

  pecring_drain u_drain (
    .clk_i,
    .rst_ni,
    .sums_valid_i  (sums_valid),
    .sums_ready_o  (sums_ready),
    .sums_data_i   (sums_data),
    .ticket_valid_i(ticket_valid),
    .ticket_ready_o(ticket_ready),
    .ticket_data_i (ticket_data),
    .side_valid_i  (side_valid),
    .side_ready_o  (side_ready),
    .side_data_i   (side_data),
    .step_valid_o  (step_valid),
    .step_ready_i  (step_ready),
    .step_data_o   (step_data),
    .channel_read_o(channel_read),
    .channel_row_o (channel_row),
    .result_valid_o(result_valid),
    .result_o      (result),
    .result_room_i (result_room),
    .spent_o       (spent)
  );

  logic         gathered_valid;
  logic [127:0] gathered;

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

  pecring_result_writer u_result_writer (
    .clk_i,
    .rst_ni,
    .result_valid_i  (result_valid),
    .result_i        (result),
    .result_room_o   (result_room),
    .gathered_valid_i(gathered_valid),
    .gathered_i      (gathered),
    .write_valid_o,
    .write_ready_i,
    .write_data_o,
    .stored_o,
    .stored_result_o,
    .stored_bytes_o
  );

  /////////////////////////////
  // What the multipliers do //
  /////////////////////////////

  // Sums whose walk is complete and whose multiplication is not.
  logic [6:0] open_sums_d, open_sums_q;
  assign open_sums_d = open_sums_q + 7'(new_ticket_valid) - 7'(sums_valid && sums_ready);

  always_comb begin
    if (busy) begin
      activity_o = pecring_pkg::ActivityBusy;
    end else if (blocked) begin
      activity_o = pecring_pkg::ActivityWaitOutput;
    end else if (op_valid || (|open_sums_q)) begin
      activity_o = pecring_pkg::ActivityWaitScan;
    end else if (step_valid || !sums_ready || write_valid_o) begin
      activity_o = pecring_pkg::ActivityWaitOutput;
    end else begin
      activity_o = waiting;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      open_sums_q <= '0;
    end else begin
      open_sums_q <= open_sums_d;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i, .rst_ni, .valid_i(read_valid_o), .ready_i(read_ready_i), .data_i(read_data_o)
  );
  pecring_stream_checker #(.Width(WriteRequestWidth)) u_write_checker (
    .clk_i, .rst_ni, .valid_i(write_valid_o), .ready_i(write_ready_i), .data_i(write_data_o)
  );
`endif

endmodule
