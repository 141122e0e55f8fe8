//! Finds undriven and doubly driven bits, latches, signals used outside their scope, and fields that could
//! only be printed as numeric offsets.
//!
//! Loops are unrolled, so the checks are exact for the concrete parameters.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::Location;

use crate::block::{Assignment, Statement};
use crate::dim::{Bindings, Loop};
use crate::module::Item;
use crate::{Block, Direction, Expr, Module, Node, Signal, Signals};

type Origin = &'static Location<'static>;

/// Sorted ranges of bits that do not touch. An array's elements count as lying end to end.
#[derive(Clone, Default)]
struct Bits(Vec<Range<i64>>);

impl Bits {
    fn add(&mut self, mut new: Range<i64>) {
        let first = self.0.partition_point(|range| range.end < new.start);
        let end = self.0.partition_point(|range| range.start <= new.end);
        if first < end {
            new = new.start.min(self.0[first].start)..new.end.max(self.0[end - 1].end);
        }
        self.0.splice(first..end, [new]);
    }

    fn common(&self, other: &Bits) -> Bits {
        let overlaps =
            self.0.iter().flat_map(|a| other.0.iter().map(|b| a.start.max(b.start)..a.end.min(b.end)));
        Bits(overlaps.filter(|range| !range.is_empty()).collect())
    }

    fn first_missing(&self, wanted: &Range<i64>) -> Option<i64> {
        let covering = self.0.iter().find(|range| range.contains(&wanted.start));
        Some(covering.map_or(wanted.start, |range| range.end)).filter(|bit| wanted.contains(bit))
    }
}

/// The bits of a signal that a target may reach; `exact` unless a run-time index chooses among them.
struct Reach {
    signal: Signal,
    bits: Range<i64>,
    exact: bool,
}

/// The bits that one driver may set, by signal.
type Writes = BTreeMap<u32, (Signal, Bits, Origin)>;
/// The bits that are set on every path so far, by signal.
type Certain = BTreeMap<u32, Bits>;

struct Checker {
    module: &'static str,
    bindings: Bindings,
    /// The driven bits of each signal in scope.
    driven: BTreeMap<u32, Bits>,
}

impl Module {
    pub(crate) fn check(&self) {
        let mut checker = Checker { module: self.name, bindings: Bindings::new(), driven: BTreeMap::new() };
        let ports = self.ports();
        for port in &ports {
            let Reach { signal, bits, .. } = checker.reach(port.signal);
            let driven = checker.driven.entry(signal.id).or_default();
            if port.direction == Direction::Input {
                driven.add(bits);
            }
        }
        self.items.iter().for_each(|item| checker.item(item));
        self.handshakes.iter().flat_map(|check| check.stream.list()).for_each(|signal| checker.read(signal));
        checker.close_scope(&self.items);
        ports.iter().for_each(|port| checker.close(port.signal));
    }
}

impl Checker {
    fn fail(&self, origin: Origin, message: String) -> ! {
        panic!("{origin}: in module `{}`, {message}", self.module)
    }

    fn unroll(&mut self, variable: Loop, mut body: impl FnMut(&mut Self)) {
        for value in 0..variable.count.evaluate(&self.bindings).expect("a loop's count is in scope") {
            self.bindings.push((variable, value));
            body(self);
            self.bindings.pop();
        }
    }

    fn scope(&mut self, items: &[Item]) {
        items.iter().for_each(|item| self.item(item));
        self.close_scope(items);
    }

    fn close_scope(&mut self, items: &[Item]) {
        for item in items {
            if let Item::Declare(signal) = item {
                self.close(*signal);
            }
        }
    }

    fn close(&mut self, declared: Expr) {
        let Reach { signal, bits, .. } = self.reach(declared);
        if let Some(bit) = self.driven.remove(&signal.id).unwrap_or_default().first_missing(&bits) {
            self.fail(signal.origin, format!("bit {bit} of `{}` is not driven", signal.name));
        }
    }

    fn item(&mut self, item: &Item) {
        let (mut writes, mut certain) = (Writes::new(), Certain::new());
        match item {
            Item::Declare(signal) => drop(self.driven.insert(self.reach(*signal).signal.id, Bits::default())),
            Item::Assign(assignment) => self.assignment(assignment, &mut writes, &mut certain),
            Item::Comb(block)
            | Item::Clocked(block)
            | Item::Latched(block)
            | Item::Register { update: block, .. } => self.block(block, &mut writes, &mut certain),
            Item::Generate { variable, items, .. } => self.unroll(*variable, |checker| checker.scope(items)),
            Item::Instance(instance) => {
                for (port, value) in &instance.connections {
                    self.read(*value);
                    if port.direction == Direction::Output {
                        let mut writes = Writes::new();
                        self.write(*value, instance.origin, &mut writes, &mut certain);
                        self.drive(writes);
                    }
                }
            }
            Item::Property { condition, .. } => self.read(*condition),
            Item::Comment(_) | Item::Section(_) => {}
        }
        if matches!(item, Item::Assign(_) | Item::Comb(_)) {
            for (id, (signal, bits, origin)) in &writes {
                let certain = certain.remove(id).unwrap_or_default();
                if let Some(bit) = bits.0.iter().find_map(|range| certain.first_missing(range)) {
                    self.fail(
                        origin,
                        format!("bit {bit} of `{}` is a latch: some path leaves it unset", signal.name),
                    );
                }
            }
        }
        self.drive(writes);
    }

