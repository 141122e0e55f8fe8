// Fetches the program's first block, then each block that it is given, into the instruction buffer.
// It reserves room before it asks, so code never holds up the bus.
module pecring_fetcher (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic [31:0]         base_i,
  input  logic                block_valid_i,
  output logic                block_ready_o,
  input  pecring_pkg::block_t block_data_i,
  output logic                fetch_valid_o,
  input  logic                fetch_ready_i,
  output pecring_pkg::burst_t fetch_data_o,
  input  logic                code_valid_i,
  input  logic [255:0]        code_i,
  output logic                word_valid_o,
  input  logic                word_ready_i,
  output logic [255:0]        word_data_o
);

  localparam int unsigned BurstWidth = pecring_pkg::BurstWidth;

  logic [27:0] offset_d, offset_q;
  logic [27:0] left_d, left_q;
  logic [11:0] reserved_d, reserved_q;
  logic [31:0] address;
  logic [9:0]  most;

  assign address = base_i + 32'(offset_q);
  assign most    = 10'd512 - 10'(address[8:0]);

  // The length is worked out in one cycle and offered in the next.
  logic [9:0] bytes_q;
  logic       offering_q;
  assign fetch_valid_o = offering_q;
  assign block_ready_o = left_q == '0;

  always_comb begin
    offset_d = offset_q;
    left_d   = left_q;
    if (block_valid_i && block_ready_o) begin
      offset_d = block_data_i.offset;
      left_d   = block_data_i.bytes;
    end else if (fetch_valid_o && fetch_ready_i) begin
      offset_d = offset_q + 28'(bytes_q);
      left_d   = left_q - 28'(bytes_q);
    end
  end

  logic         buffered_valid;
  logic         buffered_ready;
  logic [255:0] buffered_data;
  logic [6:0]   buffered_spare;

  assign reserved_d          = reserved_q + ((fetch_valid_o && fetch_ready_i) ? 12'(bytes_q) : '0) -
                               ((word_valid_o && word_ready_i) ? 12'd32 : '0);
  assign fetch_data_o.from   = pecring_pkg::SpaceProgram;
  assign fetch_data_o.to     = pecring_pkg::SpaceCode;
  assign fetch_data_o.cores  = '0;
  assign fetch_data_o.source = address;
  assign fetch_data_o.dest   = '0;
  assign fetch_data_o.bytes  = bytes_q;
  assign fetch_data_o.last   = 1'b0;

  pecring_ram_fifo #(
    .Width(256),
    .Depth(64)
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

  logic unused_spare;
  assign word_valid_o   = buffered_valid;
  assign word_data_o    = buffered_data;
  assign buffered_ready = word_ready_i;
  assign unused_spare   = ^buffered_spare;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      offset_q   <= '0;
      left_q     <= 28'd512;
      reserved_q <= '0;
      offering_q <= 1'b0;
    end else begin
      offset_q   <= offset_d;
      left_q     <= left_d;
      reserved_q <= reserved_d;
      offering_q <= (|left_q) && reserved_q <= 12'h600 && !fetch_ready_i;
    end
  end

  always_ff @(posedge clk_i) begin
    bytes_q <= (28'(most) < left_q) ? most : left_q[9:0];
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(BurstWidth)) u_fetch_checker (
    .clk_i, .rst_ni, .valid_i(fetch_valid_o), .ready_i(fetch_ready_i), .data_i(fetch_data_o)
  );
  pecring_stream_checker #(.Width(256)) u_word_checker (
    .clk_i, .rst_ni, .valid_i(word_valid_o), .ready_i(word_ready_i), .data_i(word_data_o)
  );
`endif

endmodule
