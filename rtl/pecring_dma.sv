// SPDX-License-Identifier: Apache-2.0

// All transfers that no core carries. Reads of external memory go to the instruction buffer, to the
// cores' constants or to on-chip memory; the movers' writes go out.
module pecring_dma #(
  localparam int unsigned AxiAddressBits     = pecring_pkg::AxiAddressBits,
  localparam int unsigned AxiIdBits          = pecring_pkg::AxiIdBits,
  localparam int unsigned AxiPortAddressBits = pecring_pkg::AxiPortAddressBits,
  localparam int unsigned BlockBytesBits     = pecring_pkg::BlockBytesBits,
  localparam int unsigned BufferSizeBits     = pecring_pkg::BufferSizeBits,
  localparam int unsigned Buffers            = pecring_pkg::Buffers,
  localparam int unsigned BusBits            = pecring_pkg::BusBits,
  localparam int unsigned BusBytes           = pecring_pkg::BusBytes,
  localparam int unsigned CodeWordBytes      = pecring_pkg::CodeWordBytes,
  localparam int unsigned Cores              = pecring_pkg::Cores,
  localparam int unsigned FlitWidth          = pecring_pkg::FlitWidth,
  localparam int unsigned HubUnits           = pecring_pkg::HubUnits,
  localparam int unsigned Pecs               = pecring_pkg::Pecs,
  localparam int unsigned ReadAheadBits      = pecring_pkg::ReadAheadBits,
  localparam int unsigned TurnBits           = pecring_pkg::TurnBits,
  localparam int unsigned WordBits           = pecring_pkg::WordBits,
  localparam int unsigned WordBytes          = pecring_pkg::WordBytes,
  localparam int unsigned WordBytesW         = $clog2(WordBytes+1)
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,

  // The weight loader, the data loader and the controller's mover, a bit each
  input  logic [HubUnits-1:0]               push_i,
  output logic [HubUnits-1:0]               taken_o,
  output logic [HubUnits-1:0]               done_o,
  input  pecring_pkg::transfer_order_t      transfer_order_i,
  input  logic [TurnBits-1:0]               retired_i,

  // Instruction fetch
  input  logic                              fetch_valid_i,
  output logic                              fetch_ready_o,
  input  pecring_pkg::burst_t               fetch_data_i,
  output logic                              code_valid_o,
  output logic [8*CodeWordBytes-1:0]        code_o,
  input  logic [ReadAheadBits-1:0]          read_ahead_i,

  // The cores' constants
  output pecring_pkg::ask_t                 ask_o,
  output logic [Cores-1:0]                  reserve_o,
  input  logic [Cores-1:0]                  fits_i,
  output logic [Cores-1:0]                  load_valid_o,
  output pecring_pkg::piece_t               load_o,
  output logic [Cores-1:0]                  unpacked_valid_o,
  output logic                              unpacked_rows_o,
  output logic [Pecs*BlockBytesBits-1:0]    unpacked_data_o,

  // Writes to each core's local memory and, last, to the shared memory
  output pecring_pkg::write_request_t       write_o,
  output logic [Cores:0]                    write_valid_o,
  input  logic [Cores:0]                    write_ready_i,

  // The cores' writes to external memory
  input  logic [Cores-1:0]                  store_valid_i,
  output logic [Cores-1:0]                  store_ready_o,
  input  logic [Cores*FlitWidth-1:0]        store_data_i,
  output logic [Cores-1:0]                  stored_o,

  // The mover's reads of the shared memory
  output logic                              read_valid_o,
  input  logic                              read_ready_i,
  output pecring_pkg::read_request_t        read_data_o,
  input  logic [WordBits-1:0]               read_word_i,

  // The job
  input  logic [Buffers*AxiAddressBits-1:0] bases_i,
  input  logic [Buffers*BufferSizeBits-1:0] sizes_i,
  input  logic                              halt_i,
  output logic                              idle_o,
  output logic                              outside_o,
  output logic                              read_failed_o,
  output logic                              write_failed_o,
  output logic [WordBytesW-1:0]             sent_bytes_o,

  // AXI4 read address
  output logic                              m_axi_arvalid_o,
  output logic [AxiIdBits-1:0]              m_axi_arid_o,
  output logic [AxiPortAddressBits-1:0]     m_axi_araddr_o,
  output logic [7:0]                        m_axi_arlen_o,
  output logic [2:0]                        m_axi_arsize_o,
  output logic [1:0]                        m_axi_arburst_o,
  output logic [3:0]                        m_axi_arcache_o,
  output logic [2:0]                        m_axi_arprot_o,
  input  logic                              m_axi_arready_i,

  // AXI4 read data
  input  logic                              m_axi_rvalid_i,
  input  logic [AxiIdBits-1:0]              m_axi_rid_i,
  input  logic [BusBits-1:0]                m_axi_rdata_i,
  input  logic [1:0]                        m_axi_rresp_i,
  input  logic                              m_axi_rlast_i,
  output logic                              m_axi_rready_o,

  // AXI4 write address
  output logic                              m_axi_awvalid_o,
  output logic [AxiIdBits-1:0]              m_axi_awid_o,
  output logic [AxiPortAddressBits-1:0]     m_axi_awaddr_o,
  output logic [7:0]                        m_axi_awlen_o,
  output logic [2:0]                        m_axi_awsize_o,
  output logic [1:0]                        m_axi_awburst_o,
  output logic [3:0]                        m_axi_awcache_o,
  output logic [2:0]                        m_axi_awprot_o,
  input  logic                              m_axi_awready_i,

  // AXI4 write data
  output logic                              m_axi_wvalid_o,
  output logic [BusBits-1:0]                m_axi_wdata_o,
  output logic [BusBytes-1:0]               m_axi_wstrb_o,
  output logic                              m_axi_wlast_o,
  input  logic                              m_axi_wready_i,

  // AXI4 write response
  input  logic                              m_axi_bvalid_i,
  input  logic [AxiIdBits-1:0]              m_axi_bid_i,
  input  logic [1:0]                        m_axi_bresp_i,
  output logic                              m_axi_bready_o
);

  localparam int unsigned ReadRequestWidth = pecring_pkg::ReadRequestWidth;

  logic reads_idle;
  logic reads_outside;
  logic reads_failed;
  logic writes_idle;
  logic writes_outside;
  logic writes_failed;

  assign idle_o         = reads_idle && writes_idle;
  assign outside_o      = reads_outside || writes_outside;
  assign read_failed_o  = reads_failed;
  assign write_failed_o = writes_failed;

  ///////////
  // Reads //
  ///////////

  logic                weights_valid;
  logic                weights_ready;
  pecring_pkg::burst_t weights_data;
  logic                data_valid;
  logic                data_ready;
  pecring_pkg::burst_t data_data;

  pecring_weight_loader u_weight_loader (
    .clk_i,
    .rst_ni,
    .transfer_push_i (push_i[0]),
    .transfer_order_i,
    .transfer_taken_o(taken_o[0]),
    .retired_i,
    .ask_o,
    .reserve_o,
    .fits_i,
    .read_valid_o    (weights_valid),
    .read_ready_i    (weights_ready),
    .read_data_o     (weights_data)
  );

  pecring_data_loader u_data_loader (
    .clk_i,
    .rst_ni,
    .transfer_push_i (push_i[1]),
    .transfer_order_i,
    .transfer_taken_o(taken_o[1]),
    .retired_i,
    .read_valid_o    (data_valid),
    .read_ready_i    (data_ready),
    .read_data_o     (data_data)
  );

  logic                piece_valid;
  logic                piece_ready;
  pecring_pkg::piece_t piece_data;

  pecring_read_port u_read_port (
    .clk_i,
    .rst_ni,
    .burst_valid_i({data_valid, weights_valid, fetch_valid_i}),
    .burst_ready_o({data_ready, weights_ready, fetch_ready_o}),
    .burst_data_i ({data_data, weights_data, fetch_data_i}),
    .piece_valid_o(piece_valid),
    .piece_ready_i(piece_ready),
    .piece_data_o (piece_data),
    .read_ahead_i,
    .bases_i,
    .sizes_i,
    .halt_i,
    .idle_o       (reads_idle),
    .outside_o    (reads_outside),
    .failed_o     (reads_failed),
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
    .m_axi_rready_o
  );

  // A table's pieces pass through the scatter too, so that the data loader finishes in order.
  logic to_memory;
  logic loaded_ready;
  logic unpacker_ready;
  logic weights_closing;
  logic weights_closed;

  assign to_memory = piece_data.to == pecring_pkg::SpaceLocal ||
                     piece_data.to == pecring_pkg::SpaceShared ||
                     piece_data.to == pecring_pkg::SpaceTable;

  pecring_weight_unpacker u_weight_unpacker (
    .clk_i,
    .rst_ni,
    .piece_valid_i(piece_valid && piece_data.to == pecring_pkg::SpaceWeights),
    .piece_ready_o(unpacker_ready),
    .piece_data_i (piece_data),
    .unpacked_valid_o,
    .unpacked_rows_o,
    .unpacked_data_o,
    .closing_o    (weights_closing),
    .closed_o     (weights_closed)
  );

  // The weight loader's transfers end in order.
  logic ends_channels;
  logic waits;
  logic buffered;

  assign ends_channels = piece_data.to == pecring_pkg::SpaceChannels && piece_data.last;
  assign waits         = ends_channels && weights_closing;
  assign piece_ready   = to_memory ? loaded_ready :
                         (piece_data.to == pecring_pkg::SpaceWeights) ? unpacker_ready : !waits;
  assign code_valid_o  = piece_valid && piece_data.to == pecring_pkg::SpaceCode;
  assign code_o        = piece_data.data;
  assign load_valid_o  = (piece_valid && !waits) ? piece_data.cores : '0;
  assign buffered      = weights_closed || (piece_valid && ends_channels && !weights_closing);
  assign load_o        = piece_data;

  ////////////////////////////
  // The controller's mover //
  ////////////////////////////

  logic               flit_valid;
  logic               flit_ready;
  pecring_pkg::flit_t flit_data;

  assign taken_o[2] = done_o[2];

  pecring_mover u_mover (
    .clk_i,
    .rst_ni,
    .transfer_push_i(push_i[2]),
    .transfer_order_i,
    .retired_i,
    .read_valid_o,
    .read_ready_i,
    .read_data_o,
    .read_word_i,
    .flit_valid_o   (flit_valid),
    .flit_ready_i   (flit_ready),
    .flit_data_o    (flit_data),
    .landed_i       (done_o[2])
  );

  logic to_outside;
  logic scattered;
  logic left;
  logic confirmed;
  logic load_closed;
  logic move_closed;

  assign to_outside   = flit_data.to <= pecring_pkg::SpaceScratch;
  assign flit_ready   = scattered || left;
  assign sent_bytes_o = (flit_valid && flit_ready) ? flit_data.bytes : '0;

  pecring_scatter u_scatter (
    .clk_i,
    .rst_ni,
    .loaded_valid_i(piece_valid && to_memory),
    .loaded_ready_o(loaded_ready),
    .loaded_data_i (piece_data),
    .moved_valid_i (flit_valid && !to_outside),
    .moved_ready_o (scattered),
    .moved_data_i  (flit_data),
    .write_o,
    .write_valid_o,
    .write_ready_i,
    .load_closed_o (load_closed),
    .move_closed_o (move_closed)
  );

  logic [2:0] finished_q;
  assign done_o = finished_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      finished_q <= '0;
    end else begin
      finished_q <= {confirmed || move_closed, load_closed, buffered};
    end
  end

  ////////////
  // Writes //
  ////////////

  pecring_write_port u_write_port (
    .clk_i,
    .rst_ni,
    .flit_valid_i({flit_valid && to_outside, store_valid_i}),
    .flit_ready_o({left, store_ready_o}),
    .flit_data_i ({flit_data, store_data_i}),
    .written_o   ({confirmed, stored_o}),
    .bases_i,
    .sizes_i,
    .halt_i,
    .idle_o      (writes_idle),
    .outside_o   (writes_outside),
    .failed_o    (writes_failed),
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

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(read_valid_o),
    .ready_i(read_ready_i),
    .data_i (read_data_o)
  );
`endif

endmodule
