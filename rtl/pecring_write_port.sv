// Takes the movers' transfers in turn, checks them against the job's buffers, merges their flits
// into beats and consecutive beats into bursts. A burst is offered only when all its beats are
// here. Once halted it takes nothing new and finishes what it has.
module pecring_write_port #(
  localparam int unsigned BusBits   = pecring_pkg::BusBits,
  localparam int unsigned BusBytes  = pecring_pkg::BusBytes,
  localparam int unsigned FlitWidth = pecring_pkg::FlitWidth
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic [4:0]             flit_valid_i,
  output logic [4:0]             flit_ready_o,
  input  logic [5*FlitWidth-1:0] flit_data_i,

  // The movers whose transfer memory has confirmed
  output logic [4:0]             written_o,
  input  logic [127:0]           bases_i,
  input  logic [115:0]           sizes_i,
  input  logic                   halt_i,
  output logic                   idle_o,
  output logic                   outside_o,
  output logic                   failed_o,

  // AXI4 write address
  output logic                   m_axi_awvalid_o,
  output logic                   m_axi_awid_o,
  output logic [31:0]            m_axi_awaddr_o,
  output logic [7:0]             m_axi_awlen_o,
  output logic [2:0]             m_axi_awsize_o,
  output logic [1:0]             m_axi_awburst_o,
  output logic [3:0]             m_axi_awcache_o,
  output logic [2:0]             m_axi_awprot_o,
  input  logic                   m_axi_awready_i,

  // AXI4 write data
  output logic                   m_axi_wvalid_o,
  output logic [BusBits-1:0]     m_axi_wdata_o,
  output logic [BusBytes-1:0]    m_axi_wstrb_o,
  output logic                   m_axi_wlast_o,
  input  logic                   m_axi_wready_i,

  // AXI4 write response
  input  logic                   m_axi_bvalid_i,
  input  logic                   m_axi_bid_i,
  input  logic [1:0]             m_axi_bresp_i,
  output logic                   m_axi_bready_o
);

  localparam int unsigned WordBits = pecring_pkg::WordBits;

  ////////////////////////////
  // One transfer at a time //
  ////////////////////////////

  logic       held_d, held_q;
  logic       take;
  logic [4:0] allowed_d, allowed_q;
  logic       free;
  logic [4:0] requests;
  logic [4:0] mover_grant;
  logic [2:0] mover_index;

  assign free     = !held_q || take;
  assign requests = flit_valid_i & allowed_q;

  pecring_arbiter #(
    .IndexBits(3),
    .Count    (5)
  ) u_mover_arbiter (
    .clk_i,
    .rst_ni,
    .request_i(requests),
    .served_i (free),
    .grant_o  (mover_grant),
    .index_o  (mover_index)
  );

  pecring_pkg::flit_t chosen;
  logic               fetch;
  pecring_pkg::flit_t flit_q;
  logic [4:0]         sender_q;
  logic [31:0]        base;
  logic [32:0]        end_address;
  logic [32:0]        limit;
  logic               in_bounds;

  assign chosen       = flit_data_i[mover_index*FlitWidth +: FlitWidth];
  assign fetch        = free && (|requests);
  assign flit_ready_o = free ? mover_grant : '0;
  assign held_d       = fetch || !free;
  assign allowed_d    = fetch ? (chosen.last ? {5{1'b1}} : mover_grant) : allowed_q;
  assign base         = bases_i[flit_q.to[1:0]*32 +: 32];
  assign end_address  = 33'(flit_q.address) + 33'(flit_q.bytes);
  assign limit        = 33'(base) + 33'(sizes_i[flit_q.to[1:0]*29 +: 29]);
  assign in_bounds    = flit_q.address >= base && end_address <= limit;

  // The check takes a cycle of its own, and nothing leaves the open beat before it has passed.
  logic refused_d, refused_q;
  assign refused_d = refused_q ||
                     (take &&
                      !(in_bounds &&
                        (flit_q.to == pecring_pkg::SpaceOutput ||
                         flit_q.to == pecring_pkg::SpaceScratch)));
  assign outside_o = refused_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      held_q    <= 1'b0;
      allowed_q <= '1;
      refused_q <= 1'b0;
    end else begin
      held_q    <= held_d;
      allowed_q <= allowed_d;
      refused_q <= refused_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (fetch) begin
      flit_q   <= chosen;
      sender_q <= mover_grant;
    end
  end

  ///////////////////
  // The open beat //
  ///////////////////

  logic                  open_d, open_q;
  logic [26:0]           number;
  logic [26:0]           beat_q;
  logic [4:0]            confirm_q;
  logic [31:0]           strobes_d, strobes_q;
  logic [255:0]          data_d, data_q;
  logic                  room;
  logic                  flush;
  logic                  stop;
  logic                  joins;
  logic [31:0]           mask;
  logic [WordBits*2-1:0] placed;

  assign number = flit_q.address[31:5];
  assign stop   = halt_i || refused_q;
  assign joins  = number == beat_q && confirm_q == '0;
  assign flush  = open_q && room && (stop || (|confirm_q) || (held_q && !joins));
  assign take   = held_q && !stop && (!open_q || flush || joins);
  assign open_d = take || (open_q && !flush);
  assign mask   = ~({32{1'b1}} << flit_q.bytes) << flit_q.address[4:0];
  assign placed = {2{flit_q.data}};

  always_comb begin
    strobes_d = strobes_q;
    data_d    = data_q;
    if (!open_q || flush) begin
      strobes_d = '0;
      data_d    = '0;
    end
    if (take) begin
      strobes_d = strobes_d | mask;
      for (int i = 0; i < 32; i++) begin
        if (mask[i]) begin
          data_d[i*8 +: 8] = placed[i*8 +: 8];
        end
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      open_q <= 1'b0;
    end else begin
      open_q <= open_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      beat_q    <= number;
      confirm_q <= flit_q.last ? sender_q : '0;
    end
    strobes_q <= strobes_d;
    data_q    <= data_d;
  end

  ////////////
  // Bursts //
  ////////////

  logic [3:0] earlier_beats_d, earlier_beats_q;
  logic       closes;
  assign closes          = stop || (|confirm_q) || (&beat_q[3:0]) || number != beat_q + 1'b1;
  assign earlier_beats_d = flush ? (closes ? '0 : earlier_beats_q + 1'b1) : earlier_beats_q;

  // A refused beat is dropped, or written with no strobe if it has to end a burst.
  logic         keep;
  logic         beats_valid;
  logic         beats_ready;
  logic [288:0] beats_data;
  logic [6:0]   beats_spare;

  assign keep = flush && (!refused_q || (|earlier_beats_q));

  pecring_ram_fifo #(
    .Width(289),
    .Depth(64)
  ) u_beats_queue (
    .clk_i,
    .rst_ni,
    .push_i     (keep),
    .data_i     ({closes, refused_q ? '0 : strobes_q, data_q}),
    .spare_o    (beats_spare),
    .pop_valid_o(beats_valid),
    .pop_ready_i(beats_ready),
    .pop_data_o (beats_data)
  );

  logic        addresses_valid;
  logic        addresses_ready;
  logic [30:0] addresses_data;
  logic [6:0]  addresses_spare;

  pecring_ram_fifo #(
    .Width(31),
    .Depth(64)
  ) u_addresses_queue (
    .clk_i,
    .rst_ni,
    .push_i     (keep && closes),
    .data_i     ({{beat_q[26:4], beat_q[3:0] - earlier_beats_q}, earlier_beats_q}),
    .spare_o    (addresses_spare),
    .pop_valid_o(addresses_valid),
    .pop_ready_i(addresses_ready),
    .pop_data_o (addresses_data)
  );

  logic       responses_valid;
  logic       responses_ready;
  logic [4:0] responses_data;
  logic [6:0] responses_spare;

  pecring_ram_fifo #(
    .Width(5),
    .Depth(64)
  ) u_responses_queue (
    .clk_i,
    .rst_ni,
    .push_i     (keep && closes),
    .data_i     (confirm_q),
    .spare_o    (responses_spare),
    .pop_valid_o(responses_valid),
    .pop_ready_i(responses_ready),
    .pop_data_o (responses_data)
  );

  assign room            = (|beats_spare) && responses_spare > 7'd1;
  assign m_axi_awvalid_o = addresses_valid;
  assign m_axi_awaddr_o  = addresses_valid ? {addresses_data[30:4], 5'd0} : '0;
  assign m_axi_awlen_o   = addresses_valid ? 8'(addresses_data[3:0]) : '0;

  // Whole beats at rising addresses, of normal bufferable memory; unprivileged, non-secure data.
  logic [6:0] complete_bursts_d, complete_bursts_q;
  logic       unused_bits;
  assign m_axi_awid_o      = 1'b0;
  assign m_axi_awsize_o    = 3'($clog2(BusBytes));
  assign m_axi_awburst_o   = 2'd1;
  assign m_axi_awcache_o   = 4'd3;
  assign m_axi_awprot_o    = 3'd2;
  assign addresses_ready   = m_axi_awready_i;
  assign complete_bursts_d = complete_bursts_q + 7'(keep && closes) -
                             7'(m_axi_wvalid_o && m_axi_wready_i && m_axi_wlast_o);
  assign m_axi_wvalid_o    = beats_valid && (|complete_bursts_q);
  assign {m_axi_wlast_o, m_axi_wstrb_o, m_axi_wdata_o} = m_axi_wvalid_o ? beats_data : '0;
  assign beats_ready       = m_axi_wvalid_o && m_axi_wready_i;
  assign m_axi_bready_o    = responses_valid;
  assign responses_ready   = m_axi_bvalid_i;
  assign failed_o          = m_axi_bvalid_i && m_axi_bready_o && m_axi_bresp_i[1];
  assign written_o         = (m_axi_bvalid_i && m_axi_bready_o) ? responses_data : '0;
  assign idle_o            = !open_q && !responses_valid && responses_spare == 7'd64;
  assign unused_bits       = ^{flit_q.to_core, flit_q.cores, addresses_spare, m_axi_bid_i,
                               m_axi_bresp_i[0]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      earlier_beats_q   <= '0;
      complete_bursts_q <= '0;
    end else begin
      earlier_beats_q   <= earlier_beats_d;
      complete_bursts_q <= complete_bursts_d;
    end
  end

endmodule
