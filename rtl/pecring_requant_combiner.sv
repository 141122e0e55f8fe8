// Makes one number of the two bytes of an element-wise operator, in 5 stages: centre, multiply one
// by its scale or by the other, shift, add, round. In float32 each pass gives one input's term, and
// the scaler adds them.
module pecring_requant_combiner #(
  localparam int unsigned AddHeadroom  = pecring_pkg::AddHeadroom,
  localparam int unsigned CentredBits  = pecring_pkg::CentredBits,
  localparam int unsigned DoubleBits   = pecring_pkg::DoubleBits,
  localparam int unsigned OutputBits   = pecring_pkg::OutputBits,
  localparam int unsigned PassBits     = pecring_pkg::PassBits,
  localparam int unsigned StepLanes    = pecring_pkg::StepLanes,
  localparam int unsigned TotalBits    = pecring_pkg::TotalBits,
  localparam int unsigned Stages       = 5,
  localparam int unsigned ProductPoint = DoubleBits-AddHeadroom,
  localparam int unsigned GuardBits    = 3,
  localparam int unsigned ProductBits  = CentredBits+DoubleBits,
  localparam int unsigned IntegerPoint = ProductPoint+GuardBits,
  localparam int unsigned TermBits     = 45
) (
  input  logic                            clk_i,
  input  logic                            rst_ni,

  // A pass
  input  logic                            valid_i,
  input  logic [PassBits-1:0]             pass_i,
  input  logic                            last_pass_i,
  input  logic [StepLanes*OutputBits-1:0] low_bytes_i,
  input  logic [StepLanes*OutputBits-1:0] operands_i,
  input  pecring_pkg::combine_e           combine_i,
  input  pecring_pkg::pair_t              pair_i,
  input  pecring_pkg::channel_t           channel_i,
  input  pecring_pkg::ending_t            ending_i,

  // What is under way
  output logic                            holds_any_o,
  output logic                            holds_square_o,
  output logic                            square_collides_o,

  // To the scaler
  output logic                            term_valid_o,
  output logic [StepLanes*TotalBits-1:0]  term_values_o,
  output logic [StepLanes-1:0]            term_by_bias_o,
  output pecring_pkg::term_use_t          term_usage_o
);

  localparam int unsigned ScalerStages   = pecring_pkg::ScalerStages;
  localparam int unsigned SquareHeadroom = pecring_pkg::SquareHeadroom;

  // The multiplier that passes a byte on.
  localparam logic [DoubleBits-1:0] One = 31'h800;
  // Rounds to an integer, with ties up.
  localparam logic [TermBits-1:0] HalfUp = TermBits'(8192);
  // With ties down, as a negated term needs.
  localparam logic [TermBits-1:0] HalfDown = TermBits'(8191);

  ///////////////////////////////
  // What the scaler will need //
  ///////////////////////////////

  logic                    squares;
  logic [Stages-1:0]       occupied_d, occupied_q;
  logic [ScalerStages-1:0] squaring_d, squaring_q;
  pecring_pkg::scale_t     scale;
  pecring_pkg::term_use_t  usage;
  pecring_pkg::term_use_t  usage_1_q;
  pecring_pkg::term_use_t  usage_2_q;
  pecring_pkg::term_use_t  usage_3_q;
  pecring_pkg::term_use_t  usage_4_q;
  pecring_pkg::term_use_t  usage_5_q;

  assign squares             = combine_i == pecring_pkg::CombineSquare;
  assign occupied_d          = {occupied_q[Stages-2:0], valid_i};
  assign squaring_d          = {squaring_q[ScalerStages-2:0], valid_i && squares};
  assign holds_any_o         = |occupied_q;
  assign holds_square_o      = |squaring_q;
  assign square_collides_o   = squaring_q[ScalerStages-1];
  assign term_valid_o        = occupied_q[Stages-1];
  assign scale.multiplier    = channel_i.multiplier;
  assign scale.exponent      = channel_i.exponent;
  assign usage.accumulates   = |pass_i;
  assign usage.lengthens     = pass_i == 2'd2;
  assign usage.squares       = squares;
  assign usage.gives         = last_pass_i && !squares;
  assign usage.scale         = scale;
  assign usage.bias          = channel_i.bias;
  assign usage.bias_exponent = pair_i.bias_exponent;
  assign usage.ending        = ending_i;
  assign term_usage_o        = usage_5_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      occupied_q <= '0;
      squaring_q <= '0;
    end else begin
      occupied_q <= occupied_d;
      squaring_q <= squaring_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      usage_1_q <= usage;
    end
    usage_2_q <= usage_1_q;
    usage_3_q <= usage_2_q;
    usage_4_q <= usage_3_q;
    usage_5_q <= usage_4_q;
  end

  //////////////////////////
  // What the lanes share //
  //////////////////////////

  pecring_pkg::term_t scaled_term;
  pecring_pkg::term_t other_term;
  logic               picks;

  assign scaled_term = usage.accumulates ? pair_i.second : pair_i.first;
  assign other_term  = pair_i.second;
  assign picks       = combine_i == pecring_pkg::CombineMax || combine_i == pecring_pkg::CombineMin;

  // The second of two fused multiply-adds is rounded only after the scaler has added it.
  pecring_pkg::recipe_t  recipe;
  pecring_pkg::recipe_t  recipe_1_q;
  pecring_pkg::recipe_t  recipe_2_q;
  pecring_pkg::recipe_t  recipe_3_q;
  pecring_pkg::recipe_t  recipe_4_q;
  logic [DoubleBits-1:0] multiplier;

  assign recipe.shift      = scaled_term.shift;
  assign recipe.negated    = scaled_term.inverted;
  assign recipe.multiplies = combine_i == pecring_pkg::CombineMultiply;
  assign recipe.slopes     = combine_i == pecring_pkg::CombinePrelu;
  assign recipe.adds       = combine_i == pecring_pkg::CombineAdd;
  assign recipe.squares    = usage.squares;
  assign recipe.floats     = combine_i == pecring_pkg::CombineFloatAdd ||
                             combine_i == pecring_pkg::CombineFloatSubtract;
  assign recipe.starts     = combine_i == pecring_pkg::CombineFloatAdd && !usage.accumulates;
  assign recipe.rounds     = combine_i == pecring_pkg::CombineFloatSubtract || !usage.accumulates;
  assign recipe.by_bias    = combine_i == pecring_pkg::CombineFloatSubtract && !usage.gives;

  always_comb begin
    multiplier = (picks || recipe.slopes) ? One : usage.bias[DoubleBits-1:0];
    // The pass that only lengthens the scaler's multiplier adds nothing.
    if (recipe.floats) begin
      multiplier = usage.lengthens ? '0 : {scaled_term.multiplier, 7'd0};
    end
  end

  logic [DoubleBits-1:0] multiplier_1_q;
  logic [TermBits-1:0]   constant_3_d, constant_3_q;

  always_comb begin
    constant_3_d = recipe_2_q.negated ? HalfDown : HalfUp;
    if (recipe_2_q.floats) begin
      constant_3_d = recipe_2_q.starts ?
                     $unsigned(TermBits'(TermBits'($signed(usage_2_q.bias)) <<
                                         {usage_2_q.bias_exponent[4:3], 3'd0})) : '0;
    end
  end

  logic swaps;
  assign swaps = pair_i.swapped ^ usage.accumulates;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      recipe_1_q     <= recipe;
      multiplier_1_q <= multiplier;
    end
    recipe_2_q   <= recipe_1_q;
    recipe_3_q   <= recipe_2_q;
    recipe_4_q   <= recipe_3_q;
    constant_3_q <= constant_3_d;
  end

  ///////////
  // Lanes //
  ///////////

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    /////////////////////
    // Stage 1: centre //
    /////////////////////

    logic signed [OutputBits-1:0]  sum_byte;
    logic signed [OutputBits-1:0]  side_byte;
    logic                          swapped;
    logic signed [OutputBits-1:0]  scaled_byte;
    logic signed [OutputBits-1:0]  other_byte;
    logic signed [CentredBits-1:0] scaled_1_q;
    logic signed [CentredBits-1:0] other_1_q;

    assign sum_byte    = low_bytes_i[i*OutputBits +: OutputBits];
    assign side_byte   = operands_i[i*OutputBits +: OutputBits];
    assign swapped     = picks ? (sum_byte < side_byte) == (combine_i == pecring_pkg::CombineMax) :
                         swaps;
    assign scaled_byte = swapped ? side_byte : sum_byte;
    assign other_byte  = swapped ? sum_byte : side_byte;

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        scaled_1_q <= CentredBits'($signed(scaled_term.inverted ? ~scaled_byte : scaled_byte)) +
                      $signed(scaled_term.offset);
        other_1_q  <= CentredBits'($signed(other_term.inverted ? ~other_byte : other_byte)) +
                      $signed(other_term.offset);
      end
    end

    ///////////////////////
    // Stage 2: multiply //
    ///////////////////////

    logic signed [DoubleBits:0]    factor;
    logic signed [ProductBits-1:0] product_2_q;
    logic                          negative_2_q;
    logic signed [CentredBits-1:0] other_2_q;

    assign factor = (recipe_1_q.multiplies || (recipe_1_q.slopes && scaled_1_q[CentredBits-1])) ?
                    (DoubleBits+1)'(other_1_q) << ProductPoint : $signed({1'b0, multiplier_1_q});

    always_ff @(posedge clk_i) begin
      product_2_q  <= ProductBits'(scaled_1_q) * ProductBits'(factor);
      negative_2_q <= scaled_1_q[CentredBits-1];
      other_2_q    <= other_1_q;
    end

    ////////////////////
    // Stage 3: shift //
    ////////////////////

    // TFLite's first rounding moves the product away from zero by half of that rounding's unit.
    logic [CentredBits+AddHeadroom+DoubleBits-AddHeadroom-1:0] nudge;
    logic signed [ProductBits+GuardBits-1:0]                   guarded;
    assign nudge   = recipe_2_q.adds ? {{(CentredBits+AddHeadroom){negative_2_q}}, 1'b1, 10'd0} :
                     recipe_2_q.squares ?
                     {{(CentredBits+SquareHeadroom){negative_2_q}}, 1'b1, 23'd0} : '0;
    assign guarded = {$unsigned(product_2_q) + nudge, GuardBits'(0)};

    // The last bit tells whether the shift lost any.
    logic                                    lost;
    logic signed [ProductBits+GuardBits-1:0] shifted_3_q;
    logic signed [CentredBits-1:0]           other_3_q;
    logic                                    by_bias_3_q;

    assign lost = |($unsigned(guarded) & ~({(ProductBits+GuardBits){1'b1}} << recipe_2_q.shift));

    always_ff @(posedge clk_i) begin
      shifted_3_q <= (guarded >>> recipe_2_q.shift) | $signed((ProductBits+GuardBits)'(lost));
      other_3_q   <= other_2_q;
      by_bias_3_q <= recipe_2_q.by_bias || (recipe_2_q.slopes && !negative_2_q);
    end

    //////////////////
    // Stage 4: add //
    //////////////////

    logic signed [TermBits-1:0] other_halved;
    logic signed [TermBits-1:0] sum_4_q;
    logic                       by_bias_4_q;

    assign other_halved = recipe_3_q.adds ? TermBits'(other_3_q) << (IntegerPoint+AddHeadroom-1) :
                          recipe_3_q.squares ?
                          TermBits'(other_3_q) << (IntegerPoint+SquareHeadroom-1) : TermBits'(0);

    always_ff @(posedge clk_i) begin
      sum_4_q     <= TermBits'(shifted_3_q) + (other_halved | $signed(constant_3_q));
      by_bias_4_q <= by_bias_3_q;
    end

    ///////////////////////////////////////////////
    // Stage 5: round to an integer or a float32 //
    ///////////////////////////////////////////////

    logic signed [TermBits-1:0] rounded;

    pecring_float_rounder u_float (
      .value_i  (sum_4_q),
      .enable_i (recipe_4_q.rounds),
      .rounded_o(rounded)
    );

    logic signed [TermBits-1:0] term_5_q;
    logic                       by_bias_5_q;
    assign term_by_bias_o[i] = by_bias_5_q;
    assign term_values_o[i*TotalBits +: TotalBits] = term_5_q;

    always_ff @(posedge clk_i) begin
      term_5_q    <= recipe_4_q.floats ? rounded : TotalBits'($signed(sum_4_q >>> IntegerPoint));
      by_bias_5_q <= by_bias_4_q;
    end
  end

  logic unused_constants;
  assign unused_constants = ^{other_term.multiplier, other_term.shift, recipe_4_q};

endmodule
