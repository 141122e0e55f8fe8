//! The clock gate, and the timer that works it.

use pecring_sv::*;

/// The module that an ASIC replaces with its library's gate.
pub const CLOCK_GATE: &str = "clock_gate";

/// Longer than any chain of flags that runs on after the work that set it.
const LINGER_CYCLES: u32 = 15;

pub fn clock_gate() -> Module {
    let mut m = Module::new(
        CLOCK_GATE,
        "A clock gate; put the library's own here. A pulse of the clock passes, whole, if enable_i or \
         test_enable_i is set just before it rises.",
    );
    let [enable, test_enable] = ["enable", "test_enable"].map(|name| m.input(name, 1));
    let (clock, gated) = (m.clock(), m.output("clk", 1));
    let open = m.latch("enable", enable | test_enable);
    m.assign(gated, clock & open);
    m
}

fn sleep_timer() -> Module {
    let mut m = Module::new(
        "sleep_timer",
        "Passes the clock in each cycle in which it is needed, and for a few more, so that the unit behind it \
         comes to rest. It also runs in reset and just after.",
    );
    let needed = m.input("needed", 1);
    let (gated, asleep) = (m.output("clk", 1), m.output("asleep", 1));
    let linger = m.local("LingerCycles", LINGER_CYCLES);
    let left = m.reg("left", linger.bits_for(), linger);
    m.assign(asleep, !left.q.any());
    m.comb(&[left], |b| {
        b.when(needed, |b| b.set(left.d, linger)).else_when(!asleep, |b| b.set(left.d, left.q - 1));
    });
    let test_mode = m.global("test_mode", 1);
    m.instance(&clock_gate(), "u_gate")
        .ports(&[("enable", needed | !asleep), ("test_enable", test_mode), ("clk_o", gated)])
        .done();
    m
}

/// Instantiates `u_<name>_timer`. Gives the clock `<name>_clk`, and whether that has stopped.
pub fn gated_clock(m: &mut Module, name: &str, needed: Expr) -> [Expr; 2] {
    let [clock, asleep] = ["clk", "asleep"].map(|signal| m.signal(&format!("{name}_{signal}"), 1));
    m.instance(&sleep_timer(), &format!("u_{name}_timer"))
        .ports(&[("needed", needed), ("clk_o", clock), ("asleep", asleep)])
        .done();
    [clock, asleep]
}
