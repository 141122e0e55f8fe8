// Cuts transfers from external memory into bursts. It goes on to the next transfer without waiting
// for the data.
module pecring_loader (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 errand_push_i,
  input  pecring_pkg::errand_t errand_i,
  output logic                 errand_room_o,
  input  logic [8:0]           retired_i,
  output logic                 burst_valid_o,
  input  logic                 burst_ready_i,
  output pecring_pkg::burst_t  burst_data_o
);

  localparam int unsigned BurstWidth  = pecring_pkg::BurstWidth;
  localparam int unsigned ErrandWidth = pecring_pkg::ErrandWidth;

  logic                 queued_valid;
  logic                 queued_ready;
  pecring_pkg::errand_t queued_data;
  logic [6:0]           queued_spare;

  pecring_ram_fifo #(
    .Width(ErrandWidth),
    .Depth(64)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (errand_push_i),
    .data_i     (errand_i),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  // One transfer may be on its way.
  logic        cut_valid;
  logic [31:0] cut_source;
  logic [16:0] cut_dest;
  logic [9:0]  cut_most;
  logic        cut_take;
  logic [9:0]  cut_bytes;
  logic        cut_last;

  assign errand_room_o = queued_spare > 7'd1;

  pecring_row_cutter #(
    .SourceBits(32),
    .DestBits  (17),
    .LengthBits(17),
    .PieceBits (10)
  ) u_row_cutter (
    .clk_i,
    .rst_ni,
    .start_i      (queued_valid && $signed(retired_i - queued_data.turn) >= 9'sd0),
    .rows_i       (queued_data.rows),
    .row_bytes_i  (queued_data.row_bytes),
    .source_i     (queued_data.source),
    .source_step_i(32'(queued_data.source_step)),
    .dest_i       (queued_data.dest[16:0]),
    .dest_step_i  (queued_data.dest_step[16:0]),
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

  assign cut_most      = 10'd512 - 10'(cut_source[8:0]);
  assign queued_ready  = cut_take && cut_last;
  assign cut_take      = cut_valid && !valid_q;
  assign valid_d       = cut_take || (valid_q && !burst_ready_i);
  assign next.from     = queued_data.from;
  assign next.to       = queued_data.to;
  assign next.cores    = queued_data.cores;
  assign next.source   = cut_source;
  assign next.dest     = cut_dest;
  assign next.bytes    = cut_bytes;
  assign next.last     = cut_last;
  assign burst_valid_o = valid_q;
  assign burst_data_o  = burst_q;
  assign unused_fields = ^{queued_data.to_core, queued_data.dest[31:17],
                           queued_data.dest_step[27:17]};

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
  pecring_stream_checker #(.Width(BurstWidth)) u_burst_checker (
    .clk_i, .rst_ni, .valid_i(burst_valid_o), .ready_i(burst_ready_i), .data_i(burst_data_o)
  );
`endif

endmodule
