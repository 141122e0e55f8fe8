// SPDX-License-Identifier: Apache-2.0

// Registers each lane's activations and weights, multiplies them, and registers their sum. Latency
// 2; both registers hold unless advance_i is set. The weights come from RAM and go straight into
// theirs. Without valid_i the operands hold too, and the sums are zero.
module pecring_lane_multipliers #(
  localparam int unsigned ActivationBits = pecring_pkg::ActivationBits,
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned CycleSumBits   = pecring_pkg::CycleSumBits,
  localparam int unsigned Lanes          = pecring_pkg::Lanes,
  localparam int unsigned Multipliers    = pecring_pkg::Multipliers
) (
  input  logic                                  clk_i,
  input  logic                                  rst_ni,
  input  logic                                  advance_i,
  input  logic                                  valid_i,

  // For each multiplier, one value for all lanes or a tap with a byte for each. The other is zero.
  input  logic [Multipliers*ActivationBits-1:0] values_i,
  input  logic [Multipliers-1:0]                is_tap_i,
  input  logic [Multipliers*BlockBytesBits-1:0] tap_bytes_i,
  input  logic [Multipliers*BlockBytesBits-1:0] weights_i,
  input  logic [7:0]                            top_weight_i,
  output logic [Lanes*CycleSumBits-1:0]         sums_o,

  // For 2:4 weights the tap bytes are indices. They came from the registered weights.
  input  logic [ActivationBits*2-1:0]           choice_values_i,
  input  logic [3:0]                            choice_field_i,
  output logic [BlockBytesBits-1:0]             index_data_o
);

  localparam int unsigned WeightBits = pecring_pkg::WeightBits;

  logic       takes;
  logic       valid_e_q;
  logic       are_zero_d, are_zero_q;
  logic       changes;
  logic [7:0] top_weight_e_q;

  assign takes      = advance_i && valid_i;
  assign are_zero_d = advance_i ? !valid_e_q : are_zero_q;
  assign changes    = advance_i && (valid_e_q || !are_zero_q);

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    logic [Multipliers*ActivationBits-1:0] activations;
    logic [Multipliers*8-1:0]              own_weights;

    for (genvar j = 0; j < Multipliers; j++) begin : gen_multiplier
      logic [1:0]                index;
      logic [ActivationBits-1:0] chosen;
      assign index  = (tap_bytes_i[(j*Lanes+i)*8 +: 2] & {2{choice_field_i[0]}}) |
                      (tap_bytes_i[(j*Lanes+i)*8+2 +: 2] & {2{choice_field_i[1]}}) |
                      (tap_bytes_i[(j*Lanes+i)*8+4 +: 2] & {2{choice_field_i[2]}}) |
                      (tap_bytes_i[(j*Lanes+i)*8+6 +: 2] & {2{choice_field_i[3]}});
      assign chosen = index[1] ? choice_values_i[ActivationBits +: ActivationBits] :
                      index[0] ? choice_values_i[ActivationBits-1:0] :
                      values_i[j*ActivationBits +: ActivationBits];
      assign activations[j*ActivationBits +: ActivationBits] =
          chosen |
          ($unsigned(ActivationBits'($signed(tap_bytes_i[(j*Lanes+i)*8 +: 8]))) &
           {ActivationBits{is_tap_i[j]}});
      assign own_weights[j*8 +: 8] = weights_i[(j*Lanes+i)*8 +: 8];
    end

    logic [Multipliers*ActivationBits-1:0] activations_e_q;
    logic [Multipliers*8-1:0]              weights_e_q;
    assign index_data_o[i*8 +: 8] = weights_e_q;

    // A layer's weights span at most 256 values, so the low byte tells the sign.
    logic [Multipliers*WeightBits-1:0] factors;

    for (genvar j = 0; j < Multipliers; j++) begin : gen_sign
      assign factors[j*WeightBits +: WeightBits] = {weights_e_q[j*8 +: 8] > top_weight_e_q,
                                                    weights_e_q[j*8 +: 8]};
    end

    logic [CycleSumBits-1:0] sum;

    pecring_dot_product u_dot_product (
      .activations_i(activations_e_q),
      .weights_i    (factors),
      .sum_o        (sum)
    );

    logic [CycleSumBits-1:0] sum_f_q;
    assign sums_o[i*CycleSumBits +: CycleSumBits] = sum_f_q;

    always_ff @(posedge clk_i) begin
      if (takes) begin
        activations_e_q <= activations;
        weights_e_q     <= own_weights;
      end
      if (changes) begin
        sum_f_q <= valid_e_q ? sum : '0;
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_e_q  <= 1'b0;
      are_zero_q <= 1'b0;
    end else begin
      if (advance_i) begin
        valid_e_q <= valid_i;
      end
      are_zero_q <= are_zero_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (takes) begin
      top_weight_e_q <= top_weight_i;
    end
  end

endmodule
