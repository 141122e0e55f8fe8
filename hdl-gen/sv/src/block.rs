//! The statements of `always_comb` and `always_ff` blocks.

use std::panic::Location;

use crate::{Dim, Expr, Value, Wire, dim::Loop};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Assignment {
    pub target: Expr,
    pub value: Expr,
    pub origin: &'static Location<'static>,
}

impl Assignment {
    #[track_caller]
    pub fn new(target: Expr, value: Value) -> Self {
        let value = value.typed(target.ty(), &target);
        Self { target: target.target(), value, origin: Location::caller() }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Set(Assignment),
    If { arms: Vec<(Expr, Block)>, otherwise: Option<Block> },
    Case(Case),
    For(Loop, Block),
    Comment(String),
}

/// A sequence of statements.
#[derive(Clone, Debug, Default)]
pub struct Block(pub(crate) Vec<Statement>);

impl Block {
    pub(crate) fn build(body: impl FnOnce(&mut Block)) -> Block {
        let mut block = Block::default();
        body(&mut block);
        block
    }

    /// An assignment. A whole array takes another array, or one value for every element.
    #[track_caller]
    pub fn set(&mut self, target: impl Wire, value: impl Into<Value>) {
        let (target, value) = (target.expr(), value.into());
        let Some(elements) = target.ty().elements else {
            return self.0.push(Statement::Set(Assignment::new(target, value)));
        };
        let entry = Loop::new("entry", elements);
        let value = match value {
            Value::Expr(array) if array.ty().elements.is_some() => array.at(entry.variable()).into(),
            value => value,
        };
        let copy = Statement::Set(Assignment::new(target.at(entry.variable()), value));
        self.repeat(entry, Block(vec![copy]));
    }

    fn repeat(&mut self, variable: Loop, body: Block) {
        if variable.is_single() { self.0.extend(body.0) } else { self.0.push(Statement::For(variable, body)) }
    }

    #[track_caller]
    pub fn when(&mut self, condition: Expr, body: impl FnOnce(&mut Block)) -> When<'_> {
        self.0
            .push(Statement::If { arms: vec![(condition.condition(), Block::build(body))], otherwise: None });
        let Some(Statement::If { arms, otherwise }) = self.0.last_mut() else { unreachable!() };
        When { arms, otherwise }
    }

    /// A `unique case`. Without a default, other values do nothing.
    pub fn case(&mut self, subject: Expr, arms: impl FnOnce(&mut Case)) {
        let mut case = Case { subject, arms: Vec::new(), default: Block::default() };
        arms(&mut case);
        self.0.push(Statement::Case(case));
    }

    /// A `for` loop from zero up to `count`. The closure runs once.
    #[track_caller]
    pub fn each(&mut self, variable: &str, count: impl Into<Dim>, body: impl FnOnce(&mut Block, Dim)) {
        let variable = Loop::new(variable, count.into());
        let body = Block::build(|block| body(block, variable.variable()));
        assert!(!body.loops_over(variable.name), "two nested loops are both over `{}`", variable.name);
        self.repeat(variable, body);
    }

    fn loops_over(&self, name: &str) -> bool {
        self.0.iter().any(|statement| match statement {
            Statement::For(variable, body) => variable.name == name || body.loops_over(name),
            Statement::If { arms, otherwise } => {
                arms.iter().map(|arm| &arm.1).chain(otherwise).any(|body| body.loops_over(name))
            }
            Statement::Case(case) => {
                case.arms.iter().map(|arm| &arm.1).chain([&case.default]).any(|body| body.loops_over(name))
            }
            Statement::Set(_) | Statement::Comment(_) => false,
        })
    }

    pub fn comment(&mut self, text: &str) {
        self.0.push(Statement::Comment(text.into()));
    }
}

/// An `if` that can still take more branches.
pub struct When<'a> {
    arms: &'a mut Vec<(Expr, Block)>,
    otherwise: &'a mut Option<Block>,
}

impl When<'_> {
    #[track_caller]
    pub fn else_when(self, condition: Expr, body: impl FnOnce(&mut Block)) -> Self {
        self.arms.push((condition.condition(), Block::build(body)));
        self
    }

    pub fn otherwise(self, body: impl FnOnce(&mut Block)) {
        *self.otherwise = Some(Block::build(body));
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) subject: Expr,
    pub(crate) arms: Vec<(Expr, Block)>,
    pub(crate) default: Block,
}

impl Case {
    #[track_caller]
    pub fn arm(&mut self, value: impl Into<Value>, body: impl FnOnce(&mut Block)) {
        let value = value.into().typed(self.subject.ty(), &self.subject);
        let repeated = self.arms.iter().any(|(other, _)| other.to_string() == value.to_string());
        assert!(!repeated, "the case already has an arm for `{value}`");
        self.arms.push((value, Block::build(body)));
    }

    /// Whether the arms cover every value, so that the default is never taken.
    pub(crate) fn is_full(&self) -> bool {
        Some(self.arms.len()) == 1usize.checked_shl(self.subject.width())
    }

    pub fn default(&mut self, body: impl FnOnce(&mut Block)) {
        self.default = Block::build(body);
    }
}
