// SPDX-License-Identifier: Apache-2.0

// A compute engine and a mover, which share a local memory and a port on the shared one.
module pecring_core #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned CoreBits       = pecring_pkg::CoreBits,
  localparam int unsigned Pecs           = pecring_pkg::Pecs,
  localparam int unsigned TurnBits       = pecring_pkg::TurnBits,
  localparam int unsigned WordBits       = pecring_pkg::WordBits
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           test_mode_i,
  input  logic [CoreBits-1:0]            index_i,

  // Instructions, and the end of each
  input  logic                           message_push_i,
  input  pecring_pkg::message_t          message_i,
  input  logic [TurnBits-1:0]            retired_i,
  input  logic                           transfer_push_i,
  input  pecring_pkg::transfer_order_t   transfer_order_i,
  output logic                           message_taken_o,
  output logic                           computed_o,
  output logic                           moved_o,

  // From the loaders and the controller's mover
  input  pecring_pkg::ask_t              ask_i,
  input  logic                           reserve_i,
  input  logic                           load_valid_i,
  input  pecring_pkg::piece_t            load_i,
  output logic                           fits_o,
  input  logic                           unpacked_valid_i,
  input  logic                           unpacked_rows_i,
  input  logic [Pecs*BlockBytesBits-1:0] unpacked_data_i,
  input  logic                           inbound_valid_i,
  output logic                           inbound_ready_o,
  input  pecring_pkg::write_request_t    inbound_data_i,

  // The ring and external memory, and word that a transfer has arrived there
  output logic                           send_valid_o,
  input  logic                           send_ready_i,
  output pecring_pkg::packet_t           send_data_o,
  input  logic                           receive_valid_i,
  output logic                           receive_ready_o,
  input  pecring_pkg::packet_t           receive_data_i,
  output logic                           store_valid_o,
  input  logic                           store_ready_i,
  output pecring_pkg::flit_t             store_data_o,
  input  logic                           arrived_i,

  // The shared memory
  output logic                           shared_read_valid_o,
  input  logic                           shared_read_ready_i,
  output pecring_pkg::read_request_t     shared_read_data_o,
  input  logic [WordBits-1:0]            shared_word_i,
  output logic                           shared_write_valid_o,
  input  logic                           shared_write_ready_i,
  output pecring_pkg::write_request_t    shared_write_data_o,
  input  logic                           shared_spans_i,

  // For the counters, the watchdog and the bounds check
  output pecring_pkg::activity_e         activity_o,
  output logic                           progress_o,
  output logic                           stray_o,

  // Trace
  output pecring_pkg::core_trace_t       trace_o,
  output logic [WordBits-1:0]            trace_data_o
);

  localparam int unsigned AddressBits       = pecring_pkg::AddressBits;
  localparam int unsigned BusyCountBits     = pecring_pkg::BusyCountBits;
  localparam int unsigned FlitWidth         = pecring_pkg::FlitWidth;
  localparam int unsigned LocalWords        = pecring_pkg::LocalWords;
  localparam int unsigned PacketWidth       = pecring_pkg::PacketWidth;
  localparam int unsigned PortReaders       = pecring_pkg::PortReaders;
  localparam int unsigned PortWriters       = pecring_pkg::PortWriters;
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth;
  localparam int unsigned SharedWords       = pecring_pkg::SharedWords;
  localparam int unsigned WordAddressBits   = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes         = pecring_pkg::WordBytes;
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth;
  localparam int unsigned Log2WordBytes     = $clog2(WordBytes);
  localparam int unsigned WordBytesW        = $clog2(WordBytes+1);

  ///////////
  // Clock //
  ///////////

  logic [TurnBits-1:0] unfinished_d, unfinished_q;
  logic                arrives;
  logic                core_clk;
  logic                core_asleep;

  assign unfinished_d = unfinished_q +
                        (TurnBits'(1'({message_push_i, transfer_push_i})) +
                         TurnBits'(1'({message_push_i, transfer_push_i} >> 1))) -
                        (TurnBits'(1'({computed_o, moved_o})) +
                         TurnBits'(1'({computed_o, moved_o} >> 1)));
  assign arrives      = message_push_i || transfer_push_i || reserve_i || load_valid_i ||
                        unpacked_valid_i || inbound_valid_i || receive_valid_i;

  pecring_sleep_timer u_core_timer (
    .clk_i,
    .rst_ni,
    .test_mode_i,
    .needed_i((|unfinished_q) || arrives),
    .clk_o   (core_clk),
    .asleep_o(core_asleep)
  );

  logic unused_asleep;
  assign unused_asleep = core_asleep;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      unfinished_q <= '0;
    end else begin
      unfinished_q <= unfinished_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      wakes: cover (core_asleep && arrives);
    end
  end
