// Checks the wrappers that an ASIC replaces, alone: each RAM in every shape that this build uses, and
// any clock gate. It prints "PASS", or ends in $fatal with the rule that is broken.
module {{ prefix }}_wrappers_tb;

  logic [{{ ram_count + (1 if has_clock_gate else 0) }}-1:0] done;

{% for ram in rams %}
  {{ prefix }}_tb_ram #(.TwoPorts({{ "1'b1" if ram[0] else "1'b0" }}), .Width({{ ram[1] }}), .Depth({{ ram[2] }}), .Slice({{ ram[3] }})) u_ram_{{ loop.index0 }} (done[{{ loop.index0 }}]);
{% endfor %}
{% if has_clock_gate %}
  {{ prefix }}_tb_clock_gate u_clock_gate (done[{{ ram_count }}]);
{% endif %}

  initial begin
    wait (&done);
    $display("PASS");
    $finish;
  end

endmodule
