// SPDX-License-Identifier: Apache-2.0

// A pipeline stage that cuts every path: valid, data and ready all come from flops. Latency 1, one
// entry a cycle.
module pecring_skid_buffer #(
  parameter int unsigned Width = 60
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  logic [Width-1:0] in_data_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [Width-1:0] out_data_o
);

  logic             valid_d, valid_q;
  logic             skidded_d, skidded_q;
  logic             moves;
  logic [Width-1:0] spare_q;
  logic [Width-1:0] data_q;

  assign moves       = !valid_q || out_ready_i;
  assign valid_d     = !moves || skidded_q || in_valid_i;
  assign skidded_d   = !moves && (skidded_q || in_valid_i);
  assign in_ready_o  = !skidded_q;
  assign out_valid_o = valid_q;
  assign out_data_o  = data_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q   <= 1'b0;
      skidded_q <= 1'b0;
    end else begin
      valid_q   <= valid_d;
      skidded_q <= skidded_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && !skidded_q) begin
      spare_q <= in_data_i;
    end
    if (moves && (skidded_q || in_valid_i)) begin
      data_q <= skidded_q ? spare_q : in_data_i;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(Width)) u_out_checker (
    .clk_i,
    .rst_ni,
    .valid_i(out_valid_o),
    .ready_i(out_ready_i),
    .data_i (out_data_o)
  );
`endif

endmodule
