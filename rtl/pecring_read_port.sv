// Takes bursts in turn, checks them against the job's buffers, reads them, and hands their bytes on
// in order. Once halted it asks for nothing new and discards what is still due.
module pecring_read_port #(
  localparam int unsigned BurstWidth = pecring_pkg::BurstWidth,
  localparam int unsigned BusBits    = pecring_pkg::BusBits
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic [2:0]              burst_valid_i,
  output logic [2:0]              burst_ready_o,
  input  logic [3*BurstWidth-1:0] burst_data_i,
  output logic                    piece_valid_o,
  input  logic                    piece_ready_i,
  output pecring_pkg::piece_t     piece_data_o,
  input  logic [127:0]            bases_i,
  input  logic [115:0]            sizes_i,
  input  logic                    halt_i,
  output logic                    idle_o,
  output logic                    outside_o,
  output logic                    failed_o,

  // AXI4 read address
  output logic                    m_axi_arvalid_o,
  output logic                    m_axi_arid_o,
  output logic [31:0]             m_axi_araddr_o,
  output logic [7:0]              m_axi_arlen_o,
  output logic [2:0]              m_axi_arsize_o,
  output logic [1:0]              m_axi_arburst_o,
  output logic [3:0]              m_axi_arcache_o,
  output logic [2:0]              m_axi_arprot_o,
  input  logic                    m_axi_arready_i,

  // AXI4 read data
  input  logic                    m_axi_rvalid_i,
  input  logic                    m_axi_rid_i,
  input  logic [BusBits-1:0]      m_axi_rdata_i,
  input  logic [1:0]              m_axi_rresp_i,
  input  logic                    m_axi_rlast_i,
  output logic                    m_axi_rready_o
);

  localparam int unsigned BusBytes   = pecring_pkg::BusBytes;
  localparam int unsigned PieceWidth = pecring_pkg::PieceWidth;

  //////////////
  // Requests //
  //////////////

  // A burst is chosen, checked in the next cycle, and then offered.
  logic       checking_d, checking_q;
  logic       offering_d, offering_q;
  logic [6:0] beats_due_d, beats_due_q;
  logic       free;
  logic [2:0] requester_grant;
  logic [1:0] requester_index;

  assign free = !checking_q && (!offering_q || m_axi_arready_i) && beats_due_q <= 7'd48 && !halt_i;

  pecring_arbiter #(
    .IndexBits(2),
    .Count    (3)
  ) u_requester_arbiter (
    .clk_i,
    .rst_ni,
    .request_i(burst_valid_i),
    .served_i (free),
    .grant_o  (requester_grant),
    .index_o  (requester_index)
  );

  pecring_pkg::burst_t burst_q;
  logic [31:0]         base;
  logic [32:0]         end_address;
  logic [32:0]         limit;
  logic                in_bounds;
  logic                accept;
  logic                refused_q;
  logic [3:0]          more_beats;

  assign burst_ready_o   = free ? requester_grant : '0;
  assign checking_d      = free && (|burst_valid_i);
  assign base            = bases_i[burst_q.from[1:0]*32 +: 32];
  assign end_address     = 33'(burst_q.source) + 33'(burst_q.bytes);
  assign limit           = 33'(base) + 33'(sizes_i[burst_q.from[1:0]*29 +: 29]);
  assign in_bounds       = burst_q.source >= base && end_address <= limit;
  assign accept          = checking_q && in_bounds && !halt_i;
  assign outside_o       = refused_q;
  assign offering_d      = accept || (offering_q && !m_axi_arready_i);
  assign more_beats      = 4'($unsigned(10'(burst_q.source[4:0]) + burst_q.bytes - 1'b1) >> 5);
  assign m_axi_arvalid_o = offering_q;
  assign m_axi_araddr_o  = offering_q ? {burst_q.source[31:5], 5'd0} : '0;
  assign m_axi_arlen_o   = offering_q ? 8'(more_beats) : '0;

  // Whole beats at rising addresses, of normal bufferable memory; unprivileged, non-secure data.
  assign m_axi_arid_o    = 1'b0;
  assign m_axi_arsize_o  = 3'($clog2(BusBytes));
  assign m_axi_arburst_o = 2'd1;
  assign m_axi_arcache_o = 4'd3;
  assign m_axi_arprot_o  = 3'd2;

  // The beats count as due from the cycle after the check.
  logic accepted_q;
  assign beats_due_d = beats_due_q + (accepted_q ? 7'(more_beats) + 1'b1 : '0) -
                       7'(m_axi_rvalid_i && m_axi_rready_o);
  assign idle_o      = !offering_q && beats_due_q == '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      checking_q  <= 1'b0;
      offering_q  <= 1'b0;
      beats_due_q <= '0;
      refused_q   <= 1'b0;
      accepted_q  <= 1'b0;
    end else begin
      checking_q  <= checking_d;
      offering_q  <= offering_d;
      beats_due_q <= beats_due_d;
      refused_q   <= checking_q && !in_bounds;
      accepted_q  <= accept;
    end
  end

  always_ff @(posedge clk_i) begin
    if (checking_d) begin
      burst_q <= burst_data_i[requester_index*BurstWidth +: BurstWidth];
    end
  end

  ///////////////
  // Responses //
  ///////////////

  logic                pending_valid;
  logic                pending_ready;
  pecring_pkg::burst_t pending_data;
  logic [6:0]          pending_spare;

  pecring_ram_fifo #(
    .Width(BurstWidth),
    .Depth(64)
  ) u_pending_queue (
    .clk_i,
    .rst_ni,
    .push_i     (accepted_q),
    .data_i     (burst_q),
    .spare_o    (pending_spare),
    .pop_valid_o(pending_valid),
    .pop_ready_i(pending_ready),
    .pop_data_o (pending_data)
  );

  logic beat_wanted;

  // A beat with an error goes nowhere, so it can never be taken for code.
  pecring_distributor u_distributor (
    .clk_i,
    .rst_ni,
    .burst_valid_i(pending_valid),
    .burst_ready_o(pending_ready),
    .burst_data_i (pending_data),
    .beat_valid_i (m_axi_rvalid_i && !failed_o && !halt_i),
    .beat_ready_o (beat_wanted),
    .beat_data_i  (m_axi_rdata_i),
    .piece_valid_o,
    .piece_ready_i,
    .piece_data_o
  );

  logic unused_bits;
  assign m_axi_rready_o = beat_wanted || halt_i;
  assign failed_o       = m_axi_rvalid_i && m_axi_rresp_i[1];
  assign unused_bits    = ^{pending_spare, m_axi_rid_i, m_axi_rresp_i[0], m_axi_rlast_i};

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(PieceWidth)) u_piece_checker (
    .clk_i, .rst_ni, .valid_i(piece_valid_o), .ready_i(piece_ready_i), .data_i(piece_data_o)
  );
`endif

endmodule
