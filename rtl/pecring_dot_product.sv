// SPDX-License-Identifier: Apache-2.0

// The sum of nine-bit activations times weights, all signed. Combinational. Each weight picks
// radix-4 Booth rows, which are a third smaller than a plain product.
module pecring_dot_product #(
  localparam int unsigned ActivationBits = pecring_pkg::ActivationBits,
  localparam int unsigned CycleSumBits   = pecring_pkg::CycleSumBits,
  localparam int unsigned Multipliers    = pecring_pkg::Multipliers,
  localparam int unsigned WeightBits     = pecring_pkg::WeightBits,
  localparam int unsigned Digits         = (WeightBits+1)/2,
  localparam int unsigned RowBits        = ActivationBits+1,
  localparam int unsigned Excess         = Multipliers*(2**(RowBits-1))*((2**(2*Digits)-1)/3)
) (
  input  logic [Multipliers*ActivationBits-1:0] activations_i,
  input  logic [Multipliers*WeightBits-1:0]     weights_i,
  output logic [CycleSumBits-1:0]               sum_o
);

  // A row's sign is inverted, and not extended.
  localparam logic [RowBits-1:0] RowSign = RowBits'(2**(RowBits-1));
  // Takes off the Excess: the inverted signs add RowSign times 1 + 4 + 16 + ... for each
  // multiplier.
  localparam logic [CycleSumBits-1:0] Correction =
      CycleSumBits'(2**CycleSumBits-Excess%(2**CycleSumBits));
  // A negative digit's row is only inverted, so the digit's sign adds the missing one.
  localparam logic [Digits*2-1:0] DigitSigns = 10'b10_1010_1010;

  (* mem2reg *) logic [Digits*2-1:0] missing_ones [Multipliers];
  (* mem2reg *) logic [RowBits-1:0]  rows [Multipliers*Digits];

  for (genvar i = 0; i < Multipliers; i++) begin : gen_multiplier
    logic [RowBits-1:0]  single;
    logic [Digits*2-1:0] extended;
    logic [Digits*2:0]   weight;

    assign single          = RowBits'($signed(activations_i[i*ActivationBits +: ActivationBits]));
    assign extended        = (Digits*2)'($signed(weights_i[i*WeightBits +: WeightBits]));
    assign weight          = {extended, 1'b0};
    assign missing_ones[i] = (extended & DigitSigns) >> 1;

    for (genvar k = 0; k < Digits; k++) begin : gen_row
      logic takes_one;
      logic takes_two;
      assign takes_one        = weight[k*2] ^ weight[k*2+1];
      assign takes_two        = !takes_one && (weight[k*2+1] ^ weight[k*2+2]);
      assign rows[i*Digits+k] = ((single & {RowBits{takes_one}}) |
                                 ((single << 1) & {RowBits{takes_two}})) ^
                                {RowBits{weight[k*2+2]}} ^ RowSign;
    end
  end

  always_comb begin
    sum_o = Correction;
    for (int i = 0; i < Multipliers; i++) begin
      sum_o = sum_o + CycleSumBits'(missing_ones[i]);
      for (int k = 0; k < Digits; k++) begin
        sum_o = sum_o + (CycleSumBits'(rows[i*Digits+k]) << (k*2));
      end
    end
  end

endmodule
