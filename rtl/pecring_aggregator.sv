// SPDX-License-Identifier: Apache-2.0

// Holds each lane's running total of what the PECs send, and offers it once all are done with a
// sum's last task. The PECs hold their outputs while the totals wait.
module pecring_aggregator #(
  localparam int unsigned CycleSumBits  = pecring_pkg::CycleSumBits,
  localparam int unsigned LaneTotalBits = pecring_pkg::LaneTotalBits,
  localparam int unsigned Lanes         = pecring_pkg::Lanes,
  localparam int unsigned Pecs          = pecring_pkg::Pecs,
  localparam int unsigned ChainSumBits  = CycleSumBits+$clog2(Pecs)+8
) (
  input  logic                               clk_i,
  input  logic                               rst_ni,
  input  logic [Pecs-1:0]                    valid_i,
  input  logic [Pecs-1:0]                    done_i,
  input  logic [Pecs*Lanes*CycleSumBits-1:0] products_i,

  // The task completes a sum; it keeps the largest byte in place of adding
  input  logic                               last_i,
  input  logic                               largest_i,
  input  pecring_pkg::operands_e             operands_i,
  output logic                               sums_valid_o,
  input  logic                               sums_ready_i,
  output logic [Lanes*LaneTotalBits-1:0]     sums_data_o
);

  logic             complete_d, complete_q;
  logic             fresh_d, fresh_q;
  logic             take;
  logic             finish;
  logic             words;
  logic [Lanes-1:0] above;
  logic [Lanes-1:0] equal;
  logic [Lanes-1:0] wins;
  logic             single;

  assign take         = (&valid_i) && (!complete_q || sums_ready_i);
  assign finish       = take && (&done_i) && last_i;
  assign complete_d   = finish || (complete_q && !sums_ready_i);
  assign fresh_d      = take ? finish : fresh_q;
  assign sums_valid_o = complete_q;
  assign words        = operands_i == pecring_pkg::OperandsWords;
  assign single       = operands_i == pecring_pkg::OperandsBytes;

  // The two lanes of a 16-bit value win together.
  for (genvar i = 0; i < Lanes/2; i++) begin : gen_pair
    assign wins[i*2 +: 2] = single ? above[i*2 +: 2] :
                            {2{above[i*2+1] || (equal[i*2+1] && above[i*2])}};
  end

  logic unused_low_equal;
  assign unused_low_equal = ^equal;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    logic signed [LaneTotalBits-1:0] total_q;
    logic signed [ChainSumBits-1:0]  sum;
    assign sum = ChainSumBits'($signed(products_i[i*CycleSumBits +: CycleSumBits])) +
                 (words ?
                  ChainSumBits'($signed(products_i[(Lanes+i)*CycleSumBits +: CycleSumBits])) << 8 :
                  ChainSumBits'($signed(products_i[(Lanes+i)*CycleSumBits +: CycleSumBits]))) +
                 ChainSumBits'($signed(products_i[(Lanes*2+i)*CycleSumBits +: CycleSumBits])) +
                 (words ?
                  ChainSumBits'($signed(products_i[(Lanes*3+i)*CycleSumBits +: CycleSumBits])) << 8 :
                  ChainSumBits'($signed(products_i[(Lanes*3+i)*CycleSumBits +: CycleSumBits])));

    // For a maximum, one of the PECs that take taps sends a byte and the others zero.
    logic signed [7:0] candidate;
    assign candidate = products_i[i*CycleSumBits +: 8] | products_i[(Lanes+i)*CycleSumBits +: 8] |
                       products_i[(Lanes*2+i)*CycleSumBits +: 8] |
                       products_i[(Lanes*3+i)*CycleSumBits +: 8];
    assign above[i]  = candidate > $signed(total_q[7:0]);
    assign equal[i]  = candidate == $signed(total_q[7:0]);

    always_ff @(posedge clk_i) begin
      if (take && (fresh_q || !largest_i || wins[i])) begin
        total_q <= ((fresh_q || largest_i) ? 32'sd0 : total_q) + LaneTotalBits'(sum);
      end
    end

    assign sums_data_o[i*LaneTotalBits +: LaneTotalBits] = total_q;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      complete_q <= 1'b0;
      fresh_q    <= 1'b1;
    end else begin
      complete_q <= complete_d;
      fresh_q    <= fresh_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      total_runs_over_several_cycles: cover (finish && !fresh_q);
      pecs_are_in_step: assert (((&valid_i) || valid_i == '0) && ((&done_i) || done_i == '0));
    end
  end

  pecring_stream_checker #(.Width(Lanes*LaneTotalBits)) u_sums_checker (
    .clk_i,
    .rst_ni,
    .valid_i(sums_valid_o),
    .ready_i(sums_ready_i),
    .data_i (sums_data_o)
  );
`endif

endmodule
