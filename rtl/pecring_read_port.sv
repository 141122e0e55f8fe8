// SPDX-License-Identifier: Apache-2.0

// Takes bursts in turn, checks them against the job's buffers, reads them, and hands their bytes on
// in order. It asks for none while more than read_ahead_i beats are due, which bounds how long an
// urgent read waits behind prefetches. Once halted it asks for nothing new and discards what is
// still due.
module pecring_read_port #(
  localparam int unsigned AxiAddressBits     = pecring_pkg::AxiAddressBits,
  localparam int unsigned AxiIdBits          = pecring_pkg::AxiIdBits,
  localparam int unsigned AxiPortAddressBits = pecring_pkg::AxiPortAddressBits,
  localparam int unsigned BufferSizeBits     = pecring_pkg::BufferSizeBits,
  localparam int unsigned Buffers            = pecring_pkg::Buffers,
  localparam int unsigned BurstWidth         = pecring_pkg::BurstWidth,
  localparam int unsigned BusBits            = pecring_pkg::BusBits,
  localparam int unsigned ReadAheadBits      = pecring_pkg::ReadAheadBits,
  localparam int unsigned Requesters         = pecring_pkg::Requesters,
  localparam int unsigned OpenDepth          = 32
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic [Requesters-1:0]             burst_valid_i,
  output logic [Requesters-1:0]             burst_ready_o,
  input  logic [Requesters*BurstWidth-1:0]  burst_data_i,
  output logic                              piece_valid_o,
  input  logic                              piece_ready_i,
  output pecring_pkg::piece_t               piece_data_o,
  input  logic [ReadAheadBits-1:0]          read_ahead_i,
  input  logic [Buffers*AxiAddressBits-1:0] bases_i,
  input  logic [Buffers*BufferSizeBits-1:0] sizes_i,
  input  logic                              halt_i,
  output logic                              idle_o,
  output logic                              outside_o,
  output logic                              failed_o,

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
  output logic                              m_axi_rready_o
);

  localparam int unsigned BeatOffsetBits = pecring_pkg::BeatOffsetBits;
  localparam int unsigned BurstBits      = pecring_pkg::BurstBits;
  localparam int unsigned BusBytes       = pecring_pkg::BusBytes;
  localparam int unsigned OpenBurstWidth = pecring_pkg::OpenBurstWidth;
  localparam int unsigned PieceWidth     = pecring_pkg::PieceWidth;
  localparam int unsigned ReadLengthBits = pecring_pkg::ReadLengthBits;
  localparam int unsigned Log2BusBytes   = $clog2(BusBytes);
  localparam int unsigned Log2Requesters = $clog2(Requesters);
  localparam int unsigned OpenDepthW     = $clog2(OpenDepth+1);

  // AxBURST: rising addresses.
  localparam logic [1:0] Incrementing = 2'b01;

  //////////////
  // Requests //
  //////////////

  // A burst is chosen, checked in the next cycle, and then offered.
  logic                   checking_d, checking_q;
  logic                   offering_d, offering_q;
  logic [ReadAheadBits:0] beats_due_d, beats_due_q;
  logic                   has_room;
  logic                   may_ask;
  logic                   free;

  assign may_ask = !checking_q && has_room && beats_due_q <= (ReadAheadBits+1)'(read_ahead_i) &&
                   !halt_i;
  assign free    = may_ask && (!offering_q || m_axi_arready_i);

  // A requester keeps its turn for a long burst's worth of beats, so short rows get their share.
  logic [Requesters-1:0]     favoured_d, favoured_q;
  logic [ReadLengthBits-1:0] served_beats_d, served_beats_q;
  logic [Requesters-1:0]     keeping;
  logic [Requesters-1:0]     requester_grant;
  logic [Log2Requesters-1:0] requester_index;

  assign keeping = burst_valid_i & favoured_q;

  pecring_arbiter #(
    .IndexBits(Log2Requesters),
    .Count    (Requesters)
  ) u_requester_arbiter (
    .clk_i,
    .rst_ni,
    .request_i((|keeping) ? keeping : burst_valid_i),
    .served_i (free),
    .grant_o  (requester_grant),
    .index_o  (requester_index)
  );

  logic                      takes;
  pecring_pkg::burst_t       burst_q;
  logic [ReadLengthBits-1:0] more_beats;
  logic [ReadLengthBits:0]   total_beats;

  assign burst_ready_o = free ? requester_grant : '0;
  assign takes         = free && (|burst_valid_i);
  assign more_beats    = ReadLengthBits'($unsigned(BurstBits'(burst_q.source[BeatOffsetBits-1:0]) +
                                                   burst_q.bytes - 1'b1) >> BeatOffsetBits);
  assign total_beats   = (ReadLengthBits+1)'(served_beats_q) + (ReadLengthBits+1)'(more_beats) +
                         1'b1;

  always_comb begin
    favoured_d     = favoured_q;
    served_beats_d = served_beats_q;
    if (takes) begin
      favoured_d = requester_grant;
    end else if (checking_q && total_beats[ReadLengthBits]) begin
      favoured_d     = '0;
      served_beats_d = '0;
    end else if (checking_q) begin
      served_beats_d = total_beats[ReadLengthBits-1:0];
    end
  end

  logic [AxiAddressBits-1:0] base;
  logic [AxiAddressBits:0]   end_address;
  logic [AxiAddressBits:0]   limit;
  logic                      in_bounds;
  logic                      accept;
  logic                      refused_q;

  assign checking_d      = free && (|burst_valid_i);
  assign base            = bases_i[burst_q.from[1:0]*AxiAddressBits +: AxiAddressBits];
  assign end_address     = (AxiAddressBits+1)'(burst_q.source) + (AxiAddressBits+1)'(burst_q.bytes);
  assign limit           = (AxiAddressBits+1)'(base) +
                           (AxiAddressBits+1)'(sizes_i[burst_q.from[1:0]*BufferSizeBits +: BufferSizeBits]);
  assign in_bounds       = burst_q.source >= base && end_address <= limit;
  assign accept          = checking_q && in_bounds && !halt_i;
  assign outside_o       = refused_q;
  assign offering_d      = accept || (offering_q && !m_axi_arready_i);
  assign m_axi_arvalid_o = offering_q;
  assign m_axi_araddr_o  = offering_q ?
                           {burst_q.source[AxiAddressBits-1:BeatOffsetBits], {Log2BusBytes{1'b0}}} :
                           '0;
  assign m_axi_arlen_o   = offering_q ? 8'(more_beats) : '0;
  assign m_axi_arsize_o  = 3'(Log2BusBytes);
  assign m_axi_arburst_o = Incrementing;
  assign m_axi_arid_o    = pecring_pkg::AxiId;
  assign m_axi_arprot_o  = pecring_pkg::AxiProt;
  assign m_axi_arcache_o = pecring_pkg::AxiReadCache;

  // The beats count as due from the cycle after the check.
  logic accepted_q;
  assign beats_due_d = beats_due_q + (accepted_q ? (ReadAheadBits+1)'(more_beats) + 1'b1 : '0) -
                       (ReadAheadBits+1)'(m_axi_rvalid_i && m_axi_rready_o);
  assign idle_o      = !offering_q && beats_due_q == '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      checking_q     <= 1'b0;
      offering_q     <= 1'b0;
      beats_due_q    <= '0;
      favoured_q     <= '0;
      served_beats_q <= '0;
      refused_q      <= 1'b0;
      accepted_q     <= 1'b0;
    end else begin
      checking_q     <= checking_d;
      offering_q     <= offering_d;
      beats_due_q    <= beats_due_d;
      favoured_q     <= favoured_d;
      served_beats_q <= served_beats_d;
      refused_q      <= checking_q && !in_bounds;
      accepted_q     <= accept;
    end
  end

  always_ff @(posedge clk_i) begin
    if (takes) begin
      burst_q <= burst_data_i[requester_index*BurstWidth +: BurstWidth];
    end
  end

  ///////////////
  // Responses //
  ///////////////

  pecring_pkg::open_burst_t opened;
  logic                     open_valid;
  logic                     open_ready;
  pecring_pkg::open_burst_t open_data;
  logic [OpenDepthW-1:0]    open_spare;

  assign opened.to         = burst_q.to;
  assign opened.cores      = burst_q.cores;
  assign opened.format     = burst_q.format;
  assign opened.first_byte = burst_q.source[BeatOffsetBits-1:0];
  assign opened.dest       = burst_q.dest;
  assign opened.bytes      = burst_q.bytes;
  assign opened.last       = burst_q.last;

  pecring_fifo #(
    .Width(OpenBurstWidth),
    .Depth(OpenDepth)
  ) u_open_queue (
    .clk_i,
    .rst_ni,
    .push_i     (accepted_q),
    .data_i     (opened),
    .spare_o    (open_spare),
    .pop_valid_o(open_valid),
    .pop_ready_i(open_ready),
    .pop_data_o (open_data)
  );

  // The burst before may be entering the queue.
  logic beat_wanted;
  assign has_room = open_spare > OpenDepthW'(1);

  // A beat with an error goes nowhere, so it can never be taken for code.
  logic is_good;
  assign is_good = m_axi_rvalid_i && !failed_o && !halt_i;

  pecring_distributor u_distributor (
    .clk_i,
    .rst_ni,
    .burst_valid_i(open_valid),
    .burst_ready_o(open_ready),
    .burst_data_i (open_data),
    .beat_valid_i (is_good),
    .beat_ready_o (beat_wanted),
    .beat_data_i  (m_axi_rdata_i),
    .piece_valid_o,
    .piece_ready_i,
    .piece_data_o
  );

  logic unused_bits;
  assign m_axi_rready_o = beat_wanted || halt_i;
  assign failed_o       = m_axi_rvalid_i && m_axi_rresp_i[1];
  assign unused_bits    = ^{burst_q.from[3:2], m_axi_rid_i, m_axi_rresp_i[0], m_axi_rlast_i};

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      open_queue_fills: cover (open_valid && (open_spare >> 1) == '0);
    end
  end

  pecring_stream_checker #(.Width(PieceWidth)) u_piece_checker (
    .clk_i,
    .rst_ni,
    .valid_i(piece_valid_o),
    .ready_i(piece_ready_i),
    .data_i (piece_data_o)
  );

  pecring_stream_checker #(.Width(AxiPortAddressBits+8)) u_address_checker (
    .clk_i,
    .rst_ni,
    .valid_i(m_axi_arvalid_o),
    .ready_i(m_axi_arready_i),
    .data_i ({m_axi_araddr_o, m_axi_arlen_o})
  );
`endif

endmodule
