// SPDX-License-Identifier: Apache-2.0

// Gathers the pieces of a weight load in a ring of bytes, and gives a whole row a cycle, whatever
// its length and alignment. A piece that does not continue the rows in the ring waits until those
// have left. A row leaves 4 cycles after its last piece is taken.
module pecring_weight_unpacker #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned Cores          = pecring_pkg::Cores,
  localparam int unsigned Pecs           = pecring_pkg::Pecs,
  localparam int unsigned RingBytes      = 128,
  localparam int unsigned LevelBits      = $clog2(RingBytes+1),
  localparam int unsigned LongestHeader  = 8
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           piece_valid_i,
  output logic                           piece_ready_o,
  input  pecring_pkg::piece_t            piece_data_i,
  output logic [Cores-1:0]               unpacked_valid_o,
  output logic                           unpacked_rows_o,
  output logic [Pecs*BlockBytesBits-1:0] unpacked_data_o,

  // A load's last piece is taken and its rows have not all left; they now have
  output logic                           closing_o,
  output logic                           closed_o
);

  localparam int unsigned BusBits       = pecring_pkg::BusBits;
  localparam int unsigned BusBytes      = pecring_pkg::BusBytes;
  localparam int unsigned Lanes         = pecring_pkg::Lanes;
  localparam int unsigned MaskedOffset  = pecring_pkg::MaskedOffset;
  localparam int unsigned WidthsOffset  = pecring_pkg::WidthsOffset;
  localparam int unsigned Log2RingBytes = $clog2(RingBytes);

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      takes_only_weights: assert (!piece_valid_i || piece_data_i.to == pecring_pkg::SpaceWeights);
    end
  end
