// SPDX-License-Identifier: Apache-2.0

// Cuts each beat of the oldest burst at the granules of its destination, a piece a cycle, and moves
// every byte to its place there. The output is registered.
module pecring_distributor #(
  localparam int unsigned BusBits         = pecring_pkg::BusBits,
  localparam int unsigned WeightsGranule  = 32,
  localparam int unsigned ChannelsGranule = 32,
  localparam int unsigned TableGranule    = 32,
  localparam int unsigned CodeGranule     = 32,
  localparam int unsigned LocalGranule    = 16
) (
  input  logic                     clk_i,
  input  logic                     rst_ni,
  input  logic                     burst_valid_i,
  output logic                     burst_ready_o,
  input  pecring_pkg::open_burst_t burst_data_i,
  input  logic                     beat_valid_i,
  output logic                     beat_ready_o,
  input  logic [BusBits-1:0]       beat_data_i,
  output logic                     piece_valid_o,
  input  logic                     piece_ready_i,
  output pecring_pkg::piece_t      piece_data_o
);

  localparam int unsigned AddressBits         = pecring_pkg::AddressBits;
  localparam int unsigned BeatOffsetBits      = pecring_pkg::BeatOffsetBits;
  localparam int unsigned BurstBits           = pecring_pkg::BurstBits;
  localparam int unsigned BusBytes            = pecring_pkg::BusBytes;
  localparam int unsigned Cores               = pecring_pkg::Cores;
  localparam int unsigned PieceWidth          = pecring_pkg::PieceWidth;
  localparam int unsigned BusBytesW           = $clog2(BusBytes+1);
  localparam int unsigned Log2ChannelsGranule = $clog2(ChannelsGranule);
  localparam int unsigned Log2CodeGranule     = $clog2(CodeGranule);
  localparam int unsigned Log2LocalGranule    = $clog2(LocalGranule);
  localparam int unsigned Log2TableGranule    = $clog2(TableGranule);
  localparam int unsigned Log2WeightsGranule  = $clog2(WeightsGranule);

  logic                      active_d, active_q;
  pecring_pkg::space_e       to_q;
  logic [Cores-1:0]          cores_q;
  logic                      last_q;
  pecring_pkg::row_format_t  format_q;
  logic [BeatOffsetBits-1:0] shift_q;
  logic [BeatOffsetBits-1:0] source_d, source_q;
  logic [AddressBits-1:0]    dest_d, dest_q;
  logic [BurstBits-1:0]      left_d, left_q;
  logic [BusBytesW-1:0]      dest_room;

  always_comb begin
    unique case (to_q)
      pecring_pkg::SpaceWeights: dest_room = BusBytesW'(WeightsGranule) -
                                             BusBytesW'(dest_q[Log2WeightsGranule-1:0]);
      pecring_pkg::SpaceChannels: dest_room = BusBytesW'(ChannelsGranule) -
                                              BusBytesW'(dest_q[Log2ChannelsGranule-1:0]);
      pecring_pkg::SpaceTable: dest_room = BusBytesW'(TableGranule) -
                                           BusBytesW'(dest_q[Log2TableGranule-1:0]);
      pecring_pkg::SpaceCode: dest_room = BusBytesW'(CodeGranule) -
                                          BusBytesW'(dest_q[Log2CodeGranule-1:0]);
      default: dest_room = BusBytesW'(LocalGranule) - BusBytesW'(dest_q[Log2LocalGranule-1:0]);
    endcase
  end

  logic [BusBytesW-1:0] source_room;
  logic [BusBytesW-1:0] most;
  logic                 ends;
  logic [BusBytesW-1:0] bytes;
  logic                 valid_d, valid_q;
  logic                 able;
  logic                 go;

  assign source_room   = BusBytesW'(BusBytes) - BusBytesW'(source_q);
  assign most          = (source_room < dest_room) ? source_room : dest_room;
  assign ends          = left_q <= BurstBits'(most);
  assign bytes         = ends ? left_q[BusBytesW-1:0] : most;
  assign able          = active_q && (!valid_q || piece_ready_i);
  assign go            = able && beat_valid_i;
  assign beat_ready_o  = able && (ends || source_room <= dest_room);
  assign burst_ready_o = !active_q || (go && ends);
  assign active_d      = burst_valid_i || !burst_ready_o;
  assign valid_d       = go || (valid_q && !piece_ready_i);

  always_comb begin
    source_d = source_q;
    dest_d   = dest_q;
    left_d   = left_q;
    if (burst_ready_o) begin
      source_d = burst_data_i.first_byte;
      dest_d   = burst_data_i.dest;
      left_d   = burst_data_i.bytes;
    end else if (go) begin
      source_d = source_q + most[BeatOffsetBits-1:0];
      dest_d   = dest_q + AddressBits'(most);
      left_d   = left_q - BurstBits'(most);
    end
  end

  logic [BusBits-1:0] rotated;

  pecring_rotator #(
    .Bytes(BusBits/8)
  ) u_rotated (
    .data_i  (beat_data_i),
    .amount_i(shift_q),
    .data_o  (rotated)
  );

  pecring_pkg::piece_t piece;
  pecring_pkg::piece_t piece_q;
  assign piece.to      = to_q;
  assign piece.cores   = cores_q;
  assign piece.format  = format_q;
  assign piece.address = dest_q;
  assign piece.bytes   = bytes;
  assign piece.last    = ends && last_q;
  assign piece.data    = rotated;
  assign piece_valid_o = valid_q;
  assign piece_data_o  = piece_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      active_q <= 1'b0;
      valid_q  <= 1'b0;
    end else begin
      active_q <= active_d;
      valid_q  <= valid_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (burst_ready_o) begin
      to_q     <= burst_data_i.to;
      cores_q  <= burst_data_i.cores;
      last_q   <= burst_data_i.last;
      format_q <= burst_data_i.format;
      shift_q  <= burst_data_i.dest[BeatOffsetBits-1:0] - burst_data_i.first_byte;
    end
    source_q <= source_d;
    dest_q   <= dest_d;
    left_q   <= left_d;
    if (go) begin
      piece_q <= piece;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(PieceWidth)) u_piece_checker (
    .clk_i,
    .rst_ni,
    .valid_i(piece_valid_o),
    .ready_i(piece_ready_i),
    .data_i (piece_data_o)
  );
`endif

endmodule
