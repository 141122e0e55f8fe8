//! Small faults, many built into one design and chosen at run time, for judging its tests.

use std::collections::HashMap;

use crate::block::{Assignment, Statement};
use crate::module::{CLOCK, Item, RESET};
use crate::{BinaryOp, Block, Design, Direction, Expr, Module, Node, UnaryOp, lit, ones};

/// The input of a mutated design that has a bit for each of its faults.
pub const MUTANT_PORT: &str = "mutant";

/// The bytes of [`MUTANT_PORT`] that switch on the faults with these indices.
pub fn mutant_bits(indices: &[usize]) -> Vec<u8> {
    let mut bytes = vec![0; indices.iter().max().map_or(0, |last| last / 8 + 1)];
    indices.iter().for_each(|index| bytes[index / 8] |= 1 << (index % 8));
    bytes
}

/// What switches a fault on.
#[derive(Clone, Copy, PartialEq)]
enum Switch {
    Always,
    Port,
    /// The port, from the next clock edge on.
    Register,
}

/// One change to a module's source, and so to all its instances.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mutation {
    pub module: &'static str,
    /// The signal, port or `if` that changes, and how. No two of a module have the same.
    pub change: String,
}

impl std::fmt::Display for Mutation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.module, self.change)
    }
}

impl Design {
    /// Every change that can be made. Assertions are left alone.
    pub fn mutations(&self) -> Vec<Mutation> {
        self.rewrite(&[], Switch::Always).1
    }

    /// This design with the input [`MUTANT_PORT`], whose bit n gives it `chosen[n]` from the next clock edge on.
    pub fn mutated(&self, chosen: &[Mutation]) -> Design {
        self.rewrite(chosen, Switch::Register).0
    }

    /// This design with one fault, which is on while [`MUTANT_PORT`] is set. Every module has that input.
    pub fn switched(&self, mutation: &Mutation) -> Design {
        self.rewrite(std::slice::from_ref(mutation), Switch::Port).0
    }

    /// This design with these changes made for good, and its own ports.
    pub fn changed(&self, mutations: &[Mutation]) -> Design {
        self.rewrite(mutations, Switch::Always).0
    }

    /// This design with the value of one `assign` of a module changed, to see that a test notices.
    #[track_caller]
    pub fn reassigned(&self, module: &str, target: &str, change: impl FnOnce(Expr) -> Expr) -> Design {
        let mut design = self.clone();
        let items = design
            .modules
            .iter_mut()
            .filter(|other| other.name == module)
            .flat_map(|module| &mut module.items);
        let mut assignments = items
            .filter_map(|item| if let Item::Assign(assignment) = item { Some(assignment) } else { None });
        let Some(assignment) = assignments.find(|assignment| assignment.target.to_string() == target) else {
            panic!("`{module}` does not assign `{target}`")
        };
        *assignment = Assignment::new(assignment.target, change(assignment.value).into());
        design
    }

    /// This design with a change between a port of its top and the instance that is connected to it.
    #[track_caller]
    pub fn rewired(&self, port: &str, change: impl FnOnce(Expr) -> Expr) -> Design {
        let mut design = self.clone();
        let top = design.modules.last_mut().expect("a design has a top");
        let Some(outer) = top.ports().into_iter().find(|other| other.name == port) else {
            panic!("`{}` has no port `{port}`", top.name)
        };
        let items = std::mem::take(&mut top.items);
        let inner = match outer.direction {
            Direction::Input => change(outer.signal),
            Direction::Output => {
                let unchanged = top.signal(&format!("unchanged_{port}"), outer.ty());
                top.assign(outer.signal, change(unchanged));
                unchanged
            }
        };
        top.items.extend(items);
        for item in &mut top.items {
            let Item::Instance(instance) = item else { continue };
            for (_, value) in instance.connections.iter_mut().filter(|(_, value)| *value == outer.signal) {
                *value = inner;
            }
        }
        design
    }

    fn rewrite(&self, chosen: &[Mutation], switch: Switch) -> (Design, Vec<Mutation>) {
        let (mut design, mut found) = (self.clone(), Vec::new());
        let numbers = chosen.iter().zip(0..).collect();
        for module in &mut design.modules {
            let mut items = std::mem::take(&mut module.items);
            let mut selector =
                (switch != Switch::Always).then(|| module.input(MUTANT_PORT, chosen.len().max(1) as u32));
            if switch == Switch::Register && module.name == self.top().name {
                selector = selector.map(|selector| registered(module, selector));
            }
            let (name, place, repeats) = (module.name, String::new(), HashMap::new());
            Rewriter { module: name, selector, numbers: &numbers, place, repeats, found: &mut found }
                .items(&mut items);
            module.items.extend(items);
        }
        (design, found)
    }
}

/// A simulator evaluates all that hangs on an input again whenever any input changes, so the faults hang on a
/// register. That starts with random bits, which must not count, and so does a word that then shows it.
fn registered(top: &mut Module, selector: Expr) -> Expr {
    let (held, mark) = (top.delay(MUTANT_PORT, selector), top.delay("mutant_mark", ones(u32::BITS)));
    top.wire("mutants", mark.all().mux(held, 0))
}

struct Rewriter<'a> {
    module: &'static str,
    selector: Option<Expr>,
    numbers: &'a HashMap<&'a Mutation, u32>,
    place: String,
    repeats: HashMap<String, u32>,
    found: &'a mut Vec<Mutation>,
}

