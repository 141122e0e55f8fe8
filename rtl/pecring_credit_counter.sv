// SPDX-License-Identifier: Apache-2.0

// Counts the entries of a distant queue that are free.
module pecring_credit_counter #(
  parameter int unsigned Depth = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic sent_i,
  input  logic taken_i,
  output logic room_o
);

  localparam int unsigned DepthW = $clog2(Depth+1);

  logic [DepthW-1:0] credits_d, credits_q;

  always_comb begin
    credits_d = credits_q;
    if (sent_i != taken_i) begin
      credits_d = sent_i ? credits_q - 1'b1 : credits_q + 1'b1;
    end
  end

  assign room_o = |credits_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      credits_q <= DepthW'(Depth);
    end else begin
      credits_q <= credits_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      only_what_was_sent_is_taken: assert (!taken_i || credits_q != DepthW'(Depth));
    end
  end
`endif

endmodule
