// SPDX-License-Identifier: Apache-2.0

// Takes the movers' transfers in turn, checks them against the job's buffers, merges their flits
// into beats and consecutive beats into bursts. A burst is offered only when all its beats are
// here. Once halted it takes nothing new and finishes what it has. It is idle only after the last
// response.
module pecring_write_port #(
  localparam int unsigned AxiAddressBits     = pecring_pkg::AxiAddressBits,
  localparam int unsigned AxiIdBits          = pecring_pkg::AxiIdBits,
  localparam int unsigned AxiPortAddressBits = pecring_pkg::AxiPortAddressBits,
  localparam int unsigned BufferSizeBits     = pecring_pkg::BufferSizeBits,
  localparam int unsigned Buffers            = pecring_pkg::Buffers,
  localparam int unsigned BusBits            = pecring_pkg::BusBits,
  localparam int unsigned BusBytes           = pecring_pkg::BusBytes,
  localparam int unsigned Cores              = pecring_pkg::Cores,
  localparam int unsigned FlitWidth          = pecring_pkg::FlitWidth,
  localparam int unsigned BeatsDepth         = 6,
  localparam int unsigned AddressesDepth     = 2,
  localparam int unsigned ResponsesDepth     = 64
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic [Cores:0]                    flit_valid_i,
  output logic [Cores:0]                    flit_ready_o,
  input  logic [(Cores+1)*FlitWidth-1:0]    flit_data_i,

  // The movers whose transfer memory has confirmed
  output logic [Cores:0]                    written_o,
  input  logic [Buffers*AxiAddressBits-1:0] bases_i,
  input  logic [Buffers*BufferSizeBits-1:0] sizes_i,
  input  logic                              halt_i,
  output logic                              idle_o,
  output logic                              outside_o,
  output logic                              failed_o,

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

  localparam int unsigned BeatOffsetBits    = pecring_pkg::BeatOffsetBits;
  localparam int unsigned OpenWrites        = pecring_pkg::OpenWrites;
  localparam int unsigned WordBits          = pecring_pkg::WordBits;
  localparam int unsigned WriteAddressWidth = pecring_pkg::WriteAddressWidth;
  localparam int unsigned WriteBeatWidth    = pecring_pkg::WriteBeatWidth;
  localparam int unsigned WriteLengthBits   = pecring_pkg::WriteLengthBits;
  localparam int unsigned AddressesDepthW   = $clog2(AddressesDepth+1);
  localparam int unsigned BeatsDepthW       = $clog2(BeatsDepth+1);
  localparam int unsigned CoresW            = $clog2(Cores+1);
  localparam int unsigned Log2BusBytes      = $clog2(BusBytes);
  localparam int unsigned OpenWritesW       = $clog2(OpenWrites+1);
  localparam int unsigned ResponsesDepthW   = $clog2(ResponsesDepth+1);

  // AxBURST: rising addresses.
  localparam logic [1:0] Incrementing = 2'b01;

  ////////////////////////////
  // One transfer at a time //
  ////////////////////////////

  logic              held_d, held_q;
  logic              take;
  logic              free;
  logic [Cores:0]    allowed_d, allowed_q;
  logic [Cores:0]    requests;
  logic [Cores:0]    mover_grant;
  logic [CoresW-1:0] mover_index;

  assign free     = !held_q || take;
  assign requests = flit_valid_i & allowed_q;

  pecring_arbiter #(
    .IndexBits(CoresW),
    .Count    (Cores+1)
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
  logic [Cores:0]     sender_q;

  assign chosen       = flit_data_i[mover_index*FlitWidth +: FlitWidth];
  assign flit_ready_o = free ? mover_grant : '0;
  assign allowed_d    = ((|requests) && free) ? (chosen.last ? {(Cores+1){1'b1}} : mover_grant) :
                        allowed_q;
  assign fetch        = (|requests) && free;
  assign held_d       = fetch || !free;

  // The check takes a cycle of its own, and nothing leaves the open beat before it has passed.
  pecring_pkg::space_e       buffer;
  logic [AxiAddressBits-1:0] base;
  logic [AxiAddressBits:0]   end_address;
  logic [AxiAddressBits:0]   limit;
  logic                      in_bounds;
  logic                      refused_d, refused_q;

  assign buffer      = pecring_pkg::space_e'((flit_q.to == pecring_pkg::SpaceScratch) ?
                                             pecring_pkg::SpaceScratch : pecring_pkg::SpaceOutput);
  assign base        = bases_i[buffer[1:0]*AxiAddressBits +: AxiAddressBits];
  assign end_address = (AxiAddressBits+1)'(flit_q.address) + (AxiAddressBits+1)'(flit_q.bytes);
  assign limit       = (AxiAddressBits+1)'(base) +
                       (AxiAddressBits+1)'(sizes_i[buffer[1:0]*BufferSizeBits +: BufferSizeBits]);
  assign in_bounds   = flit_q.address >= base && end_address <= limit;
  assign refused_d   = refused_q || (take && !(in_bounds && flit_q.to == buffer));
  assign outside_o   = refused_q;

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

  logic                                     room;
  logic                                     stop;
  logic                                     open_d, open_q;
  logic [AxiAddressBits-BeatOffsetBits-1:0] number;
  logic [AxiAddressBits-BeatOffsetBits-1:0] beat_q;
  logic [Cores:0]                           confirm_q;
  logic [BusBytes-1:0]                      strobes_d, strobes_q;
  logic [BusBits-1:0]                       data_d, data_q;

  assign stop   = halt_i || refused_q;
  assign number = flit_q.address[AxiAddressBits-1:BeatOffsetBits];

  // A burst stays within an aligned group of beats.
  logic                  same_group;
  logic                  joins;
  logic                  flush;
  logic [BusBytes-1:0]   mask;
  logic [WordBits*2-1:0] placed;

  assign same_group = number[AxiAddressBits-BeatOffsetBits-1:WriteLengthBits] ==
                      beat_q[AxiAddressBits-BeatOffsetBits-1:WriteLengthBits];
  assign joins      = same_group && number[WriteLengthBits-1:0] == beat_q[WriteLengthBits-1:0] &&
                      confirm_q == '0;
  assign flush      = open_q && room && (stop || (|confirm_q) || (held_q && !joins));
  assign take       = held_q && !stop && (!open_q || flush || joins);
  assign open_d     = take || (open_q && !flush);
  assign mask       = ~({BusBytes{1'b1}} << flit_q.bytes) << flit_q.address[BeatOffsetBits-1:0];
  assign placed     = {2{flit_q.data}};

  always_comb begin
    strobes_d = strobes_q;
    data_d    = data_q;
    if (!open_q || flush) begin
      strobes_d = '0;
    end
    if (take) begin
      strobes_d = strobes_d | mask;
      for (int i = 0; i < BusBytes; i++) begin
        if (mask[i]) begin
          data_d[i*8 +: 8] = placed[i*8 +: 8];
        end
      end
    end
  end

  logic goes_on;
  logic closes;
  assign goes_on = same_group && !(&beat_q[WriteLengthBits-1:0]) &&
                   number[WriteLengthBits-1:0] == beat_q[WriteLengthBits-1:0] + 1'b1;
  assign closes  = stop || (|confirm_q) || !goes_on;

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

  logic [WriteLengthBits-1:0] earlier_beats_d, earlier_beats_q;
  assign earlier_beats_d = flush ? (closes ? '0 : earlier_beats_q + 1'b1) : earlier_beats_q;

  // A refused beat is dropped, or written with no strobe if it has to end a burst.
  logic                     keep;
  logic                     closed;
  pecring_pkg::write_beat_t new_beat;
  logic                     beats_valid;
  logic                     beats_ready;
  pecring_pkg::write_beat_t beats_data;
  logic [BeatsDepthW-1:0]   beats_spare;

  assign keep             = flush && (!refused_q || (|earlier_beats_q));
  assign closed           = keep && closes;
  assign new_beat.data    = data_q;
  assign new_beat.strobes = refused_q ? '0 : strobes_q;
  assign new_beat.last    = closes;

  pecring_fifo #(
    .Width(WriteBeatWidth),
    .Depth(BeatsDepth)
  ) u_beats_queue (
    .clk_i,
    .rst_ni,
    .push_i     (keep),
    .data_i     (new_beat),
    .spare_o    (beats_spare),
    .pop_valid_o(beats_valid),
    .pop_ready_i(beats_ready),
    .pop_data_o (beats_data)
  );

  pecring_pkg::write_address_t new_address;
  logic                        addresses_valid;
  logic                        addresses_ready;
  pecring_pkg::write_address_t addresses_data;
  logic [AddressesDepthW-1:0]  addresses_spare;

  assign new_address.more_beats = earlier_beats_q;
  assign new_address.first_beat = {beat_q[AxiAddressBits-BeatOffsetBits-1:WriteLengthBits],
                                   beat_q[WriteLengthBits-1:0] - earlier_beats_q};

  pecring_fifo #(
    .Width(WriteAddressWidth),
    .Depth(AddressesDepth)
  ) u_addresses_queue (
    .clk_i,
    .rst_ni,
    .push_i     (closed),
    .data_i     (new_address),
    .spare_o    (addresses_spare),
    .pop_valid_o(addresses_valid),
    .pop_ready_i(addresses_ready),
    .pop_data_o (addresses_data)
  );

  logic                       responses_valid;
  logic                       responses_ready;
  logic [Cores:0]             responses_data;
  logic [ResponsesDepthW-1:0] responses_spare;

  pecring_fifo #(
    .Width(Cores+1),
    .Depth(ResponsesDepth)
  ) u_responses_queue (
    .clk_i,
    .rst_ni,
    .push_i     (closed),
    .data_i     (confirm_q),
    .spare_o    (responses_spare),
    .pop_valid_o(responses_valid),
    .pop_ready_i(responses_ready),
    .pop_data_o (responses_data)
  );

  assign room = (|beats_spare) && (|addresses_spare) && (|responses_spare);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      earlier_beats_q <= '0;
    end else begin
      earlier_beats_q <= earlier_beats_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      beats_queue_fills: cover (beats_valid && (beats_spare >> 1) == '0);
      addresses_queue_fills: cover (addresses_valid && (addresses_spare >> 1) == '0);
      responses_queue_fills: cover (responses_valid && (responses_spare >> 1) == '0);
    end
  end
`endif

  /////////////
  // The bus //
  /////////////

  logic [OpenWritesW-1:0] complete_bursts_d, complete_bursts_q;
  logic [BusBits-1:0]     oldest_bytes;
  assign m_axi_awvalid_o   = addresses_valid;
  assign m_axi_awaddr_o    = addresses_valid ? {addresses_data.first_beat, {Log2BusBytes{1'b0}}} :
                             '0;
  assign m_axi_awlen_o     = addresses_valid ? 8'(addresses_data.more_beats) : '0;
  assign m_axi_awsize_o    = 3'(Log2BusBytes);
  assign m_axi_awburst_o   = Incrementing;
  assign m_axi_awid_o      = pecring_pkg::AxiId;
  assign m_axi_awprot_o    = pecring_pkg::AxiProt;
  assign m_axi_awcache_o   = pecring_pkg::AxiWriteCache;
  assign addresses_ready   = m_axi_awready_i;
  assign complete_bursts_d = complete_bursts_q + OpenWritesW'(closed) -
                             OpenWritesW'(m_axi_wvalid_o && m_axi_wready_i && m_axi_wlast_o);
  assign m_axi_wvalid_o    = beats_valid && (|complete_bursts_q);
  assign m_axi_wlast_o     = m_axi_wvalid_o && beats_data.last;
  assign m_axi_wstrb_o     = m_axi_wvalid_o ? beats_data.strobes : '0;
  assign oldest_bytes      = beats_data.data;

  for (genvar i = 0; i < BusBytes; i++) begin : gen_byte
    assign m_axi_wdata_o[i*8 +: 8] = m_axi_wstrb_o[i] ? oldest_bytes[i*8 +: 8] : '0;
  end

  logic unused_bits;
  assign beats_ready     = m_axi_wvalid_o && m_axi_wready_i;
  assign m_axi_bready_o  = responses_valid;
  assign responses_ready = m_axi_bvalid_i;
  assign failed_o        = m_axi_bvalid_i && m_axi_bready_o && m_axi_bresp_i[1];
  assign written_o       = (m_axi_bvalid_i && m_axi_bready_o) ? responses_data : '0;
  assign idle_o          = !open_q && !responses_valid;
  assign unused_bits     = ^{flit_q.to_core, flit_q.cores, flit_q.matrix, m_axi_bid_i,
                             m_axi_bresp_i[0]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      complete_bursts_q <= '0;
    end else begin
      complete_bursts_q <= complete_bursts_d;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(AxiPortAddressBits+8)) u_address_checker (
    .clk_i,
    .rst_ni,
    .valid_i(m_axi_awvalid_o),
    .ready_i(m_axi_awready_i),
    .data_i ({m_axi_awaddr_o, m_axi_awlen_o})
  );

  pecring_stream_checker #(.Width(BusBytes+BusBits+1)) u_data_checker (
    .clk_i,
    .rst_ni,
    .valid_i(m_axi_wvalid_o),
    .ready_i(m_axi_wready_i),
    .data_i ({m_axi_wlast_o, m_axi_wstrb_o, m_axi_wdata_o})
  );
`endif

endmodule