impl Rewriter<'_> {
    fn items(&mut self, items: &mut [Item]) {
        for item in items {
            match item {
                Item::Assign(assignment) => self.assignment(assignment, ""),
                Item::Comb(block) | Item::Clocked(block) | Item::Latched(block) => self.block(block, ""),
                Item::Register { reset, update } => {
                    reset.iter_mut().for_each(|reset| self.block(reset, "reset of "));
                    self.block(update, "");
                }
                Item::Generate { items, .. } => self.items(items),
                Item::Instance(instance) => {
                    for (port, value) in &mut instance.connections {
                        if port.direction == Direction::Input && ![CLOCK, RESET].contains(&port.name) {
                            self.place = format!("{}.{}", instance.name, port.name);
                            *value = self.expr(*value);
                        }
                    }
                    if let Some(selector) = self.selector {
                        let mut child = Module::new("child", "");
                        child.input(MUTANT_PORT, selector.width());
                        instance.connections.push((child.ports[0], selector));
                    }
                }
                Item::Declare(_) | Item::Property { .. } | Item::Comment(_) | Item::Section(_) => {}
            }
        }
    }

    fn assignment(&mut self, assignment: &mut Assignment, kind: &str) {
        self.place = format!("{kind}{}", assignment.target);
        if !self.place.starts_with("unused_") {
            assignment.value = self.expr(assignment.value);
        }
    }

    fn block(&mut self, block: &mut Block, kind: &str) {
        for statement in &mut block.0 {
            match statement {
                Statement::Set(assignment) => self.assignment(assignment, kind),
                Statement::If { arms, otherwise } => {
                    for (condition, body) in arms {
                        self.place =
                            first_target(body).map_or("if".into(), |target| format!("if before {target}"));
                        let inner = self.expr(*condition);
                        *condition = self.offer(*condition, inner, vec![lit(1, 0), lit(1, 1)]);
                        self.block(body, kind);
                    }
                    otherwise.iter_mut().for_each(|body| self.block(body, kind));
                }
                Statement::Case(case) => {
                    case.arms.iter_mut().for_each(|(_, body)| self.block(body, kind));
                    self.block(&mut case.default, kind);
                }
                Statement::For(_, body) => self.block(body, kind),
                Statement::Comment(_) => {}
            }
        }
    }

    fn expr(&mut self, expr: Expr) -> Expr {
        let rewritten = expr.map_operands(|operand| self.expr(operand));
        self.offer(expr, rewritten, replacements(expr))
    }

    /// Records each replacement of `original`, and puts the chosen ones in front of its rewritten form.
    fn offer(&mut self, original: Expr, mut rewritten: Expr, replacements: Vec<Expr>) -> Expr {
        for replacement in replacements {
            let mut change = format!("{}: `{original}` becomes `{replacement}`", self.place);
            let repeats = self.repeats.entry(change.clone()).or_default();
            *repeats += 1;
            if *repeats > 1 {
                change += &format!(" ({repeats})");
            }
            let mutation = Mutation { module: self.module, change };
            if let Some(&number) = self.numbers.get(&mutation) {
                // A multiplexer even without a selector, so that every signal is still read.
                let is_chosen = self.selector.map_or(lit(1, 1), |selector| selector.bit(number));
                rewritten = Expr::new(Node::Mux(is_chosen, replacement, rewritten), original.ty());
            }
            self.found.push(mutation);
        }
        rewritten
    }
}

fn first_target(block: &Block) -> Option<Expr> {
    block.0.iter().find_map(|statement| match statement {
        Statement::Set(assignment) => Some(assignment.target),
        Statement::If { arms, .. } => first_target(&arms[0].1),
        Statement::For(_, body) => first_target(body),
        Statement::Case(_) | Statement::Comment(_) => None,
    })
}

/// The slips that an author might make at the root of an expression.
fn replacements(expr: Expr) -> Vec<Expr> {
    use BinaryOp::*;
    let nodes = match *expr.node() {
        Node::Literal(value) if expr.width() > 1 || !expr.is_signed() => vec![Node::Literal(value ^ 1)],
        Node::Unary(UnaryOp::Not | UnaryOp::Negate, a) => return vec![a],
        Node::Unary(UnaryOp::Any, a) => vec![Node::Unary(UnaryOp::All, a)],
        Node::Unary(UnaryOp::All, a) => vec![Node::Unary(UnaryOp::Any, a)],
        Node::Binary(And | Or, a, b) | Node::Mux(_, a, b) => return vec![a, b],
        Node::Binary(op, a, b) => {
            let pairs =
                [(Add, Sub), (Mul, Add), (Div, Mul), (Xor, Or), (Shl, Shr), (Eq, Ne), (Lt, Le), (Gt, Ge)];
            let other =
                pairs.iter().find_map(|&(x, y)| if op == x { Some(y) } else { (op == y).then_some(x) });
            other.map(|op| Node::Binary(op, a, b)).into_iter().collect()
        }
        Node::Shift(op, a, amount) => vec![Node::Shift(op, a, amount + 1)],
        Node::Resize(a) if a.is_signed() && a.width() < expr.width() => {
            return vec![a.unsigned().resize(expr.dim()).signed()];
        }
        _ => Vec::new(),
    };
    nodes.into_iter().map(|node| Expr::new(node, expr.ty())).collect()
}
