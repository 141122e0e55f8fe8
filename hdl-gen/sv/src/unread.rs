//! Sinks for the bits of a signal that a configuration leaves unread.

use std::ops::Range;

use crate::block::Statement;
use crate::module::Item;
use crate::types::Kind;
use crate::{Block, Direction, Expr, Module, Node, Signals};

/// A signal with more unread parts than this goes into the sink whole.
const MOST_PARTS: usize = 6;

/// Which bits of one signal have been read.
struct Usage {
    id: u32,
    read: Vec<bool>,
}

impl Module {
    /// Adds the sink `unused_<name>` for the bits of `signals` that nothing so far in this scope reads.
    /// It suits records of which a unit needs only some fields.
    #[track_caller]
    pub fn unused_rest(&mut self, name: &str, signals: impl Signals) {
        let mut rest = Vec::new();
        for signal in signals.list() {
            let mut usage = Usage { id: id_of(signal), read: vec![false; signal.width() as usize] };
            usage.items(&self.items);
            let mut parts = Vec::new();
            unread_parts(signal, &usage.read, &mut parts);
            rest.extend(if parts.len() > MOST_PARTS { vec![signal] } else { parts });
        }
        self.unused(name, &rest);
    }
}

#[track_caller]
fn id_of(signal: Expr) -> u32 {
    let Node::Signal(signal) = signal.node() else { panic!("`{signal}` is not a signal") };
    signal.id
}

fn unread_parts(value: Expr, read: &[bool], parts: &mut Vec<Expr>) {
    if !read.contains(&true) {
        return parts.push(if value.is_signed() && matches!(value.node(), Node::Cast(_)) {
            value.unsigned()
        } else {
            value
        });
    }
    let mut low = 0;
    if let Kind::Struct(structure) = value.ty().kind {
        for (name, ty) in structure.fields() {
            unread_parts(value.field(name), &read[low..][..ty.width() as usize], parts);
            low += ty.width() as usize;
        }
        return;
    }
    for run in read.chunk_by(|a, b| a == b) {
        if !run[0] {
            parts.push(value.bits(low, run.len()));
        }
        low += run.len();
    }
}

impl Usage {
    fn items(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Assign(assignment) => self.expr(assignment.value),
                Item::Comb(block)
                | Item::Clocked(block)
                | Item::Latched(block)
                | Item::Register { update: block, .. } => self.block(block),
                Item::Generate { items, .. } => self.items(items),
                Item::Instance(instance) => {
                    let inputs =
                        instance.connections.iter().filter(|(port, _)| port.direction == Direction::Input);
                    inputs.for_each(|(_, value)| self.expr(*value));
                }
                // Synthesis leaves assertions out, so their reads do not count.
                Item::Property { .. } | Item::Declare(_) | Item::Comment(_) | Item::Section(_) => {}
            }
        }
    }

    fn block(&mut self, block: &Block) {
        for statement in &block.0 {
            match statement {
                Statement::Set(assignment) => self.expr(assignment.value),
                Statement::If { arms, otherwise } => {
                    self.arms(arms);
                    otherwise.iter().for_each(|block| self.block(block));
                }
                Statement::Case(case) => {
                    self.expr(case.subject);
                    self.arms(&case.arms);
                    self.block(&case.default);
                }
                Statement::For(_, body) => self.block(body),
                Statement::Comment(_) => {}
            }
        }
    }

    fn arms(&mut self, arms: &[(Expr, Block)]) {
        for (condition, block) in arms {
            self.expr(*condition);
            self.block(block);
        }
    }

    fn expr(&mut self, expr: Expr) {
        match self.selected(expr) {
            Some(ranges) => ranges.into_iter().for_each(|range| self.read[range].fill(true)),
            None => expr.operands().into_iter().for_each(|operand| self.expr(operand)),
        }
    }

    /// The bits of the signal that `expr` selects as its loops run, if it is no more than a fixed select.
    fn selected(&self, expr: Expr) -> Option<Vec<Range<usize>>> {
        let (of, lows) = match expr.node() {
            Node::Signal(signal) => {
                return (signal.id == self.id).then(|| std::iter::once(0..self.read.len()).collect());
            }
            Node::Cast(of) => (*of, vec![0]),
            Node::Resize(of) if of.width() >= expr.width() => (*of, vec![0]),
            Node::Field { of, low, .. } => (*of, vec![i64::from(*low)]),
            Node::Slice(of, offset) if offset.scaled.is_empty() => (*of, offset.fixed.values()),
            _ => return None,
        };
        let starts = self
            .selected(of)?
            .into_iter()
            .flat_map(|outer| lows.iter().map(move |&low| outer.start + low as usize));
        Some(starts.map(|start| start..start + expr.width() as usize).collect())
    }
}
