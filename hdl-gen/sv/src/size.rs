//! A rough count of each unit's gates, for scaling a synthesised area to another configuration.

use std::collections::BTreeMap;

use crate::block::Statement;
use crate::module::Item;
use crate::{BinaryOp, Block, Design, Expr, Node, UnaryOp};

/// Two-input gates for each bit.
const FLOP: u64 = 6;
const MUX: u64 = 2;
const ADDER: u64 = 6;
const XOR: u64 = 2;

/// A module without parameters, with the cells inside it but not the other units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnitSize {
    pub copies: u64,
    /// Of one copy, counted from its operators before any optimisation.
    pub gates: u64,
}

impl Design {
    /// Each unit by its name without the prefix. The cells named in `macros` count as no gates.
    pub fn unit_sizes(&self, macros: &[&str]) -> BTreeMap<String, UnitSize> {
        let mut counter = Counter { macros, units: BTreeMap::new() };
        let gates = counter.items(&self.top().items, 1);
        counter.units.insert(self.top().name().into(), UnitSize { copies: 1, gates });
        counter.units
    }
}

struct Counter<'a> {
    macros: &'a [&'a str],
    units: BTreeMap<String, UnitSize>,
}

impl Counter<'_> {
    fn items(&mut self, items: &[Item], copies: u64) -> u64 {
        items.iter().map(|item| self.item(item, copies)).sum()
    }

    fn item(&mut self, item: &Item, copies: u64) -> u64 {
        match item {
            Item::Declare(signal) => match signal.node() {
                Node::Signal(own) if own.name.ends_with("_q") => FLOP * bits(*signal),
                _ => 0,
            },
            Item::Assign(assignment) => expression(assignment.value),
            Item::Comb(body)
            | Item::Clocked(body)
            | Item::Latched(body)
            | Item::Register { update: body, .. } => block(body, false),
            Item::Generate { variable, items, .. } => {
                let turns = u64::from(variable.count.value());
                turns * self.items(items, copies * turns)
            }
            Item::Instance(instance) => {
                let module = &instance.module;
                let wiring: u64 = instance.connections.iter().map(|(_, value)| expression(*value)).sum();
                let gates =
                    if self.macros.contains(&module.name()) { 0 } else { self.items(&module.items, copies) };
                if !module.parameters.is_empty() {
                    return wiring + gates;
                }
                self.units.entry(module.name().into()).or_insert(UnitSize { copies: 0, gates }).copies +=
                    copies;
                wiring
            }
            _ => 0,
        }
    }
}

/// With every element of an array.
fn bits(value: Expr) -> u64 {
    u64::from(value.width()) * value.ty().elements.map_or(1, |elements| elements.value().into())
}

fn block(body: &Block, is_conditional: bool) -> u64 {
    let arms = |arms: &[(Expr, Block)]| -> u64 {
        arms.iter().map(|(condition, body)| expression(*condition) + block(body, true)).sum()
    };
    let statement = |statement: &Statement| match statement {
        Statement::Set(set) => {
            expression(set.target)
                + expression(set.value)
                + u64::from(is_conditional) * MUX * bits(set.target)
        }
        Statement::If { arms: choices, otherwise } => {
            arms(choices) + otherwise.iter().map(|body| block(body, is_conditional)).sum::<u64>()
        }
        Statement::Case(case) => arms(&case.arms) + block(&case.default, is_conditional),
        Statement::For(turns, body) => u64::from(turns.count.value()) * block(body, is_conditional),
        Statement::Comment(_) => 0,
    };
    body.0.iter().map(statement).sum()
}

fn expression(value: Expr) -> u64 {
    let own = match value.node() {
        Node::Unary(UnaryOp::Not, _) => 0,
        Node::Unary(UnaryOp::CountOnes, a) => ADDER * bits(*a),
        Node::Unary(_, a) => bits(*a),
        Node::Binary(operator, a, b) => match operator {
            BinaryOp::And | BinaryOp::Or => bits(*a),
            BinaryOp::Xor | BinaryOp::Eq | BinaryOp::Ne => XOR * bits(*a),
            BinaryOp::Shl | BinaryOp::Shr => MUX * bits(*a) * bits(*b),
            BinaryOp::Mul | BinaryOp::Div => ADDER * bits(*a) * bits(*b) / 2,
            _ => ADDER * bits(*a),
        },
        Node::Mux(..) => MUX * bits(value),
        Node::Slice(whole, at) | Node::Element(whole, at) if !at.scaled.is_empty() => MUX * bits(*whole),
        _ => 0,
    };
    own + value.operands().into_iter().map(expression).sum::<u64>()
}
