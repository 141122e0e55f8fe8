// Runs transfers out of on-chip memory, one at a time. Each flit lies within one word of its source
// and one granule of its destination, so rows that are aligned alike move a word a cycle.
module pecring_mover #(
  localparam int unsigned WordBits = pecring_pkg::WordBits
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic                         transfer_push_i,
  input  pecring_pkg::transfer_order_t transfer_order_i,
  input  logic [8:0]                   retired_i,
  output logic                         read_valid_o,
  input  logic                         read_ready_i,
  output pecring_pkg::read_request_t   read_data_o,
  input  logic [WordBits-1:0]          read_word_i,
  output logic                         flit_valid_o,
  input  logic                         flit_ready_i,
  output pecring_pkg::flit_t           flit_data_o,

  // The last flit is written, which ends the transfer
  input  logic                         landed_i
);

  localparam int unsigned AddressBits         = pecring_pkg::AddressBits;
  localparam int unsigned AxiAddressBits      = pecring_pkg::AxiAddressBits;
  localparam int unsigned FlitReadWidth       = pecring_pkg::FlitReadWidth;
  localparam int unsigned FlitWidth           = pecring_pkg::FlitWidth;
  localparam int unsigned OffsetBits          = pecring_pkg::OffsetBits;
  localparam int unsigned PlannedFlitWidth    = pecring_pkg::PlannedFlitWidth;
  localparam int unsigned QueuedTransferWidth = pecring_pkg::QueuedTransferWidth;
  localparam int unsigned ReadRequestWidth    = pecring_pkg::ReadRequestWidth;
  localparam int unsigned WordAddressBits     = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes           = pecring_pkg::WordBytes;
  localparam int unsigned Log2WordBytes       = $clog2(WordBytes);

  pecring_pkg::queued_transfer_t narrowed;
  logic                          queued_valid;
  logic                          queued_ready;
  pecring_pkg::queued_transfer_t queued_data;
  logic [3:0]                    queued_spare;

  assign narrowed.turn         = transfer_order_i.turn;
  assign narrowed.from         = transfer_order_i.from;
  assign narrowed.to           = transfer_order_i.to;
  assign narrowed.to_core      = transfer_order_i.to_core;
  assign narrowed.cores        = transfer_order_i.cores;
  assign narrowed.matrix       = transfer_order_i.matrix;
  assign narrowed.rows         = transfer_order_i.rows;
  assign narrowed.row_bytes    = transfer_order_i.row_bytes;
  assign narrowed.on_chip      = transfer_order_i.source[AddressBits-1:0];
  assign narrowed.on_chip_step = transfer_order_i.source_step[AddressBits-1:0];
  assign narrowed.other        = transfer_order_i.dest;
  assign narrowed.other_step   = transfer_order_i.dest_step;

  pecring_fifo #(
    .AddressBits(3),
    .Width      (QueuedTransferWidth),
    .Depth      (8)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (transfer_push_i),
    .data_i     (narrowed),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  pecring_pkg::transfer_order_t oldest;
  logic                         unused_given;
  assign oldest.turn        = queued_data.turn;
  assign oldest.prefetch    = 1'b0;
  assign oldest.format      = '0;
  assign oldest.matrix      = queued_data.matrix;
  assign oldest.from        = queued_data.from;
  assign oldest.to          = queued_data.to;
  assign oldest.to_core     = queued_data.to_core;
  assign oldest.cores       = queued_data.cores;
  assign oldest.rows        = queued_data.rows;
  assign oldest.row_bytes   = queued_data.row_bytes;
  assign oldest.source      = AxiAddressBits'(queued_data.on_chip);
  assign oldest.source_step = OffsetBits'(queued_data.on_chip_step);
  assign oldest.dest        = queued_data.other;
  assign oldest.dest_step   = queued_data.other_step;
  assign unused_given       = ^{transfer_order_i.prefetch, transfer_order_i.format,
                                transfer_order_i.source[31:17], transfer_order_i.source_step[27:17],
                                queued_spare};
  assign queued_ready       = landed_i;

  // Copied out of the queue, as they steer every flit.
  logic                        from_shared_q;
  pecring_pkg::space_e         to_q;
  logic [1:0]                  to_core_q;
  logic [3:0]                  cores_q;
  pecring_pkg::matrix_format_t matrix_q;
  logic                        sent_d, sent_q;
  logic                        cut_valid;
  logic [16:0]                 cut_source;
  logic [31:0]                 cut_dest;
  logic [4:0]                  cut_most;
  logic                        cut_take;
  logic [4:0]                  cut_bytes;
  logic                        cut_last;

  pecring_row_cutter #(
    .SourceBits(17),
    .DestBits  (32),
    .LengthBits(17),
    .PieceBits (5)
  ) u_row_cutter (
    .clk_i,
    .rst_ni,
    .start_i      (queued_valid && !sent_q && $signed(retired_i - oldest.turn) >= 9'sd0),
    .rows_i       (oldest.rows),
    .row_bytes_i  (oldest.row_bytes),
    .source_i     (oldest.source[16:0]),
    .source_step_i(oldest.source_step[16:0]),
    .dest_i       (oldest.dest),
    .dest_step_i  (32'(oldest.dest_step)),
    .valid_o      (cut_valid),
    .source_o     (cut_source),
    .dest_o       (cut_dest),
    .most_i       (cut_most),
    .take_i       (cut_take),
    .bytes_o      (cut_bytes),
    .last_o       (cut_last)
  );

  assign sent_d = (sent_q && !landed_i) || (cut_take && cut_last);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      sent_q <= 1'b0;
    end else begin
      sent_q <= sent_d;
    end
  end

  always_ff @(posedge clk_i) begin
    from_shared_q <= oldest.from == pecring_pkg::SpaceShared;
    to_q          <= oldest.to;
    to_core_q     <= oldest.to_core;
    cores_q       <= oldest.cores;
    matrix_q      <= oldest.matrix;
  end

  /////////////
  // Reading //
  /////////////

  logic [4:0]                 dest_room;
  logic [4:0]                 source_room;
  pecring_pkg::planned_flit_t planned;
  pecring_pkg::read_request_t request;
  pecring_pkg::flit_read_t    next;
  logic                       accepts;
  logic                       asked_valid;
  logic                       asked_ready;
  pecring_pkg::flit_read_t    asked_data;

  assign dest_room       = matrix_q.transposed ? 5'd4 - 5'(cut_dest[1:0]) :
                           (to_q <= pecring_pkg::SpaceScratch) ? 5'd16 - 5'(cut_dest[3:0]) :
                           (to_q == pecring_pkg::SpaceWeights) ? 5'd16 - 5'(cut_dest[3:0]) :
                           5'd16 - 5'(cut_dest[3:0]);
  assign source_room     = 5'd16 - 5'(cut_source[3:0]);
  assign cut_most        = (source_room < dest_room) ? source_room : dest_room;
  assign planned.address = cut_dest;
  assign planned.bytes   = cut_bytes;
  assign planned.last    = cut_last;
  assign planned.shift   = cut_dest[3:0] - cut_source[3:0];
  assign request.shared  = from_shared_q;
  assign request.word    = cut_source[Log2WordBytes +: WordAddressBits];
  assign next.request    = request;
  assign next.planned    = planned;

  pecring_skid_buffer #(
    .Width(FlitReadWidth)
  ) u_asked_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i (cut_valid),
    .in_ready_o (accepts),
    .in_data_i  (next),
    .out_valid_o(asked_valid),
    .out_ready_i(asked_ready),
    .out_data_o (asked_data)
  );

  logic [1:0] reading_d, reading_q;
  assign cut_take  = cut_valid && accepts;
  assign reading_d = {reading_q[0], read_valid_o && read_ready_i};

  // A grant comes too late in its cycle to steer a queue, so its tag enters in the next.
  pecring_pkg::planned_flit_t granted_tag_q;
  logic                       tag_valid;
  logic                       tag_ready;
  pecring_pkg::planned_flit_t tag_data;
  logic [2:0]                 tag_spare;

  pecring_fifo #(
    .AddressBits(2),
    .Width      (PlannedFlitWidth),
    .Depth      (4)
  ) u_tag_queue (
    .clk_i,
    .rst_ni,
    .push_i     (reading_q[0]),
    .data_i     (granted_tag_q),
    .spare_o    (tag_spare),
    .pop_valid_o(tag_valid),
    .pop_ready_i(tag_ready),
    .pop_data_o (tag_data)
  );

  // A read's entry there reserves one for its word.
  logic                read_has_room;
  logic                word_waits;
  logic                waiting_word_valid;
  logic                waiting_word_ready;
  logic [WordBits-1:0] waiting_word_data;
  logic [2:0]          waiting_word_spare;

  assign read_has_room = tag_spare > 3'(reading_q[0]);
  assign read_valid_o  = asked_valid && read_has_room;
  assign read_data_o   = asked_data.request;
  assign asked_ready   = read_ready_i && read_has_room;

  pecring_fifo #(
    .AddressBits(2),
    .Width      (WordBits),
    .Depth      (4)
  ) u_waiting_word_queue (
    .clk_i,
    .rst_ni,
    .push_i     (word_waits),
    .data_i     (read_word_i),
    .spare_o    (waiting_word_spare),
    .pop_valid_o(waiting_word_valid),
    .pop_ready_i(waiting_word_ready),
    .pop_data_o (waiting_word_data)
  );

  logic unused_spare_words;
  assign word_waits         = reading_q[1];
  assign tag_ready          = waiting_word_valid && waiting_word_ready;
  assign unused_spare_words = ^waiting_word_spare;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      reading_q <= '0;
    end else begin
      reading_q <= reading_d;
    end
  end

  always_ff @(posedge clk_i) begin
    granted_tag_q <= asked_data.planned;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      word_has_a_tag: assert (!waiting_word_valid || tag_valid);
    end
  end