    fn drive(&mut self, writes: Writes) {
        for (id, (signal, bits, origin)) in writes {
            let driven = self.driven.entry(id).or_default();
            if let Some(Range { start, .. }) = driven.common(&bits).0.first() {
                self.fail(origin, format!("bit {start} of `{}` already has a driver", signal.name));
            }
            bits.0.into_iter().for_each(|range| driven.add(range));
        }
    }

    fn block(&mut self, block: &Block, writes: &mut Writes, certain: &mut Certain) {
        for statement in &block.0 {
            match statement {
                Statement::Set(assignment) => self.assignment(assignment, writes, certain),
                Statement::If { arms, otherwise } => self.branches(
                    arms,
                    Some(otherwise.as_ref().unwrap_or(&Block::default())),
                    writes,
                    certain,
                ),
                Statement::Case(case) => {
                    self.read(case.subject);
                    self.branches(
                        &case.arms,
                        Some(&case.default).filter(|_| !case.is_full()),
                        writes,
                        certain,
                    );
                }
                Statement::For(variable, body) => {
                    self.unroll(*variable, |checker| checker.block(body, writes, certain))
                }
                Statement::Comment(_) => {}
            }
        }
    }

    fn branches(
        &mut self,
        arms: &[(Expr, Block)],
        rest: Option<&Block>,
        writes: &mut Writes,
        certain: &mut Certain,
    ) {
        arms.iter().for_each(|(condition, _)| self.read(*condition));
        let paths = arms.iter().map(|(_, block)| block).chain(rest).map(|block| {
            let mut path = certain.clone();
            self.block(block, writes, &mut path);
            path
        });
        let meet = |a: Certain, b: Certain| {
            a.iter().filter_map(|(id, bits)| Some((*id, bits.common(b.get(id)?)))).collect()
        };
        *certain = paths.reduce(meet).unwrap_or_default();
    }

    fn assignment(&self, assignment: &Assignment, writes: &mut Writes, certain: &mut Certain) {
        self.read(assignment.value);
        self.read(assignment.target);
        self.write(assignment.target, assignment.origin, writes, certain);
    }

    fn write(&self, target: Expr, origin: Origin, writes: &mut Writes, certain: &mut Certain) {
        match target.node() {
            Node::Concat(_) | Node::Cast(_) => {
                target.operands().into_iter().for_each(|part| self.write(part, origin, writes, certain))
            }
            _ => {
                let Reach { signal, bits, exact } = self.reach(target);
                writes.entry(signal.id).or_insert((signal, Bits::default(), origin)).1.add(bits.clone());
                if exact {
                    certain.entry(signal.id).or_default().add(bits);
                }
            }
        }
    }

    fn read(&self, expr: Expr) {
        match expr.node() {
            Node::Signal(signal) if signal.module != self.module || !self.driven.contains_key(&signal.id) => {
                self.fail(
                    signal.origin,
                    format!("`{}` is used outside its module or generate loop", signal.name),
                )
            }
            Node::Field { of, name, .. } if !of.is_name() => self
                .unnamed(*of, &format!("field `{name}` is read of a struct that is only a cast or a part:")),
            Node::Slice(of, _) if of.ty().structure().is_some() => {
                self.unnamed(*of, "bits are taken from the struct")
            }
            // Icarus takes no variable select on a field.
            Node::Slice(of, at) if matches!(of.node(), Node::Field { .. }) && at.varies() => {
                self.unnamed(*of, "a variable part is taken of the field")
            }
            _ => expr.operands().into_iter().for_each(|operand| self.read(operand)),
        }
    }

    fn unnamed(&self, value: Expr, what: &str) -> ! {
        let remedy = "give that a signal of its own first, with `wire` or `unpack`";
        panic!("in module `{}`, {what} `{value}`; {remedy}", self.module)
    }

    fn reach(&self, target: Expr) -> Reach {
        let width = i64::from(target.width());
        let fixed = |offset: &crate::Offset| {
            offset.scaled.is_empty().then(|| offset.fixed.evaluate(&self.bindings)).flatten()
        };
        let (whole, low) = match target.node() {
            Node::Signal(signal) => {
                let elements = target.ty().elements.map_or(1, |elements| elements.value());
                return Reach { signal: *signal, bits: 0..width * i64::from(elements), exact: true };
            }
            Node::Slice(of, offset) => (self.reach(*of), fixed(offset)),
            Node::Element(of, offset) => (self.reach(*of), fixed(offset).map(|index| index * width)),
            Node::Field { of, low, .. } => (self.reach(*of), Some(i64::from(*low))),
            _ => unreachable!("targets are checked when they are assigned"),
        };
        match low.filter(|_| whole.exact).map(|low| whole.bits.start + low) {
            Some(low) => Reach { bits: low..low + width, ..whole },
            None => Reach { exact: false, ..whole },
        }
    }
}
