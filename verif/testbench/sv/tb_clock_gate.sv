// Holds the clock gate to the rules that the accelerator relies on. It ends in $fatal with the first
// rule that is broken. The cell's model may have delays of up to 10 ns.
module {{ prefix }}_tb_clock_gate (
  output logic done_o
);
  timeunit 1ns / 1ps;

  logic clk = 1'b0, enable = 1'b0, test_enable = 1'b0, gated;
  int   edges;

  {{ prefix }}_clock_gate u_gate (
    .clk_i        (clk),
    .enable_i     (enable),
    .test_enable_i(test_enable),
    .clk_o        (gated)
  );

  always @(gated) edges++;

  // One cycle, with {test_enable, enable} early and late in its low phase, and then in its high phase.
  task automatic step(input string rule, input logic [1:0] early, late, high);
    logic [3:0] seen;
    edges = 0;
    {test_enable, enable} = early;
    #20 seen[3] = gated;
    {test_enable, enable} = late;
    #20 clk = 1'b1;
    #20 seen[2] = gated;
    {test_enable, enable} = high;
    #20 seen[1] = gated;
    clk = 1'b0;
    #20 seen[0] = gated;
    if (rule != "" && (seen !== (|late ? 4'b0110 : 4'b0000) || edges != (|late ? 2 : 0))) begin
      $fatal(1, "FAIL: the clock gate breaks the rule that %s", rule);
    end
  endtask

  // Lets a steady value settle first, so that a fault is blamed on the right rule.
  task automatic steady(input string rule, input logic [1:0] value);
    repeat (2) step("", value, value, value);
    repeat (2) step(rule, value, value, value);
  endtask

  initial begin
    done_o = 1'b0;
    steady("clk_o follows clk_i while enable_i is set", 2'b01);
    steady("clk_o stays low while both enables are clear", 2'b00);
    steady("test_enable_i opens the gate by itself", 2'b10);
    steady("clk_o follows clk_i while both enables are set", 2'b11);
    for (int i = 0; i < 4; i++) begin
      step("the enable just before a rising edge decides that pulse", 2'(i[0]), 2'(!i[0]), 2'(!i[0]));
    end
    for (int i = 0; i < 4; i++) begin
      step("a change of enable_i while the clock is high makes no glitch", 2'(i[0]), 2'(i[0]), 2'(!i[0]));
    end
    done_o = 1'b1;
  end

endmodule
