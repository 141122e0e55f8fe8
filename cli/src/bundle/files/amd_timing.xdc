# Timing constraints for synthesising {{ prefix }}_axi by itself, out of context. Set the period for your design.
# In a larger design, leave this file out: the clock comes from there, and no path needs an exception.
create_clock -name aclk -period 10.000 [get_ports aclk]

# Every port is synchronous to aclk. The budget for the logic outside is a starting point.
set_input_delay -clock aclk 3.000 [get_ports -filter {DIRECTION == IN && NAME != aclk}]
set_output_delay -clock aclk 3.000 [all_outputs]
