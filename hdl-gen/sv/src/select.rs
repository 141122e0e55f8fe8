//! Bits, parts, fields and array elements.

use crate::{Dim, Expr, Node, Type, Value, types::Kind};

/// A position: the sum of each run-time index times its stride, plus a part known at elaboration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Offset {
    pub(crate) scaled: Vec<(Expr, Dim)>,
    pub(crate) fixed: Dim,
}

impl Offset {
    #[track_caller]
    fn new(index: Value, stride: Dim) -> Offset {
        match index {
            Value::Number(number) => Offset { scaled: Vec::new(), fixed: Dim::from(number as i64) * stride },
            Value::Dim(dim) => Offset { scaled: Vec::new(), fixed: dim * stride },
            Value::Expr(index) => {
                assert!(!index.is_signed(), "the index `{index}` is signed");
                Offset { scaled: vec![(index, stride)], fixed: 0.into() }
            }
        }
    }

    /// Whether tools do not take this for a constant.
    pub(crate) fn varies(&self) -> bool {
        !self.scaled.is_empty() || self.fixed.is_procedural()
    }

    #[track_caller]
    fn check(&self, length: u32, limit: u32, of: Expr) {
        for low in self.fixed.values() {
            let high = low + i64::from(length) - 1;
            assert!(
                low >= 0 && high < limit.into(),
                "[{high}:{low}] is outside `{of}`, which is {}",
                of.ty()
            );
        }
    }
}

impl Expr {
    #[track_caller]
    pub fn bit(self, index: impl Into<Value>) -> Expr {
        self.bits(index, 1)
    }

    /// The most significant bit.
    pub fn msb(self) -> Expr {
        self.bit(self.dim() - 1)
    }

    /// `self[low +: width]`, unsigned.
    #[track_caller]
    pub fn bits(self, low: impl Into<Value>, width: impl Into<Dim>) -> Expr {
        self.slice(Offset::new(low.into(), 1.into()), width.into())
    }

    /// `self[index*width +: width]`, unsigned.
    #[track_caller]
    pub fn part(self, index: impl Into<Value>, width: impl Into<Dim>) -> Expr {
        let width = width.into();
        self.slice(Offset::new(index.into(), width), width)
    }

    #[track_caller]
    fn slice(self, offset: Offset, width: Dim) -> Expr {
        assert!(self.ty().elements.is_none(), "`{self}` is an array: choose an element with `at`");
        offset.check(width.value(), self.width(), self);
        // In a loop whose named count is 1, a vector that is sized by that name keeps its index.
        let is_indexed = offset.fixed.fixed().is_none()
            && self.dim().number().is_none()
            && self.ty().name().is_none()
            && self.is_name();
        let whole = width.fixed().is_some() && width.same_as(self.dim()) && !is_indexed;
        match self.node() {
            _ if whole && offset.scaled.is_empty() => self.unsigned(),
            Node::Cast(inner) => inner.slice(offset, width),
            Node::Slice(inner, outer) => {
                let scaled = [outer.scaled.clone(), offset.scaled].concat();
                let offset = Offset { scaled, fixed: outer.fixed + offset.fixed };
                Expr::new(Node::Slice(*inner, offset), Type::vector(width, false))
            }
            _ => Expr::new(Node::Slice(self, offset), Type::vector(width, false)),
        }
    }

    /// An element of an unpacked array.
    #[track_caller]
    pub fn at(self, index: impl Into<Value>) -> Expr {
        let Some(elements) = self.ty().elements else { panic!("`{self}` is not an array") };
        let offset = Offset::new(index.into(), 1.into());
        offset.check(1, elements.value(), self);
        Expr::new(Node::Element(self, offset), self.ty().plain())
    }

    /// A field of a struct. Designs reach it through a [`Rec`](crate::Rec), where Rust checks the name.
    #[doc(hidden)]
    #[track_caller]
    pub fn field(self, name: &str) -> Expr {
        let Kind::Struct(structure) = self.ty().kind else {
            panic!("`{self}` is {}, so it has no field `{name}`", self.ty())
        };
        let (name, ty, low) = structure.locate(name);
        // Tools disagree on whether a field keeps its sign, so it is read unsigned and then cast.
        let stored = if ty.is_signed() { ty.width.into() } else { ty };
        Expr::new(Node::Field { of: self, name, low }, stored).cast(ty)
    }

    /// This expression as the left side of an assignment, without its casts.
    #[track_caller]
    pub(crate) fn target(self) -> Expr {
        match *self.node() {
            Node::Signal(_) => self,
            Node::Cast(inner) => inner.target(),
            Node::Slice(of, _) | Node::Element(of, _) | Node::Field { of, .. } => {
                assert!(of.is_name(), "`{self}` cannot be assigned to; give `{of}` a signal of its own");
                self
            }
            Node::Concat(ref parts) => crate::cat(parts.iter().map(|part| part.target())),
            _ => panic!("`{self}` cannot be assigned to"),
        }
    }

    /// Whether SystemVerilog allows a select to follow this.
    pub(crate) fn is_name(self) -> bool {
        matches!(self.node(), Node::Signal(_) | Node::Element(..) | Node::Field { .. })
    }
}
