// SPDX-License-Identifier: Apache-2.0

// Carries packets one way round the cores, in order between any two. A group of cores closes its
// own loop through the stops of the others.
module pecring_ring #(
  localparam int unsigned Cores        = pecring_pkg::Cores,
  localparam int unsigned PacketWidth  = pecring_pkg::PacketWidth,
  localparam int unsigned RingByteBits = pecring_pkg::RingByteBits
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic [Cores-1:0]             send_valid_i,
  output logic [Cores-1:0]             send_ready_o,
  input  logic [Cores*PacketWidth-1:0] send_data_i,
  output logic [Cores-1:0]             receive_valid_o,
  input  logic [Cores-1:0]             receive_ready_i,
  output logic [Cores*PacketWidth-1:0] receive_data_o,

  // The cores whose last packet is received
  output logic [Cores-1:0]             delivered_o,

  // The links that carry a packet, and, a cycle later, the bytes on them all
  output logic [Cores-1:0]             hops_o,
  output logic [RingByteBits-1:0]      hop_bytes_o
);

  localparam int unsigned ByteCountBits = pecring_pkg::ByteCountBits;
  localparam int unsigned WordBytes     = pecring_pkg::WordBytes;
  localparam int unsigned WordBytesW    = $clog2(WordBytes+1);

  // Link i leaves stop i.
  logic [Cores-1:0]             link_valid;
  logic [Cores-1:0]             link_ready;
  logic [Cores*PacketWidth-1:0] link_data;
  (* mem2reg *) logic [ByteCountBits-1:0]     carried [Cores];
  (* mem2reg *) logic [Cores-1:0]             senders [Cores];

  for (genvar i = 0; i < Cores; i++) begin : gen_stop
    pecring_pkg::packet_t  leaving;
    pecring_pkg::packet_t  arriving;
    logic                  unused_fields;
    logic [WordBytesW-1:0] bytes_q;

    assign leaving       = link_data[i*PacketWidth +: PacketWidth];
    assign arriving      = receive_data_o[i*PacketWidth +: PacketWidth];
    assign senders[i]    = (receive_valid_o[i] && receive_ready_i[i] && arriving.last) ?
                           4'd1 << arriving.from_core : '0;
    assign unused_fields = ^{leaving, arriving.to_core, arriving.address, arriving.bytes,
                             arriving.data};
    assign carried[i]    = bytes_q;

    pecring_ring_stop u_stop (
      .clk_i,
      .rst_ni,
      .index_i           (2'(i)),
      .upstream_valid_i  (link_valid[(i+Cores-1)%Cores]),
      .upstream_ready_o  (link_ready[(i+Cores-1)%Cores]),
      .upstream_data_i   (link_data[(i+Cores-1)%Cores*PacketWidth +: PacketWidth]),
      .downstream_valid_o(link_valid[i]),
      .downstream_ready_i(link_ready[i]),
      .downstream_data_o (link_data[i*PacketWidth +: PacketWidth]),
      .send_valid_i      (send_valid_i[i]),
      .send_ready_o      (send_ready_o[i]),
      .send_data_i       (send_data_i[i*PacketWidth +: PacketWidth]),
      .receive_valid_o   (receive_valid_o[i]),
      .receive_ready_i   (receive_ready_i[i]),
      .receive_data_o    (receive_data_o[i*PacketWidth +: PacketWidth])
    );

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        bytes_q <= '0;
      end else begin
        bytes_q <= hops_o[i] ? leaving.bytes : '0;
      end
    end
  end

  assign hops_o = link_valid & link_ready;

  always_comb begin
    delivered_o = '0;
    hop_bytes_o = '0;
    for (int i = 0; i < Cores; i++) begin
      delivered_o = delivered_o | senders[i];
      hop_bytes_o = hop_bytes_o + RingByteBits'(carried[i]);
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(PacketWidth), .Count(Cores)) u_receive_checker (
    .clk_i,
    .rst_ni,
    .valid_i(receive_valid_o),
    .ready_i(receive_ready_i),
    .data_i (receive_data_o)
  );
`endif

endmodule
