//! The solver tells a mutant that changes nothing from one that does.

use pecring_proofs::{Equivalence, equivalence};
use pecring_sv::{Design, Module, Package, ones};

/// A counter from 0 to 4, whose parent reads it only while it runs.
fn design() -> Design {
    let mut counter = Module::new("counter", "");
    let (runs, count) = (counter.input("runs", 1), counter.reg("count", 3, 0));
    counter.assign(count.d, runs.mux(count.q.ge(4).mux(0, count.q + 1), count.q));
    let (shown, low, kept) =
        (counter.output("shown", 3), counter.output("low", 1), counter.output("kept", 1));
    counter.assign(shown, runs.mux(count.q, 0));
    counter.assign(low, count.q.lt(6));
    let held = counter.capture("held", runs & count.q.le(4), ones(1));
    counter.assign(kept, held);

    let mut top = Module::new("top", "");
    let (runs, shown) = (top.input("runs", 1), top.signal("shown", 3));
    let (seen, low, kept) = (top.output("seen", 3), top.output("low", 1), top.output("kept", 1));
    top.instance(&counter, "u_counter").alike((runs, shown, low, kept)).done();
    top.assign(seen, runs.mux(shown, 7));
    Design::new(&Package::new("pkg", ""), &top, "toy")
}

#[test]
fn a_mutant_is_equivalent_only_if_no_output_can_differ() {
    let (design, differs) = (design(), Equivalence::DiffersIn("top"));
    let mutations = design.mutations();
    for (start, end, expected) in [
        // The count never reaches 6.
        ("low_o", "<= 3'd6`", Equivalence::Within("counter")),
        // Nor 5, and both copies of a register without a reset start alike.
        ("held", "`3'd4` becomes `3'd5`", Equivalence::Within("counter")),
        ("shown_o", "becomes `count_q`", Equivalence::Within("top")),
        // Only in the fifth cycle.
        ("count_d", "> 3'd4`", differs),
        ("reset of count_q", "", differs),
        // Only until the register is first written.
        ("held", "becomes `count_q <= 3'd4`", differs),
    ] {
        let mut found =
            mutations.iter().filter(|each| each.change.contains(start) && each.change.ends_with(end));
        let mutation = found.next().unwrap_or_else(|| panic!("no {start}, {end} in {mutations:#?}"));
        assert_eq!(equivalence(&design, mutation).unwrap(), expected, "{mutation}");
    }
}

#[test]
fn a_gated_clock_keeps_its_meaning() {
    let mut inner = Module::new("inner", "");
    let (phase, out) = (inner.reg("phase", 1, 0), inner.output("phase", 1));
    inner.assign(phase.d, !phase.q);
    inner.assign(out, phase.q);

    let mut top = Module::new("top", "");
    let ([a, b], clock) = (["a", "b"].map(|name| top.input(name, 1)), top.signal("gated", 1));
    let (out, gate) = (top.output("phase", 1), hdl_gen::cells::clock_gate());
    top.instance(&gate, "u_gate").ports(&[("enable", a & b), ("clk_o", clock)]).port("test_enable", 0).done();
    top.instance(&inner, "u_inner").ports(&[("clk_i", clock), ("phase", out)]).done();
    let design = Design::new(&Package::new("pkg", ""), &top, "toy");
    let mutation =
        design.mutations().into_iter().find(|each| each.change.starts_with("u_gate.enable")).unwrap();
    assert_eq!(equivalence(&design, &mutation).unwrap(), Equivalence::DiffersIn("top"));
}
