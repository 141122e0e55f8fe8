// Reads each beat from one word, or from two if it crosses, lines it up and fills in the padding.
// Only the request waits; the beat leaves three cycles after its last word is granted.
module pecring_reader (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  logic                       scan_valid_i,
  output logic                       scan_ready_o,
  input  pecring_pkg::scan_t         scan_data_i,
  output logic                       read_valid_o,
  input  logic                       read_ready_i,
  output pecring_pkg::read_request_t read_data_o,
  input  logic [127:0]               read_word_i,
  output logic                       beat_valid_o,
  output pecring_pkg::beat_t         beat_o,
  output logic [127:0]               beat_bytes_o
);

  localparam int unsigned ReadRequestWidth = pecring_pkg::ReadRequestWidth;
  localparam int unsigned ScanWidth        = pecring_pkg::ScanWidth;

  /////////////
  // Request //
  /////////////

  logic               asked_valid;
  logic               asked_ready;
  pecring_pkg::scan_t asked_data;

  pecring_skid_buffer #(
    .Width(ScanWidth)
  ) u_asked_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i (scan_valid_i),
    .in_ready_o (scan_ready_o),
    .in_data_i  (scan_data_i),
    .out_valid_o(asked_valid),
    .out_ready_i(asked_ready),
    .out_data_o (asked_data)
  );

  logic        second_d, second_q;
  logic        complete;
  logic [13:0] next_word_q;

  assign complete           = second_q ||
                              6'(asked_data.address[3:0]) + 6'(asked_data.beat.bytes) <= 6'd16;
  assign read_valid_o       = asked_valid;
  assign read_data_o.shared = asked_data.shared;
  assign read_data_o.word   = second_q ? next_word_q : asked_data.address[17:4];
  assign asked_ready        = read_ready_i && complete;
  assign second_d           = (read_valid_o && read_ready_i) ? !complete : second_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      second_q <= 1'b0;
    end else begin
      second_q <= second_d;
    end
  end

  always_ff @(posedge clk_i) begin
    next_word_q <= asked_data.address[17:4] + 1'b1;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      beat_crosses_a_word: cover (read_valid_o && read_ready_i && second_q);
    end
  end
`endif

  ///////////
  // Merge //
  ///////////

  logic               arrives_q;
  logic               completes_q;
  logic               is_second_q;
  pecring_pkg::scan_t arriving_q;

  // A second word supplies only the bytes below the offset.
  logic [15:0]  taken;
  logic [127:0] merged_q;
  assign taken = is_second_q ? ~({16{1'b1}} << arriving_q.address[3:0]) : {16{1'b1}};

  always_ff @(posedge clk_i) begin
    if (arrives_q) begin
      for (int i = 0; i < 16; i++) begin
        if (taken[i]) begin
          merged_q[i*8 +: 8] <= read_word_i[i*8 +: 8];
        end
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      arrives_q   <= 1'b0;
      completes_q <= 1'b0;
    end else begin
      arrives_q   <= read_valid_o && read_ready_i;
      completes_q <= read_valid_o && read_ready_i && complete;
    end
  end

  always_ff @(posedge clk_i) begin
    is_second_q <= second_q;
    arriving_q  <= asked_data;
  end

  /////////////////////
  // Line up and pad //
  /////////////////////

  logic               merged_valid_q;
  pecring_pkg::scan_t held_q;
  logic [127:0]       aligned;

  pecring_rotator #(
    .Bytes(16)
  ) u_aligned (
    .data_i  (merged_q),
    .amount_i(-held_q.address[3:0]),
    .data_o  (aligned)
  );

  logic [15:0] in_image;
  assign in_image = ({16{1'b1}} << held_q.low) & ~({16{1'b1}} << held_q.high);

  always_ff @(posedge clk_i) begin
    beat_o <= held_q.beat;
    for (int i = 0; i < 16; i++) begin
      beat_bytes_o[i*8 +: 8] <= in_image[i] ? aligned[i*8 +: 8] : held_q.beat.job.zero;
    end
  end

  logic beat_valid_q;
  logic unused_bits;
  assign beat_valid_o = beat_valid_q;
  assign unused_bits  = ^{held_q.shared, held_q.address[17:4]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      merged_valid_q <= 1'b0;
      beat_valid_q   <= 1'b0;
    end else begin
      merged_valid_q <= completes_q;
      beat_valid_q   <= merged_valid_q;
    end
  end

  always_ff @(posedge clk_i) begin
    held_q <= arriving_q;
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i, .rst_ni, .valid_i(read_valid_o), .ready_i(read_ready_i), .data_i(read_data_o)
  );
`endif

endmodule
