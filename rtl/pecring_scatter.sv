// SPDX-License-Identifier: Apache-2.0

// Writes the data loader's pieces and the flits of the controller's mover, in turn, to the shared
// memory or to the local memories of several cores. Each core takes a write when it can.
module pecring_scatter #(
  localparam int unsigned Cores = pecring_pkg::Cores
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic                        loaded_valid_i,
  output logic                        loaded_ready_o,
  input  pecring_pkg::piece_t         loaded_data_i,
  input  logic                        moved_valid_i,
  output logic                        moved_ready_o,
  input  pecring_pkg::flit_t          moved_data_i,

  // One write, and a handshake for each core, with the shared memory's last
  output pecring_pkg::write_request_t write_o,
  output logic [Cores:0]              write_valid_o,
  input  logic [Cores:0]              write_ready_i,

  // The last write of the loader's transfer, or of the mover's, is taken
  output logic                        load_closed_o,
  output logic                        move_closed_o
);

  localparam int unsigned BusBits           = pecring_pkg::BusBits;
  localparam int unsigned MulticastWidth    = pecring_pkg::MulticastWidth;
  localparam int unsigned WordAddressBits   = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes         = pecring_pkg::WordBytes;
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth;
  localparam int unsigned Log2WordBytes     = $clog2(WordBytes);

  pecring_pkg::write_request_t loaded_write;
  logic [BusBits-1:0]          loaded_data_field;
  pecring_pkg::multicast_t     loaded_offer;
  pecring_pkg::write_request_t moved_write;
  pecring_pkg::multicast_t     moved_offer;
  logic                        accepts;
  logic [1:0]                  turn_grant;
  logic                        turn_index;

  assign loaded_write.shared  = loaded_data_i.to == pecring_pkg::SpaceShared;
  assign loaded_write.word    = loaded_data_i.address[Log2WordBytes +: WordAddressBits];
  assign loaded_write.mask    = ~({WordBytes{1'b1}} << loaded_data_i.bytes) <<
                                loaded_data_i.address[Log2WordBytes-1:0];
  assign loaded_data_field    = loaded_data_i.data;
  assign loaded_write.data    = loaded_data_field[loaded_data_i.address[4]*128 +: 128];
  assign loaded_offer.write   = loaded_write;
  assign loaded_offer.targets = {loaded_data_i.to == pecring_pkg::SpaceShared,
                                 (loaded_data_i.to == pecring_pkg::SpaceLocal) ?
                                 loaded_data_i.cores : '0};
  assign loaded_offer.moved   = 1'b0;
  assign loaded_offer.last    = loaded_data_i.last;
  assign moved_write.shared   = moved_data_i.to == pecring_pkg::SpaceShared;
  assign moved_write.word     = moved_data_i.address[Log2WordBytes +: WordAddressBits];
  assign moved_write.mask     = ~({WordBytes{1'b1}} << moved_data_i.bytes) <<
                                moved_data_i.address[Log2WordBytes-1:0];
  assign moved_write.data     = moved_data_i.data;
  assign moved_offer.write    = moved_write;
  assign moved_offer.targets  = {moved_data_i.to == pecring_pkg::SpaceShared,
                                 (moved_data_i.to == pecring_pkg::SpaceLocal) ? moved_data_i.cores :
                                 '0};
  assign moved_offer.moved    = 1'b1;
  assign moved_offer.last     = moved_data_i.last;

  pecring_arbiter #(
    .IndexBits(1),
    .Count    (2)
  ) u_turn_arbiter (
    .clk_i,
    .rst_ni,
    .request_i({moved_valid_i, loaded_valid_i}),
    .served_i (accepts),
    .grant_o  (turn_grant),
    .index_o  (turn_index)
  );

  pecring_pkg::multicast_t chosen;
  logic                    next_valid;
  logic                    next_ready;
  pecring_pkg::multicast_t next_data;

  assign {moved_ready_o, loaded_ready_o} = accepts ? turn_grant : '0;
  assign chosen = turn_index ? moved_offer : loaded_offer;

  pecring_skid_buffer #(
    .Width(MulticastWidth)
  ) u_next_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i (|turn_grant),
    .in_ready_o (accepts),
    .in_data_i  (chosen),
    .out_valid_o(next_valid),
    .out_ready_i(next_ready),
    .out_data_o (next_data)
  );

  logic [Cores:0] served_d, served_q;
  logic           unused_fields;
  assign write_o       = next_data.write;
  assign write_valid_o = next_valid ? next_data.targets & ~served_q : '0;
  assign next_ready    = (write_valid_o & ~write_ready_i) == '0;
  assign served_d      = next_ready ? '0 : served_q | (write_valid_o & write_ready_i);
  assign load_closed_o = next_valid && next_ready && next_data.last && !next_data.moved;
  assign move_closed_o = next_valid && next_ready && next_data.last && next_data.moved;
  assign unused_fields = ^{loaded_data_i.format, moved_data_i.to_core, moved_data_i.matrix,
                           moved_data_i.address[31:17]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      served_q <= '0;
    end else begin
      served_q <= served_d;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(WriteRequestWidth), .Count(Cores+1)) u_write_checker (
    .clk_i,
    .rst_ni,
    .valid_i(write_valid_o),
    .ready_i(write_ready_i),
    .data_i ({(Cores+1){write_o}})
  );
`endif

endmodule
