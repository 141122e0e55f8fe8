// SPDX-License-Identifier: Apache-2.0

// Adds step_i to a total, a cycle later.
module pecring_counter #(
  parameter  int unsigned StepBits = 1,
  localparam int unsigned RegBits  = pecring_pkg::RegBits
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                clear_i,
  input  logic [StepBits-1:0] step_i,
  output logic [RegBits-1:0]  total_o
);

  logic [StepBits-1:0] step_q;
  logic [RegBits-1:0]  total_d, total_q;

  always_comb begin
    total_d = total_q;
    if (clear_i || (|step_q)) begin
      total_d = clear_i ? '0 : total_q + RegBits'(step_q);
    end
  end

  assign total_o = total_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_q <= '0;
    end else begin
      step_q <= step_i;
    end
  end

  always_ff @(posedge clk_i) begin
    total_q <= total_d;
  end

endmodule
