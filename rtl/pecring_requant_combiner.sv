// Makes one number of the two bytes of an element-wise operator, in 5 stages: centre, multiply one
// by its scale or by the other, shift, add, round. In float32 each pass gives one input's term, and
// the scaler adds them.
module pecring_requant_combiner #(
  localparam int unsigned StepLanes = pecring_pkg::StepLanes,
  localparam int unsigned TotalBits = pecring_pkg::TotalBits
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           valid_i,
  input  logic [1:0]                     pass_i,
  input  logic [StepLanes*8-1:0]         low_bytes_i,
  input  logic [StepLanes*8-1:0]         operands_i,
  input  pecring_pkg::combine_e          combine_i,
  input  pecring_pkg::pair_t             pair_i,
  input  pecring_pkg::channel_t          channel_i,
  input  pecring_pkg::ending_t           ending_i,
  output logic                           holds_any_o,
  output logic                           holds_square_o,
  output logic                           square_collides_o,
  output logic                           term_valid_o,
  output logic [StepLanes*TotalBits-1:0] term_values_o,
  output logic [StepLanes-1:0]           term_by_bias_o,
  output pecring_pkg::term_use_t         term_usage_o
);

  localparam int unsigned TermShiftBits = pecring_pkg::TermShiftBits;

  ///////////////////////////////////
  // What travels beside the lanes //
  ///////////////////////////////////

  logic [4:0]             occupied_d, occupied_q;
  logic [3:0]             squaring_d, squaring_q;
  logic                   last_pass;
  pecring_pkg::scale_t    scale;
  pecring_pkg::term_use_t usage;
  pecring_pkg::term_use_t usage_1_q;
  pecring_pkg::term_use_t usage_2_q;
  pecring_pkg::term_use_t usage_3_q;
  pecring_pkg::term_use_t usage_4_q;
  pecring_pkg::term_use_t usage_5_q;

  assign occupied_d          = {occupied_q[3:0], valid_i};
  assign squaring_d          = {squaring_q[2:0],
                                valid_i && combine_i == pecring_pkg::CombineSquare};
  assign holds_any_o         = |occupied_q;
  assign holds_square_o      = |squaring_q;
  assign square_collides_o   = squaring_q[3];
  assign term_valid_o        = occupied_q[4];
  assign last_pass           = !((combine_i == pecring_pkg::CombineFloatAdd && pass_i != 2'd1) ||
                                 (combine_i == pecring_pkg::CombineFloatSubtract &&
                                  pass_i != 2'd2));
  assign scale.multiplier    = channel_i.multiplier;
  assign scale.exponent      = channel_i.exponent;
  assign usage.accumulates   = |pass_i;
  assign usage.lengthens     = pass_i == 2'd2;
  assign usage.squares       = combine_i == pecring_pkg::CombineSquare;
  assign usage.gives         = last_pass && combine_i != pecring_pkg::CombineSquare;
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
  // The pass's constants //
  //////////////////////////

  logic               later_pass;
  pecring_pkg::term_t scaled_term;
  logic [30:0]        multiplier;

  assign later_pass  = |pass_i;
  assign scaled_term = later_pass ? pair_i.second : pair_i.first;

  always_comb begin
    multiplier = channel_i.bias[30:0];
    if (combine_i == pecring_pkg::CombinePrelu || combine_i == pecring_pkg::CombineMax ||
        combine_i == pecring_pkg::CombineMin) begin
      multiplier = 31'h800;
    end else if (pass_i == 2'd2) begin
      multiplier = '0;
    end else if (combine_i == pecring_pkg::CombineFloatAdd ||
                 combine_i == pecring_pkg::CombineFloatSubtract) begin
      multiplier = {scaled_term.multiplier, 7'd0};
    end
  end

  pecring_pkg::combine_e    combine_1_q;
  pecring_pkg::combine_e    combine_2_q;
  pecring_pkg::combine_e    combine_3_q;
  pecring_pkg::combine_e    combine_4_q;
  logic [30:0]              multiplier_1_q;
  logic [TermShiftBits-1:0] shift_1_q;
  logic [TermShiftBits-1:0] shift_2_q;

  // A half makes the integer round. A negated term's ties go down, so it gets a unit less.
  logic negated_1_q;
  logic negated_2_q;

  // Of two fused multiply-adds, the second is rounded only after the scaler adds them.
  logic               rounds_1_q;
  logic               rounds_2_q;
  logic               rounds_3_q;
  logic               rounds_4_q;
  logic               swaps;
  pecring_pkg::term_t other_term;
  logic [44:0]        constant_3_q;

  assign swaps      = pair_i.swapped ^ later_pass;
  assign other_term = pair_i.second;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      combine_1_q    <= combine_i;
      multiplier_1_q <= multiplier;
      shift_1_q      <= scaled_term.shift;
      negated_1_q    <= scaled_term.inverted;
      rounds_1_q     <= !(combine_i == pecring_pkg::CombineFloatAdd && later_pass);
    end
    combine_2_q  <= combine_1_q;
    combine_3_q  <= combine_2_q;
    combine_4_q  <= combine_3_q;
    shift_2_q    <= shift_1_q;
    negated_2_q  <= negated_1_q;
    rounds_2_q   <= rounds_1_q;
    rounds_3_q   <= rounds_2_q;
    rounds_4_q   <= rounds_3_q;
    constant_3_q <= (combine_2_q == pecring_pkg::CombineFloatAdd ||
                     combine_2_q == pecring_pkg::CombineFloatSubtract) ?
                    ((combine_2_q == pecring_pkg::CombineFloatAdd && !usage_2_q.accumulates) ?
                     $unsigned(45'($signed(usage_2_q.bias)) <<
                               {usage_2_q.bias_exponent[4:3], 3'd0}) : '0) :
                    negated_2_q ? 45'h1fff : 45'h2000;
  end

  ///////////
  // Lanes //
  ///////////

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    /////////////////////
    // Stage 1: centre //
    /////////////////////

    logic signed [7:0] sum_byte;
    logic signed [7:0] side_byte;
    logic              swapped;
    logic signed [8:0] scaled_1_q;
    logic signed [8:0] other_1_q;
    logic signed [8:0] other_2_q;

    assign sum_byte  = low_bytes_i[i*8 +: 8];
    assign side_byte = operands_i[i*8 +: 8];
    assign swapped   = (combine_i == pecring_pkg::CombineMax ||
                        combine_i == pecring_pkg::CombineMin) ?
                       (sum_byte < side_byte) == (combine_i == pecring_pkg::CombineMax) : swaps;

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        scaled_1_q <= 9'($signed(scaled_term.inverted ? ~(swapped ? side_byte : sum_byte) :
                                 swapped ? side_byte : sum_byte)) + $signed(scaled_term.offset);
        other_1_q  <= 9'($signed(other_term.inverted ? ~(swapped ? sum_byte : side_byte) :
                                 swapped ? sum_byte : side_byte)) + $signed(other_term.offset);
      end
      other_2_q <= other_1_q;
    end

    ///////////////////////
    // Stage 2: multiply //
    ///////////////////////

    logic signed [31:0] factor;
    logic signed [39:0] product_2_q;
    logic               negative_2_q;

    assign factor = (combine_1_q == pecring_pkg::CombineMultiply ||
                     (combine_1_q == pecring_pkg::CombinePrelu && scaled_1_q[8])) ?
                    32'($signed({$unsigned(other_1_q), 11'd0})) : $signed({1'b0, multiplier_1_q});

    always_ff @(posedge clk_i) begin
      product_2_q  <= 40'(scaled_1_q) * 40'(factor);
      negative_2_q <= scaled_1_q[8];
    end

    ////////////////////
    // Stage 3: shift //
    ////////////////////

    // TFLite's first rounding moves the product away from zero by half of that rounding's unit.
    logic [39:0]        nudged;
    logic signed [42:0] guarded;
    assign nudged  = $unsigned(product_2_q) +
                     ((combine_2_q == pecring_pkg::CombineAdd) ? {{29{negative_2_q}}, 1'b1, 10'd0} :
                      (combine_2_q == pecring_pkg::CombineSquare) ?
                      {{16{negative_2_q}}, 1'b1, 23'd0} : '0);
    assign guarded = {nudged, 3'd0};

    // The last bit tells whether the shift lost any.
    logic               lost;
    logic signed [42:0] shifted_3_q;
    logic signed [8:0]  other_3_q;

    assign lost = |($unsigned(guarded) & ~({43{1'b1}} << shift_2_q));

    // A float difference is multiplied twice: by the low bits in the bias, and then by the rest.
    logic by_bias_3_q;

    always_ff @(posedge clk_i) begin
      shifted_3_q <= (guarded >>> shift_2_q) | $signed(43'(lost));
      other_3_q   <= other_2_q;
      by_bias_3_q <= (combine_2_q == pecring_pkg::CombinePrelu && !negative_2_q) ||
                     (combine_2_q == pecring_pkg::CombineFloatSubtract && !usage_2_q.gives);
    end

    //////////////////
    // Stage 4: add //
    //////////////////

    logic [44:0]        addend;
    logic signed [44:0] sum_4_q;
    logic               by_bias_4_q;

    assign addend = ((combine_3_q == pecring_pkg::CombineAdd) ? $unsigned(45'(other_3_q)) << 33 :
                     (combine_3_q == pecring_pkg::CombineSquare) ? $unsigned(45'(other_3_q)) << 20 :
                     '0) | constant_3_q;

    always_ff @(posedge clk_i) begin
      sum_4_q     <= 45'(shifted_3_q) + $signed(addend);
      by_bias_4_q <= by_bias_3_q;
    end

    ///////////////////////////////////////////////
    // Stage 5: round to an integer or a float32 //
    ///////////////////////////////////////////////

    logic signed [44:0] rounded;

    pecring_float_rounder u_float (
      .value_i  (sum_4_q),
      .enable_i (rounds_4_q),
      .rounded_o(rounded)
    );

    logic signed [44:0] term_5_q;
    logic               by_bias_5_q;
    assign term_by_bias_o[i] = by_bias_5_q;
    assign term_values_o[i*TotalBits +: TotalBits] = term_5_q;

    always_ff @(posedge clk_i) begin
      term_5_q    <= (combine_4_q == pecring_pkg::CombineFloatAdd ||
                      combine_4_q == pecring_pkg::CombineFloatSubtract) ? rounded :
                     TotalBits'($signed(sum_4_q[44:14]));
      by_bias_5_q <= by_bias_4_q;
    end
  end

  logic unused_constants;
  assign unused_constants = ^{other_term.multiplier, other_term.shift};

endmodule
