// SPDX-License-Identifier: Apache-2.0

// Shifts products by their exponents, then rounds them, adds the zero point and clamps, in 2
// stages. Ties go up, but in float32 they go to even, and so does what float32 would round onto
// one.
module pecring_requant_rounder #(
  localparam int unsigned ExponentBits = pecring_pkg::ExponentBits,
  localparam int unsigned OutputBits   = pecring_pkg::OutputBits,
  localparam int unsigned ScaledBits   = pecring_pkg::ScaledBits,
  localparam int unsigned StepLanes    = pecring_pkg::StepLanes
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic                              product_valid_i,
  input  logic [StepLanes*ScaledBits-1:0]   product_values_i,
  input  logic [StepLanes*ExponentBits-1:0] product_exponents_i,
  input  pecring_pkg::ending_t              product_ending_i,
  output logic                              level_valid_o,
  output logic [StepLanes*OutputBits-1:0]   level_values_o,
  output logic                              level_lookup_o,
  output logic                              level_tag_o
);

  localparam int unsigned CentredBits  = pecring_pkg::CentredBits;
  localparam int unsigned FixedBits    = pecring_pkg::FixedBits;
  localparam int unsigned FractionBits = pecring_pkg::FractionBits;
  localparam int unsigned ReachBits    = pecring_pkg::ReachBits;

  logic [1:0]           occupied_d, occupied_q;
  pecring_pkg::ending_t ending_1_q;
  logic                 lookup_2_q;
  logic                 tag_2_q;

  assign occupied_d     = {occupied_q[0], product_valid_i};
  assign level_valid_o  = occupied_q[1];
  assign level_lookup_o = lookup_2_q;
  assign level_tag_o    = tag_2_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      occupied_q <= '0;
    end else begin
      occupied_q <= occupied_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (product_valid_i) begin
      ending_1_q <= product_ending_i;
    end
    if (occupied_q[0]) begin
      lookup_2_q <= ending_1_q.lookup;
      tag_2_q    <= ending_1_q.tag;
    end
  end

  ///////////
  // Lanes //
  ///////////

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    logic [ScaledBits-1:0]   product;
    logic [ExponentBits-1:0] exponent;
    assign product  = product_values_i[i*ScaledBits +: ScaledBits];
    assign exponent = product_exponents_i[i*ExponentBits +: ExponentBits];

    ////////////////////
    // Stage 1: shift //
    ////////////////////

    // Each step shifts right or not, and keeps only the bits that later steps can reach.
    logic                          negative;
    logic [ExponentBits-1:0]       shift;
    logic [FixedBits+62:0]         padded;
    logic [FixedBits+30:0]         window_32;
    logic [FixedBits+14:0]         window_16;
    logic [FixedBits+6:0]          window_8;
    logic [FixedBits+2:0]          window_4;
    logic [FixedBits:0]            window_2;
    logic [FixedBits-1:0]          window_1;
    logic                          near_half_1_q;
    logic [ReachBits:0]            last_bits_1_q;
    logic signed [CentredBits-1:0] whole_1_q;
    logic                          half_1_q;
    logic                          negative_1_q;
    logic                          overflows_1_q;

    assign negative  = product[ScaledBits-1];
    assign shift     = {exponent[ExponentBits-1], ~exponent[ExponentBits-2:0]};
    assign padded    = (FixedBits+63)'($signed({product, {(FractionBits-3){1'b0}}}));
    assign window_32 = shift[5] ? padded[32 +: FixedBits+31] : padded[FixedBits+30:0];
    assign window_16 = shift[4] ? window_32[16 +: FixedBits+15] : window_32[FixedBits+14:0];
    assign window_8  = shift[3] ? window_16[8 +: FixedBits+7] : window_16[FixedBits+6:0];
    assign window_4  = shift[2] ? window_8[4 +: FixedBits+3] : window_8[FixedBits+2:0];
    assign window_2  = shift[1] ? window_4[2 +: FixedBits+1] : window_4[FixedBits:0];
    assign window_1  = shift[0] ? window_2[1 +: FixedBits] : window_2[FixedBits-1:0];

    always_ff @(posedge clk_i) begin
      if (product_valid_i) begin
        near_half_1_q <= window_1[FractionBits-2:ReachBits] ==
                         {(FractionBits-1-ReachBits){!window_1[FractionBits-1]}};
        last_bits_1_q <= {window_1[ReachBits-1:0],
                          (shift[5] && (|padded[31:0])) || (shift[4] && (|window_32[15:0])) ||
                          (shift[3] && (|window_16[7:0])) || (shift[2] && (|window_8[3:0])) ||
                          (shift[1] && (|window_4[1:0])) || (shift[0] && window_2[0])};
        whole_1_q     <= window_1[FractionBits +: CentredBits];
        half_1_q      <= window_1[FractionBits-1];
        negative_1_q  <= negative;
        overflows_1_q <= (!shift[5] && padded[FixedBits+31 +: 32] != {32{negative}}) ||
                         (!shift[4] && window_32[FixedBits+15 +: 16] != {16{negative}}) ||
                         (!shift[3] && window_16[FixedBits+7 +: 8] != {8{negative}}) ||
                         (!shift[2] && window_8[FixedBits+3 +: 4] != {4{negative}}) ||
                         (!shift[1] && window_4[FixedBits+1 +: 2] != {2{negative}}) ||
                         (!shift[0] && window_2[FixedBits] != negative) ||
                         window_1[FixedBits-1] != negative;
      end
    end

    //////////////////////////////
    // Stage 2: round and clamp //
    //////////////////////////////

    // The result is `level` or one more, so the limits need not wait for the rounding.
    logic signed [CentredBits:0] level;
    logic                        too_low;
    logic                        too_high;
    logic [ReachBits+1:0]        offset;
    logic [ReachBits+1:0]        distance;

    assign level    = (CentredBits+1)'(whole_1_q) + (CentredBits+1)'($signed(ending_1_q.zero));
    assign too_low  = overflows_1_q ? negative_1_q :
                      level < (CentredBits+1)'($signed(ending_1_q.min));
    assign too_high = overflows_1_q || level >= (CentredBits+1)'($signed(ending_1_q.max));
    assign offset   = {!half_1_q, last_bits_1_q};
    assign distance = half_1_q ? offset : -offset;

    // Float32 rounds onto the tie what is within half of its last place. That place follows the
    // tie's leading bit, and is finer on the side of 0.5 that faces zero.
    logic [OutputBits+2:0] product_places;

    always_comb begin
      product_places = {whole_1_q[OutputBits-1:0] ^ {OutputBits{negative_1_q}},
                        half_1_q ^ negative_1_q, 1'b1, 1'b0};
      product_places = product_places | (product_places >> 1);
      product_places = product_places | (product_places >> 2);
      product_places = product_places | (product_places >> 4);
      product_places = product_places | (product_places >> 8);
    end

    logic [OutputBits+2:0] product_reach;
    assign product_reach = product_places & ~(product_places >> 1);

    // Adding the zero point rounds again, which reaches further if the sum is the coarser. Where it
    // is just twice as coarse, the very end of that reach has gone the other way.
    logic                  with_zero;
    logic [OutputBits+2:0] sum_places;
    assign with_zero = ending_1_q.rounding == pecring_pkg::RoundingFloatWithZero;

    always_comb begin
      sum_places = {ending_1_q.as_uint8 ? level[OutputBits-1:0] ^ 8'd128 :
                    level[OutputBits-1:0] ^ {OutputBits{level[CentredBits]}}, 1'b1, 2'd0};
      sum_places = sum_places | (sum_places >> 1);
      sum_places = sum_places | (sum_places >> 2);
      sum_places = sum_places | (sum_places >> 4);
      sum_places = sum_places | (sum_places >> 8);
    end

    logic [OutputBits+2:0]        sum_reach;
    logic [ReachBits+1:0]         reach;
    logic                         open_ended;
    logic                         tie;
    logic                         up;
    logic signed [OutputBits-1:0] clamped_2_q;

    assign sum_reach  = with_zero ? sum_places & ~(sum_places >> 1) & ~product_places : '0;
    assign reach      = (ReachBits+2)'($unsigned(product_reach | sum_reach));
    assign open_ended = |(sum_reach & (product_reach << 1));
    assign tie        = (ending_1_q.rounding == pecring_pkg::RoundingFloat ||
                         ending_1_q.rounding == pecring_pkg::RoundingFloatWithZero) &&
                        near_half_1_q && (open_ended ? distance < reach : distance <= reach);
    assign up         = tie ? (with_zero ? level[0] : whole_1_q[0]) : half_1_q;
    assign level_values_o[i*OutputBits +: OutputBits] = clamped_2_q;

    always_ff @(posedge clk_i) begin
      if (occupied_q[0]) begin
        clamped_2_q <= too_low ? $signed(ending_1_q.min) :
                       too_high ? $signed(ending_1_q.max) :
                       OutputBits'(level) + $signed(OutputBits'(up));
      end
    end
  end

endmodule
