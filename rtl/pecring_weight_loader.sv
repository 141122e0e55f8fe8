// SPDX-License-Identifier: Apache-2.0

// Cuts loads of weights and channel constants into bursts. It offers each only once every core that
// gets it has room, so the data needs no queue however late it comes.
module pecring_weight_loader #(
  localparam int unsigned Cores       = pecring_pkg::Cores,
  localparam int unsigned TurnBits    = pecring_pkg::TurnBits,
  localparam int unsigned QueuedDepth = 32,
  localparam int unsigned RowsAtOnce  = 4,
  localparam int unsigned SpanBits    = 11
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic                         transfer_push_i,
  input  pecring_pkg::transfer_order_t transfer_order_i,
  output logic                         transfer_taken_o,
  input  logic [TurnBits-1:0]          retired_i,
  output pecring_pkg::ask_t            ask_o,
  output logic [Cores-1:0]             reserve_o,
  input  logic [Cores-1:0]             fits_i,
  output logic                         read_valid_o,
  input  logic                         read_ready_i,
  output pecring_pkg::burst_t          read_data_o
);

  localparam int unsigned AddressBits     = pecring_pkg::AddressBits;
  localparam int unsigned AxiAddressBits  = pecring_pkg::AxiAddressBits;
  localparam int unsigned BurstBits       = pecring_pkg::BurstBits;
  localparam int unsigned BurstWidth      = pecring_pkg::BurstWidth;
  localparam int unsigned Lanes           = pecring_pkg::Lanes;
  localparam int unsigned LengthBits      = pecring_pkg::LengthBits;
  localparam int unsigned Pecs            = pecring_pkg::Pecs;
  localparam int unsigned WeightLoadWidth = pecring_pkg::WeightLoadWidth;
  localparam int unsigned WeightRowBits   = pecring_pkg::WeightRowBits;
  localparam int unsigned QueuedDepthW    = $clog2(QueuedDepth+1);

  pecring_pkg::weight_load_t narrowed;
  logic                      queued_valid;
  logic                      queued_ready;
  pecring_pkg::weight_load_t queued_data;
  logic [QueuedDepthW-1:0]   queued_spare;

  assign narrowed.turn     = transfer_order_i.turn;
  assign narrowed.prefetch = transfer_order_i.prefetch;
  assign narrowed.from     = transfer_order_i.from;
  assign narrowed.channels = transfer_order_i.to == pecring_pkg::SpaceChannels;
  assign narrowed.cores    = transfer_order_i.cores;
  assign narrowed.format   = transfer_order_i.format;
  assign narrowed.source   = transfer_order_i.source;
  assign narrowed.bytes    = transfer_order_i.row_bytes;
  assign narrowed.rows     = transfer_order_i.dest_step[WeightRowBits:0];

  pecring_fifo #(
    .Width(WeightLoadWidth),
    .Depth(QueuedDepth)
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

  logic                      start;
  logic                      burst_valid;
  logic [AxiAddressBits-1:0] burst_address;
  logic [BurstBits-1:0]      burst_bytes;
  logic                      burst_last;
  logic                      burst_take;

  assign start = queued_valid &&
                 (queued_data.prefetch || $signed(retired_i - queued_data.turn) >= 9'sd0);

  pecring_burst_cutter #(
    .RunBits(LengthBits),
    .Longest(512)
  ) u_cutter (
    .clk_i,
    .rst_ni,
    .start_i        (start),
    .address_i      (queued_data.source),
    .bytes_i        (queued_data.bytes),
    .burst_valid_o  (burst_valid),
    .burst_address_o(burst_address),
    .burst_bytes_o  (burst_bytes),
    .burst_last_o   (burst_last),
    .burst_take_i   (burst_take)
  );

  logic                     prefetch_load_q;
  pecring_pkg::space_e      from_load_q;
  logic                     channels_load_q;
  logic [Cores-1:0]         cores_load_q;
  pecring_pkg::row_format_t format_load_q;
  logic [AddressBits-1:0]   first_load_q;

  assign queued_ready     = start && !burst_valid;
  assign transfer_taken_o = queued_ready;

  // The question takes a cycle to reach the cores, and their answer another.
  logic                 valid_asked_q;
  logic [BurstBits-1:0] bytes_asked_q;
  logic                 last_asked_q;
  logic [SpanBits-1:0]  row_bytes_lanes;
  logic [SpanBits-1:0]  row_bytes_plain;
  logic [SpanBits-1:0]  row_bytes;
  logic [SpanBits-1:0]  pitch_q;

  assign row_bytes_lanes = SpanBits'(Lanes) - SpanBits'(format_load_q.unused_lanes);
  assign row_bytes_plain = format_load_q.repeated ?
                           (SpanBits'(row_bytes_lanes + SpanBits'(3)) / {SpanBits'(4)}) *
                           SpanBits'(4) : row_bytes_lanes * SpanBits'(Pecs);
  assign row_bytes       = (format_load_q.coding == pecring_pkg::CodingNarrow) ?
                           (SpanBits'(row_bytes_plain + SpanBits'(7)) / {SpanBits'(8)}) *
                           SpanBits'(4) : row_bytes_plain;

  // The bytes, from the burst's start on, of the rows that are counted so far.
  logic [SpanBits-1:0]  covered_d, covered_q;
  logic [BurstBits-1:0] rows_d, rows_q;
  logic                 counted;
  logic [SpanBits-1:0]  further;

  assign counted = covered_q >= SpanBits'(bytes_asked_q);
  assign further = covered_q + pitch_q * SpanBits'(RowsAtOnce);

  always_comb begin
    covered_d = covered_q;
    rows_d    = rows_q;
    if (!(burst_valid && !channels_load_q) || burst_take) begin
      covered_d = (burst_valid && !channels_load_q) ? covered_q - SpanBits'(bytes_asked_q) : '0;
      rows_d    = '0;
    end else if (valid_asked_q && further <= SpanBits'(bytes_asked_q)) begin
      covered_d = further;
      rows_d    = rows_q + BurstBits'(RowsAtOnce);
    end else if (valid_asked_q && !counted) begin
      covered_d = covered_q + pitch_q;
      rows_d    = rows_q + 1'b1;
    end
  end

  // The first burst of rows of varying length reserves room for them all.
  logic [WeightRowBits:0] unreserved_d, unreserved_q;
  logic                   varies;
  logic                   all_fit;
  logic                   cleared_q;
  logic                   unused_fields;

  assign unreserved_d       = burst_valid ? (burst_take ? '0 : unreserved_q) : queued_data.rows;
  assign varies             = format_load_q.coding == pecring_pkg::CodingWidths ||
                              format_load_q.coding == pecring_pkg::CodingMasked;
  assign ask_o.channels     = channels_load_q;
  assign ask_o.bytes        = channels_load_q ?
                              ((format_load_q.coding == pecring_pkg::CodingNarrow) ?
                               (BurstBits+6)'(bytes_asked_q) << 1 : (BurstBits+6)'(bytes_asked_q)) :
                              (varies ? (BurstBits+6)'(unreserved_q) : (BurstBits+6)'(rows_q)) << 6;
  assign all_fit            = (cores_load_q & ~fits_i) == '0;
  assign read_valid_o       = cleared_q;
  assign burst_take         = read_valid_o && read_ready_i;
  assign reserve_o          = burst_take ? cores_load_q : '0;
  assign read_data_o.from   = from_load_q;
  assign read_data_o.to     = pecring_pkg::space_e'(channels_load_q ? pecring_pkg::SpaceChannels :
                                                    pecring_pkg::SpaceWeights);
  assign read_data_o.cores  = cores_load_q;
  assign read_data_o.format = format_load_q;
  assign read_data_o.source = burst_address;
  assign read_data_o.dest   = burst_address[AddressBits-1:0] - first_load_q;
  assign read_data_o.bytes  = bytes_asked_q;
  assign read_data_o.last   = last_asked_q && !prefetch_load_q;
  assign unused_fields      = ^{transfer_order_i.matrix, transfer_order_i.to_core,
                                transfer_order_i.rows, transfer_order_i.source_step,
                                transfer_order_i.dest, transfer_order_i.dest_step[27:9],
                                queued_spare};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_asked_q <= 1'b0;
      cleared_q     <= 1'b0;
    end else begin
      valid_asked_q <= burst_valid && !burst_take;
      cleared_q     <= valid_asked_q && !burst_take && (channels_load_q || counted || varies) &&
                       all_fit;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!burst_valid) begin
      prefetch_load_q <= queued_data.prefetch;
      from_load_q     <= queued_data.from;
      channels_load_q <= queued_data.channels;
      cores_load_q    <= queued_data.cores;
      format_load_q   <= queued_data.format;
      first_load_q    <= queued_data.source[AddressBits-1:0];
    end
    bytes_asked_q <= burst_bytes;
    last_asked_q  <= burst_last;
    pitch_q       <= row_bytes;
    covered_q     <= covered_d;
    rows_q        <= rows_d;
    unreserved_q  <= unreserved_d;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      queued_queue_fills: cover (queued_valid && (queued_spare >> 1) == '0);
    end
  end

  pecring_stream_checker #(.Width(BurstWidth)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(read_valid_o),
    .ready_i(read_ready_i),
    .data_i (read_data_o)
  );
`endif

endmodule
