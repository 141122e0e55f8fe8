// SPDX-License-Identifier: Apache-2.0

// The controller, the DMA, the cores on their ring, and any shared memory. It runs one job from
// reset.
module pecring_accelerator #(
  localparam int unsigned ActivityBits       = pecring_pkg::ActivityBits,
  localparam int unsigned AxiAddressBits     = pecring_pkg::AxiAddressBits,
  localparam int unsigned AxiIdBits          = pecring_pkg::AxiIdBits,
  localparam int unsigned AxiPortAddressBits = pecring_pkg::AxiPortAddressBits,
  localparam int unsigned BufferSizeBits     = pecring_pkg::BufferSizeBits,
  localparam int unsigned Buffers            = pecring_pkg::Buffers,
  localparam int unsigned BusBits            = pecring_pkg::BusBits,
  localparam int unsigned BusBytes           = pecring_pkg::BusBytes,
  localparam int unsigned CoreTraceWidth     = pecring_pkg::CoreTraceWidth,
  localparam int unsigned Cores              = pecring_pkg::Cores,
  localparam int unsigned RingByteBits       = pecring_pkg::RingByteBits,
  localparam int unsigned SharedPorts        = pecring_pkg::SharedPorts,
  localparam int unsigned StatusCoreBits     = pecring_pkg::StatusCoreBits,
  localparam int unsigned WordBits           = pecring_pkg::WordBits,
  localparam int unsigned SharedPortsW       = $clog2(SharedPorts+1)
) (
  input  logic                               clk_i,
  input  logic                               rst_ni,
  input  logic                               test_mode_i,

  // The job
  input  logic [Buffers*AxiAddressBits-1:0]  bases_i,
  input  logic [Buffers*BufferSizeBits-1:0]  sizes_i,
  input  logic                               halt_i,
  output logic                               idle_o,
  output logic                               progress_o,
  output logic                               ended_o,
  output logic                               read_failed_o,
  output logic                               write_failed_o,
  output logic                               outside_o,
  output logic                               foreign_o,
  output logic                               illegal_o,
  output pecring_pkg::unit_e                 oldest_o,
  output logic [StatusCoreBits-1:0]          oldest_core_o,

  // What the counters add in this cycle
  output logic                               add_retired_o,
  output logic [RingByteBits-1:0]            add_ring_bytes_o,
  output logic [$clog2(2*SharedPorts+1)-1:0] add_shared_reads_o,
  output logic [SharedPortsW-1:0]            add_shared_writes_o,
  output logic [Cores*ActivityBits-1:0]      activities_o,

  // AXI4 read address
  output logic                               m_axi_arvalid_o,
  output logic [AxiIdBits-1:0]               m_axi_arid_o,
  output logic [AxiPortAddressBits-1:0]      m_axi_araddr_o,
  output logic [7:0]                         m_axi_arlen_o,
  output logic [2:0]                         m_axi_arsize_o,
  output logic [1:0]                         m_axi_arburst_o,
  output logic [3:0]                         m_axi_arcache_o,
  output logic [2:0]                         m_axi_arprot_o,
  input  logic                               m_axi_arready_i,

  // AXI4 read data
  input  logic                               m_axi_rvalid_i,
  input  logic [AxiIdBits-1:0]               m_axi_rid_i,
  input  logic [BusBits-1:0]                 m_axi_rdata_i,
  input  logic [1:0]                         m_axi_rresp_i,
  input  logic                               m_axi_rlast_i,
  output logic                               m_axi_rready_o,

  // AXI4 write address
  output logic                               m_axi_awvalid_o,
  output logic [AxiIdBits-1:0]               m_axi_awid_o,
  output logic [AxiPortAddressBits-1:0]      m_axi_awaddr_o,
  output logic [7:0]                         m_axi_awlen_o,
  output logic [2:0]                         m_axi_awsize_o,
  output logic [1:0]                         m_axi_awburst_o,
  output logic [3:0]                         m_axi_awcache_o,
  output logic [2:0]                         m_axi_awprot_o,
  input  logic                               m_axi_awready_i,

  // AXI4 write data
  output logic                               m_axi_wvalid_o,
  output logic [BusBits-1:0]                 m_axi_wdata_o,
  output logic [BusBytes-1:0]                m_axi_wstrb_o,
  output logic                               m_axi_wlast_o,
  input  logic                               m_axi_wready_i,

  // AXI4 write response
  input  logic                               m_axi_bvalid_i,
  input  logic [AxiIdBits-1:0]               m_axi_bid_i,
  input  logic [1:0]                         m_axi_bresp_i,
  output logic                               m_axi_bready_o,

  // Trace, for simulation; leave open
  output logic [Cores*CoreTraceWidth-1:0]    trace_core_o,
  output logic [Cores*WordBits-1:0]          trace_data_o,
  output pecring_pkg::hub_trace_t            trace_hub_o
);

  localparam int unsigned BlockBytesBits    = pecring_pkg::BlockBytesBits;
  localparam int unsigned ByteCountBits     = pecring_pkg::ByteCountBits;
  localparam int unsigned CodeWordBytes     = pecring_pkg::CodeWordBytes;
  localparam int unsigned FlitWidth         = pecring_pkg::FlitWidth;
  localparam int unsigned HubUnits          = pecring_pkg::HubUnits;
  localparam int unsigned LocalWords        = pecring_pkg::LocalWords;
  localparam int unsigned PacketWidth       = pecring_pkg::PacketWidth;
  localparam int unsigned Pecs              = pecring_pkg::Pecs;
  localparam int unsigned ReadAheadBits     = pecring_pkg::ReadAheadBits;
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth;
  localparam int unsigned SharedWords       = pecring_pkg::SharedWords;
  localparam int unsigned StageBits         = pecring_pkg::StageBits;
  localparam int unsigned TurnBits          = pecring_pkg::TurnBits;
  localparam int unsigned Units             = pecring_pkg::Units;
  localparam int unsigned WordAddressBits   = pecring_pkg::WordAddressBits;
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth;

  ////////////////
  // Controller //
  ////////////////

  logic                         fetch_valid;
  logic                         fetch_ready;
  pecring_pkg::burst_t          fetch_data;
  logic                         code_valid;
  logic [8*CodeWordBytes-1:0]   code;
  logic [ReadAheadBits-1:0]     read_ahead;
  logic [Units-1:0]             push;
  logic [Units-1:0]             taken;
  logic [Units-1:0]             done;
  pecring_pkg::message_t        message;
  pecring_pkg::transfer_order_t transfer_order;
  logic [TurnBits-1:0]          retired;
  logic                         retires;
  logic                         chosen;
  logic [StageBits-1:0]         chosen_stage;

  pecring_controller u_controller (
    .clk_i,
    .rst_ni,
    .bases_i,
    .fetch_valid_o   (fetch_valid),
    .fetch_ready_i   (fetch_ready),
    .fetch_data_o    (fetch_data),
    .code_valid_i    (code_valid),
    .code_i          (code),
    .read_ahead_o    (read_ahead),
    .push_o          (push),
    .taken_i         (taken),
    .done_i          (done),
    .message_o       (message),
    .transfer_order_o(transfer_order),
    .retired_o       (retired),
    .ended_o,
    .foreign_o,
    .illegal_o,
    .retires_o       (retires),
    .oldest_o,
    .oldest_core_o,
    .chosen_o        (chosen),
    .chosen_stage_o  (chosen_stage)
  );

  assign add_retired_o = retires;

  ///////////////////
  // Shared memory //
  ///////////////////

  // Port i is core i's, and the last is the DMA's.
  logic [SharedPorts-1:0]                   shared_read_valid;
  logic [SharedPorts-1:0]                   shared_read_ready;
  logic [SharedPorts*ReadRequestWidth-1:0]  shared_read_data;
  logic [SharedPorts-1:0]                   shared_write_valid;
  logic [SharedPorts-1:0]                   shared_write_ready;
  logic [SharedPorts*WriteRequestWidth-1:0] shared_write_data;
  logic [SharedPorts*WordBits-1:0]          shared_words;
  logic [SharedPorts-1:0]                   shared_spans;

  pecring_shared_memory u_shared_memory (
    .clk_i,
    .rst_ni,
    .read_valid_i (shared_read_valid),
    .read_ready_o (shared_read_ready),
    .read_data_i  (shared_read_data),
    .read_words_o (shared_words),
    .write_valid_i(shared_write_valid),
    .write_ready_o(shared_write_ready),
    .write_data_i (shared_write_data),
    .read_spans_o (shared_spans)
  );

  logic [SharedPorts+SharedPorts-1:0] shared_words_read_q;
  assign add_shared_reads_o  = ($clog2(2*SharedPorts+1))'($countones(shared_words_read_q));
  assign add_shared_writes_o = SharedPortsW'($countones(shared_write_ready));

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      shared_words_read_q <= '0;
    end else begin
      shared_words_read_q <= {shared_read_ready & shared_spans, shared_read_ready};
    end
  end

  /////////
  // DMA //
  /////////

  logic [Cores-1:0]               fits;
  logic [Cores-1:0]               reserve;
  logic [Cores-1:0]               load_valid;
  logic [Cores-1:0]               stored;
  pecring_pkg::ask_t              ask;
  pecring_pkg::piece_t            load;
  logic [Cores-1:0]               unpacked_valid;
  logic                           unpacked_rows;
  logic [Pecs*BlockBytesBits-1:0] unpacked_data;
  pecring_pkg::write_request_t    write;
  logic [Cores:0]                 write_valid;
  logic [Cores:0]                 write_ready;
  logic [Cores-1:0]               store_valid;
  logic [Cores-1:0]               store_ready;
  logic [Cores*FlitWidth-1:0]     store_data;
  logic [ByteCountBits-1:0]       sent_bytes;
  logic                           outside;

  pecring_dma u_dma (
    .clk_i,
    .rst_ni,
    .push_i          (push[2*Cores +: HubUnits]),
    .taken_o         (taken[2*Cores +: HubUnits]),
    .done_o          (done[2*Cores +: HubUnits]),
    .transfer_order_i(transfer_order),
    .retired_i       (retired),
    .fetch_valid_i   (fetch_valid),
    .fetch_ready_o   (fetch_ready),
    .fetch_data_i    (fetch_data),
    .code_valid_o    (code_valid),
    .code_o          (code),
    .read_ahead_i    (read_ahead),
    .ask_o           (ask),
    .reserve_o       (reserve),
    .fits_i          (fits),
    .load_valid_o    (load_valid),
    .load_o          (load),
    .unpacked_valid_o(unpacked_valid),
    .unpacked_rows_o (unpacked_rows),
    .unpacked_data_o (unpacked_data),
    .write_o         (write),
    .write_valid_o   (write_valid),
    .write_ready_i   (write_ready),
    .store_valid_i   (store_valid),
    .store_ready_o   (store_ready),
    .store_data_i    (store_data),
    .stored_o        (stored),
    .read_valid_o    (shared_read_valid[Cores]),
    .read_ready_i    (shared_read_ready[Cores]),
    .read_data_o     (shared_read_data[Cores*ReadRequestWidth +: ReadRequestWidth]),
    .read_word_i     (shared_words[Cores*WordBits +: WordBits]),
    .bases_i,
    .sizes_i,
    .halt_i,
    .idle_o,
    .outside_o       (outside),
    .read_failed_o,
    .write_failed_o,
    .sent_bytes_o    (sent_bytes),
    .m_axi_arvalid_o,
    .m_axi_arid_o,
    .m_axi_araddr_o,
    .m_axi_arlen_o,
    .m_axi_arsize_o,
    .m_axi_arburst_o,
    .m_axi_arcache_o,
    .m_axi_arprot_o,
    .m_axi_arready_i,
    .m_axi_rvalid_i,
    .m_axi_rid_i,
    .m_axi_rdata_i,
    .m_axi_rresp_i,
    .m_axi_rlast_i,
    .m_axi_rready_o,
    .m_axi_awvalid_o,
    .m_axi_awid_o,
    .m_axi_awaddr_o,
    .m_axi_awlen_o,
    .m_axi_awsize_o,
    .m_axi_awburst_o,
    .m_axi_awcache_o,
    .m_axi_awprot_o,
    .m_axi_awready_i,
    .m_axi_wvalid_o,
    .m_axi_wdata_o,
    .m_axi_wstrb_o,
    .m_axi_wlast_o,
    .m_axi_wready_i,
    .m_axi_bvalid_i,
    .m_axi_bid_i,
    .m_axi_bresp_i,
    .m_axi_bready_o
  );

  assign shared_write_valid[Cores] = write_valid[Cores];
  assign shared_write_data[Cores*WriteRequestWidth +: WriteRequestWidth] = write;
  assign write_ready[Cores]        = shared_write_ready[Cores];

  //////////////////////////
  // Cores and their ring //
  //////////////////////////

  logic [Cores-1:0]             send_valid;
  logic [Cores-1:0]             send_ready;
  logic [Cores*PacketWidth-1:0] send_data;
  logic [Cores-1:0]             receive_valid;
  logic [Cores-1:0]             receive_ready;
  logic [Cores*PacketWidth-1:0] receive_data;
  logic [Cores-1:0]             delivered;
  logic [Cores-1:0]             hops;
  logic [Cores-1:0]             core_progress;
  logic [Cores-1:0]             core_strays;

  pecring_ring u_ring (
    .clk_i,
    .rst_ni,
    .send_valid_i   (send_valid),
    .send_ready_o   (send_ready),
    .send_data_i    (send_data),
    .receive_valid_o(receive_valid),
    .receive_ready_i(receive_ready),
    .receive_data_o (receive_data),
    .delivered_o    (delivered),
    .hops_o         (hops),
    .hop_bytes_o    (add_ring_bytes_o)
  );

  // A mover keeps a transfer in its queue until it is done.
  assign taken[Cores +: Cores] = done[Cores +: Cores];

  for (genvar i = 0; i < Cores; i++) begin : gen_core
    pecring_core u_core (
      .clk_i,
      .rst_ni,
      .test_mode_i,
      .index_i             (2'(i)),
      .message_push_i      (push[i]),
      .message_i           (message),
      .retired_i           (retired),
      .transfer_push_i     (push[Cores+i]),
      .transfer_order_i    (transfer_order),
      .message_taken_o     (taken[i]),
      .computed_o          (done[i]),
      .moved_o             (done[Cores+i]),
      .ask_i               (ask),
      .reserve_i           (reserve[i]),
      .load_valid_i        (load_valid[i]),
      .load_i              (load),
      .fits_o              (fits[i]),
      .unpacked_valid_i    (unpacked_valid[i]),
      .unpacked_rows_i     (unpacked_rows),
      .unpacked_data_i     (unpacked_data),
      .inbound_valid_i     (write_valid[i]),
      .inbound_ready_o     (write_ready[i]),
      .inbound_data_i      (write),
      .send_valid_o        (send_valid[i]),
      .send_ready_i        (send_ready[i]),
      .send_data_o         (send_data[i*PacketWidth +: PacketWidth]),
      .receive_valid_i     (receive_valid[i]),
      .receive_ready_o     (receive_ready[i]),
      .receive_data_i      (receive_data[i*PacketWidth +: PacketWidth]),
      .store_valid_o       (store_valid[i]),
      .store_ready_i       (store_ready[i]),
      .store_data_o        (store_data[i*FlitWidth +: FlitWidth]),
      .arrived_i           (delivered[i] || stored[i]),
      .shared_read_valid_o (shared_read_valid[i]),
      .shared_read_ready_i (shared_read_ready[i]),
      .shared_read_data_o  (shared_read_data[i*ReadRequestWidth +: ReadRequestWidth]),
      .shared_word_i       (shared_words[i*WordBits +: WordBits]),
      .shared_write_valid_o(shared_write_valid[i]),
      .shared_write_ready_i(shared_write_ready[i]),
      .shared_write_data_o (shared_write_data[i*WriteRequestWidth +: WriteRequestWidth]),
      .shared_spans_i      (shared_spans[i]),
      .activity_o          (activities_o[i*ActivityBits +: ActivityBits]),
      .progress_o          (core_progress[i]),
      .stray_o             (core_strays[i]),
      .trace_o             (trace_core_o[i*CoreTraceWidth +: CoreTraceWidth]),
      .trace_data_o        (trace_data_o[i*WordBits +: WordBits])
    );
  end

  ///////////////////////////////////////////
  // For the watchdog and the bounds check //
  ///////////////////////////////////////////

  logic wrote;
  logic progress_q;
  logic strayed_q;

  assign wrote      = write_valid[Cores] && write_ready[Cores];
  assign progress_o = progress_q;
  assign outside_o  = outside || strayed_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      progress_q <= 1'b0;
      strayed_q  <= 1'b0;
    end else begin
      progress_q <= (|core_progress) || retires || (m_axi_rvalid_i && m_axi_rready_o) ||
                    (m_axi_wvalid_o && m_axi_wready_i) || (|sent_bytes);
      strayed_q  <= (|core_strays) ||
                    (write_valid[Cores] &&
                     (write.shared ? write.word >= WordAddressBits'(SharedWords) :
                      write.word >= WordAddressBits'(LocalWords)));
    end
  end

  ///////////
  // Trace //
  ///////////

  pecring_pkg::write_trace_t written;
  assign written.valid          = wrote;
  assign written.shared         = wrote && write.shared;
  assign written.word           = wrote ? write.word : '0;
  assign written.mask           = wrote ? write.mask : '0;
  assign trace_hub_o.retired    = retires;
  assign trace_hub_o.part       = chosen;
  assign trace_hub_o.stage      = chosen_stage;
  assign trace_hub_o.sent_bytes = sent_bytes;
  assign trace_hub_o.ring_links = hops;
  assign trace_hub_o.write      = written;

endmodule
