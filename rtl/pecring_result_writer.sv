// SPDX-License-Identifier: Apache-2.0

// Stores each result at any alignment, in two writes if it crosses a word. A result's place is
// queued before its bytes enter the requantisers, which reserves room for them.
module pecring_result_writer #(
  localparam int unsigned ResultBytes = pecring_pkg::ResultBytes,
  localparam int unsigned WordBits    = pecring_pkg::WordBits,
  localparam int unsigned Depth       = 8
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic                        result_valid_i,
  input  pecring_pkg::result_t        result_place_i,
  output logic                        result_room_o,
  input  logic                        gathered_valid_i,
  input  logic [ResultBytes*8-1:0]    gathered_i,
  output logic                        write_valid_o,
  input  logic                        write_ready_i,
  output pecring_pkg::write_request_t write_data_o,

  // A result is written in full
  output logic                        stored_valid_o,
  output pecring_pkg::result_t        stored_place_o,
  output logic [WordBits-1:0]         stored_bytes_o
);

  localparam int unsigned ResultWidth       = pecring_pkg::ResultWidth;
  localparam int unsigned WordAddressBits   = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes         = pecring_pkg::WordBytes;
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth;
  localparam int unsigned DepthW            = $clog2(Depth+1);
  localparam int unsigned Log2WordBytes     = $clog2(WordBytes);

  logic                 place_valid;
  logic                 place_ready;
  pecring_pkg::result_t place_data;
  logic [DepthW-1:0]    place_spare;

  pecring_fifo #(
    .Width(ResultWidth),
    .Depth(Depth)
  ) u_place_queue (
    .clk_i,
    .rst_ni,
    .push_i     (result_valid_i),
    .data_i     (result_place_i),
    .spare_o    (place_spare),
    .pop_valid_o(place_valid),
    .pop_ready_i(place_ready),
    .pop_data_o (place_data)
  );

  logic                     content_valid;
  logic                     content_ready;
  logic [ResultBytes*8-1:0] content_data;
  logic [DepthW-1:0]        content_spare;

  pecring_fifo #(
    .Width(ResultBytes*8),
    .Depth(Depth)
  ) u_content_queue (
    .clk_i,
    .rst_ni,
    .push_i     (gathered_valid_i),
    .data_i     (gathered_i),
    .spare_o    (content_spare),
    .pop_valid_o(content_valid),
    .pop_ready_i(content_ready),
    .pop_data_o (content_data)
  );

  // The drain sees this a cycle late.
  logic                     room_q;
  logic                     unused_spare;
  logic [Log2WordBytes-1:0] offset;
  logic [2*WordBytes-1:0]   masks;
  logic [WordBits-1:0]      rotated;

  assign result_room_o  = room_q;
  assign unused_spare   = ^content_spare;
  assign stored_place_o = place_data;
  assign stored_bytes_o = content_data;
  assign offset         = place_data.address[Log2WordBytes-1:0];
  assign masks          = ~({(2*WordBytes){1'b1}} << place_data.bytes) << offset;

  pecring_rotator #(
    .Bytes(WordBits/8)
  ) u_rotated (
    .data_i  (stored_bytes_o),
    .amount_i(offset),
    .data_o  (rotated)
  );

  logic second_d, second_q;
  logic complete;
  assign complete            = second_q ||
                               (Log2WordBytes+2)'(offset) + (Log2WordBytes+2)'(place_data.bytes) <=
                               (Log2WordBytes+2)'(WordBytes);
  assign second_d            = (write_valid_o && write_ready_i) ? !complete : second_q;
  assign write_valid_o       = content_valid;
  assign write_data_o.shared = place_data.shared;
  assign write_data_o.word   = place_data.address[Log2WordBytes +: WordAddressBits] +
                               WordAddressBits'(second_q);
  assign write_data_o.mask   = masks[second_q*WordBytes +: WordBytes];
  assign write_data_o.data   = rotated;
  assign stored_valid_o      = write_valid_o && write_ready_i && complete;
  assign place_ready         = stored_valid_o;
  assign content_ready       = stored_valid_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      room_q   <= 1'b0;
      second_q <= 1'b0;
    end else begin
      room_q   <= place_spare > DepthW'(1);
      second_q <= second_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      place_queue_fills: cover (place_valid && (place_spare >> 1) == '0);
      content_queue_fills: cover (content_valid && (content_spare >> 1) == '0);
      bytes_have_a_place: assert (!content_valid || place_valid);
    end
  end

  pecring_stream_checker #(.Width(WriteRequestWidth)) u_write_checker (
    .clk_i,
    .rst_ni,
    .valid_i(write_valid_o),
    .ready_i(write_ready_i),
    .data_i (write_data_o)
  );
`endif

endmodule
