//! Registers and pipeline stages.

use crate::block::Statement;
use crate::module::Item;
use crate::{Block, Expr, Module, Node, Shape, Stream, Value, Wire};

/// A register's next and present values.
#[derive(Clone, Copy, Debug)]
pub struct Reg<W = Expr> {
    pub d: W,
    pub q: W,
}

impl<W: Wire> Reg<W> {
    /// Without its typed fields, to stand in a list with other registers.
    pub fn whole(self) -> Reg {
        Reg { d: self.d.expr(), q: self.q.expr() }
    }
}

/// What a pipeline stage holds.
#[derive(Clone, Copy, Debug)]
pub struct Staged<W = Expr> {
    pub valid: Expr,
    pub data: W,
}

impl Module {
    /// The pair `<name>_d` and `<name>_q`.
    #[track_caller]
    pub fn reg<S: Shape>(&mut self, name: &str, ty: S, reset_value: impl Into<Value>) -> Reg<S::Wire> {
        let d = self.signal(&format!("{name}_d"), ty);
        Reg { d, q: self.flop(name, d, reset_value) }
    }

    #[track_caller]
    pub fn reg_no_reset<S: Shape>(&mut self, name: &str, ty: S) -> Reg<S::Wire> {
        let d = self.signal(&format!("{name}_d"), ty);
        Reg { d, q: self.delay(name, d) }
    }

    /// `<name>_q`, which takes `next` in every cycle.
    #[track_caller]
    pub fn flop<W: Wire>(&mut self, name: &str, next: W, reset_value: impl Into<Value>) -> W {
        self.register(name, None, next, Some(reset_value.into()))
    }

    /// `<name>_q`, which takes `value` in every cycle and has no reset.
    #[track_caller]
    pub fn delay<W: Wire>(&mut self, name: &str, value: W) -> W {
        self.register(name, None, value, None)
    }

    /// `<name>_q`, which takes `value` when enabled and has no reset.
    #[track_caller]
    pub fn capture<W: Wire>(&mut self, name: &str, enable: Expr, value: W) -> W {
        self.register(name, Some(enable), value, None)
    }

    /// `<name>_latched`, which follows `value` while the clock is low. Only a clock gate should need one.
    #[track_caller]
    pub fn latch(&mut self, name: &str, value: Expr) -> Expr {
        let (clock, held) = (self.clock(), self.signal(&format!("{name}_latched"), value.ty()));
        self.add(Item::Latched(Block::build(|b| _ = b.when(!clock, |b| b.set(held, value)))));
        held
    }

    /// A pipeline stage for one value: `<name>_valid_q`, which resets to 0, and `<name>_q`. Both move
    /// when enabled. [`stage!`](crate::stage) makes one for several values.
    #[track_caller]
    pub fn stage<W: Wire>(&mut self, name: &str, enable: Expr, valid: Expr, data: W) -> Staged<W> {
        let valid = self.register(&format!("{name}_valid"), Some(enable), valid, Some(0.into()));
        Staged { valid, data: self.capture(name, enable, data) }
    }

    /// A pipeline stage in a stream, with a latency of 1 and an entry a cycle. Valid and data come from
    /// flops, and ready passes through. The caller drives the result's `<name>_ready`.
    #[track_caller]
    pub fn pipe<W: Wire>(&mut self, name: &str, input: Stream<W>) -> Stream<W> {
        let ready = self.signal(&format!("{name}_ready"), 1);
        let valid = self.register(&format!("{name}_valid"), Some(input.ready), input.valid, Some(0.into()));
        self.assign(input.ready, !valid | ready);
        Stream { valid, ready, data: self.capture(name, input.fire(), input.data) }
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn stage_member<W: Wire>(&mut self, stage: &str, enable: Expr, member: &str, value: W) -> W {
        let reset = (member == "valid" || member.ends_with("_valid")).then(|| 0.into());
        self.register(&format!("{member}_{stage}"), Some(enable), value, reset)
    }

    #[track_caller]
    fn register<W: Wire>(&mut self, name: &str, enable: Option<Expr>, next: W, reset: Option<Value>) -> W {
        self.clock();
        let q = self.signal(&format!("{name}_q"), next.expr().ty());
        let mut update = Block::default();
        update.set(q, next);
        if let Some(enable) = enable.filter(|enable| !matches!(enable.node(), Node::Literal(1))) {
            update = Block(vec![Statement::If { arms: vec![(enable.condition(), update)], otherwise: None }]);
        }
        let mut on_reset = None;
        if let Some(value) = reset {
            self.reset();
            on_reset.insert(Block::default()).set(q, value);
        }
        self.add(Item::Register { reset: on_reset, update });
        W::of(q)
    }
}

/// A pipeline stage: a register `<member>_<stage>_q` for each member, all of which move when enabled.
/// A member called `valid` or `..._valid` resets to 0, and the others have no reset. The result has a
/// field for each.
///
/// ```
/// use pecring_sv::*;
///
/// let mut m = Module::new("doubler", "");
/// let (step, valid, x) = (m.input("step", 1), m.input("valid", 1), m.input("x", 8));
/// let b = stage!(m, "b", step; valid, twice = x + x);
/// let y = m.output("y", 8);
/// m.assign(y, b.valid.mux(b.twice, 0));
/// assert!(m.text("demo").contains("twice_b_q <= x_i + x_i;"));
/// ```
#[macro_export]
macro_rules! stage {
    ($m:expr, $stage:expr, $enable:expr; $($member:ident $(= $value:expr)?),+ $(,)?) => {{
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        struct Stage<$($member),+> {
            $($member: $member),+
        }
        let enable = $enable;
        Stage {
            $($member: $m.stage_member($stage, enable, stringify!($member), $crate::stage!(@value $member $($value)?))),+
        }
    }};
    (@value $member:ident) => { $member };
    (@value $member:ident $value:expr) => { $value };
}
