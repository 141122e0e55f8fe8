//! The expression tree and its literals.

use std::panic::Location;

use internment::Intern;

use crate::{Dim, Offset, Type};

/// A typed expression. Every operator's operands have one width, so SystemVerilog's widening of
/// operands to their context never changes a value.
///
/// Expressions are interned, which makes them `Copy`, and lets the many designs of a search share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Expr(Intern<(Node, Type)>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Signal(Signal),
    Literal(i128),
    Ones,
    /// A parameter or loop variable, as a vector.
    Integer(Dim),
    /// A constant of a package, or of the module itself.
    Constant {
        package: Option<&'static str>,
        name: &'static str,
    },
    Unary(UnaryOp, Expr),
    Binary(BinaryOp, Expr, Expr),
    /// A shift by an amount known at elaboration.
    Shift(BinaryOp, Expr, Dim),
    Mux(Expr, Expr, Expr),
    Concat(Vec<Expr>),
    Repeat(Dim, Expr),
    /// Extension or truncation to this expression's width.
    Resize(Expr),
    /// The same bits, read as this expression's type.
    Cast(Expr),
    Slice(Expr, Offset),
    Element(Expr, Offset),
    Field {
        of: Expr,
        name: &'static str,
        low: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signal {
    pub name: &'static str,
    pub(crate) module: &'static str,
    /// Its number among the module's signals.
    pub(crate) id: u32,
    pub(crate) origin: &'static Location<'static>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
    Any,
    All,
    Parity,
    CountOnes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Expr {
    pub(crate) fn new(node: Node, ty: Type) -> Expr {
        Expr(Intern::new((node, ty)))
    }

    pub fn node(self) -> &'static Node {
        &self.0.as_ref().0
    }

    pub fn ty(self) -> Type {
        self.0.1
    }

    pub fn width(self) -> u32 {
        self.ty().width()
    }

    /// The width, keeping the names of the parameters that it comes from.
    pub fn dim(self) -> Dim {
        self.ty().width
    }

    pub fn is_signed(self) -> bool {
        self.ty().is_signed()
    }

    /// The expressions that this one is made of.
    pub fn operands(self) -> Vec<Expr> {
        match *self.node() {
            Node::Signal(_) | Node::Literal(_) | Node::Ones | Node::Integer(_) | Node::Constant { .. } => {
                vec![]
            }
            Node::Unary(_, a) | Node::Shift(_, a, _) | Node::Repeat(_, a) => vec![a],
            Node::Resize(a) | Node::Cast(a) | Node::Field { of: a, .. } => vec![a],
            Node::Binary(_, a, b) => vec![a, b],
            Node::Mux(condition, a, b) => vec![condition, a, b],
            Node::Concat(ref parts) => parts.clone(),
            Node::Slice(a, ref at) | Node::Element(a, ref at) => {
                std::iter::once(a).chain(at.scaled.iter().map(|(index, _)| *index)).collect()
            }
        }
    }

    /// The same operation on other operands.
    pub(crate) fn map_operands(self, mut map: impl FnMut(Expr) -> Expr) -> Expr {
        let offset = |at: &Offset, map: &mut dyn FnMut(Expr) -> Expr| Offset {
            scaled: at.scaled.iter().map(|&(index, stride)| (map(index), stride)).collect(),
            ..*at
        };
        let node = match *self.node() {
            Node::Unary(op, a) => Node::Unary(op, map(a)),
            Node::Binary(op, a, b) => Node::Binary(op, map(a), map(b)),
            Node::Shift(op, a, amount) => Node::Shift(op, map(a), amount),
            Node::Mux(condition, a, b) => Node::Mux(map(condition), map(a), map(b)),
            Node::Concat(ref parts) => Node::Concat(parts.iter().map(|part| map(*part)).collect()),
            Node::Repeat(times, a) => Node::Repeat(times, map(a)),
            Node::Resize(a) => Node::Resize(map(a)),
            Node::Cast(a) => Node::Cast(map(a)),
            Node::Slice(a, ref at) => Node::Slice(map(a), offset(at, &mut map)),
            Node::Element(a, ref at) => Node::Element(a, offset(at, &mut map)),
            _ => return self,
        };
        Expr::new(node, self.ty())
    }

    #[track_caller]
    pub(crate) fn condition(self) -> Expr {
        assert!(self.ty().agrees_with(1.into()), "a condition is one bit, but `{self}` is {}", self.ty());
        self
    }
}

/// An operand: an expression, or an integer that takes its type from where it is used.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Expr(Expr),
    Number(i128),
    Dim(Dim),
}

impl Value {
    /// This value as `ty`. `user` says, for the error, what wants it.
    #[track_caller]
    pub(crate) fn typed(self, ty: Type, user: &dyn std::fmt::Display) -> Expr {
        let (node, values) = match self {
            Value::Expr(expr) => {
                assert!(expr.ty().agrees_with(ty), "`{user}` is {ty}, but `{expr}` is {}", expr.ty());
                return expr;
            }
            Value::Number(number) => (Node::Literal(number), vec![number]),
            Value::Dim(dim) => (Node::Integer(dim), dim.values().into_iter().map(i128::from).collect()),
        };
        let magnitude_bits = (ty.width() - u32::from(ty.is_signed())).min(127);
        for value in values {
            let rest = value >> magnitude_bits;
            assert!(
                rest == 0 || (rest == -1 && ty.is_signed()),
                "{value} does not fit `{user}`, which is {ty}"
            );
        }
        Expr::new(node, ty.plain())
    }
}

impl From<Expr> for Value {
    fn from(expr: Expr) -> Value {
        Value::Expr(expr)
    }
}

impl From<Dim> for Value {
    fn from(dim: Dim) -> Value {
        dim.number().map_or(Value::Dim(dim), Value::from)
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Value {
            fn from(number: $integer) -> Value {
                Value::Number(number as i128)
            }
        }
    )*};
}
from_integers!(bool, u8, u16, u32, u64, usize, i32, i64, i128);

/// A sized literal, checked to fit. `lit(signed(8), -1)` makes a signed one.
#[track_caller]
pub fn lit(ty: impl Into<Type>, value: impl Into<Value>) -> Expr {
    value.into().typed(ty.into(), &"the literal")
}

#[track_caller]
pub fn zeros(ty: impl Into<Type>) -> Expr {
    lit(ty, 0)
}

#[track_caller]
pub fn ones(width: impl Into<Dim>) -> Expr {
    let ty = Type::vector(width.into(), false);
    Expr::new(if ty.is_scalar() { Node::Literal(1) } else { Node::Ones }, ty)
}
