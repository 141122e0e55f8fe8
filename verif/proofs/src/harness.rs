//! The module round a unit under proof. Its inputs are the solver's to choose.

use std::ops::{Deref, DerefMut};

use pecring_spec::queues::SCAN_SLACK;
use pecring_sv::*;

pub struct Harness {
    module: Module,
    /// Joins in the flattened design, each a target and its driver. They stand in for hierarchical names.
    pub joins: Vec<(String, String)>,
    /// Patterns for those of the unit's own assertions that this proof leaves out.
    pub ignored: Vec<&'static str>,
    pub faults: Vec<Fault>,
}

/// A signal of the unit that is stuck at a value, which the proof must notice.
pub struct Fault {
    pub name: &'static str,
    pub signal: String,
    pub value: u32,
}

/// The ports of an instance, each on a signal or input of the harness.
pub struct Unit(Vec<(&'static str, Expr)>);

impl Unit {
    /// A port, whose `_i` or `_o` may be left out.
    #[track_caller]
    pub fn get(&self, name: &str) -> Expr {
        let port = self.0.iter().find(|(port, _)| matches!(port.strip_prefix(name), Some("" | "_i" | "_o")));
        port.unwrap_or_else(|| panic!("the unit has no port `{name}`")).1
    }

    #[track_caller]
    pub fn stream(&self, name: &str) -> Stream {
        let [valid, ready, data] = ["valid", "ready", "data"].map(|part| self.get(&format!("{name}_{part}")));
        Stream { valid, ready, data }
    }
}

impl Deref for Harness {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl DerefMut for Harness {
    fn deref_mut(&mut self) -> &mut Module {
        &mut self.module
    }
}

/// A hierarchical name as an identifier.
pub fn flat(path: &str) -> String {
    path.replace("u_", "").replace("gen_", "").replace(['[', ']'], "").replace('.', "_")
}

impl Harness {
    pub fn new() -> Self {
        let doc = "A proof's harness. The project's script ties the probe_ and force_ ports to signals inside \
                   the unit, and holds reset for the first cycle. The solver chooses all other inputs.";
        let mut module = Module::new("harness", doc);
        module.delay("started", ones(1));
        Self { module, joins: Vec::new(), ignored: Vec::new(), faults: Vec::new() }
    }

    /// Instantiates `u_<name>`. Inputs that are not `given` are free.
    pub fn place(&mut self, unit: &Module, name: &str, given: &[(&str, Expr)]) -> Unit {
        let mut ports = Vec::new();
        for port in unit.ports().into_iter().filter(|port| !["clk_i", "rst_ni"].contains(&port.name)) {
            let stem = &port.name[..port.name.len() - 2];
            let signal = match (port.direction, given.iter().find(|(other, _)| *other == stem)) {
                (Direction::Output, _) => self.signal(&format!("{name}_{stem}"), port.width),
                (Direction::Input, Some((_, value))) => *value,
                (Direction::Input, None) => self.input(&format!("{name}_{stem}"), port.width),
            };
            ports.push((port.name, signal));
        }
        self.instance(unit, &format!("u_{name}")).ports(&ports).done();
        Unit(ports)
    }

    /// The value of a signal inside a unit.
    pub fn probe<S: Shape>(&mut self, path: &str, ty: S) -> S::Wire {
        let port = self.input(&format!("probe_{}", flat(path)), ty);
        self.joins.push((port.expr().to_string(), path.into()));
        port
    }

    /// Drives a signal inside a unit.
    pub fn force(&mut self, path: &str, value: Expr) {
        let port = self.output(&format!("force_{}", flat(path)), value.width());
        self.assign(port, value.unsigned());
        self.joins.push((path.into(), port.to_string()));
    }

    /// Lets a signal inside a unit take any value, which takes the logic behind it out of the proof.
    pub fn cut<S: Shape>(&mut self, path: &str, ty: S) -> S::Wire {
        let value = self.input(&format!("any_{}", flat(path)), ty);
        self.force(path, value.expr());
        value
    }

    /// Any value, chosen in reset.
    pub fn constant(&mut self, name: &str, width: u32) -> Expr {
        let (choice, reset) = (self.input(name, width), self.reset());
        self.capture(name, !reset, choice)
    }

    /// An assertion that is only there to make the others inductive.
    pub fn invariant(&mut self, name: &str, condition: Expr) {
        self.assert(&format!("invariant_{name}"), condition);
    }

    pub fn fault(&mut self, name: &'static str, signal: &str, value: u32) {
        self.faults.push(Fault { name, signal: signal.into(), value });
    }

    /// Counts the cycles with `up`, less those with `down`.
    pub fn tally(&mut self, name: &str, bits: u32, up: Expr, down: Expr) -> Expr {
        let count = self.reg(name, bits, 0);
        self.assign(count.d, count.q + up.resize(bits) - down.resize(bits));
        count.q
    }

    /// Counts the cycles with `step` since the last with `clear`.
    pub fn since(&mut self, name: &str, bits: u32, clear: Expr, step: Expr) -> Expr {
        let count = self.reg(name, bits, 0);
        self.assign(count.d, clear.mux(0, count.q + step.resize(bits)));
        count.q
    }

    /// Set by `rise`, and else cleared by `fall`.
    pub fn flag(&mut self, name: &str, rise: Expr, fall: Expr) -> Expr {
        let flag = self.reg(name, 1, 0);
        self.assign(flag.d, rise | (flag.q & !fall));
        flag.q
    }

    /// The handshake rule: an offer that was not taken is still there, unchanged.
    pub fn is_steady(&mut self, name: &str, stream: Stream) -> Expr {
        let waits = self.flop(&format!("{name}_waits"), stream.valid & !stream.ready, 0);
        let offer = self.delay(&format!("{name}_offer"), stream.data);
        waits.implies(stream.valid & stream.data.eq(offer))
    }

    /// Assumes that the scan stops within its slack once there is no room. Gives the beats that it may still send.
    pub fn limit_scan(&mut self, room: Expr, beat: Expr, bits: u32) -> Expr {
        let credit = self.reg("credit", bits, 0);
        let allowed = self.wire("allowed", room.mux(SCAN_SLACK, credit.q));
        self.assume("scan_stops_in_time", beat.implies(allowed.any()));
        self.assign(credit.d, allowed - beat.resize(bits));
        self.invariant("credit", credit.q.le(SCAN_SLACK));
        credit.q
    }
}
