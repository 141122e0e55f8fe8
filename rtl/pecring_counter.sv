// Adds step_i to a total, a cycle later.
module pecring_counter #(
  parameter int unsigned StepBits = 1
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                clear_i,
  input  logic [StepBits-1:0] step_i,
  output logic [31:0]         total_o
);

  logic [StepBits-1:0] step_q;
  logic [31:0]         total_d, total_q;
  assign total_d = clear_i ? '0 : total_q + 32'(step_q);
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
