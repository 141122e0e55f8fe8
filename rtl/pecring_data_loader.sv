// SPDX-License-Identifier: Apache-2.0

// Cuts transfers from external memory into bursts, one every other cycle. It goes on to the next
// transfer without waiting for the data.
module pecring_data_loader #(
  localparam int unsigned TurnBits = pecring_pkg::TurnBits
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic                         transfer_push_i,
  input  pecring_pkg::transfer_order_t transfer_order_i,
  output logic                         transfer_taken_o,
  input  logic [TurnBits-1:0]          retired_i,
  output logic                         read_valid_o,
  input  logic                         read_ready_i,
  output pecring_pkg::burst_t          read_data_o
);

  localparam int unsigned AddressBits         = pecring_pkg::AddressBits;
  localparam int unsigned AxiAddressBits      = pecring_pkg::AxiAddressBits;
  localparam int unsigned BurstBits           = pecring_pkg::BurstBits;
  localparam int unsigned BurstWidth          = pecring_pkg::BurstWidth;
  localparam int unsigned DataLoaderDepth     = pecring_pkg::DataLoaderDepth;
  localparam int unsigned LengthBits          = pecring_pkg::LengthBits;
  localparam int unsigned OffsetBits          = pecring_pkg::OffsetBits;
  localparam int unsigned QueuedTransferWidth = pecring_pkg::QueuedTransferWidth;
  localparam int unsigned DataLoaderDepthW    = $clog2(DataLoaderDepth+1);

  pecring_pkg::queued_transfer_t narrowed;
  logic                          waiting_valid;
  logic                          waiting_ready;
  pecring_pkg::queued_transfer_t waiting_data;
  logic [DataLoaderDepthW-1:0]   waiting_spare;

  assign narrowed.turn         = transfer_order_i.turn;
  assign narrowed.from         = transfer_order_i.from;
  assign narrowed.to           = transfer_order_i.to;
  assign narrowed.to_core      = transfer_order_i.to_core;
  assign narrowed.cores        = transfer_order_i.cores;
  assign narrowed.matrix       = transfer_order_i.matrix;
  assign narrowed.rows         = transfer_order_i.rows;
  assign narrowed.row_bytes    = transfer_order_i.row_bytes;
  assign narrowed.on_chip      = transfer_order_i.dest[AddressBits-1:0];
  assign narrowed.on_chip_step = transfer_order_i.dest_step[AddressBits-1:0];
  assign narrowed.other        = transfer_order_i.source;
  assign narrowed.other_step   = transfer_order_i.source_step;

  pecring_fifo #(
    .Width(QueuedTransferWidth),
    .Depth(DataLoaderDepth)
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
  logic                         start;
  logic                         cut_valid;
  logic [AxiAddressBits-1:0]    cut_source;
  logic [AddressBits-1:0]       cut_dest;
  logic [BurstBits-1:0]         cut_most;
  logic                         cut_take;
  logic [BurstBits-1:0]         cut_bytes;
  logic                         cut_last;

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
  assign oldest.source      = waiting_data.other;
  assign oldest.source_step = waiting_data.other_step;
  assign oldest.dest        = AxiAddressBits'(waiting_data.on_chip);
  assign oldest.dest_step   = OffsetBits'(waiting_data.on_chip_step);
  assign unused_given       = ^{transfer_order_i.prefetch, transfer_order_i.format,
                                transfer_order_i.dest[31:17], transfer_order_i.dest_step[27:17],
                                waiting_spare};
  assign start              = waiting_valid && $signed(retired_i - oldest.turn) >= 9'sd0;

  pecring_row_cutter #(
    .SourceBits(AxiAddressBits),
    .DestBits  (AddressBits),
    .LengthBits(LengthBits),
    .PieceBits (BurstBits)
  ) u_row_cutter (
    .clk_i,
    .rst_ni,
    .start_i      (start),
    .rows_i       (oldest.rows),
    .row_bytes_i  (oldest.row_bytes),
    .source_i     (oldest.source),
    .source_step_i(AxiAddressBits'(oldest.source_step)),
    .dest_i       (oldest.dest[AddressBits-1:0]),
    .dest_step_i  (oldest.dest_step[AddressBits-1:0]),
    .valid_o      (cut_valid),
    .source_o     (cut_source),
    .dest_o       (cut_dest),
    .most_i       (cut_most),
    .take_i       (cut_take),
    .bytes_o      (cut_bytes),
    .last_o       (cut_last)
  );

  logic                valid_d, valid_q;
  pecring_pkg::burst_t next;
  pecring_pkg::burst_t burst_q;
  logic                unused_fields;

  assign cut_most         = 10'd512 - 10'(cut_source[8:0]);
  assign waiting_ready    = cut_take && cut_last;
  assign transfer_taken_o = waiting_ready;
  assign cut_take         = cut_valid && !valid_q;
  assign valid_d          = cut_take || (valid_q && !read_ready_i);
  assign next.from        = oldest.from;
  assign next.to          = oldest.to;
  assign next.cores       = oldest.cores;
  assign next.format      = '0;
  assign next.source      = cut_source;
  assign next.dest        = cut_dest;
  assign next.bytes       = cut_bytes;
  assign next.last        = cut_last;
  assign read_valid_o     = valid_q;
  assign read_data_o      = burst_q;
  assign unused_fields    = ^{oldest.prefetch, oldest.format, oldest.matrix, oldest.to_core,
                              oldest.dest[31:17], oldest.dest_step[27:17]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q <= 1'b0;
    end else begin
      valid_q <= valid_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (cut_take) begin
      burst_q <= next;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      waiting_queue_fills: cover (waiting_valid && (waiting_spare >> 1) == '0);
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
