// SPDX-License-Identifier: Apache-2.0

// Adds up a row's terms. When the header comes, it finds the total's reciprocal, or for a
// normalisation its reciprocal root, by Newton's method on the shared multiplier. Then it gives
// that multiplier the factors of each output. Its cycles never depend on the values.
module pecring_row_solver #(
  localparam int unsigned GuardedBits   = pecring_pkg::GuardedBits,
  localparam int unsigned RowFactorBits = pecring_pkg::RowFactorBits,
  localparam int unsigned RowOffsetBits = pecring_pkg::RowOffsetBits,
  localparam int unsigned RowShiftBits  = pecring_pkg::RowShiftBits,
  localparam int unsigned DroppedBits   = 26
) (
  input  logic                            clk_i,
  input  logic                            rst_ni,
  input  pecring_pkg::row_settings_t      settings_i,
  input  logic                            term_valid_i,
  input  pecring_pkg::row_term_t          term_i,
  output logic                            factor_valid_o,
  output logic                            factor_solving_o,
  output logic                            factor_last_o,
  output logic signed [RowFactorBits-1:0] factor_narrow_o,
  output logic signed [RowFactorBits:0]   factor_wide_o,
  output logic signed [RowOffsetBits-1:0] factor_offset_o,
  input  logic                            product_valid_i,
  input  logic                            product_solving_i,
  input  logic                            product_last_i,
  input  logic [2*RowFactorBits-1:0]      product_value_i,

  // For the outputs, which may be asked for after solved_o
  output logic [GuardedBits-1:0]          gain_o,
  output logic [RowShiftBits-1:0]         shift_o,
  output logic                            solved_o
);

  localparam int unsigned NormChannelWidth   = pecring_pkg::NormChannelWidth;
  localparam int unsigned NormHeaderWidth    = pecring_pkg::NormHeaderWidth;
  localparam int unsigned RowHeadroom        = pecring_pkg::RowHeadroom;
  localparam int unsigned RowLengthBits      = pecring_pkg::RowLengthBits;
  localparam int unsigned RowTotalBits       = pecring_pkg::RowTotalBits;
  localparam int unsigned RowTotalPoint      = pecring_pkg::RowTotalPoint;
  localparam int unsigned SoftmaxHeaderWidth = pecring_pkg::SoftmaxHeaderWidth;

  // 48/17, as in gemmlowp.
  localparam logic signed [RowFactorBits-1:0] ReciprocalBase = 32'sh5a5a5a5a;
  // -32/17.
  localparam logic signed [RowFactorBits-1:0] ReciprocalSlope = -32'sh3c3c3c3c;
  // 273/128.
  localparam logic signed [RowFactorBits-1:0] RootBase = 32'sh44400000;
  // -39/32: this line is within 9%.
  localparam logic signed [RowFactorBits-1:0] RootSlope = -32'sh27000000;
  // What an exact estimate would give.
  localparam logic signed [RowFactorBits-1:0] One = 32'sh20000000;

  logic                            sums;
  logic                            heads;
  logic                            outputs;
  logic [RowTotalBits-1:0]         total_d, total_q;
  pecring_pkg::solver_step_e       step;
  logic [2:0]                      shifts;
  logic                            adds_products;
  logic                            guessed;
  logic                            refined;
  logic signed [RowFactorBits-1:0] high;

  assign sums    = term_valid_i && term_i.tag.usage == pecring_pkg::ReadUseValue &&
                   !term_i.tag.outputs;
  assign heads   = term_valid_i && term_i.tag.usage != pecring_pkg::ReadUseValue;
  assign outputs = term_valid_i && term_i.tag.outputs;
  assign high    = product_value_i[RowFactorBits-1 +: RowFactorBits];

  always_ff @(posedge clk_i) begin
    total_q <= total_d;
  end

  ///////////
  // Steps //
  ///////////

  pecring_pkg::solver_step_e next_step_d, next_step_q;
  logic                      goes;
  logic [3:0]                turn_d, turn_q;
  logic [1:0]                refinements_d, refinements_q;

  assign goes      = (product_valid_i && product_solving_i) ||
                     next_step_q == pecring_pkg::SolverStepSquareSum ||
                     next_step_q == pecring_pkg::SolverStepNormalise ||
                     next_step_q == pecring_pkg::SolverStepGuess;
  assign step      = pecring_pkg::solver_step_e'(goes ? next_step_q :
                                                 pecring_pkg::SolverStepStreaming);
  assign guessed   = refinements_q == '0;
  assign refined   = refinements_q == 2'd3;
  assign shifts[0] = next_step_q == pecring_pkg::SolverStepNormalise && turn_q == '0 &&
                     !total_q[RowTotalBits-1];
  assign shifts[1] = next_step_q == pecring_pkg::SolverStepNormalise && (|turn_q) &&
                     turn_q <= 4'd3 && total_q[RowTotalBits-2 +: 2] == '0;
  assign shifts[2] = next_step_q == pecring_pkg::SolverStepNormalise && turn_q > 4'd3 &&
                     total_q[RowTotalBits-8 +: 8] == '0;

  // A root needs an even shift.
  logic is_normal;
  logic waits_for_squares_q;
  assign is_normal     = turn_q == 4'(!settings_i.softmax);
  assign adds_products = waits_for_squares_q;

  always_comb begin
    next_step_d   = next_step_q;
    turn_d        = turn_q;
    refinements_d = refinements_q;
    unique case (step)
      pecring_pkg::SolverStepSquareSum: next_step_d = pecring_pkg::SolverStepAddSquares;
      pecring_pkg::SolverStepAddSquares: next_step_d = pecring_pkg::SolverStepTakeSquare;
      pecring_pkg::SolverStepTakeSquare: next_step_d = pecring_pkg::SolverStepNormalise;
      pecring_pkg::SolverStepNormalise: begin
        turn_d = turn_q - 1'b1;
        if (is_normal) begin
          next_step_d = pecring_pkg::SolverStepGuess;
        end
      end
      pecring_pkg::SolverStepGuess: next_step_d = pecring_pkg::SolverStepRefine;
      pecring_pkg::SolverStepRefine: begin
        refinements_d = refinements_q + 1'b1;
        if (refined) begin
          next_step_d = pecring_pkg::SolverStepGain;
        end else begin
          next_step_d = pecring_pkg::solver_step_e'(settings_i.softmax ?
                                                    pecring_pkg::SolverStepCorrect :
                                                    pecring_pkg::SolverStepSquare);
        end
      end
      pecring_pkg::SolverStepSquare: next_step_d = pecring_pkg::SolverStepCorrect;
      pecring_pkg::SolverStepCorrect: next_step_d = pecring_pkg::SolverStepRefine;
      pecring_pkg::SolverStepGain: next_step_d = pecring_pkg::solver_step_e'(settings_i.softmax ?
              pecring_pkg::SolverStepStreaming : pecring_pkg::SolverStepCentre);
      pecring_pkg::SolverStepCentre: next_step_d = pecring_pkg::SolverStepStreaming;
      default: begin
        if (heads) begin
          next_step_d = pecring_pkg::solver_step_e'(settings_i.softmax ?
                                                    pecring_pkg::SolverStepNormalise :
                                                    pecring_pkg::SolverStepSquareSum);
          turn_d      = settings_i.softmax ? 4'd4 : 4'd8;
        end
      end
    endcase
  end

  // An output's constants take longer to come than the last product.
  assign solved_o = settings_i.softmax ? step == pecring_pkg::SolverStepRefine && refined :
                    step == pecring_pkg::SolverStepGain;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      next_step_q   <= pecring_pkg::SolverStepStreaming;
      refinements_q <= '0;
    end else begin
      next_step_q   <= next_step_d;
      refinements_q <= refinements_d;
    end
  end

  always_ff @(posedge clk_i) begin
    turn_q              <= turn_d;
    waits_for_squares_q <= next_step_q == pecring_pkg::SolverStepAddSquares ||
                           next_step_q == pecring_pkg::SolverStepTakeSquare;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      terms_wait_for_the_solver:
          assert (!(sums || heads || outputs) || next_step_q == pecring_pkg::SolverStepStreaming);
    end
  end
