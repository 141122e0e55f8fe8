// SPDX-License-Identifier: Apache-2.0

// Restores the bytes that a row's coding leaves out. The row's header ends where byte Groups of
// coded_i starts. Latency 2, and a row in every cycle.
module pecring_row_decoder #(
  localparam int unsigned Groups      = 8,
  localparam int unsigned GroupBytes  = 8,
  localparam int unsigned Places      = Groups*GroupBytes,
  localparam int unsigned WidthBits   = 3,
  localparam int unsigned WidthsBytes = 3,
  localparam int unsigned GapBits     = $clog2(Places)
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic                         valid_i,
  input  pecring_pkg::coding_e         coding_i,
  input  logic [(Groups+Places)*8-1:0] coded_i,
  output logic [Places*8-1:0]          bytes_o
);

  // The planes of an int4.
  localparam logic [GroupBytes-1:0] NarrowPlanes = 8'b0000_1111;

  ////////////////////////////
  // Which bytes are stored //
  ////////////////////////////

  logic [Groups*WidthBits-1:0] widths;
  logic [Places-1:0]           stored;
  assign widths = coded_i[(Groups-WidthsBytes)*8 +: Groups*WidthBits];

  for (genvar i = 0; i < Groups; i++) begin : gen_header
    logic [WidthBits-1:0]  top_plane;
    logic [GroupBytes-1:0] own;
    assign top_plane = widths[i*WidthBits +: WidthBits];

    always_comb begin
      unique case (coding_i)
        pecring_pkg::CodingPlain: own = '1;
        pecring_pkg::CodingNarrow: own = NarrowPlanes;
        pecring_pkg::CodingWidths: own = (|top_plane) ? {GroupBytes{1'b1}} >> ~top_plane : '0;
        pecring_pkg::CodingMasked: own = coded_i[i*GroupBytes +: GroupBytes];
        default: ;
      endcase
    end

    assign stored[i*GroupBytes +: GroupBytes] = own;
  end

  logic                counting_q;
  logic [Places-1:0]   stored_b_q;
  logic                in_planes_b_q;
  logic [Places*8-1:0] bytes_b_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      counting_q <= 1'b0;
    end else begin
      counting_q <= valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      stored_b_q    <= stored;
      in_planes_b_q <= coding_i == pecring_pkg::CodingNarrow ||
                       coding_i == pecring_pkg::CodingWidths;
      bytes_b_q     <= coded_i[Groups*8 +: Places*8];
    end
  end

  ////////////////////////
  // How far each moves //
  ////////////////////////

  logic [Places-1:0]         gaps;
  logic [GapBits*Groups-1:0] in_last_1;
  assign gaps = ~stored_b_q;

  // The gaps in the last 1, 2, 4 and more groups below each group.
  assign in_last_1[GapBits-1:0] = '0;

  for (genvar i = 0; i < Groups-1; i++) begin : gen_group
    assign in_last_1[(i+1)*GapBits +: GapBits] = GapBits'(gaps[i*GroupBytes]) +
                                                 GapBits'(gaps[i*GroupBytes+1]) +
                                                 GapBits'(gaps[i*GroupBytes+2]) +
                                                 GapBits'(gaps[i*GroupBytes+3]) +
                                                 GapBits'(gaps[i*GroupBytes+4]) +
                                                 GapBits'(gaps[i*GroupBytes+5]) +
                                                 GapBits'(gaps[i*GroupBytes+6]) +
                                                 GapBits'(gaps[i*GroupBytes+7]);
  end

  logic [GapBits*Groups-1:0] in_last_2;
  assign in_last_2[GapBits-1:0] = in_last_1[GapBits-1:0];

  for (genvar i = 0; i < Groups-1; i++) begin : gen_span_1
    assign in_last_2[(i+1)*GapBits +: GapBits] = in_last_1[(i+1)*GapBits +: GapBits] +
                                                 in_last_1[i*GapBits +: GapBits];
  end

  logic [GapBits*Groups-1:0] in_last_4;
  assign in_last_4[GapBits*2-1:0] = in_last_2[GapBits*2-1:0];

  for (genvar i = 0; i < Groups-2; i++) begin : gen_span_2
    assign in_last_4[(i+2)*GapBits +: GapBits] = in_last_2[(i+2)*GapBits +: GapBits] +
                                                 in_last_2[i*GapBits +: GapBits];
  end

  logic [GapBits*Groups-1:0] in_last_8;
  assign in_last_8[GapBits*4-1:0] = in_last_4[GapBits*4-1:0];

  for (genvar i = 0; i < Groups-4; i++) begin : gen_span_4
    assign in_last_8[(i+4)*GapBits +: GapBits] = in_last_4[(i+4)*GapBits +: GapBits] +
                                                 in_last_4[i*GapBits +: GapBits];
  end

  logic [GapBits*Places-1:0] moves;

  for (genvar i = 0; i < Groups; i++) begin : gen_count
    for (genvar j = 0; j < GroupBytes; j++) begin : gen_place
      logic [GroupBytes-1:0] own;
      logic [GapBits-1:0]    count;
      assign own   = gaps[i*GroupBytes +: GroupBytes] & ~({GroupBytes{1'b1}} << (j+1));
      assign count = in_last_8[i*GapBits +: GapBits] + GapBits'($countones(own));

      for (genvar k = 0; k < GapBits; k++) begin : gen_bit
        assign moves[k*Places+i*GroupBytes+j] = count[k];
      end
    end
  end

  logic [Places-1:0]         stored_c_q;
  logic                      in_planes_c_q;
  logic [Places*8-1:0]       bytes_c_q;
  logic [GapBits*Places-1:0] moves_c_q;

  always_ff @(posedge clk_i) begin
    if (counting_q) begin
      stored_c_q    <= stored_b_q;
      in_planes_c_q <= in_planes_b_q;
      bytes_c_q     <= bytes_b_q;
      moves_c_q     <= moves;
    end
  end

  /////////////
  // The row //
  /////////////

  // A gap gets the byte below it. Among planes, that extends the sign.
  logic [Places*8-1:0] moved_by_32;
  logic [Places-1:0]   takes_32;
  assign takes_32           = moves_c_q[5*Places +: Places];
  assign moved_by_32[255:0] = bytes_c_q[255:0];

  for (genvar i = 0; i < Places-32; i++) begin : gen_move_32
    assign moved_by_32[(i+32)*8 +: 8] = takes_32[i+32] ? bytes_c_q[i*8 +: 8] :
                                        bytes_c_q[(i+32)*8 +: 8];
  end

  logic                unused_below_32;
  logic [Places*8-1:0] moved_by_16;
  logic [Places-1:0]   takes_16;

  assign unused_below_32    = ^takes_32[31:0];
  assign takes_16           = moves_c_q[4*Places +: Places];
  assign moved_by_16[127:0] = moved_by_32[127:0];

  for (genvar i = 0; i < Places-16; i++) begin : gen_move_16
    assign moved_by_16[(i+16)*8 +: 8] = takes_16[i+16] ? moved_by_32[i*8 +: 8] :
                                        moved_by_32[(i+16)*8 +: 8];
  end

  logic                unused_below_16;
  logic [Places*8-1:0] moved_by_8;
  logic [Places-1:0]   takes_8;

  assign unused_below_16  = ^takes_16[15:0];
  assign takes_8          = moves_c_q[3*Places +: Places];
  assign moved_by_8[63:0] = moved_by_16[63:0];

  for (genvar i = 0; i < Places-8; i++) begin : gen_move_8
    assign moved_by_8[(i+8)*8 +: 8] = takes_8[i+8] ? moved_by_16[i*8 +: 8] :
                                      moved_by_16[(i+8)*8 +: 8];
  end

  logic                unused_below_8;
  logic [Places*8-1:0] moved_by_4;
  logic [Places-1:0]   takes_4;

  assign unused_below_8   = ^takes_8[7:0];
  assign takes_4          = moves_c_q[2*Places +: Places];
  assign moved_by_4[31:0] = moved_by_8[31:0];

  for (genvar i = 0; i < Places-4; i++) begin : gen_move_4
    assign moved_by_4[(i+4)*8 +: 8] = takes_4[i+4] ? moved_by_8[i*8 +: 8] :
                                      moved_by_8[(i+4)*8 +: 8];
  end

  logic                unused_below_4;
  logic [Places*8-1:0] moved_by_2;
  logic [Places-1:0]   takes_2;

  assign unused_below_4   = ^takes_4[3:0];
  assign takes_2          = moves_c_q[Places +: Places];
  assign moved_by_2[15:0] = moved_by_4[15:0];

  for (genvar i = 0; i < Places-2; i++) begin : gen_move_2
    assign moved_by_2[(i+2)*8 +: 8] = takes_2[i+2] ? moved_by_4[i*8 +: 8] :
                                      moved_by_4[(i+2)*8 +: 8];
  end

  logic                unused_below_2;
  logic [Places*8-1:0] moved_by_1;
  logic [Places-1:0]   takes_1;

  assign unused_below_2  = ^takes_2[1:0];
  assign takes_1         = moves_c_q[Places-1:0];
  assign moved_by_1[7:0] = moved_by_2[7:0];

  for (genvar i = 0; i < Places-1; i++) begin : gen_move_1
    assign moved_by_1[(i+1)*8 +: 8] = takes_1[i+1] ? moved_by_2[i*8 +: 8] :
                                      moved_by_2[(i+1)*8 +: 8];
  end

  logic unused_below_1;
  assign unused_below_1 = takes_1[0];

  for (genvar i = 0; i < Groups; i++) begin : gen_output
    for (genvar j = 0; j < GroupBytes; j++) begin : gen_byte
      logic [7:0] gathered;

      for (genvar k = 0; k < 8; k++) begin : gen_plane
        assign gathered[k] = moved_by_1[(i*GroupBytes+k)*GroupBytes+j];
      end

      logic as_planes;
      logic as_byte;
      assign as_planes = in_planes_c_q && stored_c_q[i*GroupBytes];
      assign as_byte   = !in_planes_c_q && stored_c_q[i*GroupBytes+j];
      assign bytes_o[(i*GroupBytes+j)*8 +: 8] = (gathered & {8{as_planes}}) |
                                                (moved_by_1[(i*GroupBytes+j)*8 +: 8] &
                                                 {8{as_byte}});
    end
  end

endmodule
