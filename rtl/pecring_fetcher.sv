// SPDX-License-Identifier: Apache-2.0

// Fetches the program's first block, then the rest of its first run, then each block that it is
// given, into the instruction buffer. It reserves room before it asks, so code never holds up the
// bus.
module pecring_fetcher #(
  localparam int unsigned AxiAddressBits  = pecring_pkg::AxiAddressBits,
  localparam int unsigned CodeWordBytes   = pecring_pkg::CodeWordBytes,
  localparam int unsigned OffsetBits      = pecring_pkg::OffsetBits,
  localparam int unsigned BufferBytes     = 1024,
  localparam int unsigned LongestBurst    = 256,
  localparam int unsigned FirstBlockBytes = 512,
  localparam int unsigned BufferedDepth   = 32
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  logic [AxiAddressBits-1:0]  base_i,
  input  logic                       rest_valid_i,
  output logic                       rest_ready_o,
  input  logic [OffsetBits-1:0]      rest_data_i,
  input  logic                       block_valid_i,
  output logic                       block_ready_o,
  input  pecring_pkg::code_block_t   block_data_i,
  output logic                       fetch_valid_o,
  input  logic                       fetch_ready_i,
  output pecring_pkg::burst_t        fetch_data_o,
  input  logic                       code_valid_i,
  input  logic [8*CodeWordBytes-1:0] code_i,
  output logic                       word_valid_o,
  input  logic                       word_ready_i,
  output logic [8*CodeWordBytes-1:0] word_data_o
);

  localparam int unsigned BurstBits      = pecring_pkg::BurstBits;
  localparam int unsigned BurstWidth     = pecring_pkg::BurstWidth;
  localparam int unsigned BufferBytesW   = $clog2(BufferBytes+1);
  localparam int unsigned BufferedDepthW = $clog2(BufferedDepth+1);

  //////////////
  // Requests //
  //////////////

  logic begun_q;

  // Held here, so that the dispatcher goes on while the first block is still being asked for.
  logic                      more_ready;
  logic                      more_valid_q;
  logic [OffsetBits-1:0]     more_q;
  logic [OffsetBits-1:0]     offset;
  logic [AxiAddressBits-1:0] address;
  logic [OffsetBits-1:0]     bytes;
  logic                      burst_valid;
  logic [AxiAddressBits-1:0] burst_address;
  logic [BurstBits-1:0]      burst_bytes;
  logic                      burst_last;
  logic                      burst_take;

  assign rest_ready_o = !more_valid_q || more_ready;
  assign offset       = more_valid_q ? OffsetBits'(FirstBlockBytes) :
                        begun_q ? block_data_i.offset : '0;
  assign address      = base_i + AxiAddressBits'(offset);
  assign bytes        = more_valid_q ? more_q :
                        begun_q ? block_data_i.bytes : OffsetBits'(FirstBlockBytes);

  pecring_burst_cutter #(
    .RunBits(OffsetBits),
    .Longest(256)
  ) u_cutter (
    .clk_i,
    .rst_ni,
    .start_i        (!begun_q || more_valid_q || block_valid_i),
    .address_i      (address),
    .bytes_i        (bytes),
    .burst_valid_o  (burst_valid),
    .burst_address_o(burst_address),
    .burst_bytes_o  (burst_bytes),
    .burst_last_o   (burst_last),
    .burst_take_i   (burst_take)
  );

  logic [BufferBytesW-1:0] reserved_d, reserved_q;
  logic                    pausing_q;
  assign more_ready          = !burst_valid;
  assign block_ready_o       = begun_q && !more_valid_q && !burst_valid;
  assign fetch_valid_o       = burst_valid && !pausing_q &&
                               reserved_q <= BufferBytesW'(BufferBytes-LongestBurst);
  assign burst_take          = fetch_valid_o && fetch_ready_i;
  assign fetch_data_o.from   = pecring_pkg::SpaceProgram;
  assign fetch_data_o.to     = pecring_pkg::SpaceCode;
  assign fetch_data_o.cores  = '0;
  assign fetch_data_o.format = '0;
  assign fetch_data_o.source = burst_address;
  assign fetch_data_o.dest   = '0;
  assign fetch_data_o.bytes  = burst_bytes;
  assign fetch_data_o.last   = 1'b0;

  // A burst is counted in the pause after it is taken.
  logic [BufferBytesW-1:0] asked_q;
  assign reserved_d = reserved_q + (pausing_q ? asked_q : '0) -
                      ((word_valid_o && word_ready_i) ? BufferBytesW'(32) : '0);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      begun_q      <= 1'b0;
      more_valid_q <= 1'b0;
      reserved_q   <= '0;
      pausing_q    <= 1'b0;
    end else begin
      begun_q <= 1'b1;
      if (rest_ready_o) begin
        more_valid_q <= rest_valid_i;
      end
      reserved_q <= reserved_d;
      pausing_q  <= fetch_valid_o && fetch_ready_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rest_valid_i && rest_ready_o) begin
      more_q <= rest_data_i;
    end
    asked_q <= BufferBytesW'(burst_bytes);
  end

  ////////////////////////////
  // The instruction buffer //
  ////////////////////////////

  logic                       buffered_valid;
  logic                       buffered_ready;
  logic [8*CodeWordBytes-1:0] buffered_data;
  logic [BufferedDepthW-1:0]  buffered_spare;

  pecring_fifo #(
    .Width(8*CodeWordBytes),
    .Depth(BufferedDepth)
  ) u_buffered_queue (
    .clk_i,
    .rst_ni,
    .push_i     (code_valid_i),
    .data_i     (code_i),
    .spare_o    (buffered_spare),
    .pop_valid_o(buffered_valid),
    .pop_ready_i(buffered_ready),
    .pop_data_o (buffered_data)
  );

  logic unused_counts;
  assign word_valid_o   = buffered_valid;
  assign word_data_o    = buffered_data;
  assign buffered_ready = word_ready_i;
  assign unused_counts  = ^{buffered_spare, burst_last};

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      buffered_queue_fills: cover (buffered_valid && (buffered_spare >> 1) == '0);
    end
  end

  pecring_stream_checker #(.Width(BurstWidth)) u_fetch_checker (
    .clk_i,
    .rst_ni,
    .valid_i(fetch_valid_o),
    .ready_i(fetch_ready_i),
    .data_i (fetch_data_o)
  );

  pecring_stream_checker #(.Width(8*CodeWordBytes)) u_word_checker (
    .clk_i,
    .rst_ni,
    .valid_i(word_valid_o),
    .ready_i(word_ready_i),
    .data_i (word_data_o)
  );
`endif

endmodule
