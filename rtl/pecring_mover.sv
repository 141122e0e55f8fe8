// SPDX-License-Identifier: Apache-2.0

// Runs transfers out of on-chip memory, one at a time. Each flit lies within one word of its source
// and one granule of its destination, so rows that are aligned alike move a word a cycle.
module pecring_mover #(
  localparam int unsigned TurnBits        = pecring_pkg::TurnBits,
  localparam int unsigned WordBits        = pecring_pkg::WordBits,
  localparam int unsigned TransposedBytes = 4,
  localparam int unsigned ReadLatency     = 2,
  localparam int unsigned OpenReads       = ReadLatency+2
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic                         transfer_push_i,
  input  pecring_pkg::transfer_order_t transfer_order_i,
  input  logic [TurnBits-1:0]          retired_i,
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
  localparam int unsigned CoreBits            = pecring_pkg::CoreBits;
  localparam int unsigned Cores               = pecring_pkg::Cores;
  localparam int unsigned FlitReadWidth       = pecring_pkg::FlitReadWidth;
  localparam int unsigned FlitWidth           = pecring_pkg::FlitWidth;
  localparam int unsigned LengthBits          = pecring_pkg::LengthBits;
  localparam int unsigned MoverDepth          = pecring_pkg::MoverDepth;
  localparam int unsigned OffsetBits          = pecring_pkg::OffsetBits;
  localparam int unsigned PlannedFlitWidth    = pecring_pkg::PlannedFlitWidth;
  localparam int unsigned QueuedTransferWidth = pecring_pkg::QueuedTransferWidth;
  localparam int unsigned ReadRequestWidth    = pecring_pkg::ReadRequestWidth;
  localparam int unsigned WordAddressBits     = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes           = pecring_pkg::WordBytes;
  localparam int unsigned Log2TransposedBytes = $clog2(TransposedBytes);
  localparam int unsigned Log2WordBytes       = $clog2(WordBytes);
  localparam int unsigned MoverDepthW         = $clog2(MoverDepth+1);
  localparam int unsigned OpenReadsW          = $clog2(OpenReads+1);
  localparam int unsigned WordBytesW          = $clog2(WordBytes+1);

  pecring_pkg::queued_transfer_t narrowed;
  logic                          waiting_valid;
  logic                          waiting_ready;
  pecring_pkg::queued_transfer_t waiting_data;
  logic [MoverDepthW-1:0]        waiting_spare;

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
    .Width(QueuedTransferWidth),
    .Depth(MoverDepth)
  ) u_waiting_queue (
    .clk_i,
    .rst_ni,
    .push_i     (transfer_push_i),
    .data_i     (narrowed),
    .spare_o    (waiting_spare),
    .pop_valid_o(waiting_valid),
    .pop_ready_i(waiting_ready),
    .pop_data_o (waiting_data)
  );

  pecring_pkg::transfer_order_t oldest;
  logic                         unused_given;
  assign oldest.turn        = waiting_data.turn;
  assign oldest.prefetch    = 1'b0;
  assign oldest.format      = '0;
  assign oldest.matrix      = waiting_data.matrix;
  assign oldest.from        = waiting_data.from;
  assign oldest.to          = waiting_data.to;
  assign oldest.to_core     = waiting_data.to_core;
  assign oldest.cores       = waiting_data.cores;
  assign oldest.rows        = waiting_data.rows;
  assign oldest.row_bytes   = waiting_data.row_bytes;
  assign oldest.source      = AxiAddressBits'(waiting_data.on_chip);
  assign oldest.source_step = OffsetBits'(waiting_data.on_chip_step);
  assign oldest.dest        = waiting_data.other;
  assign oldest.dest_step   = waiting_data.other_step;
  assign unused_given       = ^{transfer_order_i.prefetch, transfer_order_i.format,
                                transfer_order_i.source[31:17], transfer_order_i.source_step[27:17],
                                waiting_spare};
  assign waiting_ready      = landed_i;

  // Copied out of the queue, as they steer every flit.
  logic                        from_shared_q;
  pecring_pkg::space_e         to_q;
  logic [CoreBits-1:0]         to_core_q;
  logic [Cores-1:0]            cores_q;
  pecring_pkg::matrix_format_t matrix_q;
  logic                        sent_d, sent_q;
  logic                        cut_valid;
  logic [AddressBits-1:0]      cut_source;
  logic [AxiAddressBits-1:0]   cut_dest;
  logic [WordBytesW-1:0]       cut_most;
  logic                        cut_take;
  logic [WordBytesW-1:0]       cut_bytes;
  logic                        cut_last;

  pecring_row_cutter #(
    .SourceBits(AddressBits),
    .DestBits  (AxiAddressBits),
    .LengthBits(LengthBits),
    .PieceBits (WordBytesW)
  ) u_row_cutter (
    .clk_i,
    .rst_ni,
    .start_i      (waiting_valid && !sent_q && $signed(retired_i - oldest.turn) >= 9'sd0),
    .rows_i       (oldest.rows),
    .row_bytes_i  (oldest.row_bytes),
    .source_i     (oldest.source[AddressBits-1:0]),
    .source_step_i(oldest.source_step[AddressBits-1:0]),
    .dest_i       (oldest.dest),
    .dest_step_i  (AxiAddressBits'(oldest.dest_step)),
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

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      waiting_queue_fills: cover (waiting_valid && (waiting_spare >> 1) == '0);
    end
  end
`endif

  /////////////
  // Reading //
  /////////////

  logic [WordBytesW-1:0]      dest_room;
  logic [WordBytesW-1:0]      source_room;
  pecring_pkg::planned_flit_t planned;
  pecring_pkg::read_request_t request;
  pecring_pkg::flit_read_t    next;
  logic                       accepts;
  logic                       asked_valid;
  logic                       asked_ready;
  pecring_pkg::flit_read_t    asked_data;

  assign dest_room       = matrix_q.transposed ?
                           WordBytesW'(TransposedBytes) -
                           WordBytesW'(cut_dest[Log2TransposedBytes-1:0]) :
                           WordBytesW'(WordBytes) - WordBytesW'(cut_dest[Log2WordBytes-1:0]);
  assign source_room     = WordBytesW'(WordBytes) - WordBytesW'(cut_source[Log2WordBytes-1:0]);
  assign cut_most        = (source_room < dest_room) ? source_room : dest_room;
  assign planned.address = cut_dest;
  assign planned.bytes   = cut_bytes;
  assign planned.last    = cut_last;
  assign request.shared  = from_shared_q;
  assign request.word    = cut_source[Log2WordBytes +: WordAddressBits];
  assign request.spill   = '0;
  assign next.request    = request;
  assign next.planned    = planned;
  assign next.shift      = cut_dest[Log2WordBytes-1:0] - cut_source[Log2WordBytes-1:0];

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

  assign cut_take = cut_valid && accepts;

  // A word is rotated as it arrives, since a flit has far to go. Other units' words are kept out.
  logic                     granted_q;
  logic                     arrives_q;
  logic [Log2WordBytes-1:0] granted_shift_q;
  logic [Log2WordBytes-1:0] shift_q;
  logic [WordBits-1:0]      rotated;

  pecring_rotator #(
    .Bytes(WordBits/8)
  ) u_rotated (
    .data_i  (arrives_q ? read_word_i : '0),
    .amount_i(shift_q),
    .data_o  (rotated)
  );

  logic [ReadLatency-1:0] reading_d, reading_q;
  assign reading_d = {reading_q[ReadLatency-2:0], asked_valid && asked_ready};

  // A grant comes too late in its cycle to steer a queue, so its tag enters in the next.
  pecring_pkg::planned_flit_t granted_tag_q;
  logic                       tag_valid;
  logic                       tag_ready;
  pecring_pkg::planned_flit_t tag_data;
  logic [OpenReadsW-1:0]      tag_spare;

  pecring_fifo #(
    .Width(PlannedFlitWidth),
    .Depth(OpenReads)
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
  logic                  read_has_room;
  logic                  word_waits;
  logic                  waiting_word_valid;
  logic                  waiting_word_ready;
  logic [WordBits-1:0]   waiting_word_data;
  logic [OpenReadsW-1:0] waiting_word_spare;

  assign read_has_room = tag_spare > OpenReadsW'(reading_q[0]);
  assign read_valid_o  = asked_valid && read_has_room;
  assign read_data_o   = asked_data.request;
  assign asked_ready   = read_ready_i && read_has_room;

  pecring_fifo #(
    .Width(WordBits),
    .Depth(OpenReads)
  ) u_waiting_word_queue (
    .clk_i,
    .rst_ni,
    .push_i     (word_waits),
    .data_i     (rotated),
    .spare_o    (waiting_word_spare),
    .pop_valid_o(waiting_word_valid),
    .pop_ready_i(waiting_word_ready),
    .pop_data_o (waiting_word_data)
  );

  logic unused_spare_words;
  assign word_waits         = reading_q[ReadLatency-1];
  assign tag_ready          = waiting_word_valid && waiting_word_ready;
  assign unused_spare_words = ^waiting_word_spare;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      granted_q <= 1'b0;
      arrives_q <= 1'b0;
      reading_q <= '0;
    end else begin
      granted_q <= read_valid_o && read_ready_i;
      arrives_q <= granted_q;
      reading_q <= reading_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (read_valid_o) begin
      granted_shift_q <= asked_data.shift;
    end
    if (granted_q) begin
      shift_q <= granted_shift_q;
    end
    if (asked_valid) begin
      granted_tag_q <= asked_data.planned;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      tag_queue_fills: cover (tag_valid && (tag_spare >> 1) == '0);
      waiting_word_queue_fills: cover (waiting_word_valid && (waiting_word_spare >> 1) == '0);
      word_has_a_tag: assert (!waiting_word_valid || tag_valid);
    end
  end
`endif

  /////////////
  // Sending //
  /////////////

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
  assign flit_data_o.data    = waiting_word_data;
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
