// SPDX-License-Identifier: Apache-2.0

// Turns the mover's flits of a matrix into writes of weights, one a cycle with latency 1. A flit
// has several lanes at one depth of the sum or, if the matrix is transposed, several depths of one
// lane. Its address says which. A flit waits until its row is free.
module pecring_matrix_writer #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned Lanes          = pecring_pkg::Lanes,
  localparam int unsigned Pecs           = pecring_pkg::Pecs,
  localparam int unsigned WeightRowBits  = pecring_pkg::WeightRowBits,
  localparam int unsigned LaneIndexBits  = 4,
  localparam int unsigned DepthBits      = 10
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           flit_valid_i,
  output logic                           flit_ready_o,
  input  pecring_pkg::flit_t             flit_data_i,
  input  logic [WeightRowBits:0]         free_rows_i,
  output logic                           matrix_valid_o,
  output logic [WeightRowBits-1:0]       matrix_row_o,
  output logic [Pecs*Lanes-1:0]          matrix_mask_o,
  output logic [Pecs*BlockBytesBits-1:0] matrix_data_o,
  output logic [WeightRowBits:0]         matrix_completed_o
);

  localparam int unsigned Slots      = pecring_pkg::Slots;
  localparam int unsigned WordBits   = pecring_pkg::WordBits;
  localparam int unsigned WordBytes  = pecring_pkg::WordBytes;
  localparam int unsigned Log2Pecs   = $clog2(Pecs);
  localparam int unsigned WordBytesW = $clog2(WordBytes+1);

  ///////////////////
  // Taking a flit //
  ///////////////////

  logic [DepthBits-1:0] depth;
  assign depth = flit_data_i.matrix.transposed ? flit_data_i.address[DepthBits-1:0] :
                 flit_data_i.address[LaneIndexBits +: DepthBits];

  // It may lag, as rows are taken only between transfers.
  logic [DepthBits:0]  free_depth_q;
  logic [WordBits-1:0] stored;
  logic [WordBits-1:0] centred;

  assign flit_ready_o = (DepthBits+1)'(depth) < free_depth_q;
  assign stored       = flit_data_i.data;

  for (genvar i = 0; i < 16; i++) begin : gen_byte
    assign centred[i*8 +: 8] = stored[i*8 +: 8] - flit_data_i.matrix.zero;
  end

  logic                     valid_held_q;
  logic [DepthBits-1:0]     depth_held_q;
  logic [LaneIndexBits-1:0] lane_held_q;
  logic [WordBytesW-1:0]    bytes_held_q;
  logic                     is_transposed_held_q;
  logic [WordBits-1:0]      centred_held_q;
  logic                     completes_held_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_held_q <= 1'b0;
    end else begin
      valid_held_q <= flit_valid_i && flit_ready_o;
    end
  end

  always_ff @(posedge clk_i) begin
    free_depth_q <= (DepthBits+1)'(free_rows_i) * (DepthBits+1)'(Pecs);
    if (flit_valid_i) begin
      depth_held_q         <= depth;
      lane_held_q          <= flit_data_i.matrix.transposed ?
                              flit_data_i.address[DepthBits +: LaneIndexBits] :
                              flit_data_i.address[LaneIndexBits-1:0];
      bytes_held_q         <= flit_data_i.bytes;
      is_transposed_held_q <= flit_data_i.matrix.transposed;
      centred_held_q       <= centred;
      completes_held_q     <= flit_data_i.last && flit_data_i.matrix.completes;
    end
  end

  ///////////////
  // Its place //
  ///////////////

  logic [DepthBits-1:0] row;
  logic [DepthBits-1:0] first;
  logic [Pecs-1:0]      depths;
  logic [Lanes-1:0]     lanes;

  assign row    = depth_held_q / {DepthBits'(Pecs)};
  assign first  = depth_held_q - row * DepthBits'(Pecs);
  assign depths = ~({Pecs{1'b1}} << (is_transposed_held_q ? bytes_held_q : 5'd1)) << first;
  assign lanes  = ~({Lanes{1'b1}} << (is_transposed_held_q ? 5'd1 : bytes_held_q)) << lane_held_q;

  // A row's first write fills all of it, so that no multiplier reads a byte that was never written.
  logic opens_row;
  assign opens_row          = first == '0 && lane_held_q == '0;
  assign matrix_valid_o     = valid_held_q;
  assign matrix_row_o       = valid_held_q ? row[WeightRowBits-1:0] : '0;
  assign matrix_completed_o = (valid_held_q && completes_held_q) ? row[WeightRowBits:0] + 1'b1 : '0;

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      waits_for_a_free_row: cover (flit_valid_i && !flit_ready_o);
      writes_a_transposed_matrix: cover (valid_held_q && is_transposed_held_q);
    end
  end
`endif

  ///////////////
  // Its bytes //
  ///////////////

  // One of these two is zero: a byte for each lane, or one for each depth of the row.
  logic [BlockBytesBits-1:0] by_lane;
  logic [Pecs*8-1:0]         by_depth;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    assign by_lane[i*8 +: 8] = (lanes[i] && !is_transposed_held_q) ? centred_held_q[i*8 +: 8] : '0;
  end

  logic [31:0] adjacent;
  assign adjacent = centred_held_q[depth_held_q[3:2]*32 +: 32];

  for (genvar i = 0; i < Pecs; i++) begin : gen_depth
    assign by_depth[i*8 +: 8] = (depths[i] && is_transposed_held_q) ? adjacent[i*8 +: 8] : '0;
  end

  // The scan's deal moves on by one PEC with each beat, and by one more after each round of them.
  logic [DepthBits-1:0] beat;
  logic [DepthBits-1:0] moves;
  logic [Log2Pecs-1:0]  rotation;
  logic [Pecs-1:0]      chosen;
  logic [Pecs*8-1:0]    by_pec;

  assign beat     = row / {DepthBits'(Slots)};
  assign moves    = beat + beat / {DepthBits'(Pecs)};
  assign rotation = Log2Pecs'($unsigned(DepthBits'(moves -
                                                   (moves / {DepthBits'(Pecs)}) *
                                                   DepthBits'(Pecs))));
  assign chosen   = Pecs'({2{depths}} >> rotation);
  assign by_pec   = (Pecs*8)'({2{by_depth}} >> {rotation, 3'd0});

  for (genvar i = 0; i < Pecs; i++) begin : gen_pec
    assign matrix_mask_o[i*Lanes +: Lanes] = opens_row ? {Lanes{1'b1}} : chosen[i] ? lanes : '0;
    assign matrix_data_o[i*BlockBytesBits +: BlockBytesBits] = by_lane | {Lanes{by_pec[i*8 +: 8]}};
  end

  logic unused_fields;
  assign unused_fields = ^{flit_data_i.to, flit_data_i.to_core, flit_data_i.cores,
                           flit_data_i.matrix.present, flit_data_i.address[31:14]};

endmodule
