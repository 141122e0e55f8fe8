# Repairs the slowest paths by changing the sizes of their cells. ABC sees neither the flops, the macros nor the other
# pieces, so only the timer knows the true loads. A change goes to every copy of its piece, and a line for it to resized.tsv.

# The most changes, the slowest cells of a path that are tried for each if one helps, and the least gain that is worth one, in seconds.
set most_changes 200
set tried_cells 8
set least_gain 2e-12

# A vertex lists its hold slack first.
proc slack_at {vertex} {
  return [tcl::mathfunc::min [lindex [$vertex slacks rise] 1] [lindex [$vertex slacks fall] 1]]
}

# The outputs of the cells on the slowest path to a vertex, the slowest cell's first.
proc slow_outputs {vertex} {
  set stages {}
  set before 0
  foreach pin [lreverse [[sta::vertex_worst_slack_path $vertex max] pins]] {
    set output [lindex [$pin vertices] 0]
    if {[$pin is_driver] && ![$pin is_top_level_port] && ![$output is_clock]} {
      set arrival [[sta::vertex_worst_arrival_path $output max] arrival]
      lappend stages [list $output [expr {$arrival - $before}]]
      set before $arrival
    }
  }
  return [lmap stage [lsort -real -decreasing -index 1 $stages] {lindex $stage 0}]
}

# The gain, the instance and the cell of the change that helps the slowest path most and makes no other slower than that.
# Gains count at the cell, since the path's end may have others that are as slow.
proc best_change {} {
  global tried_cells least_gain
  set slack [sta::worst_slack_cmd max]
  set best [list $least_gain]
  foreach output [slow_outputs [sta::worst_slack_vertex max]] {
    if {[incr tried] > $tried_cells && [llength $best] > 1} break
    set instance [[$output pin] instance]
    set own [$instance liberty_cell]
    foreach other [sta::find_equiv_cells $own] {
      if {$other eq $own || [regexp {lpflow|probe|dly} [get_name $other]]} continue
      sta::replace_cell_cmd $instance $other
      # This also brings every arrival up to date.
      set worst [sta::worst_slack_cmd max]
      set gain [expr {[slack_at $output] - $slack}]
      if {$gain > [lindex $best 0] && $worst >= $slack} {
        set best [list $gain $instance $other]
      }
    }
    sta::replace_cell_cmd $instance $own
  }
  return $best
}

proc pieces_in {instance} {
  set pieces {}
  set children [$instance child_iterator]
  while {[$children has_next]} {
    set child [$children next]
    if {![$child is_leaf]} {
      lappend pieces $child {*}[pieces_in $child]
    }
  }
  $children finish
  return $pieces
}

proc resize {library} {
  global most_changes
  set pieces [pieces_in [sta::top_instance]]
  sta::make_equiv_cells $library
  set file [open resized.tsv w]
  for {set changes 0} {$changes < $most_changes} {incr changes} {
    lassign [best_change] gain instance cell
    if {$instance eq ""} break
    set piece [$instance parent]
    set master [get_name [$piece cell]]
    puts $file "$master\t[get_name [$instance liberty_cell]]\t[get_name $cell]"
    sta::replace_cell_cmd $instance $cell
    foreach copy $pieces {
      if {$copy ne $piece && [$copy cell] eq [$piece cell]} {
        sta::replace_cell_cmd [sta::find_instance "[get_full_name $copy]/[get_name $instance]"] $cell
      }
    }
  }
  close $file
}
