// Registers each lane's activations and weights, multiplies them, and registers their sum. Latency
// 2; both registers hold unless advance_i is set. The weights come from RAM and go straight into
// theirs.
module pecring_lane_multipliers #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned CycleSumBits   = pecring_pkg::CycleSumBits,
  localparam int unsigned Lanes          = pecring_pkg::Lanes,
  localparam int unsigned Multipliers    = pecring_pkg::Multipliers
) (
  input  logic                                  clk_i,
  input  logic                                  advance_i,

  // For each multiplier, one value for all lanes or a tap with a byte for each. The other is zero.
  input  logic [Multipliers*9-1:0]              values_i,
  input  logic [Multipliers-1:0]                is_tap_i,
  input  logic [Multipliers*BlockBytesBits-1:0] tap_bytes_i,
  input  logic [Multipliers*BlockBytesBits-1:0] weights_i,
  input  logic [7:0]                            top_weight_i,
  output logic [Lanes*CycleSumBits-1:0]         sums_o
);

  localparam int unsigned WeightBits = pecring_pkg::WeightBits;

  logic [7:0] top_weight_e_q;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    logic [Multipliers*9-1:0] activations;
    logic [Multipliers*8-1:0] own_weights;

    for (genvar j = 0; j < Multipliers; j++) begin : gen_multiplier
      assign activations[j*9 +: 9] = values_i[j*9 +: 9] |
                                     ($unsigned(9'($signed(tap_bytes_i[(j*Lanes+i)*8 +: 8]))) &
                                      {9{is_tap_i[j]}});
      assign own_weights[j*8 +: 8] = weights_i[(j*Lanes+i)*8 +: 8];
    end

    logic [Multipliers*9-1:0] activations_e_q;
    logic [Multipliers*8-1:0] weights_e_q;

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
      if (advance_i) begin
        activations_e_q <= activations;
        weights_e_q     <= own_weights;
        sum_f_q         <= sum;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance_i) begin
      top_weight_e_q <= top_weight_i;
    end
  end

endmodule
