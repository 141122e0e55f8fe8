# Timing constraints for the accelerator as a block of its own. Set the period for your process.
set period 10.0
create_clock -name clk -period $period [get_ports clk_i]

# Every port is synchronous to clk_i. The budget for the logic outside is a starting point.
set outside [expr {0.3 * $period}]
set_input_delay -clock clk $outside [get_ports {s_axil_*_i* m_axi_*_i*}]
set_output_delay -clock clk $outside [get_ports {s_axil_*_o* m_axi_*_o* irq_o idle_o}]

# rst_ni may fall at any time but rises with the clock, so its recovery and removal are timed.
# So are those of the internal reset that u_job drives between jobs: do not make it a false path.
set_input_delay -clock clk $outside [get_ports rst_ni]

# These constraints are for normal operation. Scan test needs a mode of its own, with test_mode_i at 1.
set_case_analysis 0 [get_ports test_mode_i]
{% if ram_pins %}

# The RAMs' pins change only between jobs.
set_false_path -from [get_ports ram_pins_i*]
{% endif %}
{% if trace %}

# The trace ports are for simulation, and are left open in a chip.
set_false_path -to [get_ports trace_*]
{% endif %}
