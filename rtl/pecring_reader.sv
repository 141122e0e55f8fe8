// SPDX-License-Identifier: Apache-2.0

// Reads each beat from one word, or from two if it crosses, lines it up, fills in the padding and
// rotates its deal to the PECs. Two words take two reads, unless the shared memory spans them. A
// beat leaves four cycles after its last word is granted, unless it waits for room_i.
module pecring_reader #(
  localparam int unsigned BeatBytes     = pecring_pkg::BeatBytes,
  localparam int unsigned Pecs          = pecring_pkg::Pecs,
  localparam int unsigned WeightRowBits = pecring_pkg::WeightRowBits,
  localparam int unsigned WordBits      = pecring_pkg::WordBits,
  localparam int unsigned ReadLatency   = 2,
  localparam int unsigned OpenReads     = ReadLatency+1
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  logic                       scan_valid_i,
  output logic                       scan_ready_o,
  input  pecring_pkg::scan_t         scan_data_i,
  output logic                       read_valid_o,
  input  logic                       read_ready_i,
  output pecring_pkg::read_request_t read_data_o,
  input  logic [WordBits-1:0]        read_word_i,
  input  logic                       shared_spans_i,

  // From the weight store
  input  logic                       mark_rows_i,
  input  logic [WeightRowBits-1:0]   mark_row_i,
  input  logic [Pecs-1:0]            mark_useful_i,

  // A beat leaves only while every queue has room
  input  logic                       room_i,
  output logic                       beat_valid_o,
  output pecring_pkg::beat_t         beat_o,
  output logic [BeatBytes*8-1:0]     beat_bytes_o
);

  localparam int unsigned BeatWordWidth    = pecring_pkg::BeatWordWidth;
  localparam int unsigned ReadRequestWidth = pecring_pkg::ReadRequestWidth;
  localparam int unsigned ScanBytes        = pecring_pkg::ScanBytes;
  localparam int unsigned ScanWidth        = pecring_pkg::ScanWidth;
  localparam int unsigned Slots            = pecring_pkg::Slots;
  localparam int unsigned WordAddressBits  = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes        = pecring_pkg::WordBytes;
  localparam int unsigned Log2WordBytes    = $clog2(WordBytes);
  localparam int unsigned OpenReadsW       = $clog2(OpenReads+1);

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

  logic                       second_d, second_q;
  logic [Log2WordBytes-1:0]   offset;
  logic                       spills;
  logic                       complete;
  logic [WordAddressBits-1:0] next_word_q;
  pecring_pkg::read_request_t request;
  logic                       granted;
  pecring_pkg::beat_word_t    new_tag;
  logic [ReadLatency-1:0]     reading_d, reading_q;

  assign offset           = asked_data.address[Log2WordBytes-1:0];
  assign spills           = !second_q && !asked_data.blank &&
                            (Log2WordBytes+2)'(offset) +
                            (Log2WordBytes+2)'(asked_data.purpose.beat.bytes) >
                            (Log2WordBytes+2)'(WordBytes);
  assign complete         = !spills || (asked_data.shared && shared_spans_i);
  assign request.shared   = asked_data.shared;
  assign request.word     = second_q ? next_word_q :
                            asked_data.address[Log2WordBytes +: WordAddressBits];
  assign request.spill    = spills ? offset : '0;
  assign new_tag.offset   = offset;
  assign new_tag.second   = second_q;
  assign new_tag.complete = complete;
  assign new_tag.purpose  = asked_data.purpose;
  assign reading_d        = {reading_q[ReadLatency-2:0], asked_valid && granted};

  // A grant comes too late in its cycle to steer a queue, so its tag enters in the next.
  pecring_pkg::beat_word_t granted_tag_q;
  logic                    tag_valid;
  logic                    tag_ready;
  pecring_pkg::beat_word_t tag_data;
  logic [OpenReadsW-1:0]   tag_spare;

  pecring_fifo #(
    .Width(BeatWordWidth),
    .Depth(OpenReads)
  ) u_tag_queue (
    .clk_i,
    .rst_ni,
    .push_i     (reading_q[0]),
    .data_i     (granted_tag_q),
    .spare_o    (tag_spare),
    .pop_valid_o(tag_valid),
    .pop_ready_i(tag_ready),
    .pop_data_o (tag_data)
  );

  // A read's entry there reserves one for its word.
  logic                  read_has_room;
  logic                  word_waits;
  logic                  waiting_word_valid;
  logic                  waiting_word_ready;
  logic [WordBits-1:0]   waiting_word_data;
  logic [OpenReadsW-1:0] waiting_word_spare;

  assign read_has_room = tag_spare > OpenReadsW'(reading_q[0]);
  assign read_valid_o  = asked_valid && !asked_data.blank && read_has_room;
  assign read_data_o   = request;
  assign granted       = (read_ready_i || asked_data.blank) && read_has_room;

  pecring_fifo #(
    .Width(WordBits),
    .Depth(OpenReads)
  ) u_waiting_word_queue (
    .clk_i,
    .rst_ni,
    .push_i     (word_waits),
    .data_i     (read_word_i),
    .spare_o    (waiting_word_spare),
    .pop_valid_o(waiting_word_valid),
    .pop_ready_i(waiting_word_ready),
    .pop_data_o (waiting_word_data)
  );

  logic                word_valid;
  logic [WordBits-1:0] word;
  logic                unused_spare_words;

  assign word_valid         = waiting_word_valid || reading_q[ReadLatency-1];
  assign word               = waiting_word_valid ? waiting_word_data : read_word_i;
  assign word_waits         = reading_q[ReadLatency-1] &&
                              (waiting_word_valid || !waiting_word_ready);
  assign tag_ready          = word_valid && waiting_word_ready;
  assign unused_spare_words = ^waiting_word_spare;
  assign asked_ready        = granted && complete;
  assign second_d           = (asked_valid && granted) ? !complete : second_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      second_q  <= 1'b0;
      reading_q <= '0;
    end else begin
      second_q  <= second_d;
      reading_q <= reading_d;
    end
  end

  always_ff @(posedge clk_i) begin
    next_word_q <= asked_data.address[Log2WordBytes +: WordAddressBits] + 1'b1;
    if (asked_valid) begin
      granted_tag_q <= new_tag;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      tag_queue_fills: cover (tag_valid && (tag_spare >> 1) == '0);
      waiting_word_queue_fills: cover (waiting_word_valid && (waiting_word_spare >> 1) == '0);
      word_has_a_tag: assert (!word_valid || tag_valid);
      padding_reads_nothing: cover (asked_valid && granted && asked_data.blank);
      beat_crosses_a_word: cover (asked_valid && granted && second_q);
    end
  end
`endif

  ///////////
  // Merge //
  ///////////

  // A second word supplies only the bytes below the offset.
  logic [WordBytes-1:0] taken;
  logic [WordBits-1:0]  merged_q;
  assign taken = tag_data.second ? ~({WordBytes{1'b1}} << tag_data.offset) : {WordBytes{1'b1}};

  always_ff @(posedge clk_i) begin
    if (word_valid && waiting_word_ready) begin
      for (int i = 0; i < WordBytes; i++) begin
        if (taken[i]) begin
          merged_q[i*8 +: 8] <= word[i*8 +: 8];
        end
      end
    end
  end

  logic                     valid_merged_q;
  logic [Log2WordBytes-1:0] offset_merged_q;
  pecring_pkg::purpose_t    purpose_merged_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_merged_q <= 1'b0;
    end else if (waiting_word_ready) begin
      valid_merged_q <= word_valid && tag_data.complete;
    end
  end

  always_ff @(posedge clk_i) begin
    if (waiting_word_ready) begin
      offset_merged_q  <= tag_data.offset;
      purpose_merged_q <= tag_data.purpose;
    end
  end

  ///////////////////////////
  // Line up, pad and deal //
  ///////////////////////////

  logic [WordBits-1:0] aligned;

  pecring_rotator #(
    .Bytes(WordBits/8)
  ) u_aligned (
    .data_i  (merged_q),
    .amount_i(-offset_merged_q),
    .data_o  (aligned)
  );

  logic [BeatBytes-1:0]   in_image;
  logic [BeatBytes*8-1:0] padded;
  assign in_image = ({BeatBytes{1'b1}} << purpose_merged_q.low) &
                    ~({BeatBytes{1'b1}} << purpose_merged_q.high);

  // The low half of a 16-bit value is padded with 0. The lanes take it as signed, and so 128 less.
  logic       halves;
  logic [7:0] low_zero;
  logic [7:0] flip;

  assign halves   = purpose_merged_q.beat.work.operands != pecring_pkg::OperandsBytes;
  assign low_zero = (purpose_merged_q.beat.work.operands == pecring_pkg::OperandsBytes) ?
                    purpose_merged_q.beat.work.zero : '0;
  assign flip     = {halves && purpose_merged_q.beat.feed == pecring_pkg::FeedTaps, 7'd0};

  for (genvar i = 0; i < BeatBytes/2; i++) begin : gen_pair
    assign padded[i*16 +: 16] = {in_image[i*2+1] ? aligned[(i*2+1)*8 +: 8] :
                                 purpose_merged_q.beat.work.zero,
                                 (in_image[i*2] ? aligned[i*2*8 +: 8] : low_zero) ^ flip};
  end

  logic                   grouped;
  logic [BeatBytes*8-1:0] regrouped;
  assign grouped = purpose_merged_q.beat.feed == pecring_pkg::FeedOperands &&
                   purpose_merged_q.beat.work.grouped;

  always_comb begin
    regrouped = padded;
    if (grouped) begin
      for (int i = 0; i < Pecs; i++) begin
        for (int j = 0; j < Slots; j++) begin
          regrouped[(j*Pecs+i)*8 +: 8] = padded[(i*Slots+j)*8 +: 8];
        end
      end
    end
  end

  logic [BeatBytes*8-1:0] dealt;

  for (genvar i = 0; i < Slots; i++) begin : gen_round
    logic [Pecs*8*2-1:0] twice;
    assign twice = {2{regrouped[i*Pecs*8 +: Pecs*8]}};
    assign dealt[i*Pecs*8 +: Pecs*8] = (Pecs*8)'(twice >> {purpose_merged_q.rotation, 3'd0});
  end

  logic [ScanBytes-1:0] useful;

  pecring_weight_filter u_weight_filter (
    .clk_i,
    .mark_rows_i,
    .mark_row_i,
    .mark_useful_i,
    .row_i   (purpose_merged_q.beat.row),
    .useful_o(useful)
  );

  logic                   filters;
  logic [BeatBytes*8-1:0] filtered;
  logic [15:0]            zeros;

  assign filters = purpose_merged_q.beat.feed == pecring_pkg::FeedOperands &&
                   !purpose_merged_q.beat.work.grouped;
  assign zeros   = {purpose_merged_q.beat.work.zero,
                    (purpose_merged_q.beat.work.operands == pecring_pkg::OperandsBytes) ?
                    purpose_merged_q.beat.work.zero : '0};

  for (genvar i = 0; i < ScanBytes; i++) begin : gen_filtered
    assign filtered[i*8 +: 8] = (filters && !useful[i]) ? zeros[i%2*8 +: 8] : dealt[i*8 +: 8];
  end

  logic                   valid_out_q;
  pecring_pkg::beat_t     beat_out_q;
  logic [BeatBytes*8-1:0] bytes_out_q;

  assign waiting_word_ready = !valid_out_q || room_i;
  assign beat_valid_o       = valid_out_q && room_i;
  assign beat_o             = beat_out_q;
  assign beat_bytes_o       = bytes_out_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_out_q <= 1'b0;
    end else if (waiting_word_ready) begin
      valid_out_q <= valid_merged_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (waiting_word_ready) begin
      beat_out_q  <= purpose_merged_q.beat;
      bytes_out_q <= filtered;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      beat_waits_for_room: cover (!waiting_word_ready);
    end
  end

  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(read_valid_o),
    .ready_i(read_ready_i),
    .data_i (read_data_o)
  );
`endif

endmodule
