// SPDX-License-Identifier: Apache-2.0

// Turns steps of sums into 16-bit values, one a cycle, or one in two cycles with a long multiplier.
// No stage stalls or keeps the layer's constants: it holds an instruction's last step until it is
// empty.
module pecring_wide_unit #(
  localparam int unsigned ChannelWidth     = pecring_pkg::ChannelWidth,
  localparam int unsigned LaneTotalBits    = pecring_pkg::LaneTotalBits,
  localparam int unsigned StepLanes        = pecring_pkg::StepLanes,
  localparam int unsigned WideBits         = pecring_pkg::WideBits,
  localparam int unsigned WideResultValues = pecring_pkg::WideResultValues,
  localparam int unsigned WideSumBits      = pecring_pkg::WideSumBits,
  localparam int unsigned Headroom         = 15,
  localparam int unsigned ShortBits        = 15,
  localparam int unsigned LongBits         = 31,
  localparam int unsigned ProductBits      = WideSumBits+WideBits,
  localparam int unsigned SegmentBits      = 9,
  localparam int unsigned Places           = 16
) (
  input  logic                                 clk_i,
  input  logic                                 rst_ni,

  // A step, whether it ends its block, and whether it ends its instruction
  input  logic                                 in_valid_i,
  output logic                                 in_ready_o,
  input  logic [StepLanes*LaneTotalBits-1:0]   sums_i,
  input  logic [StepLanes*8-1:0]               operands_i,
  input  logic [StepLanes*ChannelWidth-1:0]    channels_i,
  input  pecring_pkg::finish_t                 finish_i,
  input  logic                                 last_i,
  input  logic                                 closes_i,

  // A block of paired lanes or a step of single ones, with no back-pressure
  output logic                                 out_valid_o,
  output logic [WideResultValues*WideBits-1:0] values_o
);

  localparam int unsigned ExponentBits      = pecring_pkg::ExponentBits;
  localparam int unsigned LevelBits         = pecring_pkg::LevelBits;
  localparam int unsigned LogisticEntryBits = pecring_pkg::LogisticEntryBits;
  localparam int unsigned LogisticSlopeBits = pecring_pkg::LogisticSlopeBits;
  localparam int unsigned MultiplierBits    = pecring_pkg::MultiplierBits;
  localparam int unsigned SpareBiasBits     = pecring_pkg::SpareBiasBits;
  localparam int unsigned WideTermBits      = pecring_pkg::WideTermBits;
  localparam int unsigned Log2Places        = $clog2(Places);
  localparam int unsigned Log2StepLanes     = $clog2(StepLanes);

  pecring_pkg::wide_constants_t constants;
  logic                         long_multiplier;
  logic                         combines;

  assign constants       = finish_i.pair;
  assign long_multiplier = finish_i.wide == pecring_pkg::WideOpScale ||
                           finish_i.wide == pecring_pkg::WideOpMultiply ||
                           finish_i.wide == pecring_pkg::WideOpAdd ||
                           finish_i.wide == pecring_pkg::WideOpSubtract ||
                           finish_i.wide == pecring_pkg::WideOpSubtractFrom;
  assign combines        = finish_i.wide == pecring_pkg::WideOpMultiply ||
                           finish_i.wide == pecring_pkg::WideOpAdd ||
                           finish_i.wide == pecring_pkg::WideOpSubtract ||
                           finish_i.wide == pecring_pkg::WideOpSubtractFrom ||
                           finish_i.wide == pecring_pkg::WideOpMax ||
                           finish_i.wide == pecring_pkg::WideOpMin;

  ///////////////////
  // Taking a step //
  ///////////////////

  logic                     second_pass_d, second_pass_q;
  logic                     emptying_d, emptying_q;
  logic                     busy;
  logic                     takes;
  logic                     gives;
  logic [Log2StepLanes-1:0] next_lane_d, next_lane_q;
  logic [Log2StepLanes-1:0] lane;
  logic                     last_lane;
  logic [Log2StepLanes-1:0] even_lane;
  logic [LaneTotalBits-1:0] sum;
  logic [LaneTotalBits-1:0] even_sum;
  logic [15:0]              operand;
  logic                     step_ends;
  pecring_pkg::wide_pass_t  taken;
  pecring_pkg::channel_t    channel;

  assign lane          = next_lane_q | Log2StepLanes'(finish_i.paired);
  assign last_lane     = lane == Log2StepLanes'(StepLanes-1);
  assign next_lane_d   = (takes && gives) ? (last_lane ? '0 : lane + 1'b1) : next_lane_q;
  assign even_lane     = lane & ~2'd1;
  assign sum           = sums_i[lane*LaneTotalBits +: LaneTotalBits];
  assign even_sum      = sums_i[even_lane*LaneTotalBits +: LaneTotalBits];
  assign operand       = {operands_i[lane*8 +: 8], operands_i[even_lane*8 +: 8]};
  assign takes         = in_valid_i && !emptying_q;
  assign gives         = !long_multiplier || second_pass_q || 1'b0;
  assign second_pass_d = takes ? !gives : second_pass_q;
  assign step_ends     = takes && gives && last_lane;
  assign emptying_d    = emptying_q ? busy : step_ends && closes_i;
  assign in_ready_o    = emptying_q ? !busy : step_ends && !closes_i;
  assign taken.valid   = takes && !1'b0;
  assign taken.gives   = gives;
  assign taken.ends    = last_lane && (last_i || !finish_i.paired);
  assign channel       = channels_i[lane*ChannelWidth +: ChannelWidth];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      second_pass_q <= 1'b0;
      emptying_q    <= 1'b0;
      next_lane_q   <= '0;
    end else begin
      second_pass_q <= second_pass_d;
      emptying_q    <= emptying_d;
      next_lane_q   <= next_lane_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      holds_an_instructions_last_step: cover (emptying_q);
    end
  end
