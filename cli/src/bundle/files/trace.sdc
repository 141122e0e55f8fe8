
# The trace ports are for simulation, and are left open in a chip.
set_false_path -to [get_ports trace_*]
