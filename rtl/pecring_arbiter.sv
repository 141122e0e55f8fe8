// SPDX-License-Identifier: Apache-2.0

// Round robin. The grant follows the requests in the same cycle, and stays with a requester until
// it is served or withdraws.
module pecring_arbiter #(
  parameter int unsigned IndexBits = 3,
  parameter int unsigned Count     = 5
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic [Count-1:0]     request_i,
  input  logic                 served_i,
  output logic [Count-1:0]     grant_o,
  output logic [IndexBits-1:0] index_o
);

  // Requesters whose turn comes before the wrap to the first.
  logic [Count-1:0] ahead_d, ahead_q;

  for (genvar i = 0; i < Count; i++) begin : gen_grant
    logic [Count-1:0] rivals;
    assign rivals     = ahead_q[i] ? ahead_q & ~({Count{1'b1}} << i) :
                        ahead_q | ~({Count{1'b1}} << i);
    assign grant_o[i] = request_i[i] && (request_i & rivals) == '0;
  end

  always_comb begin
    ahead_d = ahead_q;
    if (|request_i) begin
      ahead_d = served_i ? grant_o ^ -grant_o : -grant_o;
    end
  end

  always_comb begin
    index_o = '0;
    for (int i = 0; i < Count; i++) begin
      if (grant_o[i]) begin
        index_o = index_o | IndexBits'(i);
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      ahead_q <= '0;
    end else begin
      ahead_q <= ahead_d;
    end
  end

endmodule
