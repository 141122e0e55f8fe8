// SPDX-License-Identifier: Apache-2.0

// One core's place on the ring. A packet from upstream leaves here or passes through, in turn with
// the core's own. The core may not take the link's last free entry, so the ring always has a gap
// and cannot deadlock. A hop takes a cycle.
module pecring_ring_stop #(
  localparam int unsigned CoreBits  = pecring_pkg::CoreBits,
  localparam int unsigned LinkDepth = 3
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic [CoreBits-1:0]  index_i,
  input  logic                 upstream_valid_i,
  output logic                 upstream_ready_o,
  input  pecring_pkg::packet_t upstream_data_i,
  output logic                 downstream_valid_o,
  input  logic                 downstream_ready_i,
  output pecring_pkg::packet_t downstream_data_o,
  input  logic                 send_valid_i,
  output logic                 send_ready_o,
  input  pecring_pkg::packet_t send_data_i,
  output logic                 receive_valid_o,
  input  logic                 receive_ready_i,
  output pecring_pkg::packet_t receive_data_o
);

  localparam int unsigned PacketWidth = pecring_pkg::PacketWidth;
  localparam int unsigned LinkDepthW  = $clog2(LinkDepth+1);

  logic                  push;
  pecring_pkg::packet_t  next;
  logic                  link_valid;
  logic                  link_ready;
  pecring_pkg::packet_t  link_data;
  logic [LinkDepthW-1:0] link_spare;

  pecring_fifo #(
    .Width(PacketWidth),
    .Depth(LinkDepth)
  ) u_link_queue (
    .clk_i,
    .rst_ni,
    .push_i     (push),
    .data_i     (next),
    .spare_o    (link_spare),
    .pop_valid_o(link_valid),
    .pop_ready_i(link_ready),
    .pop_data_o (link_data)
  );

  logic       here;
  logic [1:0] wants;
  logic [1:0] turn_grant;
  logic       turn_index;

  assign downstream_valid_o = link_valid;
  assign downstream_data_o  = link_data;
  assign link_ready         = downstream_ready_i;
  assign here               = upstream_data_i.to_core == index_i;
  assign receive_valid_o    = upstream_valid_i && here;
  assign receive_data_o     = upstream_data_i;
  assign wants              = {send_valid_i && link_spare > LinkDepthW'(1),
                               upstream_valid_i && !here && (|link_spare)};

  pecring_arbiter #(
    .IndexBits(1),
    .Count    (2)
  ) u_turn_arbiter (
    .clk_i,
    .rst_ni,
    .request_i(wants),
    .served_i (1'b1),
    .grant_o  (turn_grant),
    .index_o  (turn_index)
  );

  assign push             = |wants;
  assign next             = turn_index ? send_data_i : upstream_data_i;
  assign send_ready_o     = turn_grant[1];
  assign upstream_ready_o = turn_grant[0] || (receive_valid_o && receive_ready_i);

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      link_queue_fills: cover (link_valid && (link_spare >> 1) == '0);
      no_packet_passes_its_sender:
          assert (!upstream_valid_i || upstream_data_i.from_core != index_i);
      sending_leaves_a_gap: assert (!(send_valid_i && send_ready_o) || link_spare > LinkDepthW'(1));
      packet_passes_through: cover (turn_grant[0]);
    end
  end

  pecring_stream_checker #(.Width(PacketWidth)) u_downstream_checker (
    .clk_i,
    .rst_ni,
    .valid_i(downstream_valid_o),
    .ready_i(downstream_ready_i),
    .data_i (downstream_data_o)
  );

  pecring_stream_checker #(.Width(PacketWidth)) u_receive_checker (
    .clk_i,
    .rst_ni,
    .valid_i(receive_valid_o),
    .ready_i(receive_ready_i),
    .data_i (receive_data_o)
  );
`endif

endmodule
