// SPDX-License-Identifier: Apache-2.0

// Gives the positions of a softmax or a normalisation to the row unit, once all earlier
// instructions have stored their results, and passes on its reads and results. Everything else goes
// straight through.
module pecring_row_port #(
  localparam int unsigned ResultBytes    = pecring_pkg::ResultBytes,
  localparam int unsigned UnfinishedBits = 4
) (
  input  logic                     clk_i,
  input  logic                     rst_ni,
  input  pecring_pkg::compute_t    op_i,
  input  pecring_pkg::layer_t      layer_i,

  // The walk of an instruction ends; the last result of one is stored
  input  logic                     walked_i,
  input  logic                     finished_i,

  // From the position walker, and on to the tap walker
  input  logic                     position_valid_i,
  output logic                     position_ready_o,
  input  pecring_pkg::position_t   position_data_i,
  output logic                     window_valid_o,
  input  logic                     window_ready_i,
  output pecring_pkg::position_t   window_data_o,

  // From the tap walker, on to the reader, and what that brings for the row unit
  input  logic                     tap_valid_i,
  output logic                     tap_ready_o,
  input  pecring_pkg::scan_t       tap_data_i,
  output logic                     scan_valid_o,
  input  logic                     scan_ready_i,
  output pecring_pkg::scan_t       scan_data_o,
  input  logic                     word_valid_i,
  input  logic [63:0]              word_i,

  // From the drain and the requantisers
  input  logic                     drained_place_valid_i,
  input  pecring_pkg::result_t     drained_place_i,
  input  logic                     drained_bytes_valid_i,
  input  logic [ResultBytes*8-1:0] drained_bytes_i,
  output logic                     drained_room_o,

  // To the result writer
  output logic                     merged_place_valid_o,
  output pecring_pkg::result_t     merged_place_o,
  output logic                     merged_bytes_valid_o,
  output logic [ResultBytes*8-1:0] merged_bytes_o,
  input  logic                     merged_room_i,

  // The row unit works; it ends a row
  output logic                     row_busy_o,
  output logic                     row_ends_o
);

  localparam int unsigned AddressBits   = pecring_pkg::AddressBits;
  localparam int unsigned PositionWidth = pecring_pkg::PositionWidth;
  localparam int unsigned WordBytes     = pecring_pkg::WordBytes;
  localparam int unsigned WordBytesW    = $clog2(WordBytes+1);

  //////////////////////
  // Whose turn it is //
  //////////////////////

  logic                      softmax_q;
  logic                      on_rows_q;
  logic [UnfinishedBits-1:0] unfinished_d, unfinished_q;
  logic                      running_d, running_q;

  assign unfinished_d   = unfinished_q + UnfinishedBits'(walked_i) - UnfinishedBits'(finished_i);
  assign running_d      = running_q ? !walked_i :
                          position_valid_i && on_rows_q && unfinished_q == '0;
  assign window_valid_o = position_valid_i && !on_rows_q;
  assign window_data_o  = position_data_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      unfinished_q <= '0;
      running_q    <= 1'b0;
    end else begin
      unfinished_q <= unfinished_d;
      running_q    <= running_d;
    end
  end

  always_ff @(posedge clk_i) begin
    softmax_q <= layer_i.op == pecring_pkg::OperatorSoftmax;
    on_rows_q <= layer_i.op == pecring_pkg::OperatorSoftmax ||
                 layer_i.op == pecring_pkg::OperatorLayerNorm;
  end

  //////////////////
  // The row unit //
  //////////////////

  pecring_pkg::row_settings_t settings;
  pecring_pkg::row_t          next_row;
  logic                       row_taken;
  logic                       read_valid;
  logic                       read_ready;
  pecring_pkg::row_read_t     read_data;
  logic                       reserves;
  pecring_pkg::result_t       place;
  logic                       bytes_valid;
  logic [63:0]                bytes;

  assign settings.softmax          = softmax_q;
  assign settings.rounds_terms     = layer_i.finish.rounding == pecring_pkg::RoundingDouble;
  assign settings.length           = layer_i.block_x_step[12:0];
  assign settings.zero             = layer_i.finish.zero;
  assign settings.source_shared    = op_i.source_shared;
  assign settings.dest_shared      = op_i.dest_shared;
  assign settings.constants_shared = op_i.side_shared;
  assign settings.constants        = op_i.side_address;
  assign next_row.source           = position_data_i.source + position_data_i.x[AddressBits-1:0];
  assign next_row.dest             = position_data_i.dest;
  assign next_row.last             = position_data_i.last;
  assign position_ready_o          = on_rows_q ? row_taken : window_ready_i;

  pecring_row_unit u_row_unit (
    .clk_i,
    .rst_ni,
    .settings_i    (settings),
    .row_valid_i   (running_q),
    .row_ready_o   (row_taken),
    .row_data_i    (next_row),
    .read_valid_o  (read_valid),
    .read_ready_i  (read_ready),
    .read_data_o   (read_data),
    .word_valid_i,
    .word_i,
    .result_valid_o(reserves),
    .result_place_o(place),
    .result_room_i (merged_room_i),
    .bytes_valid_o (bytes_valid),
    .row_ends_o,
    .bytes_o       (bytes),
    .busy_o        (row_busy_o)
  );

  ///////////
  // Reads //
  ///////////

  pecring_pkg::task_t    no_task;
  pecring_pkg::task_t    work;
  pecring_pkg::beat_t    beat;
  pecring_pkg::purpose_t purpose;
  logic                  unused_task_fields;
  pecring_pkg::scan_t    own_scan;

  assign no_task            = '0;
  assign work.op            = no_task.op;
  assign work.operands      = no_task.operands;
  assign work.zero          = 8'd128;
  assign work.top_weight    = no_task.top_weight;
  assign work.row           = no_task.row;
  assign work.taps          = no_task.taps;
  assign work.spent         = no_task.spent;
  assign work.last          = no_task.last;
  assign work.grouped       = no_task.grouped;
  assign work.loads_indices = no_task.loads_indices;
  assign beat.feed          = pecring_pkg::FeedRow;
  assign beat.bytes         = WordBytesW'(read_data.bytes);
  assign beat.row           = no_task.row;
  assign beat.close         = 1'b0;
  assign beat.work          = work;
  assign purpose.low        = '0;
  assign purpose.high       = WordBytesW'(read_data.bytes);
  assign purpose.rotation   = '0;
  assign purpose.beat       = beat;
  assign unused_task_fields = ^no_task.zero;
  assign own_scan.shared    = read_data.shared;
  assign own_scan.address   = read_data.address;
  assign own_scan.blank     = 1'b0;
  assign own_scan.purpose   = purpose;
  assign scan_valid_o       = tap_valid_i || read_valid;
  assign scan_data_o        = running_q ? own_scan : tap_data_i;
  assign tap_ready_o        = scan_ready_i;
  assign read_ready         = scan_ready_i;

  /////////////
  // Results //
  /////////////

  logic unused_fields;
  assign merged_place_valid_o = drained_place_valid_i || reserves;
  assign merged_place_o       = running_q ? place : drained_place_i;
  assign drained_room_o       = merged_room_i;
  assign merged_bytes_valid_o = drained_bytes_valid_i || bytes_valid;
  assign merged_bytes_o       = bytes_valid ? (ResultBytes*8)'(bytes) : drained_bytes_i;
  assign unused_fields        = ^{op_i, layer_i};

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      engine_is_empty:
          assert (!running_q || (!tap_valid_i && !drained_place_valid_i && !drained_bytes_valid_i));
    end
  end

  pecring_stream_checker #(.Width(PositionWidth)) u_window_checker (
    .clk_i,
    .rst_ni,
    .valid_i(window_valid_o),
    .ready_i(window_ready_i),
    .data_i (window_data_o)
  );
`endif

endmodule
