//! Modules: ports, signals, registers and processes.

use std::panic::Location;

use crate::block::{Assignment, Statement};
use crate::dim::{Loop, Term};
use crate::instance::Instance;
use crate::names::identifier;
use crate::types::Kind;
use crate::{Block, Dim, Expr, Node, Signal, Struct, Type, Value, cat, unique_id};

pub(crate) const CLOCK: &str = "clk_i";
pub(crate) const RESET: &str = "rst_ni";

/// A module under construction. Its name is printed after the design's prefix.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) name: &'static str,
    pub(crate) doc: String,
    pub(crate) parameters: Vec<(&'static str, Dim)>,
    pub(crate) locals: Vec<(&'static str, Dim)>,
    pub(crate) ports: Vec<Port>,
    /// Each comment in the port list, with the position of the port that follows it.
    pub(crate) port_groups: Vec<(usize, String)>,
    pub(crate) items: Vec<Item>,
    pub(crate) clock: Option<Expr>,
    pub(crate) reset: Option<Expr>,
    names: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Declare(Expr),
    Assign(Assignment),
    Comb(Block),
    Clocked(Block),
    /// Printed together with the other registers of its section.
    Register {
        reset: Option<Block>,
        update: Block,
    },
    Generate {
        label: &'static str,
        variable: Loop,
        items: Vec<Item>,
    },
    Instance(Instance),
    Property {
        keyword: &'static str,
        name: &'static str,
        condition: Expr,
    },
    Comment(String),
    Section(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub name: &'static str,
    pub direction: Direction,
    pub width: u32,
    pub(crate) signal: Expr,
}

/// A register's next and present values.
#[derive(Clone, Copy, Debug)]
pub struct Reg {
    pub d: Expr,
    pub q: Expr,
}

/// A valid/ready handshake and its payload.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub valid: Expr,
    pub ready: Expr,
    pub data: Expr,
}

impl Stream {
    /// High in the cycle of a transfer.
    pub fn fire(self) -> Expr {
        self.valid & self.ready
    }
}

#[track_caller]
fn new_signal(name: &'static str, ty: Type) -> Expr {
    Expr::new(Node::Signal(Signal { name, id: unique_id(), origin: Location::caller() }), ty)
}

impl Module {
    #[track_caller]
    pub fn new(name: &str, doc: &str) -> Self {
        Self {
            // The prefix keeps a module's name clear of the keywords.
            name: &identifier(&format!("m_{name}"))[2..],
            doc: doc.into(),
            parameters: Vec::new(),
            locals: Vec::new(),
            ports: Vec::new(),
            port_groups: Vec::new(),
            items: Vec::new(),
            clock: None,
            reset: None,
            names: vec![CLOCK, RESET],
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Every port in order, the clock and reset first.
    pub fn ports(&self) -> Vec<Port> {
        let implicit = [(CLOCK, self.clock), (RESET, self.reset)].into_iter().filter_map(|(name, signal)| {
            Some(Port { name, direction: Direction::Input, width: 1, signal: signal? })
        });
        implicit.chain(self.ports.iter().copied()).collect()
    }

    pub(crate) fn clock(&mut self) -> Expr {
        *self.clock.get_or_insert_with(|| new_signal(CLOCK, 1.into()))
    }

    /// The `rst_ni` port: asynchronous, active low.
    pub fn reset(&mut self) -> Expr {
        *self.reset.get_or_insert_with(|| new_signal(RESET, 1.into()))
    }

    #[track_caller]
    pub(crate) fn claim(&mut self, name: &str) -> &'static str {
        assert!(!self.names.contains(&name), "module `{}` already has a `{name}`", self.name);
        let name = identifier(name);
        self.names.push(name);
        name
    }

    /// A parameter, with its value in this use of the module.
    #[track_caller]
    pub fn parameter(&mut self, name: &str, value: impl Into<Dim>) -> Dim {
        let (name, value) = (self.claim(name), value.into());
        self.parameters.push((name, value));
        Dim(Term::Named(name, value.value().into()))
    }

    /// A `localparam`.
    #[track_caller]
    pub fn local(&mut self, name: &str, value: impl Into<Dim>) -> Dim {
        let (name, value) = (self.claim(name), value.into());
        self.locals.push((name, value));
        Dim(Term::Named(name, value.value().into()))
    }

    #[track_caller]
    fn port(&mut self, name: &str, direction: Direction, ty: Type) -> Expr {
        assert!(ty.elements.is_none(), "port `{name}` is an array, which not every tool takes");
        let name = self.claim(name);
        let signal = new_signal(name, ty);
        self.ports.push(Port { name, direction, width: ty.width(), signal });
        signal
    }

    /// The port `<name>_i`.
    #[track_caller]
    pub fn input(&mut self, name: &str, ty: impl Into<Type>) -> Expr {
        self.port(&format!("{name}_i"), Direction::Input, ty.into())
    }

    /// The port `<name>_o`.
    #[track_caller]
    pub fn output(&mut self, name: &str, ty: impl Into<Type>) -> Expr {
        self.port(&format!("{name}_o"), Direction::Output, ty.into())
    }

    /// A comment over the ports that follow.
    pub fn port_group(&mut self, comment: &str) {
        self.port_groups.push((self.ports.len(), comment.into()));
    }

    /// The ports `<name>_valid_i`, `<name>_ready_o` and `<name>_data_i`.
    #[track_caller]
    pub fn stream_in(&mut self, name: &str, ty: impl Into<Type>) -> Stream {
        Stream {
            valid: self.input(&format!("{name}_valid"), 1),
            ready: self.output(&format!("{name}_ready"), 1),
            data: self.input(&format!("{name}_data"), ty),
        }
    }

    /// The ports `<name>_valid_o`, `<name>_ready_i` and `<name>_data_o`.
    #[track_caller]
    pub fn stream_out(&mut self, name: &str, ty: impl Into<Type>) -> Stream {
        Stream {
            valid: self.output(&format!("{name}_valid"), 1),
            ready: self.input(&format!("{name}_ready"), 1),
            data: self.output(&format!("{name}_data"), ty),
        }
    }

    /// The signals `<name>_valid`, `<name>_ready` and `<name>_data`.
    #[track_caller]
    pub fn stream(&mut self, name: &str, ty: impl Into<Type>) -> Stream {
        Stream {
            valid: self.signal(&format!("{name}_valid"), 1),
            ready: self.signal(&format!("{name}_ready"), 1),
            data: self.signal(&format!("{name}_data"), ty),
        }
    }

    /// Declares a signal that is driven later.
    #[track_caller]
    pub fn signal(&mut self, name: &str, ty: impl Into<Type>) -> Expr {
        let signal = new_signal(self.claim(name), ty.into());
        self.items.push(Item::Declare(signal));
        signal
    }

    /// Declares a signal and assigns to it.
    #[track_caller]
    pub fn wire(&mut self, name: &str, value: Expr) -> Expr {
        let signal = self.signal(name, value.ty());
        self.assign(signal, value);
        signal
    }

    #[track_caller]
    pub fn assign(&mut self, target: Expr, value: impl Into<Value>) {
        self.items.push(Item::Assign(Assignment::new(target, value.into())));
    }

    /// Declares a struct and assigns every field.
    #[track_caller]
    pub fn pack(&mut self, name: &str, structure: Struct, fields: &[(&str, Expr)]) -> Expr {
        let signal = self.signal(name, structure);
        self.assign_fields(signal, fields);
        signal
    }

    /// Assigns every field of a struct.
    #[track_caller]
    pub fn assign_fields(&mut self, target: Expr, fields: &[(&str, Expr)]) {
        let Kind::Struct(structure) = target.ty().kind else { panic!("`{target}` is not a struct") };
        for (name, value) in fields {
            self.assign(target.field(name), *value);
        }
        for (name, _) in structure.fields() {
            assert!(fields.iter().any(|field| field.0 == name), "field `{name}` of `{target}` is not given");
        }
    }

    /// The pair `<name>_d` and `<name>_q`.
    #[track_caller]
    pub fn reg(&mut self, name: &str, ty: impl Into<Type>, reset_value: impl Into<Value>) -> Reg {
        let d = self.signal(&format!("{name}_d"), ty);
        Reg { d, q: self.flop(name, d, reset_value) }
    }

    #[track_caller]
    pub fn reg_no_reset(&mut self, name: &str, ty: impl Into<Type>) -> Reg {
        let d = self.signal(&format!("{name}_d"), ty);
        Reg { d, q: self.delay(name, d) }
    }

    /// `<name>_q`, which takes `next` in every cycle.
    #[track_caller]
    pub fn flop(&mut self, name: &str, next: Expr, reset_value: impl Into<Value>) -> Expr {
        let (q, update) = self.register(name, next);
        let mut reset = Block::default();
        reset.set(q, reset_value);
        self.reset();
        self.items.push(Item::Register { reset: Some(reset), update });
        q
    }

    /// `<name>_q`, which takes `value` in every cycle and has no reset.
    #[track_caller]
    pub fn delay(&mut self, name: &str, value: Expr) -> Expr {
        let (q, update) = self.register(name, value);
        self.items.push(Item::Register { reset: None, update });
        q
    }

    /// `<name>_q`, which takes `value` when enabled and has no reset.
    #[track_caller]
    pub fn capture(&mut self, name: &str, enable: Expr, value: Expr) -> Expr {
        let (q, update) = self.register(name, value);
        let update = Block(vec![Statement::If { arms: vec![(enable.condition(), update)], otherwise: None }]);
        self.items.push(Item::Register { reset: None, update });
        q
    }

    #[track_caller]
    fn register(&mut self, name: &str, next: Expr) -> (Expr, Block) {
        self.clock();
        let q = self.signal(&format!("{name}_q"), next.ty());
        let mut update = Block::default();
        update.set(q, next);
        (q, update)
    }

    /// An `always_comb` block, in which the registers in `held` keep their values unless set.
    #[track_caller]
    pub fn comb(&mut self, held: &[Reg], body: impl FnOnce(&mut Block)) {
        let mut block = Block::default();
        for register in held {
            block.set(register.d, register.q);
        }
        body(&mut block);
        self.items.push(Item::Comb(block));
    }

    /// An `always_ff` block without reset.
    pub fn clocked(&mut self, body: impl FnOnce(&mut Block)) {
        self.clock();
        self.items.push(Item::Clocked(Block::build(body)));
    }

    /// A named generate loop from zero up to `count`. The closure runs once.
    #[track_caller]
    pub fn generate(
        &mut self,
        label: &str,
        variable: &str,
        count: impl Into<Dim>,
        body: impl FnOnce(&mut Module, Dim),
    ) {
        let (label, variable) =
            (self.claim(label), Loop { is_genvar: true, ..Loop::new(variable, count.into()) });
        let (outer_items, outer_names) = (std::mem::take(&mut self.items), self.names.len());
        self.claim(variable.name);
        body(self, variable.variable());
        self.names.truncate(outer_names);
        let items = std::mem::replace(&mut self.items, outer_items);
        self.items.push(Item::Generate { label, variable, items });
    }

    pub fn comment(&mut self, text: &str) {
        self.items.push(Item::Comment(text.into()));
    }

    /// A heading. The registers and assertions of a section are printed at its end.
    pub fn section(&mut self, title: &str) {
        self.items.push(Item::Section(title.into()));
    }

    /// The sink `unused_<name>`, which tells lint that these bits are ignored on purpose.
    #[track_caller]
    pub fn unused(&mut self, name: &str, values: &[Expr]) {
        if !values.is_empty() {
            let name = name.strip_prefix("unused_").unwrap_or(name);
            self.wire(&format!("unused_{name}"), cat(values.iter().copied()).parity());
        }
    }

    /// A condition that holds at every clock edge outside reset.
    #[track_caller]
    pub fn assert(&mut self, name: &str, condition: Expr) {
        self.property("assert", name, condition);
    }

    /// A condition that the environment must meet, for proofs. Simulation checks it as an assertion.
    #[track_caller]
    pub fn assume(&mut self, name: &str, condition: Expr) {
        self.property("assume", name, condition);
    }

    /// A condition that tests should reach.
    #[track_caller]
    pub fn cover(&mut self, name: &str, condition: Expr) {
        self.property("cover", name, condition);
    }

    #[track_caller]
    fn property(&mut self, keyword: &'static str, name: &str, condition: Expr) {
        self.clock();
        self.reset();
        let name = self.claim(name);
        self.items.push(Item::Property { keyword, name, condition: condition.condition() });
    }
}
