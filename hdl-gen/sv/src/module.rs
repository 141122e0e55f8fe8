//! Modules: ports, signals, registers and processes.

use std::panic::Location;

use crate::block::Assignment;
use crate::dim::{Loop, Term};
use crate::instance::Instance;
use crate::names::identifier;
use crate::stream::Handshake;
use crate::{Block, Dim, Expr, Node, Reg, Shape, Signal, Signals, Type, Value, Wire, cat, lit};

pub(crate) const CLOCK: &str = "clk_i";
pub(crate) const RESET: &str = "rst_ni";

/// A module under construction. Its name is printed after the design's prefix.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) name: &'static str,
    pub(crate) doc: String,
    pub(crate) parameters: Vec<(&'static str, Dim)>,
    pub(crate) locals: Vec<(&'static str, Dim)>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) ports: Vec<Port>,
    /// Each comment in the port list, with the position of the port that follows it.
    pub(crate) port_groups: Vec<(usize, String)>,
    pub(crate) items: Vec<Item>,
    pub(crate) handshakes: Vec<Handshake>,
    pub(crate) clock: Option<Expr>,
    pub(crate) reset: Option<Expr>,
    /// Inputs that connect themselves, as the clock does.
    pub(crate) globals: Vec<Port>,
    /// Fields that have a signal of their own in this scope.
    pub(crate) aliases: Vec<(Expr, Expr)>,
    pub(crate) enables_as_events: bool,
    signal_count: u32,
    names: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Constant {
    pub name: &'static str,
    pub ty: Type,
    pub contents: Contents,
    pub doc: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Value(Expr),
    /// From the least significant up.
    Bits(Vec<bool>),
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Declare(Expr),
    Assign(Assignment),
    Comb(Block),
    Clocked(Block),
    /// Transparent while the clock is low.
    Latched(Block),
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

impl Port {
    pub fn ty(self) -> Type {
        self.signal.ty()
    }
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
            constants: Vec::new(),
            ports: Vec::new(),
            port_groups: Vec::new(),
            items: Vec::new(),
            handshakes: Vec::new(),
            clock: None,
            reset: None,
            globals: Vec::new(),
            enables_as_events: false,
            aliases: Vec::new(),
            signal_count: 0,
            names: vec![CLOCK, RESET],
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Every port in order, the clock, the reset and the globals first.
    pub fn ports(&self) -> Vec<Port> {
        let implicit = [(CLOCK, self.clock), (RESET, self.reset)].into_iter().filter_map(|(name, signal)| {
            Some(Port { name, direction: Direction::Input, width: 1, signal: signal? })
        });
        implicit.chain(self.globals.iter().chain(&self.ports).copied()).collect()
    }

    /// The `clk_i` port.
    pub fn clock(&mut self) -> Expr {
        let clock = self.clock.unwrap_or_else(|| self.new_signal(CLOCK, 1.into()));
        *self.clock.insert(clock)
    }

    /// The `rst_ni` port: asynchronous, active low.
    pub fn reset(&mut self) -> Expr {
        let reset = self.reset.unwrap_or_else(|| self.new_signal(RESET, 1.into()));
        *self.reset.insert(reset)
    }

    /// The input `<name>_i`, which connects itself: a parent that leaves it open gets the same input.
    #[track_caller]
    pub fn global(&mut self, name: &str, width: impl Into<Dim>) -> Expr {
        let name = identifier(&format!("{name}_i"));
        if let Some(port) = self.globals.iter().find(|port| port.name == name) {
            return port.signal;
        }
        let signal = self.new_signal(name, width.into().into());
        self.globals.push(Port { name, direction: Direction::Input, width: signal.width(), signal });
        signal
    }

    #[track_caller]
    fn new_signal(&mut self, name: &'static str, ty: Type) -> Expr {
        self.signal_count += 1;
        let signal = Signal { name, module: self.name, id: self.signal_count, origin: Location::caller() };
        Expr::new(Node::Signal(signal), ty)
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.names.contains(&name) || self.globals.iter().any(|port| port.name == name)
    }

    #[track_caller]
    pub(crate) fn claim(&mut self, name: &str) -> &'static str {
        assert!(!self.declares(name), "module `{}` already has a `{name}`", self.name);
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
        let signal = self.new_signal(name, ty);
        self.ports.push(Port { name, direction, width: ty.width(), signal });
        signal
    }

    /// The port `<name>_i`.
    #[track_caller]
    pub fn input<S: Shape>(&mut self, name: &str, ty: S) -> S::Wire {
        Wire::of(self.port(&format!("{name}_i"), Direction::Input, ty.into_type()))
    }

    /// The port `<name>_o`.
    #[track_caller]
    pub fn output<S: Shape>(&mut self, name: &str, ty: S) -> S::Wire {
        Wire::of(self.port(&format!("{name}_o"), Direction::Output, ty.into_type()))
    }

    /// A comment over the ports that follow.
    pub fn port_group(&mut self, comment: &str) {
        self.port_groups.push((self.ports.len(), comment.into()));
    }

    /// Declares a signal that is driven later.
    #[track_caller]
    pub fn signal<S: Shape>(&mut self, name: &str, ty: S) -> S::Wire {
        let name = self.claim(name);
        let signal = self.new_signal(name, ty.into_type());
        self.items.push(Item::Declare(signal));
        Wire::of(signal)
    }

    /// Declares a signal and assigns to it.
    #[track_caller]
    pub fn wire<W: Wire>(&mut self, name: &str, value: W) -> W {
        let signal = self.signal(name, value.expr().ty());
        self.assign(signal, value);
        W::of(signal)
    }

    #[track_caller]
    pub fn assign(&mut self, target: impl Wire, value: impl Into<Value>) {
        self.add(Item::Assign(Assignment::new(target.expr(), value.into())));
    }

    /// A `localparam` vector, so that a number has a name and a comment.
    #[track_caller]
    pub fn constant(&mut self, name: &str, ty: impl Into<Type>, value: impl Into<Value>, doc: &str) -> Expr {
        let value = lit(ty, value);
        self.named(name, value.ty(), Contents::Value(value), doc)
    }

    /// A `localparam` with the bits set for which `is_set` holds. It prints in binary, or in hex if it is long.
    #[track_caller]
    pub fn mask(
        &mut self,
        name: &str,
        width: impl Into<Dim>,
        is_set: impl Fn(u32) -> bool,
        doc: &str,
    ) -> Expr {
        let ty = Type::from(width.into());
        self.named(name, ty, Contents::Bits((0..ty.width()).map(is_set).collect()), doc)
    }

    #[track_caller]
    fn named(&mut self, name: &str, ty: Type, contents: Contents, doc: &str) -> Expr {
        let name = self.claim(name);
        self.constants.push(Constant { name, ty, contents, doc: doc.into() });
        Expr::new(Node::Constant { package: None, name }, ty)
    }

    /// An `always_comb` block, in which the registers in `held` keep their values unless set.
    #[track_caller]
    pub fn comb(&mut self, held: &[Reg], body: impl FnOnce(&mut Block)) {
        let mut block = Block::default();
        for register in held {
            block.set(register.d, register.q);
        }
        body(&mut block);
        self.add(Item::Comb(block));
    }

    /// An `always_ff` block without reset.
    pub fn clocked(&mut self, body: impl FnOnce(&mut Block)) {
        self.clock();
        self.add(Item::Clocked(Block::build(body)));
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
        let outer_aliases = self.aliases.len();
        self.claim(variable.name);
        body(self, variable.variable());
        self.names.truncate(outer_names);
        self.aliases.truncate(outer_aliases);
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
    pub fn unused(&mut self, name: &str, values: impl Signals) {
        let values = values.list();
        if !values.is_empty() {
            let name = name.strip_prefix("unused_").unwrap_or(name);
            self.wire(&format!("unused_{name}"), cat(values).parity());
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
        self.add(Item::Property { keyword, name, condition: condition.condition() });
    }
}
