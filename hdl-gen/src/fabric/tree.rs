//! The registered tree between the hub and the cores of a distributed build.
//!
//! Everything takes the same number of cycles down it, so a core sees the hub's doings in their order. In any
//! other build the functions here give plain wires.

use pecring_spec::topology::FAN_OUT;
use pecring_sv::*;

use crate::Types;

pub(super) fn fan_out(t: &Types) -> Dim {
    t.size("FanOut", FAN_OUT, "Most branches or cores below one branch of the tree.")
}

fn levels(t: &Types) -> Dim {
    t.size("TreeLevels", t.tree_levels(), "Registers between the hub and each core.")
}

/// As [`pecring_spec::Config::branches`].
pub fn branches(t: &Types, height: u32) -> Dim {
    if height == 0 {
        return t.n.cores;
    }
    t.size(
        &format!("Level{height}Branches"),
        t.branches(height),
        "The branches at this height above the cores.",
    )
}

/// Declares `name`: `values` for the branches below `height`, with zeros for those that the last branch lacks.
pub(super) fn padded(m: &mut Module, t: &Types, name: &str, height: u32, values: Expr, each: Dim) -> Expr {
    m.wire(name, values.resize(branches(t, height) * fan_out(t) * each))
}

fn delay_line(width: Dim, cycles: Dim) -> Module {
    let mut m = Module::new("delay_line", "A register for each level of the tree that some wires pass.");
    let (width, cycles) = (m.parameter("Width", width), m.parameter("Cycles", cycles));
    let (input, output) = (m.input("in", width), m.output("out", width));
    let taps = m.signal("taps", (cycles + 1) * width);
    m.assign(taps.bits(0, width), input);
    m.generate("gen_stage", "i", cycles, |m, i| {
        let stage = m.flop("stage", taps.part(i, width), 0);
        m.assign(taps.part(i + 1, width), stage);
    });
    m.assign(output, taps.part(cycles, width));
    m
}

fn delay(m: &mut Module, name: &str, cycles: Dim, input: Expr, output: Expr) {
    let line = delay_line(input.dim(), cycles);
    m.instance(&line, &format!("u_{name}_delay")).ports(&[("in", input), ("out", output)]).done();
}

fn spreader(t: &Types, width: Dim) -> Module {
    let mut m = Module::new(
        "spreader",
        "Takes a value down the tree, a level a cycle. Each branch has a copy, which moves only when a core \
         below it is addressed.",
    );
    let width = m.parameter("Width", width);
    let (mut valid, mut data) = (m.input("valid", t.n.cores), m.input("data", width));
    let (core_valid, leaves) =
        (m.output("core_valid", t.n.cores), m.output("leaves", branches(t, 1) * width));
    for height in (1..=t.tree_levels()).rev() {
        m.section(&format!("Level {height}"));
        let span = m.local(&format!("Level{height}Cores"), FAN_OUT.pow(height));
        let addressed = m.wire(&format!("addressed{height}"), valid.resize(branches(t, height) * span));
        let copies = m.signal(&format!("copies{height}"), branches(t, height) * width);
        m.generate(&format!("gen_level{height}"), "i", branches(t, height), |m, i| {
            let above = if height == t.tree_levels() { data } else { data.part(i / fan_out(t), width) };
            let copy = m.capture("copy", addressed.part(i, span).any(), above);
            m.assign(copies.part(i, width), copy);
        });
        (valid, data) = (m.flop(&format!("valid{height}"), valid, 0), copies);
    }
    m.assign(core_valid, valid);
    m.assign(leaves, data);
    m
}

/// A value of the hub's, where it reaches the cores.
#[derive(Clone, Copy)]
pub struct Spread<W> {
    /// A bit for each core.
    pub valid: Expr,
    value: W,
    /// The copies in the lowest branches, if there is a tree.
    leaves: Option<Expr>,
}

