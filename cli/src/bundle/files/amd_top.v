// The accelerator with the port names and attributes from which Vivado infers its interfaces.
// It is plain Verilog, as a module in a block design must be. Written by `pecring generate`.
module {{ prefix }}_axi (
{% for interface in interfaces %}
{% set last_interface = loop.last %}
{% for port in ports if port.interface == interface.name %}
  (* X_INTERFACE_INFO = "xilinx.com:{{ interface.library }}:{{ interface.kind }}:1.0 {{ interface.name }} {{ port.role }}" *)
{% if loop.first %}
  (* X_INTERFACE_PARAMETER = "{% for key, value in interface.parameters %}{{ key }} {{ value }}{{ "" if loop.last else ", " }}{% endfor %}" *)
{% endif %}
  {{ "input " if port.is_input else "output" }} wire {{ "[" ~ port.high ~ ":0] " if port.high else "" }}{{ port.name }}{{ "" if last_interface and loop.last else "," }}
{% endfor %}
{{ ");" if loop.last else "" }}
{% endfor %}

  {{ prefix }}_top u_top (
{% if open %}
    // verilator lint_off PINCONNECTEMPTY
{% for name in open %}
    .{{ name }}(),
{% endfor %}
    // verilator lint_on PINCONNECTEMPTY
{% endif %}
{% for name, width in tied %}
    .{{ name }}({{ width }}'d0),
{% endfor %}
{% for port in ports %}
    .{{ port.inner }}({{ port.name }}){{ "" if loop.last else "," }}
{% endfor %}
  );

endmodule
