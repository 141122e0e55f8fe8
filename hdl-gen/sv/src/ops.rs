//! Operators and conversions.

use crate::{BinaryOp, Dim, Expr, Node, Shape, Type, UnaryOp, Value, Wire, lit};

macro_rules! comparisons {
    ($($method:ident $op:ident),*) => {$(
        #[track_caller]
        pub fn $method(self, right: impl Into<Value>) -> Expr {
            Expr::new(Node::Binary(BinaryOp::$op, self, right.into().typed(self.ty(), &self)), 1.into())
        }
    )*};
}

impl Expr {
    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    /// `self ? when_set : when_clear`. One arm may be an integer.
    #[track_caller]
    pub fn mux(self, when_set: impl Into<Value>, when_clear: impl Into<Value>) -> Expr {
        let (when_set, when_clear) = (when_set.into(), when_clear.into());
        let ((Value::Expr(model), _) | (_, Value::Expr(model))) = (when_set, when_clear) else {
            panic!("both arms are integers, so the result has no width: make one with `lit`")
        };
        let (a, b) = (when_set.typed(model.ty(), &model), when_clear.typed(model.ty(), &model));
        if model.ty().is_scalar()
            && model.ty().plain() == model.ty()
            && !model.is_signed()
            && matches!(b.node(), Node::Literal(0))
        {
            return self.condition() & a;
        }
        let ty = if model.ty().name().is_some() && a.ty().name() != b.ty().name() {
            model.ty().plain()
        } else {
            model.ty()
        };
        Expr::new(Node::Mux(self.condition(), a, b), ty)
    }

    /// [`mux`](Self::mux) between two structs, which keeps their fields.
    #[track_caller]
    pub fn choose<W: Wire>(self, when_set: W, when_clear: W) -> W {
        W::of(self.mux(when_set, when_clear))
    }

    /// `!self || consequence`, for assertions.
    #[track_caller]
    pub fn implies(self, consequence: Expr) -> Expr {
        !self.condition() | consequence
    }

    /// Extends with zeros, or with the sign if signed, or drops the high bits.
    #[track_caller]
    pub fn resize(self, width: impl Into<Dim>) -> Expr {
        let ty = Type::vector(width.into(), self.is_signed());
        match *self.node() {
            _ if ty.width.same_as(self.dim()) => self,
            Node::Literal(value) if ty.width() >= self.width() => lit(ty, value),
            _ => Expr::new(Node::Resize(self), ty),
        }
    }

    /// The same bits, read as another type of the same width.
    #[track_caller]
    pub fn cast<S: Shape>(self, ty: S) -> S::Wire {
        let ty = ty.into_type();
        assert!(ty.width() == self.width(), "`{self}` is {}, so it cannot be read as {ty}", self.ty());
        Wire::of(match *self.node() {
            _ if ty.name() == self.ty().name() && ty.is_signed() == self.is_signed() => self,
            Node::Cast(inner) => inner.cast(ty),
            _ => Expr::new(Node::Cast(self), ty),
        })
    }

    pub fn signed(self) -> Expr {
        self.cast(Type::vector(self.dim(), true))
    }

    pub fn unsigned(self) -> Expr {
        self.cast(self.dim())
    }

    pub fn any(self) -> Expr {
        self.reduce(UnaryOp::Any)
    }

    pub fn all(self) -> Expr {
        self.reduce(UnaryOp::All)
    }

    pub fn parity(self) -> Expr {
        self.reduce(UnaryOp::Parity)
    }

    fn reduce(self, op: UnaryOp) -> Expr {
        if self.ty().is_scalar() { self.unsigned() } else { Expr::new(Node::Unary(op, self), 1.into()) }
    }

    /// Reads best on a named signal.
    #[track_caller]
    pub fn count_ones(self, width: impl Into<Dim>) -> Expr {
        let width = width.into();
        if matches!(self.node(), Node::Signal(_)) && !self.is_signed() {
            return Expr::new(Node::Unary(UnaryOp::CountOnes, self), Type::vector(width, false));
        }
        // Yosys miscounts some other operands of $countones.
        sum_of((0..self.width()).map(|bit| self.bit(bit).resize(width)))
    }

    #[track_caller]
    pub fn repeat(self, times: impl Into<Dim>) -> Expr {
        let times = times.into();
        if times.number() == Some(1) {
            return self.unsigned();
        }
        Expr::new(Node::Repeat(times, self), Type::vector(self.dim() * times, false))
    }