`endif

  ////////////////////////////
  // Element-wise operators //
  ////////////////////////////

  pecring_pkg::wide_pass_t offered;
  pecring_pkg::wide_pass_t centred_pass_q;
  pecring_pkg::wide_pass_t partial_pass_q;
  pecring_pkg::wide_pass_t term_pass_q;

  assign offered.valid = taken.valid && combines;
  assign offered.gives = taken.gives;
  assign offered.ends  = taken.ends;

  // The lanes took 128 off the low byte.
  logic signed [WideBits:0] second_term;
  assign second_term = (finish_i.wide == pecring_pkg::WideOpSubtract) ?
                       (WideBits+1)'($signed(constants.second_zero)) -
                       (WideBits+1)'($signed(operand)) :
                       (WideBits+1)'($signed(operand)) -
                       (WideBits+1)'($signed(constants.second_zero));

  // A product is raised by the headroom, as a term's multiplier is.
  logic signed [WideBits:0]   first_centred_q;
  logic signed [WideBits:0]   second_centred_q;
  logic [WideBits+Headroom:0] factor_centred_q;
  logic signed [WideBits*2:0] low_partial_q;
  logic signed [WideBits*2:0] high_partial_q;
  logic signed [WideBits:0]   second_partial_q;
  logic                       nudges_partial_q;
  logic                       negative_partial_q;

  // A term that is shifted is rounded twice. The first rounding moves it away from zero.
  logic signed [WideBits*2+1:0] product_term_q;
  logic signed [WideBits:0]     second_term_q;

  // The last bit of the shifted term rounds it, as a carry.
  logic signed [WideBits*2+1:0] shifted_term;
  logic                         unused_term_fraction;
  assign shifted_term         = product_term_q >>> constants.shift;
  assign unused_term_fraction = ^low_partial_q[14:0];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      centred_pass_q <= '0;
      partial_pass_q <= '0;
      term_pass_q    <= '0;
    end else begin
      centred_pass_q <= offered;
      partial_pass_q <= centred_pass_q;
      term_pass_q    <= partial_pass_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (offered.valid) begin
      first_centred_q  <= (WideBits+1)'($signed({sum[7:0], !even_sum[7], even_sum[6:0]})) -
                          (WideBits+1)'($signed(constants.first_zero));
      second_centred_q <= second_term;
      factor_centred_q <= (finish_i.wide == pecring_pkg::WideOpMultiply) ?
                          {$unsigned(second_term), {Headroom{1'b0}}} : channel.bias;
    end
    if (centred_pass_q.valid) begin
      low_partial_q      <= (WideBits*2+1)'(first_centred_q) *
                            (WideBits*2+1)'($signed({1'b0, factor_centred_q[WideBits-1:0]}));
      high_partial_q     <= (WideBits*2+1)'(first_centred_q) *
                            (WideBits*2+1)'($signed(factor_centred_q[WideBits +: WideBits]));
      second_partial_q   <= ((first_centred_q > second_centred_q) ?
                             finish_i.wide == pecring_pkg::WideOpMax :
                             finish_i.wide == pecring_pkg::WideOpMin) ? first_centred_q :
                            second_centred_q;
      nudges_partial_q   <= |constants.shift;
      negative_partial_q <= first_centred_q[WideBits] && (|constants.shift);
    end
    if (partial_pass_q.valid) begin
      product_term_q <= {$unsigned(high_partial_q), 1'b0} +
                        $unsigned(WideTermBits'($signed(low_partial_q[Headroom +: WideBits+2]))) +
                        {{(WideTermBits-1){negative_partial_q}}, nudges_partial_q};
      second_term_q  <= second_partial_q;
    end
  end

  /////////////
  // Scaling //
  /////////////

  pecring_pkg::wide_pass_t entering;
  pecring_pkg::wide_pass_t terms_pass_q;
  pecring_pkg::wide_pass_t total_pass_q;
  pecring_pkg::wide_pass_t parts_pass_q;
  pecring_pkg::wide_pass_t product_pass_q;
  pecring_pkg::wide_pass_t doubled_pass_q;
  pecring_pkg::wide_pass_t level_pass_q;

  assign entering = combines ? term_pass_q : taken;

  // A long multiplier's low half comes first.
  logic signed [LaneTotalBits-1:0] high_terms_q;
  logic signed [WideBits*2+1:0]    low_terms_q;
  logic signed [WideSumBits-1:0]   bias_terms_q;
  logic [ShortBits:0]              half_terms_q;
  logic signed [ExponentBits-1:0]  exponent_terms_q;
  logic signed [WideSumBits-1:0]   value_total_q;
  logic [ShortBits:0]              half_total_q;
  logic [ExponentBits-1:0]         shift_total_q;
  logic                            nudges_total_q;
  logic [WideBits*2-1:0]           low_parts_q;
  logic [WideBits*2-1:0]           middle_parts_q;
  logic [WideBits*2-1:0]           high_parts_q;
  logic [ExponentBits-1:0]         shift_parts_q;
  logic                            nudges_parts_q;
  logic                            lengthens_parts_q;
  logic                            negative_parts_q;

  // TFLite's first rounding moves the product away from zero by half of that rounding's unit.
  logic signed [ProductBits-1:0] product_d, product_q;
  logic [ProductBits-1:0]        earlier;
  logic [ExponentBits-1:0]       product_shift_q;

  assign earlier   = lengthens_parts_q ? $unsigned(product_q >>> WideBits) :
                     nudges_parts_q ?
                     {{(ProductBits-LongBits){negative_parts_q}}, 1'b1, {(LongBits-1){1'b0}}} : '0;
  assign product_d = parts_pass_q.valid ?
                     $signed({high_parts_q, low_parts_q} +
                             {{WideBits{1'b0}}, middle_parts_q, {WideBits{1'b0}}} + earlier) :
                     product_q;

  // One bit more than the result is kept, to round with.
  logic signed [ProductBits-1:0]  shifted;
  logic [ProductBits-LevelBits:0] above;
  logic signed [LevelBits-1:0]    doubled_q;
  logic signed [LevelBits-1:0]    level_q;

  assign shifted = product_q >>> product_shift_q;
  assign above   = shifted[LevelBits-1 +: ProductBits-LevelBits+1];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      terms_pass_q   <= '0;
      total_pass_q   <= '0;
      parts_pass_q   <= '0;
      product_pass_q <= '0;
      doubled_pass_q <= '0;
      level_pass_q   <= '0;
    end else begin
      terms_pass_q   <= entering;
      total_pass_q   <= terms_pass_q;
      parts_pass_q   <= total_pass_q;
      product_pass_q <= parts_pass_q;
      doubled_pass_q <= product_pass_q;
      level_pass_q   <= doubled_pass_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (entering.valid) begin
      high_terms_q     <= combines ?
                          ((finish_i.wide == pecring_pkg::WideOpMultiply) ? 32'sd0 :
                           LaneTotalBits'($signed({$unsigned(second_term_q),
                                                   {(Headroom-9){1'b0}}}))) :
                          $signed(finish_i.paired ? sum : '0);
      low_terms_q      <= combines ?
                          ((finish_i.wide == pecring_pkg::WideOpMultiply) ? shifted_term :
                           $signed($unsigned(shifted_term >>> 1) ^
                                   {WideTermBits{finish_i.wide ==
                                                 pecring_pkg::WideOpSubtractFrom}})) :
                          WideTermBits'($signed(finish_i.paired ? even_sum : sum));
      bias_terms_q     <= combines ?
                          $signed(WideSumBits'(finish_i.wide != pecring_pkg::WideOpMultiply &&
                                               (shifted_term[0] ^
                                                (finish_i.wide ==
                                                 pecring_pkg::WideOpSubtractFrom)))) :
                          $signed({long_multiplier ?
                                   $unsigned((WideSumBits-32)'($signed(channel.multiplier[SpareBiasBits-1:0]))) :
                                   channel.multiplier[WideSumBits-33:0], channel.bias});
      half_terms_q     <= entering.gives ?
                          {1'b0, channel.multiplier[MultiplierBits-ShortBits +: ShortBits]} :
                          channel.multiplier[MultiplierBits-LongBits +: WideBits];
      exponent_terms_q <= channel.exponent;
    end
    if (terms_pass_q.valid) begin
      value_total_q  <= WideSumBits'($signed({$unsigned(high_terms_q), 8'd0})) +
                        WideSumBits'(low_terms_q) + bias_terms_q;
      half_total_q   <= half_terms_q;
      shift_total_q  <= 6'd14 - $unsigned(exponent_terms_q);
      nudges_total_q <= long_multiplier && finish_i.rounding == pecring_pkg::RoundingDouble &&
                        exponent_terms_q[ExponentBits-1];
    end
    if (total_pass_q.valid) begin
      low_parts_q       <= (WideBits*2)'(value_total_q[WideBits-1:0]) * (WideBits*2)'(half_total_q);
      middle_parts_q    <= (WideBits*2)'(value_total_q[WideBits +: WideBits]) *
                           (WideBits*2)'(half_total_q);
      high_parts_q      <= (WideBits*2)'($signed(value_total_q[WideBits*2 +: WideBits])) *
                           $signed((WideBits*2)'(half_total_q));
      shift_parts_q     <= shift_total_q;
      nudges_parts_q    <= nudges_total_q;
      lengthens_parts_q <= long_multiplier && total_pass_q.gives;
      negative_parts_q  <= value_total_q[WideSumBits-1];
    end
    product_q <= product_d;
    if (parts_pass_q.valid) begin
      product_shift_q <= shift_parts_q;
    end
    if (product_pass_q.valid && product_pass_q.gives) begin
      doubled_q <= ((&above) || above == '0) ? shifted[LevelBits-1:0] :
                   {shifted[ProductBits-1], {(LevelBits-1){!shifted[ProductBits-1]}}};
    end
    if (doubled_pass_q.valid && doubled_pass_q.gives) begin
      level_q <= (doubled_q >>> 1) + LevelBits'($signed(constants.zero)) +
                 $signed(LevelBits'(doubled_q[0]));
    end
  end

  ///////////////////////
  // Logistic and tanh //
  ///////////////////////

  logic                         curves;
  pecring_pkg::wide_pass_t      wanted;
  pecring_pkg::wide_pass_t      position_pass_q;
  pecring_pkg::wide_pass_t      line_pass_q;
  pecring_pkg::wide_pass_t      height_pass_q;
  logic [LevelBits-1:0]         magnitude;
  logic [LevelBits-1:0]         value_position_q;
  logic                         negative_position_q;
  logic [WideBits-2:0]          base;
  logic [LogisticSlopeBits-1:0] slope;

  assign curves       = finish_i.wide == pecring_pkg::WideOpLogistic ||
                        finish_i.wide == pecring_pkg::WideOpTanh;
  assign wanted.valid = level_pass_q.valid && curves;
  assign wanted.gives = level_pass_q.gives;
  assign wanted.ends  = level_pass_q.ends;
  assign magnitude    = level_q[LevelBits-1] ? -level_q : level_q;

  pecring_logistic_table u_logistic_table (
    .entry_i(value_position_q[SegmentBits +: LogisticEntryBits]),
    .base_o (base),
    .slope_o(slope)
  );

  logic [WideBits-2:0]               base_line_q;
  logic [LogisticSlopeBits-1:0]      slope_line_q;
  logic [SegmentBits-1:0]            fraction_line_q;
  logic                              beyond_line_q;
  logic                              negative_line_q;
  logic [WideBits-1+SegmentBits-1:0] height;
  logic [WideBits-2:0]               steps_height_q;
  logic                              negative_height_q;
  logic                              unused_height_fraction;

  assign height = {base_line_q, {SegmentBits{1'b0}}} +
                  (WideBits-1+SegmentBits)'({finish_i.wide != pecring_pkg::WideOpTanh,
                                             finish_i.wide == pecring_pkg::WideOpTanh,
                                             {(SegmentBits-1){1'b0}}}) +
                  (WideBits-1+SegmentBits)'(fraction_line_q) *
                  (WideBits-1+SegmentBits)'(slope_line_q);
  assign unused_height_fraction = ^height[8:0];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      position_pass_q <= '0;
      line_pass_q     <= '0;
      height_pass_q   <= '0;
    end else begin
      position_pass_q <= wanted;
      line_pass_q     <= position_pass_q;
      height_pass_q   <= line_pass_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (wanted.valid) begin
      value_position_q    <= (finish_i.wide == pecring_pkg::WideOpTanh) ? magnitude << 1 :
                             magnitude;
      negative_position_q <= level_q[LevelBits-1];
    end
    if (position_pass_q.valid) begin
      base_line_q     <= base;
      slope_line_q    <= slope;
      fraction_line_q <= value_position_q[SegmentBits-1:0];
      beyond_line_q   <= (|value_position_q[SegmentBits+LogisticEntryBits +: LevelBits-SegmentBits-LogisticEntryBits]) ||
                         (&value_position_q[SegmentBits +: LogisticEntryBits]);
      negative_line_q <= negative_position_q;
    end
    if (line_pass_q.valid) begin
      steps_height_q    <= beyond_line_q ? {(WideBits-1){1'b1}} :
                           (finish_i.wide == pecring_pkg::WideOpTanh) ?
                           height[SegmentBits +: WideBits-1] :
                           {1'b1, height[SegmentBits+1 +: WideBits-2]};
      negative_height_q <= negative_line_q;
    end
  end

  ////////////////
  // The result //
  ////////////////

  logic [WideBits-1:0]                  value;
  pecring_pkg::wide_pass_t              leaving;
  logic                                 arrives;
  logic [Log2Places-1:0]                place_d, place_q;
  logic [WideResultValues*WideBits-1:0] values_q;

  assign value   = curves ?
                   (negative_height_q ?
                    {finish_i.wide != pecring_pkg::WideOpTanh, {(WideBits-1){1'b0}}} -
                    {1'b0, steps_height_q} : {1'b0, steps_height_q}) :
                   $unsigned(WideBits'((level_q < LevelBits'($signed(constants.min))) ?
                                       $signed(constants.min) :
                                       (level_q > LevelBits'($signed(constants.max))) ?
                                       $signed(constants.max) : WideBits'(level_q)));
  assign leaving = curves ? height_pass_q : level_pass_q;
  assign arrives = leaving.valid && leaving.gives;
  assign place_d = arrives ? (leaving.ends ? '0 : place_q + 1'b1) : place_q;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < WideResultValues; i++) begin
      if (arrives && place_q == Log2Places'(i)) begin
        values_q[i*WideBits +: WideBits] <= value;
      end
    end
  end

  logic complete_q;
  logic unused_fields;
  assign values_o      = values_q;
  assign out_valid_o   = complete_q;
  assign busy          = centred_pass_q.valid || partial_pass_q.valid || term_pass_q.valid ||
                         terms_pass_q.valid || total_pass_q.valid || parts_pass_q.valid ||
                         product_pass_q.valid || doubled_pass_q.valid || level_pass_q.valid ||
                         position_pass_q.valid || line_pass_q.valid || height_pass_q.valid ||
                         complete_q;
  assign unused_fields = ^finish_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      place_q    <= '0;
      complete_q <= 1'b0;
    end else begin
      place_q    <= place_d;
      complete_q <= arrives && leaving.ends;
    end
  end

endmodule
