# Writes the slowest path into each register or RAM port, worst first: a line each to paths.tsv, and
# gate by gate to paths.txt. The clock and the resets are ideal, and the ports take no time outside.
read_liberty cells.lib
read_liberty ram.lib
read_verilog netlist.v
link_design @TOP@
set_cmd_units -time ns
set period 1.0
create_clock -name clk -period $period [get_ports clk_i]

foreach pin [all_registers -async_pins] {
  disconnect_pin [$pin net] $pin
}
set_input_delay -clock clk 0 [delete_from_list [all_inputs] [get_ports clk_i]]
set_output_delay -clock clk 0 [all_outputs]

set lines {}
foreach end [find_timing_paths -path_group clk -group_count 50000 -endpoint_count 1 -sort_by_slack] {
  set to [get_full_name [[$end path] pin]]
  regsub -all {[0-9]+|\$.*} $to {} kind
  if {![info exists seen($kind)] && [llength $lines] < @PATHS@} {
    set seen($kind) [[$end path] pin]
    lappend kinds $kind
    lappend lines "[expr {$period - [$end slack] * 1e9}]\t[get_full_name [get_property $end startpoint]]\t$to"
  }
}
foreach kind $kinds {
  report_checks -path_group clk -to $seen($kind) -fields {fanout nets} >> paths.txt
}
set file [open paths.tsv w]
puts $file [join $lines "\n"]
close $file