    #[track_caller]
    fn shift(self, op: BinaryOp, amount: Value) -> Expr {
        let node = match amount {
            Value::Number(0) => return self,
            Value::Number(number) => Node::Shift(op, self, Dim::from(number as i64).value().into()),
            Value::Dim(dim) => Node::Shift(op, self, dim),
            Value::Expr(amount) => {
                assert!(!amount.is_signed(), "the shift amount `{amount}` is signed");
                Node::Binary(op, self, amount)
            }
        };
        Expr::new(node, self.ty().plain())
    }
}

/// A condition that the configuration makes true is left out of an AND.
#[track_caller]
fn binary(op: BinaryOp, left: Expr, right: Value) -> Expr {
    let right = right.typed(left.ty(), &left);
    let is_flag =
        |operand: Expr| operand.ty().is_scalar() && !operand.is_signed() && operand.ty().name().is_none();
    match (left.node(), right.node()) {
        (Node::Literal(1), _) if op == BinaryOp::And && is_flag(right) => right,
        (_, Node::Literal(1)) if op == BinaryOp::And && is_flag(left) => left,
        _ => Expr::new(Node::Binary(op, left, right), left.ty().plain()),
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<T: Into<Value>> std::ops::$name<T> for Expr {
            type Output = Expr;
            #[track_caller]
            fn $method(self, right: T) -> Expr {
                binary(BinaryOp::$op, self, right.into())
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<T: Into<Value>> std::ops::Shl<T> for Expr {
    type Output = Expr;
    #[track_caller]
    fn shl(self, amount: T) -> Expr {
        self.shift(BinaryOp::Shl, amount.into())
    }
}

impl<T: Into<Value>> std::ops::Shr<T> for Expr {
    type Output = Expr;
    #[track_caller]
    fn shr(self, amount: T) -> Expr {
        self.shift(BinaryOp::Shr, amount.into())
    }
}

impl std::ops::Not for Expr {
    type Output = Expr;
    /// The opposite of a comparison is the other comparison.
    fn not(self) -> Expr {
        use BinaryOp::*;
        let opposite = |op| {
            [(Eq, Ne), (Lt, Ge), (Gt, Le)]
                .into_iter()
                .find_map(|(a, b)| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == op))
        };
        let node = match *self.node() {
            Node::Unary(UnaryOp::Not, a) if a.ty().name().is_none() => return a,
            Node::Unary(UnaryOp::Any, a) => return a.unsigned().eq(0),
            Node::Binary(op, a, b) => opposite(op).map(|(_, op)| Node::Binary(op, a, b)),
            _ => None,
        };
        Expr::new(node.unwrap_or(Node::Unary(UnaryOp::Not, self)), self.ty().plain())
    }
}

impl std::ops::Neg for Expr {
    type Output = Expr;
    fn neg(self) -> Expr {
        Expr::new(Node::Unary(UnaryOp::Negate, self), self.ty().plain())
    }
}

/// Joins the parts, most significant first.
#[track_caller]
pub fn cat(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let parts: Vec<_> = parts.into_iter().collect();
    if let [only] = parts[..] {
        return only.unsigned();
    }
    let width = parts.iter().fold(Dim::from(0), |width, part| width + part.dim());
    Expr::new(Node::Concat(parts), Type::vector(width, false))
}

#[track_caller]
fn join(terms: impl IntoIterator<Item = Expr>, op: BinaryOp) -> Option<Expr> {
    let mut terms = terms.into_iter();
    let mut result = terms.next()?;
    for term in terms {
        result = binary(op, result, term.into());
    }
    Some(result)
}

/// The OR of the terms, or a clear bit if there are none.
#[track_caller]
pub fn any_of(terms: impl IntoIterator<Item = Expr>) -> Expr {
    join(terms, BinaryOp::Or).unwrap_or_else(|| lit(1, 0))
}

/// The AND of the terms, or a set bit if there are none.
#[track_caller]
pub fn all_of(terms: impl IntoIterator<Item = Expr>) -> Expr {
    join(terms, BinaryOp::And).unwrap_or_else(|| lit(1, 1))
}

/// The sum of the terms, at their common width.
#[track_caller]
pub fn sum_of(terms: impl IntoIterator<Item = Expr>) -> Expr {
    join(terms, BinaryOp::Add).expect("a sum of no terms has no width")
}
