// SPDX-License-Identifier: Apache-2.0

// Multiplies sums, or the combiner's terms, by their scales, in 4 stages: add, fit to 32 bits,
// multiply by each half of the multiplier, add those. A term that is squared goes round a second
// time. At most one of the three may enter in a cycle.
module pecring_requant_scaler #(
  localparam int unsigned CentredBits    = pecring_pkg::CentredBits,
  localparam int unsigned ChannelWidth   = pecring_pkg::ChannelWidth,
  localparam int unsigned ExponentBits   = pecring_pkg::ExponentBits,
  localparam int unsigned MultiplierBits = pecring_pkg::MultiplierBits,
  localparam int unsigned ScaledBits     = pecring_pkg::ScaledBits,
  localparam int unsigned StepLanes      = pecring_pkg::StepLanes,
  localparam int unsigned SumBits        = pecring_pkg::SumBits,
  localparam int unsigned SumShiftBits   = pecring_pkg::SumShiftBits,
  localparam int unsigned TotalBits      = pecring_pkg::TotalBits,
  localparam int unsigned LowBits        = MultiplierBits/2,
  localparam int unsigned DifferenceBits = CentredBits+7
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,

  // Sums
  input  logic                              valid_i,
  input  logic [StepLanes*SumBits-1:0]      sums_i,
  input  logic [SumShiftBits-1:0]           sum_shift_i,
  input  logic [StepLanes*ChannelWidth-1:0] channels_i,
  input  pecring_pkg::ending_t              ending_i,

  // Terms, and whether a square has yet to go round
  input  logic                              term_valid_i,
  input  logic [StepLanes*TotalBits-1:0]    term_values_i,
  input  logic [StepLanes-1:0]              term_by_bias_i,
  input  pecring_pkg::term_use_t            term_usage_i,
  output logic                              looping_o,

  // To the rounder
  output logic                              product_valid_o,
  output logic [StepLanes*ScaledBits-1:0]   product_values_o,
  output logic [StepLanes*ExponentBits-1:0] product_exponents_o,
  output pecring_pkg::ending_t              product_ending_o
);

  localparam int unsigned FloatBits    = pecring_pkg::FloatBits;
  localparam int unsigned FloatSlack   = pecring_pkg::FloatSlack;
  localparam int unsigned ScalerStages = pecring_pkg::ScalerStages;

  ///////////////////////////////////
  // What travels beside the lanes //
  ///////////////////////////////////

  logic [ScalerStages-1:0] squaring_d, squaring_q;
  logic                    loops;
  logic                    takes;
  logic [ScalerStages-2:0] occupied_d, occupied_q;
  logic [ScalerStages-1:0] giving_d, giving_q;
  logic [ScalerStages-2:0] lengthening_d, lengthening_q;
  pecring_pkg::ending_t    entering;
  pecring_pkg::ending_t    ending_1_q;
  pecring_pkg::ending_t    ending_2_q;
  pecring_pkg::ending_t    ending_3_q;
  pecring_pkg::ending_t    ending_4_q;
  pecring_pkg::scale_t     square_scale_1_q;
  pecring_pkg::scale_t     square_scale_2_q;
  pecring_pkg::scale_t     square_scale_3_q;
  pecring_pkg::scale_t     square_scale_4_q;
  pecring_pkg::scale_t     term_scale;
  pecring_pkg::scale_t     bias_scale;
  logic                    floats_1;
  logic                    rounds_twice_1;
  logic                    rounds_twice_3;
  logic                    rounds_once_3;

  assign squaring_d            = {squaring_q[ScalerStages-2:0],
                                  term_valid_i && term_usage_i.squares};
  assign loops                 = squaring_q[ScalerStages-1];
  assign takes                 = valid_i || term_valid_i || loops;
  assign occupied_d            = {occupied_q[ScalerStages-3:0], takes};
  assign giving_d              = {giving_q[ScalerStages-2:0],
                                  valid_i || (term_valid_i && term_usage_i.gives) || loops};
  assign lengthening_d         = {lengthening_q[ScalerStages-3:0],
                                  term_valid_i && term_usage_i.lengthens};
  assign entering              = valid_i ? ending_i :
                                 loops ? product_ending_o : term_usage_i.ending;
  assign looping_o             = |squaring_q;
  assign product_valid_o       = giving_q[ScalerStages-1];
  assign product_ending_o      = ending_4_q;
  assign term_scale            = loops ? square_scale_4_q : term_usage_i.scale;
  assign bias_scale.multiplier = {term_usage_i.bias, {(MultiplierBits-SumBits){1'b0}}};
  assign bias_scale.exponent   = term_usage_i.bias_exponent;
  assign floats_1              = ending_1_q.rounding == pecring_pkg::RoundingFloat ||
                                 ending_1_q.rounding == pecring_pkg::RoundingFloatWithZero;
  assign rounds_twice_1        = ending_1_q.rounding == pecring_pkg::RoundingDouble &&
                                 !squaring_q[0];
  assign rounds_twice_3        = ending_3_q.rounding == pecring_pkg::RoundingDouble &&
                                 !squaring_q[2];
  assign rounds_once_3         = ending_3_q.rounding == pecring_pkg::RoundingSingle;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      squaring_q    <= '0;
      occupied_q    <= '0;
      giving_q      <= '0;
      lengthening_q <= '0;
    end else begin
      squaring_q    <= squaring_d;
      occupied_q    <= occupied_d;
      giving_q      <= giving_d;
      lengthening_q <= lengthening_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (takes) begin
      ending_1_q <= entering;
    end
    if (occupied_q[0]) begin
      ending_2_q <= ending_1_q;
    end
    if (occupied_q[1]) begin
      ending_3_q <= ending_2_q;
    end
    if (occupied_q[2]) begin
      ending_4_q <= ending_3_q;
    end
    if (term_valid_i && term_usage_i.squares) begin
      square_scale_1_q <= term_usage_i.scale;
    end
    if (squaring_q[0]) begin
      square_scale_2_q <= square_scale_1_q;
    end
    if (squaring_q[1]) begin
      square_scale_3_q <= square_scale_2_q;
    end
    if (squaring_q[2]) begin
      square_scale_4_q <= square_scale_3_q;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      one_enters: assert (!(valid_i && term_valid_i) && (!loops || (!valid_i && !term_valid_i)));
    end
  end
`endif

  ///////////
  // Lanes //
  ///////////

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    pecring_pkg::channel_t        channel;
    logic signed [ScaledBits-1:0] product_4_d, product_4_q;
    assign channel = channels_i[i*ChannelWidth +: ChannelWidth];

    always_ff @(posedge clk_i) begin
      product_4_q <= product_4_d;
    end

    //////////////////
    // Stage 1: add //
    //////////////////

    // A sum wraps, as the runtimes' do.
    logic signed [TotalBits-1:0] total_1_d, total_1_q;
    logic signed [SumBits-1:0]   biased;
    assign biased = ($signed(sums_i[i*SumBits +: SumBits]) << sum_shift_i) + $signed(channel.bias);

    always_comb begin
      total_1_d = total_1_q;
      if (valid_i) begin
        total_1_d = TotalBits'(biased);
      end else if (loops) begin
        total_1_d = TotalBits'(product_4_q);
      end else if (takes) begin
        total_1_d = $signed(term_values_i[i*TotalBits +: TotalBits]) +
                    (term_usage_i.accumulates ? total_1_q : 45'sd0);
      end
    end

    pecring_pkg::scale_t own_scale;
    pecring_pkg::scale_t scale_1_q;
    assign own_scale.multiplier = channel.multiplier;
    assign own_scale.exponent   = channel.exponent;

    always_ff @(posedge clk_i) begin
      total_1_q <= total_1_d;
      if (takes) begin
        scale_1_q <= valid_i ? own_scale :
                     (term_valid_i && term_by_bias_i[i]) ? bias_scale : term_scale;
      end
    end

    /////////////////////////////
    // Stage 2: fit to 32 bits //
    /////////////////////////////

    // For a positive exponent TFLite shifts the value left in 32 bits, which loses those that do
    // not stay.
    logic [SumBits-1:0]             integer_total;
    logic [ExponentBits-2:0]        left_shift;
    logic [SumBits-1:0]             stays;
    logic [SumBits-1:0]             value;
    logic signed [ExponentBits-1:0] exponent;

    assign integer_total = total_1_q[SumBits-1:0];
    assign left_shift    = (rounds_twice_1 && !scale_1_q.exponent[ExponentBits-1]) ?
                           scale_1_q.exponent[ExponentBits-2:0] : '0;
    assign stays         = {SumBits{1'b1}} >> left_shift;

    // A float32 drops as many of its low zeros as make it fit, in steps of FloatSlack.
    logic [TotalBits-1:0]        magnitude;
    logic signed [TotalBits-1:0] rounded;
    assign magnitude = $unsigned(total_1_q) ^ {TotalBits{total_1_q[TotalBits-1]}};

    pecring_float_rounder u_float (
      .value_i  (total_1_q),
      .enable_i (1'b1),
      .rounded_o(rounded)
    );

    always_comb begin
      value    = (integer_total & stays) | ({SumBits{integer_total[~left_shift]}} & ~stays);
      exponent = scale_1_q.exponent;
      if (floats_1) begin
        value = rounded[SumBits-1:0];
        if (|(magnitude >> (FloatBits-1+FloatSlack))) begin
          value    = SumBits'(rounded >>> FloatSlack);
          exponent = $signed(scale_1_q.exponent) + ExponentBits'(FloatSlack);
        end
        if (|(magnitude >> (FloatBits-1+FloatSlack*2))) begin
          value    = SumBits'(rounded >>> (FloatSlack*2));
          exponent = $signed(scale_1_q.exponent) + ExponentBits'(FloatSlack*2);
        end
      end
    end

    logic signed [SumBits-1:0]      value_2_q;
    logic [MultiplierBits:0]        multiplier_2_q;
    logic signed [ExponentBits-1:0] exponent_2_q;

    always_ff @(posedge clk_i) begin
      if (occupied_q[0]) begin
        value_2_q      <= value;
        multiplier_2_q <= squaring_q[0] ?
                          $unsigned((MultiplierBits+1)'($signed(total_1_q[DifferenceBits-1:0]))) :
                          {1'b0, scale_1_q.multiplier};
        exponent_2_q   <= exponent;
      end
    end

    ////////////////////////////////////
    // Stage 3: multiply by each half //
    ////////////////////////////////////

    logic signed [ScaledBits-LowBits-1:0] low_3_q;
    logic signed [ScaledBits-LowBits-1:0] high_3_q;
    logic                                 negative_3_q;
    logic signed [ExponentBits-1:0]       exponent_3_q;

    always_ff @(posedge clk_i) begin
      if (occupied_q[1]) begin
        low_3_q      <= (ScaledBits-LowBits)'(value_2_q) *
                        (ScaledBits-LowBits)'($signed({1'b0, multiplier_2_q[LowBits-1:0]}));
        high_3_q     <= (ScaledBits-LowBits)'(value_2_q) *
                        (ScaledBits-LowBits)'($signed(multiplier_2_q[MultiplierBits:LowBits]));
        negative_3_q <= value_2_q[SumBits-1];
        exponent_3_q <= exponent_2_q;
      end
    end

    /////////////////////////////
    // Stage 4: add the halves //
    /////////////////////////////

    // The nudge lets the rounder take every tie up. TFLite's first rounding moves the product away
    // from zero by half of that rounding's unit.
    logic [ScaledBits-1:0] nudge;

    always_comb begin
      nudge = {ScaledBits{rounds_once_3 && negative_3_q}};
      if (rounds_twice_3 && exponent_3_q[ExponentBits-1]) begin
        nudge = {{SumBits{negative_3_q}}, 1'b1, {(MultiplierBits-1){1'b0}}};
      end
      if (lengthening_q[ScalerStages-2]) begin
        nudge = product_4_q >>> MultiplierBits;
      end
    end

    logic signed [ExponentBits-1:0] exponent_4_q;
    assign product_4_d                                         =
        occupied_q[2] ?
        $signed((ScaledBits-LowBits+LowBits)'({$unsigned(high_3_q), {LowBits{1'b0}}} +
                                              $unsigned(ScaledBits'(low_3_q)) + nudge)) :
        product_4_q;
    assign product_values_o[i*ScaledBits +: ScaledBits]        = product_4_q;
    assign product_exponents_o[i*ExponentBits +: ExponentBits] = exponent_4_q;

    always_ff @(posedge clk_i) begin
      if (occupied_q[2]) begin
        exponent_4_q <= exponent_3_q;
      end
    end
  end

endmodule
