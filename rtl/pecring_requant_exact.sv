// Redoes the product of each lane in doubt, lowest first, with every rounding of the reference
// runtime. Its inputs hold still meanwhile. The solution leaves out the zero point, and saturates.
module pecring_requant_exact #(
  localparam int unsigned StepLanes   = pecring_pkg::StepLanes,
  localparam int unsigned ProblemBits = 78
) (
  input  logic                             clk_i,
  input  logic                             rst_ni,
  input  logic [StepLanes-1:0]             doubts_i,
  input  logic [StepLanes*ProblemBits-1:0] problems_i,
  input  pecring_pkg::requant_recipe_t     recipe_i,
  input  logic signed [7:0]                zero_i,
  input  pecring_pkg::rounding_e           rounding_i,
  input  logic                             as_uint8_i,
  input  logic                             adds_i,
  output logic [StepLanes-1:0]             solved_o,
  output logic signed [10:0]               solution_o
);

  logic signed [71:0] total_d, total_q;
  logic signed [39:0] whole;
  logic signed [5:0]  right_shift;

  assign whole = total_q[70:31];

  always_ff @(posedge clk_i) begin
    total_q <= total_d;
  end

  //////////////
  // Routines //
  //////////////

  pecring_pkg::exact_step_t step_d, step_q;
  logic [6:0]               line_d, line_q;
  logic signed [5:0]        count_d, count_q;
  logic [6:0]               entry;
  logic [6:0]               next_line;
  logic [9:0]               next_step;

  assign next_line = (step_q.action == pecring_pkg::ExactIdle) ? entry : line_q + 7'd1;

  always_comb begin
    entry = '0;
    if (rounding_i == pecring_pkg::RoundingDouble && adds_i) begin
      entry = 7'd6;
    end
    if (rounding_i == pecring_pkg::RoundingFloat && !adds_i) begin
      entry = 7'd24;
    end
    if (rounding_i == pecring_pkg::RoundingFloat && adds_i) begin
      entry = 7'd32;
    end
    if (rounding_i == pecring_pkg::RoundingFloatWithZero && !adds_i) begin
      entry = 7'd54;
    end
    if (rounding_i == pecring_pkg::RoundingFloatWithZero && adds_i) begin
      entry = 7'd66;
    end
  end

  always_comb begin
    unique case (next_line)
      7'd0: begin
        // Double rounding.
        next_step = {pecring_pkg::ExactStart, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      end
      7'd1: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputValue,
                         pecring_pkg::ScaleLane};
      7'd2: next_step = {pecring_pkg::ExactRoundUp, pecring_pkg::InputValue,
                         pecring_pkg::ScaleLane};
      7'd3: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd4: next_step = {pecring_pkg::ExactRoundAway, pecring_pkg::InputValue,
                         pecring_pkg::ScaleLane};
      7'd5: next_step = {pecring_pkg::ExactGive, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd6: begin
        // Double rounding of each term and of their sum.
        next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      end
      7'd7: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTerm,
                         pecring_pkg::ScaleEarly};
      7'd8: next_step = {pecring_pkg::ExactRoundUp, pecring_pkg::InputTerm,
                         pecring_pkg::ScaleEarly};
      7'd9: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      7'd10: next_step = {pecring_pkg::ExactRoundAway, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleEarly};
      7'd11: next_step = {pecring_pkg::ExactKeep, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd12: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd13: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleLate};
      7'd14: next_step = {pecring_pkg::ExactRoundUp, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleLate};
      7'd15: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd16: next_step = {pecring_pkg::ExactRoundAway, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleLate};
      7'd17: next_step = {pecring_pkg::ExactAdd, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd18: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTotal, pecring_pkg::ScaleLast};
      7'd19: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLast};
      7'd20: next_step = {pecring_pkg::ExactRoundUp, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLast};
      7'd21: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTotal, pecring_pkg::ScaleLast};
      7'd22: next_step = {pecring_pkg::ExactRoundAway, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLast};
      7'd23: next_step = {pecring_pkg::ExactGive, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd24: begin
        // A float product.
        next_step = {pecring_pkg::ExactLoad, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      end
      7'd25: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd26: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTotal, pecring_pkg::ScaleLane};
      7'd27: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLane};
      7'd28: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLane};
      7'd29: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTotal, pecring_pkg::ScaleLane};
      7'd30: next_step = {pecring_pkg::ExactRoundEven, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd31: next_step = {pecring_pkg::ExactGive, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd32: begin
        // Two float products, their difference, and its product with a long reciprocal.
        next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      end
      7'd33: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleEarly};
      7'd34: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleEarly};
      7'd35: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      7'd36: next_step = {pecring_pkg::ExactKeep, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd37: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd38: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleLate};
      7'd39: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleLate};
      7'd40: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd41: next_step = {pecring_pkg::ExactAdd, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd42: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd43: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTotal, pecring_pkg::ScaleRest};
      7'd44: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleRest};
      7'd45: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTotal, pecring_pkg::ScaleRest};
      7'd46: next_step = {pecring_pkg::ExactKeep, pecring_pkg::InputTotal, pecring_pkg::ScaleRest};
      7'd47: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputSame, pecring_pkg::ScaleLast};
      7'd48: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputSame,
                          pecring_pkg::ScaleLast};
      7'd49: next_step = {pecring_pkg::ExactAdd, pecring_pkg::InputSame, pecring_pkg::ScaleLast};
      7'd50: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputSame,
                          pecring_pkg::ScaleLast};
      7'd51: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputSame, pecring_pkg::ScaleLast};
      7'd52: next_step = {pecring_pkg::ExactRoundEven, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd53: next_step = {pecring_pkg::ExactGive, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd54: begin
        // A float product plus the zero point.
        next_step = {pecring_pkg::ExactLoad, pecring_pkg::InputZero, pecring_pkg::ScaleLane};
      end
      7'd55: next_step = {pecring_pkg::ExactKeep, pecring_pkg::InputZero, pecring_pkg::ScaleLane};
      7'd56: next_step = {pecring_pkg::ExactLoad, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd57: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd58: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTotal, pecring_pkg::ScaleLane};
      7'd59: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLane};
      7'd60: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputTotal,
                          pecring_pkg::ScaleLane};
      7'd61: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTotal, pecring_pkg::ScaleLane};
      7'd62: next_step = {pecring_pkg::ExactAdd, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd63: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd64: next_step = {pecring_pkg::ExactRoundEven, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd65: next_step = {pecring_pkg::ExactGive, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      7'd66: begin
        // Two fused multiply-adds.
        next_step = {pecring_pkg::ExactLoad, pecring_pkg::InputConstant, pecring_pkg::ScaleLast};
      end
      7'd67: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputConstant,
                          pecring_pkg::ScaleLast};
      7'd68: next_step = {pecring_pkg::ExactKeep, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      7'd69: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      7'd70: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleEarly};
      7'd71: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      7'd72: next_step = {pecring_pkg::ExactAdd, pecring_pkg::InputTerm, pecring_pkg::ScaleEarly};
      7'd73: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputValue,
                          pecring_pkg::ScaleLane};
      7'd74: next_step = {pecring_pkg::ExactKeep, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd75: next_step = {pecring_pkg::ExactStart, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd76: next_step = {pecring_pkg::ExactMultiply, pecring_pkg::InputTerm,
                          pecring_pkg::ScaleLate};
      7'd77: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd78: next_step = {pecring_pkg::ExactAdd, pecring_pkg::InputTerm, pecring_pkg::ScaleLate};
      7'd79: next_step = {pecring_pkg::ExactRoundFloat, pecring_pkg::InputValue,
                          pecring_pkg::ScaleFused};
      7'd80: next_step = {pecring_pkg::ExactShift, pecring_pkg::InputValue,
                          pecring_pkg::ScaleFused};
      7'd81: next_step = {pecring_pkg::ExactRoundEven, pecring_pkg::InputValue,
                          pecring_pkg::ScaleFused};
      7'd82: next_step = {pecring_pkg::ExactGive, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
      default: next_step = {pecring_pkg::ExactIdle, pecring_pkg::InputValue,
                            pecring_pkg::ScaleLane};
    endcase
  end

  logic lingers;
  assign lingers = (step_q.action == pecring_pkg::ExactMultiply && count_q != 6'sd7) ||
                   (step_q.action == pecring_pkg::ExactRoundFloat && count_q != 6'sd1);

  always_comb begin
    step_d  = step_q;
    line_d  = line_q;
    count_d = count_q;
    if (step_q.action == pecring_pkg::ExactGive) begin
      step_d = {pecring_pkg::ExactIdle, pecring_pkg::InputValue, pecring_pkg::ScaleLane};
    end else if (lingers) begin
      count_d = count_q + 6'sd1;
    end else if (|doubts_i) begin
      step_d  = next_step;
      line_d  = next_line;
      count_d = (step_q.action == pecring_pkg::ExactStart && right_shift[5]) ? right_shift : 6'sd0;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_q <= '0;
    end else begin
      step_q <= step_d;
    end
  end

  always_ff @(posedge clk_i) begin
    line_q  <= line_d;
    count_q <= count_d;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      runs_double_scale: cover (!(step_q.action == pecring_pkg::ExactIdle) && line_q == 7'd0);
      runs_double_sum: cover (!(step_q.action == pecring_pkg::ExactIdle) && line_q == 7'd6);
      runs_float_scale: cover (!(step_q.action == pecring_pkg::ExactIdle) && line_q == 7'd24);
      runs_float_sum: cover (!(step_q.action == pecring_pkg::ExactIdle) && line_q == 7'd32);
      runs_float_with_zero_scale:
          cover (!(step_q.action == pecring_pkg::ExactIdle) && line_q == 7'd54);
      runs_float_with_zero_sum:
          cover (!(step_q.action == pecring_pkg::ExactIdle) && line_q == 7'd66);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

  //////////////
  // Operands //
  //////////////

  logic [StepLanes-1:0]          chosen_q;
  pecring_pkg::requant_problem_t problem;

  always_comb begin
    problem = problems_i[ProblemBits-1:0];
    for (int i = 0; i < StepLanes; i++) begin
      if (chosen_q[i]) begin
        problem = problems_i[i*ProblemBits +: ProblemBits];
      end
    end
  end

  logic              from_sum;
  logic signed [8:0] term;
  assign from_sum = (step_q.scale == pecring_pkg::ScaleLate) ^ recipe_i.pair.swapped;
  assign term     = from_sum ? $signed(problem.earlier) : 9'($signed(problem.value));

  // Where the zero point is added in floats, values enter as the runtime stores them.
  logic signed [8:0]  lift;
  logic signed [8:0]  float_term;
  logic signed [8:0]  stored_zero;
  logic               unused_inputs;
  logic signed [39:0] source;
  logic [30:0]        multiplier;

  assign lift          = {1'b0, as_uint8_i, 7'd0};
  assign float_term    = (rounding_i == pecring_pkg::RoundingFloatWithZero) ?
                         term -
                         (from_sum ? $signed(recipe_i.pair.sum_offset) :
                          $signed(recipe_i.pair.operand_offset)) + lift : term;
  assign stored_zero   = (rounding_i == pecring_pkg::RoundingFloatWithZero) ? 9'(zero_i) + lift :
                         9'sd0;
  assign unused_inputs = ^recipe_i.pair.margin;

  always_comb begin
    unique case (step_q.source)
      pecring_pkg::InputTerm: source = (rounding_i == pecring_pkg::RoundingDouble) ?
                                       40'($signed({$unsigned(term), 20'd0})) :
                                       40'($signed({$unsigned(float_term), 30'd0}));
      pecring_pkg::InputTotal: source = whole;
      pecring_pkg::InputZero: source = 40'(stored_zero);
      pecring_pkg::InputConstant: source = {recipe_i.last, 8'd0};
      default: source = 40'($signed(problem.value));
    endcase
    unique case (step_q.scale)
      pecring_pkg::ScaleEarly: begin
        multiplier  = recipe_i.pair.early_multiplier;
        right_shift = 6'(recipe_i.pair.early_shift);
      end
      pecring_pkg::ScaleLate: begin
        multiplier  = recipe_i.late_multiplier;
        right_shift = 6'(recipe_i.pair.late_shift);
      end
      pecring_pkg::ScaleLast: begin
        multiplier  = recipe_i.last[30:0];
        right_shift = 6'(recipe_i.pair.last_shift);
      end
      pecring_pkg::ScaleRest: begin
        multiplier  = 31'(problem.multiplier[6:0]);
        right_shift = 6'd7;
      end
      pecring_pkg::ScaleFused: begin
        multiplier  = recipe_i.last[30:0];
        right_shift = 6'd18;
      end
      default: begin
        multiplier  = problem.multiplier;
        right_shift = -$signed(problem.exponent);
      end
    endcase
  end

  logic [4:0]  shift_q;
  logic        subtracts;
  logic [71:0] total_bits;

  assign subtracts  = adds_i && recipe_i.pair.subtract;
  assign total_bits = total_q;

  always_ff @(posedge clk_i) begin
    if (step_q.action == pecring_pkg::ExactIdle) begin
      chosen_q <= doubts_i & -doubts_i;
    end
    shift_q <= right_shift[5] ? 5'd0 : right_shift[4:0];
  end

  /////////////////////////
  // Rounding and adding //
  /////////////////////////

  // A float drops what is over 23 places below the highest bit that differs from the sign.
  logic [46:0] differs;
  logic [46:0] within_2;
  logic [46:0] within_4;
  logic [46:0] within_8;
  logic [46:0] within_16;
  logic [46:0] within_32;
  logic [46:0] within_64;
  logic [46:0] mask_q;
  logic        odd;
  logic [71:0] kept_q;

  assign differs   = total_bits[70:24] ^ {47{total_q[71]}};
  assign within_2  = differs | (differs >> 1);
  assign within_4  = within_2 | (within_2 >> 2);
  assign within_8  = within_4 | (within_4 >> 4);
  assign within_16 = within_8 | (within_8 >> 8);
  assign within_32 = within_16 | (within_16 >> 16);
  assign within_64 = within_32 | (within_32 >> 32);
  assign odd       = |(total_bits[47:1] & mask_q & ~(mask_q >> 1));

  // Rounding adds just under a half, and one more if a tie goes up.
  logic        carry;
  logic [71:0] dropped;
  logic [71:0] addend;
  logic [71:0] adjusted;

  assign carry    = (step_q.action == pecring_pkg::ExactAdd && subtracts) ||
                    step_q.action == pecring_pkg::ExactRoundUp ||
                    (step_q.action == pecring_pkg::ExactRoundAway && !total_q[71]) ||
                    ((step_q.action == pecring_pkg::ExactRoundFloat ||
                      step_q.action == pecring_pkg::ExactRoundEven) && odd);
  assign dropped  = (step_q.action == pecring_pkg::ExactAdd) ? 72'd0 : 72'(mask_q);
  assign addend   = (step_q.action == pecring_pkg::ExactAdd) ? kept_q : dropped >> 1;
  assign adjusted = (total_bits + addend + 72'(carry)) & ~dropped;

  always_ff @(posedge clk_i) begin
    mask_q <= (step_q.action == pecring_pkg::ExactRoundFloat && count_q == 6'sd0) ? within_64 :
              47'h7fffffff;
    if (step_q.action == pecring_pkg::ExactKeep) begin
      kept_q <= total_bits ^ {72{subtracts}};
    end
  end

  /////////////////
  // Accumulator //
  /////////////////

  // The multiplier starts in the low word, and the product shifts in over it, two Booth rows a
  // cycle.
  logic signed [39:0] multiplicand_d, multiplicand_q;
  logic               borrowed_q;
  logic [4:0]         digits;
  logic [40:0]        single;
  logic [40:0]        row_0;
  logic [40:0]        row_2;
  logic [43:0]        partial;

  assign digits  = {total_bits[3:0], borrowed_q};
  assign single  = 41'(multiplicand_q);
  assign row_0   = ((single & {41{digits[0] ^ digits[1]}}) |
                    ((single << 1) & {41{!(digits[0] ^ digits[1]) && digits[1] ^ digits[2]}})) ^
                   {41{digits[2]}} ^ 41'h10000000000;
  assign row_2   = ((single & {41{digits[2] ^ digits[3]}}) |
                    ((single << 1) & {41{!(digits[2] ^ digits[3]) && digits[3] ^ digits[4]}})) ^
                   {41{digits[4]}} ^ 41'h10000000000;
  assign partial = $unsigned(44'($signed(total_bits[71:32]))) + 44'(row_0) + 44'(digits[2]) +
                   (44'(row_2) << 2) + (44'(digits[4]) << 2) + 44'hb0000000000;

  always_comb begin
    total_d        = total_q;
    multiplicand_d = multiplicand_q;
    unique case (step_q.action)
      pecring_pkg::ExactStart: begin
        if (step_q.source != pecring_pkg::InputSame) begin
          multiplicand_d = source;
        end
        total_d = 72'(multiplier);
      end
      pecring_pkg::ExactMultiply: begin
        if (count_q[5]) begin
          // This wraps in 32 bits, as TFLite's shift does.
          multiplicand_d = 40'($signed({multiplicand_q[30:0], 1'b0}));
        end else begin
          total_d = {partial, total_bits[31:4]};
        end
      end
      pecring_pkg::ExactShift: total_d = total_q >>> shift_q;
      pecring_pkg::ExactLoad: total_d = 72'($signed({$unsigned(source), 31'd0}));
      pecring_pkg::ExactRoundFloat: begin
        if (count_q[0]) begin
          total_d = adjusted;
        end
      end
      pecring_pkg::ExactRoundUp: total_d = adjusted;
      pecring_pkg::ExactRoundAway: total_d = adjusted;
      pecring_pkg::ExactAdd: total_d = adjusted;
      pecring_pkg::ExactRoundEven: total_d = adjusted;
      default: ;
    endcase
  end

  always_ff @(posedge clk_i) begin
    multiplicand_q <= multiplicand_d;
    borrowed_q     <= step_q.action == pecring_pkg::ExactMultiply && !count_q[5] && total_bits[3];
  end

  //////////////
  // Solution //
  //////////////

  logic signed [9:0] bounded;
  assign bounded    = (&total_q[71:40] || !(|total_q[71:40])) ? 10'(whole) :
                      $signed({total_q[71], {9{!total_q[71]}}});
  assign solution_o = 11'(bounded) - 11'(stored_zero);
  assign solved_o   = (step_q.action == pecring_pkg::ExactGive) ? chosen_q : 4'd0;

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      solves_only_doubts: assert ((solved_o & ~doubts_i) == 4'd0);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

endmodule
