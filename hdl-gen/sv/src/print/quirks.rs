//! Where a tool would give printed text another width or sign than the builder checked.

use crate::{BinaryOp, Expr, Node, UnaryOp};

/// The operands that take their width from the context, as the expression itself does.
fn in_context(expr: Expr) -> Vec<Expr> {
    use BinaryOp::*;
    match *expr.node() {
        Node::Binary(Eq | Ne | Lt | Le | Gt | Ge, ..) => vec![],
        Node::Unary(UnaryOp::Not, a) | Node::Binary(And | Or, a, _) if is_logical(a) => vec![],
        Node::Unary(UnaryOp::Not | UnaryOp::Negate, a)
        | Node::Shift(_, a, _)
        | Node::Binary(Shl | Shr, a, _) => vec![a],
        Node::Cast(a) if a.is_signed() == expr.is_signed() => vec![a],
        Node::Binary(_, a, b) | Node::Mux(_, a, b) => vec![a, b],
        _ => vec![],
    }
}

/// Whether `!`, `&&` and `||` are printed for this operand.
pub fn is_logical(operand: Expr) -> bool {
    operand.ty().is_scalar() && !operand.is_signed()
}

/// Whether this is one unsigned bit in any context: a comparison, a reduction or a logical operator.
pub fn is_verdict(expr: Expr) -> bool {
    matches!(expr.node(), Node::Binary(..) | Node::Unary(..))
        && !matches!(expr.node(), Node::Unary(UnaryOp::CountOnes, _))
        && in_context(expr).is_empty()
}

fn is_sized_integer(expr: Expr) -> bool {
    match expr.node() {
        Node::Integer(_) | Node::Unary(UnaryOp::CountOnes, _) => true,
        Node::Literal(_) => expr.dim().fixed().is_none(),
        _ => false,
    }
}

/// Whether SystemVerilog may take this unsigned expression for signed, as it does a sized integer.
pub fn looks_signed(expr: Expr) -> bool {
    let operands = in_context(expr);
    !expr.is_signed()
        && (is_sized_integer(expr)
            || is_signed_field(expr)
            || (!operands.is_empty() && operands.into_iter().all(looks_signed)))
}

/// Whether this is a field that its struct declares signed, which some tools then read as such.
fn is_signed_field(expr: Expr) -> bool {
    matches!(*expr.node(), Node::Field { of, name, .. } if of.field(name).is_signed())
}

/// Whether Yosys may evaluate this at more bits than it has. It counts a size cast as no narrower than
/// what is inside it, and widens the operators round the cast to match.
pub fn is_widened(expr: Expr) -> bool {
    match *expr.node() {
        Node::Resize(a) => {
            a.dim().fixed().zip(expr.dim().fixed()).is_none_or(|(from, to)| from > to) || is_widened(a)
        }
        Node::Slice(of, _) => !of.is_name() || of.ty().is_scalar(),
        Node::Concat(_) | Node::Repeat(..) | Node::Cast(_) => expr.operands().into_iter().any(is_widened),
        _ => is_sized_integer(expr) || in_context(expr).into_iter().any(is_widened),
    }
}

/// Whether evaluating this at more bits could set some that are beyond its width.
pub fn can_spill(expr: Expr) -> bool {
    use BinaryOp::*;
    match *expr.node() {
        Node::Unary(UnaryOp::Not, a) => !is_logical(a),
        Node::Binary(Add, a, b) if is_zero_extended(a) && is_zero_extended(b) => false,
        Node::Unary(UnaryOp::Negate, _) | Node::Binary(Add | Sub | Mul | Shl, ..) | Node::Shift(Shl, ..) => {
            true
        }
        _ => in_context(expr).into_iter().any(can_spill),
    }
}

fn is_zero_extended(expr: Expr) -> bool {
    let is_narrower = |a: Expr| a.dim().fixed().zip(expr.dim().fixed()).is_some_and(|(from, to)| from < to);
    matches!(*expr.node(), Node::Resize(a) if !a.is_signed() && is_narrower(a))
}

pub fn is_constant(expr: Expr) -> bool {
    !matches!(expr.node(), Node::Signal(_)) && expr.operands().into_iter().all(is_constant)
}
