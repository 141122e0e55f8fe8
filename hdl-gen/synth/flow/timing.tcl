# Writes the 100 slowest paths, one from each register to each unit, worst first: a line each to paths.tsv, and
# gate by gate to paths.txt. The clock and the resets are ideal, and the ports take no time outside.
source resize.tcl
read_liberty library/cells.lib
set library [get_libs *]
read_liberty ram.lib
foreach piece [lsort [glob *.v]] {
  read_verilog $piece
}
link_design $env(TOP)
set_cmd_units -time ns
set period 1.0
create_clock -name clk -period $period [get_ports clk_i]

foreach pin [all_registers -async_pins] {
  disconnect_pin [$pin net] $pin
}
set_input_delay -clock clk 0 [delete_from_list [all_inputs] [get_ports clk_i]]
set_output_delay -clock clk 0 [all_outputs]
resize $library

set lines {}
set pins {}
foreach end [find_timing_paths -path_group clk -group_count 100000 -endpoint_count 1 -sort_by_slack] {
  set pin [[$end path] pin]
  set from [get_full_name [get_property $end startpoint]]
  set to [get_full_name $pin]
  # Without indices, cell types or the name of the last register, so that copies and neighbours count once.
  regsub -all {[0-9]+|\$[^ ]*|[a-z_0-9]+_q[^ ]*$} "$from $to" {} kind
  if {[incr seen($kind)] == 1} {
    lappend pins $pin
    lappend lines "[expr {$period - [$end slack] * 1e9}]\t$from\t$to"
    if {[llength $lines] == 100} break
  }
}
foreach pin $pins {
  report_checks -path_group clk -to $pin -fields {fanout nets} >> paths.txt
}
set file [open paths.tsv w]
puts $file [join $lines "\n"]
close $file
