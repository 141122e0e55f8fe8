// SPDX-License-Identifier: Apache-2.0

// Asserts the rule of a stream on each of Count streams: an offer stays, unchanged, until it is
// taken. Every module has one on each stream that it sends, except in synthesis.
module pecring_stream_checker #(
  parameter int unsigned Width = 1,
  parameter int unsigned Count = 1
) (
  input logic                   clk_i,
  input logic                   rst_ni,
  input logic [Count-1:0]       valid_i,
  input logic [Count-1:0]       ready_i,
  input logic [Count*Width-1:0] data_i
);

  // This is no part of the hardware, so it has no part in its coverage.
  // verilator coverage_off
`ifndef SYNTHESIS
  for (genvar i = 0; i < Count; i++) begin : gen_stream
    logic             waits;
    logic             waited_q;
    logic [Width-1:0] offer_q;

    assign waits = valid_i[i] && !ready_i[i];

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        waited_q <= 1'b0;
      end else begin
        waited_q <= waits;
      end
    end

    // Copying only when a wait begins keeps simulation fast.
    always_ff @(posedge clk_i) begin
      if (waits && !waited_q) begin
        offer_q <= data_i[i*Width +: Width];
      end
    end

    always @(posedge clk_i) begin
      if (rst_ni && waited_q) begin
        begin : offer_stays
          assert (valid_i[i]);
        end
        // Bytes that the receiver ignores may be unknown.
        begin : offer_is_unchanged
          assert (data_i[i*Width +: Width] === offer_q);
        end
      end
    end
  end
`endif
  // verilator coverage_on

endmodule
