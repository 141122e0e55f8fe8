// One requantiser. Outputs saturate, so only nine integer bits of a product matter, and a truncated
// multiplier finds them unless they are close to a tie. The stages move together.
module pecring_requant_lane (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  logic                       advance_i,

  // Into stage 1
  input  pecring_pkg::requant_pass_t pass_i,
  input  logic [31:0]                sum_i,
  input  logic [7:0]                 operand_i,
  input  pecring_pkg::channel_t      channel_i,

  // About stage 2
  input  logic                       accumulates_i,
  input  logic                       factors_i,
  input  logic                       nudges_i,

  // About stage 3
  input  logic                       live_i,
  input  logic [10:0]                checked_i,
  input  logic signed [8:0]          floor_i,
  input  logic signed [8:0]          ceiling_i,
  input  logic signed [7:0]          zero_i,
  input  logic signed [7:0]          min_i,
  input  logic signed [7:0]          max_i,
  input  logic                       lookup_i,

  // To and from the exact unit
  output logic                       doubt_o,
  output logic [77:0]                problem_o,
  input  logic                       solved_i,
  input  logic signed [10:0]         solution_i,

  // A cycle after stage 3
  input  logic                       looked_up_i,
  output logic [7:0]                 result_o,

  // Table writes
  input  logic                       table_write_i,
  input  logic [5:0]                 table_row_i,
  input  logic [31:0]                table_data_i
);

  logic [26:0] total_d, total_q;
  logic        negative_d, negative_q;
  logic        saturates_d, saturates_q;
  logic        unsure_d, unsure_q;

  always_ff @(posedge clk_i) begin
    total_q     <= total_d;
    negative_q  <= negative_d;
    saturates_q <= saturates_d;
    unsure_q    <= unsure_d;
  end

  //////////////////////////////////////
  // Stage 1: the value and its scale //
  //////////////////////////////////////

  logic signed [7:0] operand_byte;
  logic signed [8:0] factor;
  logic [31:0]       base;
  logic [31:0]       addend;
  logic [30:0]       multiplier;
  logic signed [5:0] exponent;

  assign operand_byte = operand_i;
  assign factor       = 9'(operand_byte) + $signed(pass_i.operand_offset);

  always_comb begin
    base       = sum_i;
    addend     = pass_i.takes_bias ? $signed(channel_i.bias) : 32'($signed(pass_i.offset));
    multiplier = channel_i.multiplier;
    exponent   = channel_i.exponent;
    if (pass_i.takes_product) begin
      base   = 32'(total_q[23:8]) ^ {32{negative_q}};
      addend = 32'(negative_q);
    end else if (pass_i.factors) begin
      multiplier[30:7] = {factor[8] ? -factor[7:0] : factor[7:0], 16'd0};
      exponent         = '0;
    end else if (pass_i.takes_operand) begin
      base             = 32'(operand_byte);
      multiplier[30:7] = {channel_i.operand_multiplier, 2'd0};
      exponent         = channel_i.operand_exponent;
    end
  end

  logic unused_channel;
  logic flips_q;
  assign unused_channel = ^channel_i.late_multiplier;

  // The exact unit may need these three when they reach stage 3.
  logic [31:0]                   value_1_q;
  logic [31:0]                   value_2_q;
  logic [31:0]                   value_3_q;
  logic [30:0]                   multiplier_1_q;
  logic [30:0]                   multiplier_2_q;
  logic [30:0]                   multiplier_3_q;
  logic signed [5:0]             exponent_1_q;
  logic signed [5:0]             exponent_2_q;
  logic signed [5:0]             exponent_3_q;
  logic [8:0]                    earlier_q;
  pecring_pkg::requant_problem_t kept;

  assign kept.value      = value_3_q;
  assign kept.earlier    = earlier_q;
  assign kept.multiplier = multiplier_3_q;
  assign kept.exponent   = exponent_3_q;
  assign problem_o       = kept;

  always_ff @(posedge clk_i) begin
    if (advance_i) begin
      flips_q        <= pass_i.factors ? factor[8] : pass_i.negates;
      value_1_q      <= base + addend;
      value_2_q      <= value_1_q;
      value_3_q      <= value_2_q;
      multiplier_1_q <= multiplier;
      multiplier_2_q <= multiplier_1_q;
      multiplier_3_q <= multiplier_2_q;
      exponent_1_q   <= exponent;
      exponent_2_q   <= exponent_1_q;
      exponent_3_q   <= exponent_2_q;
      earlier_q      <= value_3_q[8:0];
    end
  end

  /////////////////////////////////
  // Stage 2: sign and magnitude //
  /////////////////////////////////

  // Inverting a negative value, and the zeros after its point, leaves its magnitude one unit short.
  // Each step shifts right if its bit of the exponent is clear, and keeps what later steps can
  // still reach.
  logic [30:0] inverted;
  logic [52:0] window_32;
  logic [36:0] window_16;
  logic [28:0] window_8;
  logic [24:0] window_4;
  logic [22:0] window_2;
  logic [21:0] window_1;
  logic [21:0] magnitude_q;
  logic        overflows_q;
  logic        sign_q;

  assign inverted  = value_1_q[30:0] ^ {31{value_1_q[31]}};
  assign window_32 = exponent_1_q[5] ? 53'({inverted, {12{value_1_q[31]}}}) :
                     {inverted[8:0], {44{value_1_q[31]}}};
  assign window_16 = exponent_1_q[4] ? window_32[36:0] : window_32[52:16];
  assign window_8  = exponent_1_q[3] ? window_16[28:0] : window_16[36:8];
  assign window_4  = exponent_1_q[2] ? window_8[24:0] : window_8[28:4];
  assign window_2  = exponent_1_q[1] ? window_4[22:0] : window_4[24:2];
  assign window_1  = exponent_1_q[0] ? window_2[21:0] : window_2[22:1];

  always_ff @(posedge clk_i) begin
    if (advance_i) begin
      magnitude_q <= window_1;
      overflows_q <= (!exponent_1_q[5] && |inverted[30:9]) ||
                     (exponent_1_q[4] && |window_32[52:37]) ||
                     (exponent_1_q[3] && |window_16[36:29]) ||
                     (exponent_1_q[2] && |window_8[28:25]) ||
                     (exponent_1_q[1] && |window_4[24:23]) || (exponent_1_q[0] && window_2[22]);
      sign_q      <= value_1_q[31] ^ flips_q;
    end
  end

  //////////////////////////
  // Stage 3: the product //
  //////////////////////////

  logic [26:0] start;

  always_comb begin
    if (accumulates_i) begin
      start = total_q ^ {27{sign_q ^ negative_q}};
    end else if (factors_i) begin
      // The true product is a multiple of 1/256, so half of that makes truncation exact.
      start = 27'd128;
    end else if (nudges_i && exponent_2_q[5]) begin
      // The first of two roundings adds half a unit before the shift.
      start = (27'h8000 >> 1) >> ~exponent_2_q[4:0];
    end else begin
      start = '0;
    end
  end

  // Radix-4 Booth rows, each cut off at the estimate's last place. A row's sign is inverted in
  // place of being extended, and the constant makes up for that.
  logic [25:0] scaled;
  logic [24:0] digits;
  logic [24:0] takes_one;
  logic [24:0] takes_two;
  logic        unused_between_digits;
  logic [25:0] row_0;
  logic [23:0] row_1;
  logic [21:0] row_2;
  logic [19:0] row_3;
  logic [17:0] row_4;
  logic [15:0] row_5;
  logic [13:0] row_6;
  logic [11:0] row_7;
  logic [9:0]  row_8;
  logic [7:0]  row_9;
  logic [5:0]  row_10;
  logic [3:0]  row_11;
  logic [26:0] estimate;

  assign scaled                = {1'b0, magnitude_q, 3'd0};
  assign digits                = 25'(multiplier_2_q[30:7]);
  assign takes_one             = digits ^ (digits >> 1);
  assign takes_two             = (takes_one >> 1) & ~takes_one;
  assign unused_between_digits = ^{takes_one, takes_two};
  assign row_0                 = (((scaled >> 1) & {26{takes_one[22]}}) |
                                  (scaled & {26{takes_two[22]}})) ^ {26{digits[24]}} ^ 26'h2000000;
  assign row_1                 = (((scaled[25:2] >> 1) & {24{takes_one[20]}}) |
                                  (scaled[25:2] & {24{takes_two[20]}})) ^ {24{digits[22]}} ^
                                 24'h800000;
  assign row_2                 = (((scaled[25:4] >> 1) & {22{takes_one[18]}}) |
                                  (scaled[25:4] & {22{takes_two[18]}})) ^ {22{digits[20]}} ^
                                 22'h200000;
  assign row_3                 = (((scaled[25:6] >> 1) & {20{takes_one[16]}}) |
                                  (scaled[25:6] & {20{takes_two[16]}})) ^ {20{digits[18]}} ^
                                 20'h80000;
  assign row_4                 = (((scaled[25:8] >> 1) & {18{takes_one[14]}}) |
                                  (scaled[25:8] & {18{takes_two[14]}})) ^ {18{digits[16]}} ^
                                 18'h20000;
  assign row_5                 = (((scaled[25:10] >> 1) & {16{takes_one[12]}}) |
                                  (scaled[25:10] & {16{takes_two[12]}})) ^ {16{digits[14]}} ^
                                 16'h8000;
  assign row_6                 = (((scaled[25:12] >> 1) & {14{takes_one[10]}}) |
                                  (scaled[25:12] & {14{takes_two[10]}})) ^ {14{digits[12]}} ^
                                 14'h2000;
  assign row_7                 = (((scaled[25:14] >> 1) & {12{takes_one[8]}}) |
                                  (scaled[25:14] & {12{takes_two[8]}})) ^ {12{digits[10]}} ^
                                 12'h800;
  assign row_8                 = (((scaled[25:16] >> 1) & {10{takes_one[6]}}) |
                                  (scaled[25:16] & {10{takes_two[6]}})) ^ {10{digits[8]}} ^ 10'd512;
  assign row_9                 = (((scaled[25:18] >> 1) & {8{takes_one[4]}}) |
                                  (scaled[25:18] & {8{takes_two[4]}})) ^ {8{digits[6]}} ^ 8'd128;
  assign row_10                = (((scaled[25:20] >> 1) & {6{takes_one[2]}}) |
                                  (scaled[25:20] & {6{takes_two[2]}})) ^ {6{digits[4]}} ^ 6'd32;
  assign row_11                = (((scaled[25:22] >> 1) & {4{takes_one[0]}}) |
                                  (scaled[25:22] & {4{takes_two[0]}})) ^ {4{digits[2]}} ^ 4'd8;
  assign estimate              = start + 27'(row_0) + 27'(row_1) + 27'(row_2) + 27'(row_3) +
                                 27'(row_4) + 27'(row_5) + 27'(row_6) + 27'(row_7) + 27'(row_8) +
                                 27'(row_9) + 27'(row_10) + 27'(row_11) + 27'h5555562;

  // Overflow need not saturate if another term may cancel it, if double rounding's left shift may
  // wrap, or if the multiplier is below a half.
  logic may_recover;
  assign may_recover = accumulates_i || (nudges_i && exponent_2_q > 6'sd0) || !multiplier_2_q[30];

  always_comb begin
    total_d     = total_q;
    negative_d  = negative_q;
    saturates_d = saturates_q;
    unsure_d    = unsure_q;
    if (advance_i) begin
      total_d     = estimate;
      negative_d  = sign_q;
      saturates_d = overflows_q;
      unsure_d    = (overflows_q && may_recover) || (accumulates_i && saturates_q);
    end else if (solved_i) begin
      total_d     = {$unsigned(solution_i), 16'd0};
      negative_d  = 1'b0;
      saturates_d = 1'b0;
      unsure_d    = 1'b0;
    end
  end

  //////////////
  // Rounding //
  //////////////

  logic rounds_up;
  logic near_tie;
  logic clamped_anyway;

  assign rounds_up      = total_q[15];
  assign near_tie       = !(|(~(total_q[14:4] ^ {11{rounds_up}}) & checked_i));
  assign clamped_anyway = saturates_q || (!floor_i[8] && negative_q ^ total_q[26]);
  assign doubt_o        = live_i && (unsure_q || (near_tie && !clamped_anyway));

  // The result is `whole` or one more, so the limits need not wait for the carry.
  logic signed [10:0] whole;
  logic signed [7:0]  level;
  logic               too_low;
  logic               too_high;
  logic [7:0]         clamped;

  assign whole    = total_q[26:16] ^ {11{negative_q}};
  assign level    = 8'(whole) + zero_i + $signed(8'($unsigned(rounds_up ^ negative_q)));
  assign too_low  = saturates_q ? negative_q : whole < 11'(floor_i);
  assign too_high = saturates_q || whole >= 11'(ceiling_i);
  assign clamped  = too_low ? min_i : too_high ? max_i : level;

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      near_tie_is_redone: cover (doubt_o && !unsure_q);
      overflow_is_redone: cover (live_i && unsure_q);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

  ///////////
  // Table //
  ///////////

  logic [31:0] entries;

  pecring_ram_1r1w #(
    .Width(32),
    .Depth(64),
    .Slice(32)
  ) u_table (
    .clk_i          (clk_i),
    .write_i        (table_write_i),
    .write_address_i(table_row_i),
    .write_mask_i   (1'b1),
    .write_data_i   (table_data_i),
    .read_i         (live_i && lookup_i),
    .read_address_i (clamped[7:2]),
    .read_data_o    (entries)
  );

  logic [7:0] plain_q;
  assign result_o = looked_up_i ? entries[plain_q[1:0]*8 +: 8] : plain_q;

  always_ff @(posedge clk_i) begin
    plain_q <= clamped;
  end

endmodule
