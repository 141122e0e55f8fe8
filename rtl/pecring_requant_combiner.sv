// SPDX-License-Identifier: Apache-2.0

// Makes one number of the two bytes of an element-wise operator, in 5 stages: centre, multiply one
// by its scale or by the other, shift, add, round. In float32 each pass gives one input's term, and
// the scaler adds them.
module pecring_requant_combiner #(
  localparam int unsigned AddHeadroom       = pecring_pkg::AddHeadroom,
  localparam int unsigned CentredBits       = pecring_pkg::CentredBits,
  localparam int unsigned DoubleBits        = pecring_pkg::DoubleBits,
  localparam int unsigned OutputBits        = pecring_pkg::OutputBits,
  localparam int unsigned PassBits          = pecring_pkg::PassBits,
  localparam int unsigned StepLanes         = pecring_pkg::StepLanes,
  localparam int unsigned TermPoint         = pecring_pkg::TermPoint,
  localparam int unsigned TotalBits         = pecring_pkg::TotalBits,
  localparam int unsigned Stages            = 5,
  localparam int unsigned ProductPoint      = DoubleBits-AddHeadroom,
  localparam int unsigned GuardBits         = TermPoint-DoubleBits,
  localparam int unsigned ProductBits       = CentredBits+DoubleBits,
  localparam int unsigned IntegerPoint      = ProductPoint+GuardBits,
  localparam int unsigned ConstantShiftStep = 8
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

  localparam int unsigned FloatBits             = pecring_pkg::FloatBits;
  localparam int unsigned FloatSumBits          = pecring_pkg::FloatSumBits;
  localparam int unsigned ScalerStages          = pecring_pkg::ScalerStages;
  localparam int unsigned SquareHeadroom        = pecring_pkg::SquareHeadroom;
  localparam int unsigned Log2ConstantShiftStep = $clog2(ConstantShiftStep);

  // The multiplier that passes a byte on.
  localparam logic [DoubleBits-1:0] One = DoubleBits'(2**ProductPoint);
  // Rounds to an integer, with ties up.
  localparam logic [FloatSumBits-1:0] HalfUp = FloatSumBits'(2**(IntegerPoint-1));
  // With ties down, as a negated term needs.
  localparam logic [FloatSumBits-1:0] HalfDown = FloatSumBits'(2**(IntegerPoint-1)-1);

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
    if (occupied_q[0]) begin
      usage_2_q <= usage_1_q;
    end
    if (occupied_q[1]) begin
      usage_3_q <= usage_2_q;
    end
    if (occupied_q[2]) begin
      usage_4_q <= usage_3_q;
    end
    if (occupied_q[3]) begin
      usage_5_q <= usage_4_q;
    end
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
  pecring_pkg::lane_op_t op;
  pecring_pkg::lane_op_t op_1_q;
  pecring_pkg::lane_op_t op_2_q;
  pecring_pkg::lane_op_t op_3_q;
  pecring_pkg::lane_op_t op_4_q;
  logic [DoubleBits-1:0] multiplier;

  assign op.shift      = scaled_term.shift;
  assign op.negated    = scaled_term.inverted;
  assign op.multiplies = combine_i == pecring_pkg::CombineMultiply;
  assign op.slopes     = combine_i == pecring_pkg::CombinePrelu;
  assign op.adds       = combine_i == pecring_pkg::CombineAdd;
  assign op.squares    = usage.squares;
  assign op.floats     = combine_i == pecring_pkg::CombineFloatAdd ||
                         combine_i == pecring_pkg::CombineFloatSubtract;
  assign op.starts     = combine_i == pecring_pkg::CombineFloatAdd && !usage.accumulates;
  assign op.rounds     = combine_i == pecring_pkg::CombineFloatSubtract || !usage.accumulates;
  assign op.by_bias    = combine_i == pecring_pkg::CombineFloatSubtract && !usage.gives;

  always_comb begin
    multiplier = (picks || op.slopes) ? One : usage.bias[DoubleBits-1:0];
    // The pass that only lengthens the scaler's multiplier adds nothing.
    if (op.floats) begin
      multiplier = usage.lengthens ? '0 : {scaled_term.multiplier, {(DoubleBits-FloatBits){1'b0}}};
    end
  end

  logic [DoubleBits-1:0]   multiplier_1_q;
  logic [FloatSumBits-1:0] constant;

  always_comb begin
    constant = op_2_q.negated ? HalfDown : HalfUp;
    if (op_2_q.floats) begin
      constant = op_2_q.starts ?
                 $unsigned(FloatSumBits'($signed(usage_2_q.bias)) <<
                           {usage_2_q.bias_exponent[Log2ConstantShiftStep +: 2],
                            {Log2ConstantShiftStep{1'b0}}}) : '0;
    end
  end

  logic [FloatSumBits-1:0] constant_3_q;
  logic                    swaps;
  assign swaps = pair_i.swapped ^ usage.accumulates;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      op_1_q         <= op;
      multiplier_1_q <= multiplier;
    end
    if (occupied_q[0]) begin
      op_2_q <= op_1_q;
    end
    if (occupied_q[1]) begin
      op_3_q       <= op_2_q;
      constant_3_q <= constant;
    end
    if (occupied_q[2]) begin
      op_4_q <= op_3_q;
    end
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
    logic signed [CentredBits-1:0] scaled;
    logic                          multiplies_1_q;
    logic signed [CentredBits-1:0] scaled_1_q;
    logic signed [CentredBits-1:0] other_1_q;

    assign sum_byte    = low_bytes_i[i*OutputBits +: OutputBits];
    assign side_byte   = operands_i[i*OutputBits +: OutputBits];
    assign swapped     = picks ? (sum_byte < side_byte) == (combine_i == pecring_pkg::CombineMax) :
                         swaps;
    assign scaled_byte = swapped ? side_byte : sum_byte;
    assign other_byte  = swapped ? sum_byte : side_byte;
    assign scaled      = CentredBits'($signed(scaled_term.inverted ? ~scaled_byte : scaled_byte)) +
                         $signed(scaled_term.offset);

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        multiplies_1_q <= op.multiplies || (op.slopes && scaled[CentredBits-1]);
        scaled_1_q     <= scaled;
        other_1_q      <= CentredBits'($signed(other_term.inverted ? ~other_byte : other_byte)) +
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

    assign factor = multiplies_1_q ? (DoubleBits+1)'(other_1_q) << ProductPoint :
                    $signed({1'b0, multiplier_1_q});

    always_ff @(posedge clk_i) begin
      if (occupied_q[0]) begin
        product_2_q  <= ProductBits'(scaled_1_q) * ProductBits'(factor);
        negative_2_q <= scaled_1_q[CentredBits-1];
        other_2_q    <= other_1_q;
      end
    end

    ////////////////////
    // Stage 3: shift //
    ////////////////////

    // TFLite's first rounding moves the product away from zero by half of that rounding's unit.
    logic [CentredBits+AddHeadroom+DoubleBits-AddHeadroom-1:0] nudge;
    logic signed [ProductBits+GuardBits-1:0]                   guarded;
    assign nudge   = op_2_q.adds ?
                     {{(CentredBits+AddHeadroom){negative_2_q}}, 1'b1,
                      {(DoubleBits-AddHeadroom-1){1'b0}}} :
                     op_2_q.squares ?
                     {{(CentredBits+SquareHeadroom){negative_2_q}}, 1'b1,
                      {(DoubleBits-SquareHeadroom-1){1'b0}}} : '0;
    assign guarded = {$unsigned(product_2_q) + nudge, {GuardBits{1'b0}}};

    // The last bit tells whether the shift lost any.
    logic                                    lost;
    logic signed [ProductBits+GuardBits-1:0] shifted_3_q;
    logic signed [CentredBits-1:0]           other_3_q;
    logic                                    by_bias_3_q;

    assign lost = |($unsigned(guarded) & ~({(ProductBits+GuardBits){1'b1}} << op_2_q.shift));

    always_ff @(posedge clk_i) begin
      if (occupied_q[1]) begin
        shifted_3_q <= (guarded >>> op_2_q.shift) | $signed((ProductBits+GuardBits)'(lost));
        other_3_q   <= other_2_q;
        by_bias_3_q <= op_2_q.by_bias || (op_2_q.slopes && !negative_2_q);
      end
    end

    //////////////////
    // Stage 4: add //
    //////////////////

    logic signed [FloatSumBits-1:0] other_halved;
    logic signed [FloatSumBits-1:0] sum_4_q;
    logic                           by_bias_4_q;

    assign other_halved = op_3_q.adds ? FloatSumBits'(other_3_q) << (IntegerPoint+AddHeadroom-1) :
                          op_3_q.squares ?
                          FloatSumBits'(other_3_q) << (IntegerPoint+SquareHeadroom-1) : 45'sd0;

    always_ff @(posedge clk_i) begin
      if (occupied_q[2]) begin
        sum_4_q     <= FloatSumBits'(shifted_3_q) + (other_halved | $signed(constant_3_q));
        by_bias_4_q <= by_bias_3_q;
      end
    end

    ///////////////////////////////////////////////
    // Stage 5: round to an integer or a float32 //
    ///////////////////////////////////////////////

    logic signed [FloatSumBits-1:0] rounded;

    pecring_float_rounder u_float (
      .value_i  (sum_4_q),
      .enable_i (op_4_q.rounds),
      .rounded_o(rounded)
    );

    logic signed [FloatSumBits-1:0] term_5_q;
    logic                           by_bias_5_q;
    assign term_by_bias_o[i] = by_bias_5_q;
    assign term_values_o[i*TotalBits +: TotalBits] = term_5_q;

    always_ff @(posedge clk_i) begin
      if (occupied_q[3]) begin
        term_5_q    <= op_4_q.floats ? rounded : sum_4_q >>> IntegerPoint;
        by_bias_5_q <= by_bias_4_q;
      end
    end
  end

  logic unused_constants;
  assign unused_constants = ^{other_term.multiplier, other_term.shift, op_4_q};

endmodule