`endif

  ////////////
  // Pieces //
  ////////////

  logic [Log2RingBytes-1:0] head_d, head_q;
  logic [Log2RingBytes-1:0] tail_d, tail_q;
  logic [LevelBits-1:0]     level_d, level_q;
  logic [LevelBits-1:0]     pitch_d, pitch_q;
  logic [Cores-1:0]         cores_d, cores_q;
  pecring_pkg::row_format_t format_d, format_q;
  logic                     closing_d, closing_q;
  logic [Log2RingBytes-1:0] place;
  logic                     continues;
  logic                     rows;
  logic                     take;
  logic [LevelBits-1:0]     new_pitch_lanes;
  logic [LevelBits-1:0]     new_pitch_plain;
  logic [LevelBits-1:0]     new_pitch;
  logic [RingBytes*8-1:0]   ring_q;
  logic                     varying;
  logic [LevelBits-1:0]     leaving;

  assign place           = piece_data_i.address[Log2RingBytes-1:0];
  assign continues       = place == tail_q && piece_data_i.cores == cores_q &&
                           piece_data_i.format == format_q;
  assign rows            = level_q >= LevelBits'(pitch_q * LevelBits'(1));
  assign piece_ready_o   = !closing_q &&
                           (continues ? level_q <= LevelBits'(RingBytes-BusBytes) : !rows);
  assign take            = piece_valid_i && piece_ready_o;
  assign new_pitch_lanes = LevelBits'(Lanes) - LevelBits'(piece_data_i.format.unused_lanes);
  assign new_pitch_plain = piece_data_i.format.repeated ?
                           (LevelBits'(new_pitch_lanes + LevelBits'(3)) / {LevelBits'(4)}) *
                           LevelBits'(4) : new_pitch_lanes * LevelBits'(Pecs);
  assign new_pitch       = (piece_data_i.format.coding == pecring_pkg::CodingNarrow) ?
                           (LevelBits'(new_pitch_plain + LevelBits'(7)) / {LevelBits'(8)}) *
                           LevelBits'(4) : new_pitch_plain;
  assign varying         = format_q.coding == pecring_pkg::CodingWidths ||
                           format_q.coding == pecring_pkg::CodingMasked;
  assign leaving         = rows ? pitch_q : '0;

  always_comb begin
    head_d   = head_q;
    tail_d   = tail_q;
    level_d  = level_q;
    pitch_d  = pitch_q;
    cores_d  = cores_q;
    format_d = format_q;
    head_d   = head_q + leaving[Log2RingBytes-1:0];
    level_d  = level_q - leaving;
    // A row's first byte is the length of the next.
    if (varying && rows) begin
      pitch_d = ring_q[head_q*8 +: LevelBits];
    end
    if (take && !continues) begin
      head_d   = place;
      level_d  = '0;
      pitch_d  = (piece_data_i.format.coding == pecring_pkg::CodingWidths ||
                  piece_data_i.format.coding == pecring_pkg::CodingMasked) ? LevelBits'(1) :
                 new_pitch;
      cores_d  = piece_data_i.cores;
      format_d = piece_data_i.format;
    end
    if (take) begin
      tail_d  = place + Log2RingBytes'(piece_data_i.bytes);
      level_d = level_d + LevelBits'(piece_data_i.bytes);
    end
  end

  logic               end_0_q;
  logic               end_1_q;
  logic [127:0]       written;
  logic [BusBits-1:0] piece_data_field;

  assign closing_o        = closing_q || end_0_q || end_1_q;
  assign closed_o         = end_1_q;
  assign closing_d        = (take && piece_data_i.last) || (closing_q && rows);
  assign written          = take ? ~({128{1'b1}} << piece_data_i.bytes) << place : '0;
  assign piece_data_field = piece_data_i.data;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < RingBytes; i++) begin
      if (written[i]) begin
        ring_q[i*8 +: 8] <= piece_data_field[i%BusBytes*8 +: 8];
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      head_q    <= '0;
      tail_q    <= '0;
      level_q   <= '0;
      pitch_q   <= LevelBits'(1);
      cores_q   <= '0;
      format_q  <= '0;
      closing_q <= 1'b0;
      end_0_q   <= 1'b0;
      end_1_q   <= 1'b0;
    end else begin
      head_q    <= head_d;
      tail_q    <= tail_d;
      level_q   <= level_d;
      pitch_q   <= pitch_d;
      cores_q   <= cores_d;
      format_q  <= format_d;
      closing_q <= closing_d;
      end_0_q   <= closing_q && !rows;
      end_1_q   <= end_0_q;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      row_wraps_round_the_ring:
          cover (rows && LevelBits'(LevelBits'(head_q) + pitch_q) > LevelBits'(RingBytes));
    end
  end
`endif

  //////////
  // Rows //
  //////////

  // A row's bytes count as taken only from the next cycle, so none is overwritten before it is
  // read.
  logic is_row;
  assign is_row = rows && !(varying && pitch_q == LevelBits'(1));

  // The decoder wants the weights in one place, so it gets bytes from before a short header too.
  logic [Log2RingBytes-1:0] start;

  always_comb begin
    start = head_q - Log2RingBytes'(LongestHeader);
    if (format_q.coding == pecring_pkg::CodingWidths) begin
      start = head_q - Log2RingBytes'(LongestHeader) + Log2RingBytes'(WidthsOffset);
    end
    if (format_q.coding == pecring_pkg::CodingMasked) begin
      start = head_q - Log2RingBytes'(LongestHeader) + Log2RingBytes'(MaskedOffset);
    end
  end

  logic [Log2RingBytes-1:0] start_a_q;
  pecring_pkg::row_format_t format_a_q;
  logic [Cores-1:0]         cores_a_q;
  logic [Cores-1:0]         cores_b_q;
  logic [Cores-1:0]         cores_c_q;
  logic [RingBytes*8*2-1:0] ring_twice;
  logic [1079:0]            shifted_by_64;
  logic                     unused_beyond_64;
  logic [823:0]             shifted_by_32;
  logic [695:0]             shifted_by_16;
  logic [631:0]             shifted_by_8;
  logic [599:0]             shifted_by_4;
  logic [583:0]             shifted_by_2;
  logic [575:0]             shifted_by_1;
  logic [511:0]             decoded;

  assign ring_twice       = {2{ring_q}};
  assign shifted_by_64    = start_a_q[6] ? ring_twice[1591:512] : ring_twice[1079:0];
  assign unused_beyond_64 = ^ring_twice[2047:1592];
  assign shifted_by_32    = start_a_q[5] ? shifted_by_64[1079:256] : shifted_by_64[823:0];
  assign shifted_by_16    = start_a_q[4] ? shifted_by_32[823:128] : shifted_by_32[695:0];
  assign shifted_by_8     = start_a_q[3] ? shifted_by_16[695:64] : shifted_by_16[631:0];
  assign shifted_by_4     = start_a_q[2] ? shifted_by_8[631:32] : shifted_by_8[599:0];
  assign shifted_by_2     = start_a_q[1] ? shifted_by_4[599:16] : shifted_by_4[583:0];
  assign shifted_by_1     = start_a_q[0] ? shifted_by_2[583:8] : shifted_by_2[575:0];

  pecring_row_decoder u_row_decoder (
    .clk_i,
    .rst_ni,
    .valid_i (|cores_a_q),
    .coding_i(format_a_q.coding),
    .coded_i (shifted_by_1),
    .bytes_o (decoded)
  );

  pecring_pkg::row_format_t format_b_q;
  pecring_pkg::row_format_t format_c_q;
  logic [Lanes-1:0]         used_lanes;

  assign unpacked_valid_o = cores_c_q;
  assign unpacked_rows_o  = 1'b1;
  assign used_lanes       = {Lanes{1'b1}} >> format_c_q.unused_lanes;

  for (genvar i = 0; i < Pecs; i++) begin : gen_pec
    for (genvar j = 0; j < Lanes; j++) begin : gen_lane
      assign unpacked_data_o[(i*Lanes+j)*8 +: 8] = used_lanes[j] ?
                                                   (format_c_q.repeated ? decoded[j*8 +: 8] :
                                                    decoded[(j*Pecs+i)*8 +: 8]) : '0;
    end
  end

  logic unused_padding;
  logic unused_fields;
  assign unused_padding = ^format_c_q.coding;
  assign unused_fields  = ^{piece_data_i.to, piece_data_i.address[16:7]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      cores_a_q <= '0;
      cores_b_q <= '0;
      cores_c_q <= '0;
    end else begin
      cores_a_q <= is_row ? cores_q : '0;
      cores_b_q <= cores_a_q;
      cores_c_q <= cores_b_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (is_row) begin
      start_a_q  <= start;
      format_a_q <= format_q;
    end
    if (|cores_a_q) begin
      format_b_q <= format_a_q;
    end
    if (|cores_b_q) begin
      format_c_q <= format_b_q;
    end
  end

endmodule
