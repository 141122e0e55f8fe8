// SPDX-License-Identifier: Apache-2.0

// Multiplies two fractions and adds an offset to the product's high half, in 3 stages: hold the
// factors, multiply by each half of one, add. With rounds_i that half is rounded with ties up, and
// else down.
module pecring_row_multiplier #(
  localparam int unsigned RowFactorBits = pecring_pkg::RowFactorBits,
  localparam int unsigned RowOffsetBits = pecring_pkg::RowOffsetBits,
  localparam int unsigned LowBits       = RowFactorBits/2
) (
  input  logic                            clk_i,
  input  logic                            rst_ni,
  input  logic                            rounds_i,
  input  logic                            factor_valid_i,
  input  logic                            factor_solving_i,
  input  logic                            factor_last_i,
  input  logic signed [RowFactorBits-1:0] factor_narrow_i,
  input  logic signed [RowFactorBits:0]   factor_wide_i,
  input  logic signed [RowOffsetBits-1:0] factor_offset_i,
  output logic                            product_valid_o,
  output logic                            product_solving_o,
  output logic                            product_last_o,
  output logic [2*RowFactorBits-1:0]      product_value_o
);

  ///////////////////
  // Stage 1: hold //
  ///////////////////

  logic                            valid_1_q;
  logic                            solving_1_q;
  logic                            last_1_q;
  logic signed [RowFactorBits-1:0] narrow_1_q;
  logic signed [RowFactorBits:0]   wide_1_q;
  logic signed [RowOffsetBits-1:0] offset_1_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_1_q <= 1'b0;
    end else begin
      valid_1_q <= factor_valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (factor_valid_i) begin
      solving_1_q <= factor_solving_i;
      last_1_q    <= factor_last_i;
      narrow_1_q  <= factor_narrow_i;
      wide_1_q    <= factor_wide_i;
      offset_1_q  <= factor_offset_i;
    end
  end

  ////////////////////////////////////
  // Stage 2: multiply by each half //
  ////////////////////////////////////

  logic                                      valid_2_q;
  logic                                      solving_2_q;
  logic                                      last_2_q;
  logic signed [2*RowFactorBits-LowBits-1:0] low_2_q;
  logic signed [2*RowFactorBits-LowBits-1:0] high_2_q;
  logic signed [RowOffsetBits-1:0]           offset_2_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_2_q <= 1'b0;
    end else begin
      valid_2_q <= valid_1_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_1_q) begin
      solving_2_q <= solving_1_q;
      last_2_q    <= last_1_q;
      low_2_q     <= (2*RowFactorBits-LowBits)'(narrow_1_q) *
                     (2*RowFactorBits-LowBits)'($signed({1'b0, wide_1_q[LowBits-1:0]}));
      high_2_q    <= (2*RowFactorBits-LowBits)'(narrow_1_q) *
                     (2*RowFactorBits-LowBits)'($signed(wide_1_q[LowBits +: LowBits+1]));
      offset_2_q  <= offset_1_q;
    end
  end

  //////////////////
  // Stage 3: add //
  //////////////////

  logic                                       valid_3_q;
  logic                                       solving_3_q;
  logic                                       last_3_q;
  logic [2*RowFactorBits-LowBits+LowBits-1:0] sum_3_q;

  assign product_valid_o   = valid_3_q;
  assign product_solving_o = solving_3_q;
  assign product_last_o    = last_3_q;
  assign product_value_o   = sum_3_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_3_q <= 1'b0;
    end else begin
      valid_3_q <= valid_2_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_2_q) begin
      solving_3_q <= solving_2_q;
      last_3_q    <= last_2_q;
      sum_3_q     <= {$unsigned(high_2_q), {LowBits{1'b0}}} +
                     $unsigned((2*RowFactorBits)'(low_2_q)) +
                     {$unsigned((RowFactorBits+1)'(offset_2_q)), rounds_i,
                      {(RowFactorBits-2){1'b0}}};
    end
  end

endmodule