`endif

  ////////////
  // Memory //
  ////////////

  logic [PortReaders-1:0]                   read_valid;
  logic [PortReaders-1:0]                   read_ready;
  logic [PortReaders*ReadRequestWidth-1:0]  read_data;
  logic [PortWriters-1:0]                   write_valid;
  logic [PortWriters-1:0]                   write_ready;
  logic [PortWriters*WriteRequestWidth-1:0] write_data;
  logic [WordBits-1:0]                      read_word;
  logic                                     writing;
  logic                                     wrote;
  pecring_pkg::write_request_t              written;
  logic [PortReaders-1:0]                   closes;
  logic [PortReaders-1:0]                   closed;

  pecring_memory_port u_memory_port (
    .clk_i        (core_clk),
    .rst_ni,
    .read_valid_i (read_valid),
    .read_ready_o (read_ready),
    .read_data_i  (read_data),
    .read_word_o  (read_word),
    .write_valid_i(write_valid),
    .write_ready_o(write_ready),
    .write_data_i (write_data),
    .closes_i     (closes),
    .closed_o     (closed),
    .writing_o    (writing),
    .wrote_o      (wrote),
    .written_o    (written),
    .shared_read_valid_o,
    .shared_read_ready_i,
    .shared_read_data_o,
    .shared_word_i,
    .shared_write_valid_o,
    .shared_write_ready_i,
    .shared_write_data_o
  );

  pecring_pkg::write_request_t received;
  assign received.shared = 1'b0;
  assign received.word   = receive_data_i.address[Log2WordBytes +: WordAddressBits];
  assign received.mask   = ~({WordBytes{1'b1}} << receive_data_i.bytes) <<
                           receive_data_i.address[Log2WordBytes-1:0];
  assign received.data   = receive_data_i.data;
  assign write_valid[2]  = receive_valid_i;
  assign write_data[2*WriteRequestWidth +: WriteRequestWidth] = received;
  assign receive_ready_o = write_ready[2];
  assign write_valid[3]  = inbound_valid_i;
  assign write_data[3*WriteRequestWidth +: WriteRequestWidth] = inbound_data_i;
  assign inbound_ready_o = write_ready[3];

  ///////////
  // Mover //
  ///////////

  logic               flit_valid;
  logic               flit_ready;
  pecring_pkg::flit_t flit_data;
  logic               weights_valid;
  logic               weights_ready;
  pecring_pkg::flit_t weights_data;

  pecring_mover u_mover (
    .clk_i       (core_clk),
    .rst_ni,
    .transfer_push_i,
    .transfer_order_i,
    .retired_i,
    .read_valid_o(read_valid[1]),
    .read_ready_i(read_ready[1]),
    .read_data_o (read_data[ReadRequestWidth +: ReadRequestWidth]),
    .read_word_i (read_word),
    .flit_valid_o(flit_valid),
    .flit_ready_i(flit_ready),
    .flit_data_o (flit_data),
    .landed_i    (moved_o)
  );

  logic                        to_ring;
  logic                        to_outside;
  pecring_pkg::write_request_t copied;
  logic                        landed_q;

  assign to_ring               = flit_data.to == pecring_pkg::SpaceLocal &&
                                 flit_data.to_core != index_i;
  assign to_outside            = flit_data.to <= pecring_pkg::SpaceScratch;
  assign copied.shared         = flit_data.to == pecring_pkg::SpaceShared;
  assign copied.word           = flit_data.address[Log2WordBytes +: WordAddressBits];
  assign copied.mask           = ~({WordBytes{1'b1}} << flit_data.bytes) <<
                                 flit_data.address[Log2WordBytes-1:0];
  assign copied.data           = flit_data.data;
  assign write_valid[1]        = flit_valid && !to_ring && !to_outside &&
                                 flit_data.to != pecring_pkg::SpaceWeights;
  assign write_data[WriteRequestWidth +: WriteRequestWidth] = copied;
  assign weights_valid         = flit_valid && flit_data.to == pecring_pkg::SpaceWeights;
  assign weights_data          = flit_data;
  assign send_valid_o          = flit_valid && to_ring;
  assign send_data_o.to_core   = flit_data.to_core;
  assign send_data_o.from_core = index_i;
  assign send_data_o.address   = flit_data.address[AddressBits-1:0];
  assign send_data_o.bytes     = flit_data.bytes;
  assign send_data_o.last      = flit_data.last;
  assign send_data_o.data      = flit_data.data;
  assign store_valid_o         = flit_valid && to_outside;
  assign store_data_o          = flit_data;
  assign flit_ready            = write_ready[1] || (weights_valid && weights_ready) ||
                                 (send_valid_o && send_ready_i) || (store_valid_o && store_ready_i);
  assign closes[1]             = flit_data.last;
  assign moved_o               = landed_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      landed_q <= 1'b0;
    end else begin
      landed_q <= arrived_i || closed[1] || (weights_valid && weights_ready && flit_data.last);
    end
  end

  ////////////
  // Engine //
  ////////////

  logic                     stored_valid;
  pecring_pkg::result_t     stored_place;
  logic [WordBits-1:0]      stored_bytes;
  pecring_pkg::activity_e   activity;
  logic [BusyCountBits-1:0] operands;
  logic                     summed;

  pecring_engine u_engine (
    .clk_i         (core_clk),
    .rst_ni,
    .message_push_i,
    .message_i,
    .retired_i,
    .message_taken_o,
    .ask_i,
    .reserve_i,
    .load_valid_i,
    .load_i,
    .fits_o,
    .unpacked_valid_i,
    .unpacked_rows_i,
    .unpacked_data_i,
    .moved_valid_i (weights_valid),
    .moved_ready_o (weights_ready),
    .moved_data_i  (weights_data),
    .read_valid_o  (read_valid[0]),
    .read_ready_i  (read_ready[0]),
    .read_data_o   (read_data[ReadRequestWidth-1:0]),
    .read_word_i   (read_word),
    .shared_spans_i,
    .write_valid_o (write_valid[0]),
    .write_ready_i (write_ready[0]),
    .write_data_o  (write_data[WriteRequestWidth-1:0]),
    .stored_valid_o(stored_valid),
    .stored_place_o(stored_place),
    .stored_bytes_o(stored_bytes),
    .activity_o    (activity),
    .operands_o    (operands),
    .summed_o      (summed)
  );

  logic finished_q;
  logic progress_q;
  assign closes[0]  = stored_valid && stored_place.last;
  assign computed_o = finished_q;
  assign activity_o = activity;
  assign progress_o = progress_q;
  assign stray_o    = writing &&
                      (written.shared ? written.word >= WordAddressBits'(SharedWords) :
                       written.word >= WordAddressBits'(LocalWords));

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      finished_q <= 1'b0;
      progress_q <= 1'b0;
    end else begin
      finished_q <= closed[0];
      progress_q <= activity == pecring_pkg::ActivityBusy || (flit_valid && flit_ready) || wrote;
    end
  end

  ///////////
  // Trace //
  ///////////

  pecring_pkg::write_trace_t traced_write;
  assign traced_write.valid  = wrote;
  assign traced_write.shared = wrote && written.shared;
  assign traced_write.word   = wrote ? written.word : '0;
  assign traced_write.mask   = wrote ? written.mask : '0;
  assign trace_o.activity    = activity;
  assign trace_o.operands    = operands;
  assign trace_o.summed      = summed;
  assign trace_o.result      = stored_valid;
  assign trace_o.last        = stored_valid && stored_place.last;
  assign trace_o.address     = stored_valid ? stored_place.address : '0;
  assign trace_o.bytes       = stored_valid ? stored_place.bytes : '0;
  assign trace_o.sent        = flit_valid && flit_ready;
  assign trace_o.received    = receive_valid_i && receive_ready_o;
  assign trace_o.write       = traced_write;

  always_comb begin
    trace_data_o = '0;
    if (stored_valid) begin
      for (int i = 0; i < WordBytes; i++) begin
        if (stored_place.bytes > WordBytesW'(i)) begin
          trace_data_o[i*8 +: 8] = stored_bytes[i*8 +: 8];
        end
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^{stored_place.shared, receive_data_i.to_core, receive_data_i.from_core,
                           receive_data_i.last, written.data};

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(PacketWidth)) u_send_checker (
    .clk_i,
    .rst_ni,
    .valid_i(send_valid_o),
    .ready_i(send_ready_i),
    .data_i (send_data_o)
  );

  pecring_stream_checker #(.Width(FlitWidth)) u_store_checker (
    .clk_i,
    .rst_ni,
    .valid_i(store_valid_o),
    .ready_i(store_ready_i),
    .data_i (store_data_o)
  );

  pecring_stream_checker #(.Width(ReadRequestWidth)) u_shared_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(shared_read_valid_o),
    .ready_i(shared_read_ready_i),
    .data_i (shared_read_data_o)
  );

  pecring_stream_checker #(.Width(WriteRequestWidth)) u_shared_write_checker (
    .clk_i,
    .rst_ni,
    .valid_i(shared_write_valid_o),
    .ready_i(shared_write_ready_i),
    .data_i (shared_write_data_o)
  );
`endif

endmodule
