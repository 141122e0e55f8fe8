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
  localparam int unsigned BurstWidth          = pecring_pkg::BurstWidth;
  localparam int unsigned OffsetBits          = pecring_pkg::OffsetBits;
  localparam int unsigned QueuedTransferWidth = pecring_pkg::QueuedTransferWidth;

  pecring_pkg::queued_transfer_t narrowed;
  logic                          queued_valid;
  logic                          queued_ready;
  pecring_pkg::queued_transfer_t queued_data;
  logic [2:0]                    queued_spare;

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
    .AddressBits(2),
    .Width      (QueuedTransferWidth),
    .Depth      (4)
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

  pecring_pkg::transfer_order_t oldest;
  logic                         unused_given;
  logic                         start;
  logic                         cut_valid;
  logic [31:0]                  cut_source;
  logic [16:0]                  cut_dest;
  logic [9:0]                   cut_most;
  logic                         cut_take;
  logic [9:0]                   cut_bytes;
  logic                         cut_last;

  assign oldest.turn        = queued_data.turn;
  assign oldest.prefetch    = 1'b0;
  assign oldest.format      = '0;
  assign oldest.matrix      = queued_data.matrix;
  assign oldest.from        = queued_data.from;
  assign oldest.to          = queued_data.to;
  assign oldest.to_core     = queued_data.to_core;
  assign oldest.cores       = queued_data.cores;
  assign oldest.rows        = queued_data.rows;
  assign oldest.row_bytes   = queued_data.row_bytes;
  assign oldest.source      = queued_data.other;
  assign oldest.source_step = queued_data.other_step;
  assign oldest.dest        = AxiAddressBits'(queued_data.on_chip);
  assign oldest.dest_step   = OffsetBits'(queued_data.on_chip_step);
  assign unused_given       = ^{transfer_order_i.prefetch, transfer_order_i.format,
                                transfer_order_i.dest[31:17], transfer_order_i.dest_step[27:17],
                                queued_spare};
  assign start              = queued_valid && $signed(retired_i - oldest.turn) >= 9'sd0;

  pecring_row_cutter #(
    .SourceBits(32),
    .DestBits  (17),
    .LengthBits(17),
    .PieceBits (10)
  ) u_row_cutter (
    .clk_i,
    .rst_ni,
    .start_i      (start),
    .rows_i       (oldest.rows),
    .row_bytes_i  (oldest.row_bytes),
    .source_i     (oldest.source),
    .source_step_i(32'(oldest.source_step)),
    .dest_i       (oldest.dest[16:0]),
    .dest_step_i  (oldest.dest_step[16:0]),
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
  assign queued_ready     = cut_take && cut_last;
  assign transfer_taken_o = queued_ready;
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
  pecring_stream_checker #(.Width(BurstWidth)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(read_valid_o),
    .ready_i(read_ready_i),
    .data_i (read_data_o)
  );
`endif

endmodule