`endif

  ///////////////
  // The total //
  ///////////////

  pecring_pkg::norm_header_t norm_header;
  logic [RowTotalBits-1:0]   addend;
  logic                      adds;
  logic [RowTotalBits-1:0]   sum;

  assign norm_header = term_i.word[NormHeaderWidth-1:0];
  assign addend      = adds_products ? product_value_i[RowTotalBits-1:0] :
                       RowTotalBits'({term_i.value[RowFactorBits-1:0], {RowTotalPoint{1'b0}}});
  assign adds        = sums || step == pecring_pkg::SolverStepAddSquares ||
                       step == pecring_pkg::SolverStepTakeSquare;
  assign sum         = ((term_i.tag.first && !adds_products) ? '0 : total_q) + addend;

  always_comb begin
    total_d = total_q;
    if (heads && !settings_i.softmax) begin
      total_d = RowTotalBits'(norm_header.epsilon);
    end
    if (shifts[0]) begin
      total_d = total_q << 1;
    end
    if (shifts[1]) begin
      total_d = total_q << 2;
    end
    if (shifts[2]) begin
      total_d = total_q << 8;
    end
    if (adds) begin
      total_d = sum;
    end
  end

  ////////////////////////////////////////
  // The gain, the centre and the shift //
  ////////////////////////////////////////

  pecring_pkg::softmax_header_t softmax_header;
  logic [GuardedBits-1:0]       gain_d, gain_q;
  logic [GuardedBits-1:0]       centre_d, centre_q;
  logic [RowShiftBits-1:0]      exponent_d, exponent_q;
  logic [GuardedBits-1:0]       rooted;

  assign softmax_header = term_i.word[SoftmaxHeaderWidth-1:0];
  assign rooted         = product_value_i[DroppedBits +: GuardedBits];

  // Twice the reciprocal, which TFLite keeps below 1.
  logic [GuardedBits-1:0]   doubled;
  logic [RowLengthBits+7:0] more_distances;
  assign doubled        = GuardedBits'($unsigned(high[RowFactorBits-2] ? {(RowFactorBits-1){1'b1}} :
                                                 {high[RowFactorBits-3:0], 1'b0}));
  assign more_distances = (term_i.tag.first ? '0 : centre_q[RowHeadroom +: RowLengthBits+8]) +
                          (RowLengthBits+8)'(term_i.tag.distance);

  always_comb begin
    gain_d     = gain_q;
    centre_d   = centre_q;
    exponent_d = exponent_q;
    if (sums && !settings_i.softmax) begin
      centre_d = GuardedBits'(more_distances) << RowHeadroom;
    end
    if (heads) begin
      gain_d     = settings_i.softmax ? GuardedBits'(softmax_header.factor) :
                   GuardedBits'(settings_i.length) << RowHeadroom;
      exponent_d = softmax_header.shift;
    end
    if (shifts[0]) begin
      exponent_d = exponent_q - 1'b1;
    end
    if (shifts[1]) begin
      exponent_d = exponent_q - 5'd2;
    end
    if (shifts[1] && !settings_i.softmax) begin
      gain_d   = gain_q << 1;
      centre_d = centre_q << 1;
    end
    if (shifts[2]) begin
      exponent_d = exponent_q - 5'd8;
    end
    if (shifts[2] && !settings_i.softmax) begin
      gain_d   = gain_q << 4;
      centre_d = centre_q << 4;
    end
    if (step == pecring_pkg::SolverStepGain) begin
      gain_d = settings_i.softmax ? doubled : rooted;
    end
    if (step == pecring_pkg::SolverStepCentre) begin
      centre_d = rooted;
    end
  end

  // The last outputs of the row before may need theirs after the header has come.
  logic [RowShiftBits-1:0] shift_q;
  assign gain_o  = gain_q;
  assign shift_o = shift_q;

  always_ff @(posedge clk_i) begin
    gain_q     <= gain_d;
    centre_q   <= centre_d;
    exponent_q <= exponent_d;
    if (step == pecring_pkg::SolverStepGain) begin
      shift_q <= settings_i.softmax ? exponent_q : '0;
    end
  end

  //////////////////////
  // The next factors //
  //////////////////////

  logic signed [RowFactorBits-1:0] updated;
  logic signed [RowFactorBits-1:0] estimate_q;
  pecring_pkg::norm_channel_t      channel;
  logic [RowFactorBits-1:0]        fraction;
  logic [GuardedBits-1:0]          deviation;
  logic [RowFactorBits-1:0]        distances;
  logic signed [RowFactorBits-1:0] error;

  assign updated   = (guessed ? (settings_i.softmax ? ReciprocalBase : RootBase) : estimate_q) +
                     (guessed ? high : high << 2);
  assign channel   = term_i.word[NormChannelWidth-1:0];
  assign fraction  = RowFactorBits'(total_q[RowTotalBits-(RowFactorBits-1) +: RowFactorBits-1]);
  assign deviation = centre_q - term_i.value;
  assign distances = RowFactorBits'(centre_q[RowHeadroom +: RowLengthBits+8]) << (RowTotalPoint/2);
  assign error     = (settings_i.softmax ? One : One >>> 1) - high;

  always_comb begin
    factor_valid_o = 1'b1;
    unique case (step)
      pecring_pkg::SolverStepSquareSum: begin
        factor_narrow_o = -$signed(distances);
        factor_wide_o   = {1'b0, distances};
      end
      pecring_pkg::SolverStepGuess: begin
        factor_narrow_o = settings_i.softmax ? ReciprocalSlope : RootSlope;
        factor_wide_o   = {1'b0, fraction};
      end
      pecring_pkg::SolverStepRefine: begin
        factor_narrow_o = updated;
        factor_wide_o   = refined ? $signed({1'b0, gain_q[RowFactorBits-1:0]}) :
                          $signed({1'b0, fraction});
      end
      pecring_pkg::SolverStepSquare: begin
        factor_narrow_o = estimate_q;
        factor_wide_o   = (RowFactorBits+1)'(high) << 1;
      end
      pecring_pkg::SolverStepCorrect: begin
        factor_narrow_o = estimate_q;
        factor_wide_o   = (RowFactorBits+1)'(error);
      end
      pecring_pkg::SolverStepGain: begin
        factor_narrow_o = estimate_q;
        factor_wide_o   = {1'b0, centre_q[RowFactorBits-1:0]};
        factor_valid_o  = !settings_i.softmax;
      end
      default: begin
        // An exponential lies where a channel has its gain.
        factor_narrow_o = settings_i.softmax ? gain_q[RowFactorBits-1:0] :
                          deviation[4 +: RowFactorBits];
        factor_wide_o   = (RowFactorBits+1)'($signed(channel.gain));
        if (heads) begin
          factor_narrow_o = total_q[RowTotalPoint +: RowFactorBits];
          factor_wide_o   = (RowFactorBits+1)'(settings_i.length) << RowTotalPoint;
        end
        factor_valid_o = outputs || (heads && !settings_i.softmax);
      end
    endcase
  end

  logic unused_guard;
  logic unused_fields;
  assign factor_solving_o = !outputs;
  assign factor_last_o    = term_i.tag.last;
  assign factor_offset_o  = (outputs && !settings_i.softmax) ? $signed(channel.offset) : 28'sd0;
  assign unused_guard     = ^deviation[3:0];
  assign unused_fields    = ^{settings_i.rounds_terms, settings_i.zero, settings_i.source_shared,
                              settings_i.dest_shared, settings_i.constants_shared,
                              settings_i.constants, term_i.word[63:61], product_last_i,
                              product_value_i[63]};

  always_ff @(posedge clk_i) begin
    if (step == pecring_pkg::SolverStepRefine) begin
      estimate_q <= updated;
    end
  end

endmodule