`endif

  /////////////
  // Sending //
  /////////////

  logic [WordBits-1:0] rotated;

  pecring_rotator #(
    .Bytes(16)
  ) u_rotated (
    .data_i  (waiting_word_data),
    .amount_i(tag_data.shift),
    .data_o  (rotated)
  );

  logic unused_fields;
  assign flit_valid_o        = waiting_word_valid;
  assign waiting_word_ready  = flit_ready_i;
  assign flit_data_o.to      = to_q;
  assign flit_data_o.to_core = to_core_q;
  assign flit_data_o.cores   = cores_q;
  assign flit_data_o.matrix  = matrix_q;
  assign flit_data_o.address = tag_data.address;
  assign flit_data_o.bytes   = tag_data.bytes;
  assign flit_data_o.last    = tag_data.last;
  assign flit_data_o.data    = rotated;
  assign unused_fields       = ^{oldest.prefetch, oldest.format, oldest.source[31:17],
                                 oldest.source_step[27:17]};

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(read_valid_o),
    .ready_i(read_ready_i),
    .data_i (read_data_o)
  );

  pecring_stream_checker #(.Width(FlitWidth)) u_flit_checker (
    .clk_i,
    .rst_ni,
    .valid_i(flit_valid_o),
    .ready_i(flit_ready_i),
    .data_i (flit_data_o)
  );
`endif

endmodule
