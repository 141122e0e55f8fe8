// SPDX-License-Identifier: Apache-2.0

// Takes the chunks apart, and asks for the constants of one value a cycle: the exponential of its
// distance from the largest, or its channel's gain and offset. Between two passes it asks for the
// header and waits for the solver.
module pecring_row_lookup #(
  localparam int unsigned ChunkBytes       = pecring_pkg::ChunkBytes,
  localparam int unsigned OldestDepth      = 2,
  localparam int unsigned HeaderBytes      = 8,
  localparam int unsigned ExponentialBytes = 4,
  localparam int unsigned ChannelBytes     = 8
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  pecring_pkg::row_settings_t settings_i,
  input  logic                       chunk_valid_i,
  input  logic [8*ChunkBytes-1:0]    chunk_i,
  input  logic [7:0]                 largest_i,
  output logic                       chunk_spent_o,
  input  logic                       solved_i,
  output logic                       lookup_valid_o,
  input  logic                       lookup_ready_i,
  output pecring_pkg::tagged_read_t  lookup_data_o
);

  localparam int unsigned AddressBits     = pecring_pkg::AddressBits;
  localparam int unsigned RowChunkWidth   = pecring_pkg::RowChunkWidth;
  localparam int unsigned RowLengthBits   = pecring_pkg::RowLengthBits;
  localparam int unsigned RowReadBytes    = pecring_pkg::RowReadBytes;
  localparam int unsigned TaggedReadWidth = pecring_pkg::TaggedReadWidth;
  localparam int unsigned Log2ChunkBytes  = $clog2(ChunkBytes);
  localparam int unsigned OldestDepthW    = $clog2(OldestDepth+1);
  localparam int unsigned RowReadBytesW   = $clog2(RowReadBytes+1);

  ////////////////////
  // The next value //
  ////////////////////

  pecring_pkg::row_chunk_t arrived;
  logic                    oldest_valid;
  logic                    oldest_ready;
  pecring_pkg::row_chunk_t oldest_data;
  logic [OldestDepthW-1:0] oldest_spare;

  assign arrived.values  = chunk_i;
  assign arrived.largest = largest_i;

  pecring_fifo #(
    .Width(RowChunkWidth),
    .Depth(OldestDepth)
  ) u_oldest_queue (
    .clk_i,
    .rst_ni,
    .push_i     (chunk_valid_i),
    .data_i     (arrived),
    .spare_o    (oldest_spare),
    .pop_valid_o(oldest_valid),
    .pop_ready_i(oldest_ready),
    .pop_data_o (oldest_data)
  );

  pecring_pkg::lookup_phase_e phase_d, phase_q;
  logic [RowLengthBits-1:0]   channel_d, channel_q;
  logic [RowLengthBits-1:0]   last_channel_q;
  logic                       last;
  logic [Log2ChunkBytes-1:0]  place;
  logic                       has_value;
  pecring_pkg::row_tag_t      tag;
  logic [8*ChunkBytes-1:0]    oldest_data_values_field;
  pecring_pkg::row_entry_t    next;
  logic                       accepts;
  logic                       advances;

  assign last          = channel_q == last_channel_q;
  assign place         = channel_q[Log2ChunkBytes-1:0];
  assign has_value     = oldest_valid &&
                         (phase_q == pecring_pkg::LookupPhaseTerms ||
                          phase_q == pecring_pkg::LookupPhaseOutputs);
  assign tag.usage     = pecring_pkg::read_use_e'((phase_q == pecring_pkg::LookupPhaseHeader) ?
                                                  pecring_pkg::ReadUseHeader :
                                                  pecring_pkg::ReadUseValue);
  assign tag.outputs   = phase_q == pecring_pkg::LookupPhaseOutputs;
  assign tag.first     = channel_q == '0;
  assign tag.last      = last;
  assign oldest_data_values_field = oldest_data.values;
  assign tag.distance  = oldest_data.largest - oldest_data_values_field[place*8 +: 8];
  assign next.tag      = tag;
  assign next.channel  = channel_q;
  assign advances      = has_value && accepts;
  assign oldest_ready  = advances && (last || (&place));
  assign chunk_spent_o = oldest_ready;

  always_comb begin
    phase_d   = phase_q;
    channel_d = channel_q;
    if (advances) begin
      channel_d = last ? '0 : channel_q + 1'b1;
    end
    if (advances && last && phase_q == pecring_pkg::LookupPhaseTerms) begin
      phase_d = pecring_pkg::LookupPhaseHeader;
    end else if (advances && last) begin
      phase_d = pecring_pkg::LookupPhaseTerms;
    end else if (accepts && phase_q == pecring_pkg::LookupPhaseHeader) begin
      phase_d = pecring_pkg::LookupPhaseWaiting;
    end else if (solved_i) begin
      phase_d = pecring_pkg::LookupPhaseOutputs;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      phase_q   <= pecring_pkg::LookupPhaseTerms;
      channel_q <= '0;
    end else begin
      phase_q   <= phase_d;
      channel_q <= channel_d;
    end
  end

  always_ff @(posedge clk_i) begin
    last_channel_q <= settings_i.length - 1'b1;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      oldest_queue_fills: cover (oldest_valid && (oldest_spare >> 1) == '0);
    end
  end
`endif

  /////////////////
  // Its address //
  /////////////////

  logic                    entry_ready;
  logic                    entry_valid_q;
  pecring_pkg::row_entry_t entry_q;
  logic                    is_header;
  logic [AddressBits-1:0]  offset;
  pecring_pkg::row_read_t  read;
  pecring_pkg::row_tag_t   sent_tag;
  logic                    unused_fields;

  assign accepts            = !entry_valid_q || entry_ready;
  assign is_header          = entry_q.tag.usage == pecring_pkg::ReadUseHeader;
  assign offset             = (settings_i.softmax ?
                               AddressBits'(entry_q.tag.distance) * AddressBits'(ExponentialBytes) :
                               AddressBits'(entry_q.channel) * AddressBits'(ChannelBytes)) +
                              AddressBits'(HeaderBytes);
  assign read.shared        = settings_i.constants_shared;
  assign read.address       = settings_i.constants + (is_header ? '0 : offset);
  assign read.bytes         = (settings_i.softmax && !is_header) ?
                              RowReadBytesW'(ExponentialBytes) : RowReadBytesW'(RowReadBytes);
  assign sent_tag.usage     = entry_q.tag.usage;
  assign sent_tag.outputs   = entry_q.tag.outputs;
  assign sent_tag.first     = entry_q.tag.first;
  assign sent_tag.last      = entry_q.tag.last;
  assign sent_tag.distance  = settings_i.softmax ? '0 : entry_q.tag.distance;
  assign lookup_valid_o     = entry_valid_q;
  assign entry_ready        = lookup_ready_i;
  assign lookup_data_o.read = read;
  assign lookup_data_o.tag  = sent_tag;
  assign unused_fields      = ^{settings_i.rounds_terms, settings_i.zero, settings_i.source_shared,
                                settings_i.dest_shared, oldest_spare};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      entry_valid_q <= 1'b0;
    end else if (accepts) begin
      entry_valid_q <= has_value || phase_q == pecring_pkg::LookupPhaseHeader;
    end
  end

  always_ff @(posedge clk_i) begin
    if ((has_value || phase_q == pecring_pkg::LookupPhaseHeader) && accepts) begin
      entry_q <= next;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(TaggedReadWidth)) u_lookup_checker (
    .clk_i,
    .rst_ni,
    .valid_i(lookup_valid_o),
    .ready_i(lookup_ready_i),
    .data_i (lookup_data_o)
  );
`endif

endmodule