impl<W: Wire> Spread<W> {
    /// Sends `value` to the cores whose bit of `valid` is set.
    pub fn new(m: &mut Module, t: &Types, name: &str, valid: Expr, value: W) -> Self {
        if !t.is_distributed() {
            return Self { valid, value, leaves: None };
        }
        let width = value.expr().dim();
        let core_valid = m.signal(&format!("core_{name}_valid"), t.n.cores);
        let leaves = m.signal(&format!("leaf_{name}"), branches(t, 1) * width);
        m.instance(&spreader(t, width), &format!("u_{name}_spreader"))
            .ports(&[
                ("valid", valid),
                ("data", value.expr()),
                ("core_valid", core_valid),
                ("leaves", leaves),
            ])
            .done();
        Self { valid: core_valid, value, leaves: Some(leaves) }
    }

    /// Sends `value` to all cores in every cycle.
    pub fn always(m: &mut Module, t: &Types, name: &str, value: W) -> Self {
        let spread = Self::new(m, t, name, ones(t.n.cores), value);
        if t.is_distributed() {
            m.unused(&format!("{name}_valid"), spread.valid);
        }
        spread
    }

    pub fn at(self, t: &Types, core: Dim) -> W {
        let own = self.value.expr();
        let copy = |leaves: Expr| W::of(leaves.part(core / fan_out(t), own.dim()).cast(own.ty()));
        self.leaves.map_or(self.value, copy)
    }
}

/// The cores' end of wires that the hub drives, each for one core.
pub fn down(m: &mut Module, t: &Types, name: &str, at_hub: Expr) -> Expr {
    if !t.is_distributed() {
        return at_hub;
    }
    let at_cores = m.signal(&format!("core_{name}"), at_hub.dim());
    delay(m, name, levels(t), at_hub, at_cores);
    at_cores
}

/// The cores' end of wires that they drive for the hub.
pub fn up(m: &mut Module, t: &Types, name: &str, at_hub: Expr) -> Expr {
    if !t.is_distributed() {
        return at_hub;
    }
    let at_cores = m.signal(&format!("core_{name}"), at_hub.dim());
    delay(m, name, levels(t), at_cores, at_hub);
    at_cores
}

/// The signal that drives `late` once the cores' answer to what the hub did in the same cycle is back.
pub fn after_round_trip(m: &mut Module, t: &Types, name: &str, late: Expr) -> Expr {
    if !t.is_distributed() {
        return late;
    }
    let early = m.signal(&format!("early_{name}"), late.dim());
    delay(m, name, 2 * levels(t), early, late);
    early
}

/// Whether the cores' answers are to a question that has stood, unchanged, for as long as `asks` has been set.
pub fn is_answered(m: &mut Module, t: &Types, asks: Expr) -> Expr {
    if !t.is_distributed() {
        return asks;
    }
    let round_trip = m.local("RoundTrip", 2 * levels(t));
    let age = m.reg("question_age", round_trip.bits_for(), 0);
    let answered = m.wire("answered", age.q.eq(round_trip));
    m.assign(age.d, asks.mux(answered.mux(age.q, age.q + 1), 0));
    asks & answered
}

/// The sum of a count from each core. Each level of the tree adds up those below it, and takes a cycle.
pub(super) fn sum(m: &mut Module, t: &Types, name: &str, mut terms: Expr, bits: Dim) -> Expr {
    for height in 1..=t.tree_levels() {
        let below = padded(m, t, &format!("{name}_terms{height}"), height, terms, bits);
        terms = m.signal(&format!("{name}_sums{height}"), branches(t, height) * bits);
        m.generate(&format!("gen_{name}{height}"), "i", branches(t, height), |m, i| {
            let own = m.wire("own", below.part(i, fan_out(t) * bits));
            let sum = m.flop("sum", sum_of((0..FAN_OUT).map(|term| own.part(term, bits))), 0);
            m.assign(terms.part(i, bits), sum);
        });
    }
    sum_of((0..t.hub_branches()).map(|term| terms.part(term, bits)))
}
