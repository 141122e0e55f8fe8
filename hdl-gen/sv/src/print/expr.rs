//! Prints expressions so that SystemVerilog gives them the width and sign that the builder checked.

use super::layout::{ARM, BREAK, CLOSE, OPEN, flat};
use super::quirks::{can_spill, is_constant, is_logical, is_verdict, is_widened, looks_signed};
use crate::dim::Term;
use crate::types::Kind;
use crate::{BinaryOp, Dim, Expr, Node, Offset, Type, UnaryOp, index_bits};

/// How tightly a piece of text binds. Operators that readers confuse share a level, and are
/// parenthesised when they meet.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Mux,
    Logical,
    Comparison,
    Bitwise,
    Sum,
    Product,
    Unary,
    /// Yosys reads `~8'(x)` as a cast to `~8` bits, so a cast after a unary operator needs parentheses.
    Cast,
    Atom,
}

/// Prints with the design's prefix.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub prefix: &'a str,
    /// Inside the package, its members need no qualifier.
    pub in_package: bool,
    /// A register without a reset has its enable in its event control.
    pub enables_as_events: bool,
}

impl std::fmt::Display for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&flat(&Printer { prefix: "", in_package: true, enables_as_events: false }.expr(*self)))
    }
}

fn symbol(op: BinaryOp, left: Expr) -> (&'static str, Level) {
    let logical = is_logical(left);
    match op {
        BinaryOp::Add => ("+", Level::Sum),
        BinaryOp::Sub => ("-", Level::Sum),
        BinaryOp::Mul => ("*", Level::Product),
        BinaryOp::Div => ("/", Level::Product),
        BinaryOp::And if logical => ("&&", Level::Logical),
        BinaryOp::Or if logical => ("||", Level::Logical),
        BinaryOp::And => ("&", Level::Bitwise),
        BinaryOp::Or => ("|", Level::Bitwise),
        BinaryOp::Xor => ("^", Level::Bitwise),
        BinaryOp::Shl => ("<<", Level::Bitwise),
        BinaryOp::Shr if left.is_signed() => (">>>", Level::Bitwise),
        BinaryOp::Shr => (">>", Level::Bitwise),
        BinaryOp::Eq => ("==", Level::Comparison),
        BinaryOp::Ne => ("!=", Level::Comparison),
        BinaryOp::Lt => ("<", Level::Comparison),
        BinaryOp::Le => ("<=", Level::Comparison),
        BinaryOp::Gt => (">", Level::Comparison),
        BinaryOp::Ge => (">=", Level::Comparison),
    }
}

fn literal(value: i128, ty: Type) -> String {
    let (sign, mark) = (if value < 0 { "-" } else { "" }, if ty.is_signed() { "s" } else { "" });
    match (ty.width.fixed(), value.unsigned_abs()) {
        (Some(1), magnitude) => format!("1'{mark}b{magnitude}"),
        (Some(width), magnitude) if value < 0 && magnitude.ilog2() + 1 == width as u32 => {
            format!("{width}'sh{magnitude:x}")
        }
        (Some(width), magnitude @ ..1024) => format!("{sign}{width}'{mark}d{magnitude}"),
        (Some(width), magnitude) => format!("{sign}{width}'{mark}h{magnitude:x}"),
        (None, ..0x8000_0000) => format!("{}'({value})", ty.width.atom()),
        (None, magnitude) => format!("{}'({sign}128'{mark}h{magnitude:x})", ty.width.atom()),
    }
}

/// `'0` for an unsigned zero, if `other` gives it its width.
fn unsized_beside(value: Expr, other: Expr) -> Option<String> {
    let is_zero = |expr: Expr| matches!(expr.node(), Node::Literal(0));
    (is_zero(value) && !is_zero(other) && !value.is_signed() && !value.ty().is_scalar()).then(|| "'0".into())
}

impl Printer<'_> {
    pub fn qualified(self, package: &str, name: &str) -> String {
        if self.in_package { name.into() } else { format!("{}{package}::{name}", self.prefix) }
    }

    pub fn expr(self, expr: Expr) -> String {
        self.at_least(expr, Level::Mux)
    }

    /// The right side of an assignment to something of type `to`.
    pub fn value(self, value: Expr, to: Type) -> String {
        let keeps_enum = matches!(value.node(), Node::Signal(_) | Node::Field { .. } | Node::Constant { .. })
            && value.ty().name() == to.name();
        match (to.kind, value.node()) {
            (Kind::Enum(enumeration), _) if !keeps_enum => {
                format!(
                    "{}'({})",
                    self.qualified(enumeration.0.package, enumeration.0.name),
                    self.expr(value)
                )
            }
            (_, Node::Literal(0)) if !value.ty().is_scalar() => "'0".into(),
            (_, Node::Ones) => "'1".into(),
            (_, Node::Cast(inner)) => self.value(*inner, to),
            _ => self.expr(value),
        }
    }

    /// The left side of an assignment.
    pub fn target(self, target: Expr) -> String {
        match target.node() {
            Node::Slice(of, _) if of.ty().is_scalar() => self.expr(*of),
            _ => self.expr(target),
        }
    }

    fn at_least(self, expr: Expr, wanted: Level) -> String {
        match self.render(expr) {
            (text, level) if level < wanted => format!("({OPEN}{text}{CLOSE})"),
            (text, level) if level >= Level::Unary => text,
            (text, _) => format!("{OPEN}{text}{CLOSE}"),
        }
    }

    /// An operand that is cast to its own width if `confine`, so that no tool widens its operators.
    fn confined(self, expr: Expr, wanted: Level, confine: bool) -> String {
        if confine && self.render(expr).1 < Level::Cast {
            let text = format!("{}'({})", expr.dim().atom(), self.expr(expr));
            if wanted > Level::Cast { format!("({text})") } else { text }
        } else {
            self.at_least(expr, wanted)
        }
    }

    /// An operand whose width counts.
    fn exact(self, expr: Expr, wanted: Level) -> String {
        self.confined(expr, wanted, is_widened(expr))
    }

    /// A part of a concatenation. Padding keeps the name of its width.
    fn part(self, part: Expr) -> String {
        if matches!(part.node(), Node::Literal(0)) && part.dim().number().is_none() {
            return format!("{{{}{{1'b0}}}}", part.dim().atom());
        }
        self.exact(part, Level::Mux)
    }

    /// An operand of which only the value counts.
    fn wrapped(self, expr: Expr, wanted: Level) -> String {
        self.confined(expr, wanted, is_widened(expr) && can_spill(expr))
    }

    /// A condition or an index.
    pub fn alone(self, expr: Expr) -> String {
        self.wrapped(expr, Level::Mux)
    }

    /// The subject of a case, whose arms may widen it.
    pub fn subject(self, expr: Expr) -> String {
        self.confined(expr, Level::Mux, can_spill(expr))
    }

    /// An operand whose high bits move down into the result.
    fn lowered(self, expr: Expr) -> String {
        if looks_signed(expr) {
            self.sealed(expr)
        } else {
            self.confined(expr, Level::Unary, can_spill(expr))
        }
    }

    /// An operand whose width and sign do not depend on what surrounds it.
    fn sealed(self, expr: Expr) -> String {
        match self.render(expr) {
            (text, Level::Cast | Level::Atom) if !looks_signed(expr) => text,
            (text, _) if is_verdict(expr) => format!("({text})"),
            _ => self.with_sign(expr, expr.is_signed()),
        }
    }

    fn with_sign(self, expr: Expr, signed: bool) -> String {
        let text = self.exact(expr, Level::Mux);
        // Yosys folds these functions of a constant at the width that it had before any size cast.
        match (is_constant(expr), signed) {
            (true, true) => format!("({}'($signed({{{text}}})))", expr.dim().atom()),
            (true, false) => format!("{{{text}}}"),
            (false, true) => format!("$signed({text})"),
            (false, false) => format!("$unsigned({text})"),
        }
    }

    fn render(self, expr: Expr) -> (String, Level) {
        let atom = |text| (text, Level::Atom);
        let sized = |text| (format!("{}'({text})", expr.dim().atom()), Level::Cast);
        match *expr.node() {
            Node::Signal(signal) => atom(signal.name.into()),
            Node::Literal(value) if expr.dim().fixed().is_none() => (literal(value, expr.ty()), Level::Cast),
            Node::Literal(value) => {
                (literal(value, expr.ty()), if value < 0 { Level::Unary } else { Level::Atom })
            }
            Node::Ones => atom(format!("{{{}{{1'b1}}}}", expr.dim().atom())),
            Node::Integer(dim) => sized(dim.to_string()),
            Node::Constant { package: Some(package), name } => atom(self.qualified(package, name)),
            Node::Constant { package: None, name } => atom(name.into()),
            Node::Unary(op, a) => {
                let symbol = match op {
                    UnaryOp::CountOnes => return sized(format!("$countones({})", self.expr(a))),
                    UnaryOp::Not if is_logical(a) => '!',
                    UnaryOp::Not => '~',
                    UnaryOp::Negate => '-',
                    UnaryOp::Any => '|',
                    UnaryOp::All => '&',
                    UnaryOp::Parity => '^',
                };
                // `a & &b` is legal but hard to read, so a reduction that is an operand gets parentheses.
                let level = if matches!(symbol, '|' | '&' | '^') { Level::Mux } else { Level::Unary };
                let operand = match symbol {
                    '~' | '-' => self.at_least(a, Level::Atom),
                    _ => self.exact(a, Level::Atom),
                };
                (format!("{symbol}{operand}"), level)
            }
            Node::Binary(op, a, b) => self.binary(op, a, b),
            Node::Shift(op, a, amount) => {
                let left = if op == BinaryOp::Shr { self.lowered(a) } else { self.at_least(a, Level::Unary) };
                (format!("{left} {} {}", symbol(op, a).0, amount.atom()), Level::Bitwise)
            }
            Node::Mux(condition, a, b) => {
                let rest = match b.node() {
                    Node::Mux(..) => format!("{ARM}{}", self.render(b).0),
                    _ => format!("{BREAK}{}", unsized_beside(b, a).unwrap_or_else(|| self.expr(b))),
                };
                let a = unsized_beside(a, b).unwrap_or_else(|| self.at_least(a, Level::Logical));
                let condition = self.wrapped(condition, Level::Unary);
                (format!("{OPEN}{condition} ?{BREAK}{a}{CLOSE} :{rest}"), Level::Mux)
            }
            Node::Concat(ref parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.part(*part)).collect();
                atom(format!("{{{OPEN}{}{CLOSE}}}", parts.join(&format!(",{BREAK}"))))
            }
            Node::Repeat(times, a) => atom(format!("{{{}{{{}}}}}", times.atom(), self.exact(a, Level::Mux))),
            Node::Resize(a) => {
                let narrows = expr.dim().fixed().zip(a.dim().fixed()).is_some_and(|(to, from)| to < from);
                sized(if (narrows && !looks_signed(a)) || is_verdict(a) {
                    self.expr(a)
                } else {
                    self.sealed(a)
                })
            }
            Node::Cast(a) if a.is_signed() == expr.is_signed() => self.render(a),
            Node::Cast(a) => atom(self.with_sign(a, expr.is_signed())),
            Node::Field { of, name, .. } => atom(format!("{}.{name}", self.expr(of))),
            Node::Element(of, ref at) => {
                atom(format!("{}[{}]", self.expr(of), self.offset(at, of.ty().elements.expect("an array"))))
            }
            Node::Slice(of, ref at) if !of.is_name() || of.ty().is_scalar() => {
                let whole = self.sealed(of.unsigned());
                match self.offset(at, of.dim()).as_str() {
                    "0" => sized(whole),
                    low if flat(low).chars().all(|c| c.is_alphanumeric() || c == '_') => {
                        sized(format!("{whole} >> {low}"))
                    }
                    low => sized(format!("{whole} >> ({low})")),
                }
            }
            Node::Slice(of, ref at) => {
                let (name, low, width) = (self.expr(of), self.offset(at, of.dim()), expr.dim());
                atom(match (at.fixed.number().filter(|_| at.scaled.is_empty()), width.number()) {
                    (_, Some(1)) => format!("{name}[{low}]"),
                    (Some(_), Some(_)) | (Some(0), _) => format!("{name}[{}:{low}]", at.fixed + width - 1),
                    _ => match width.0 {
                        Term::Binary('-', end, start)
                            if at.scaled.is_empty() && *start == at.fixed && !at.varies() =>
                        {
                            format!("{name}[{}:{low}]", *end - 1)
                        }
                        _ => format!("{name}[{low} +: {width}]"),
                    },
                })
            }
        }
    }

    fn binary(self, op: BinaryOp, a: Expr, b: Expr) -> (String, Level) {
        let (text, level) = symbol(op, a);
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        let tighter = match level {
            Level::Logical => Level::Comparison,
            Level::Comparison => Level::Sum,
            Level::Sum => Level::Product,
            _ => Level::Unary,
        };
        let confine = |operand| match level {
            Level::Logical => is_widened(operand) && can_spill(operand),
            Level::Comparison => (is_widened(a) || is_widened(b)) && can_spill(operand),
            _ => false,
        };
        let tighter = |operand: Expr| {
            if level == Level::Logical && matches!(operand.node(), Node::Binary(BinaryOp::Xor, ..)) {
                Level::Unary
            } else {
                tighter
            }
        };
        let lowers = matches!(op, BinaryOp::Shr | BinaryOp::Div);
        let left = match *a.node() {
            _ if lowers => self.lowered(a),
            _ if level == Level::Comparison && looks_signed(a) && looks_signed(b) => self.sealed(a),
            Node::Binary(inner, first, _) if level == Level::Sum && symbol(inner, first).1 == level => {
                self.render(a).0
            }
            Node::Binary(inner, ..) if inner == op && level != Level::Comparison && !is_shift => {
                self.render(a).0
            }
            _ => self.confined(a, tighter(a), confine(a)),
        };
        let right = match *b.node() {
            Node::Binary(inner, ..) if inner == op && level == Level::Logical => self.render(b).0,
            Node::Literal(1) if level == Level::Sum && !b.is_signed() => "1'b1".into(),
            Node::Literal(0) if level == Level::Comparison => {
                unsized_beside(b, a).unwrap_or_else(|| self.expr(b))
            }
            _ if is_shift && looks_signed(b) => self.sealed(b),
            _ if is_shift => self.wrapped(b, tighter(b)),
            _ if lowers => self.lowered(b),
            _ => self.confined(b, tighter(b), confine(b)),
        };
        (format!("{left} {text}{BREAK}{right}"), level)
    }

    /// An index into `size` things. Lint wants it exactly as wide as it needs to be, or an integer.
    fn offset(self, offset: &Offset, size: Dim) -> String {
        let has_fixed = offset.fixed.number() != Some(0);
        let alone = offset.scaled.len() == 1 && !has_fixed;
        let mut terms: Vec<_> = offset
            .scaled
            .iter()
            .map(|&(index, stride)| match stride.number() {
                Some(1) if alone && index.width() == index_bits(size.value()) => {
                    if looks_signed(index) {
                        self.sealed(index)
                    } else {
                        self.alone(index)
                    }
                }
                Some(1) => format!("32'({})", self.sealed(index)),
                _ => format!("{}*{}", self.sealed(index), stride.atom()),
            })
            .collect();
        if has_fixed || terms.is_empty() {
            terms.push(offset.fixed.to_string());
        }
        terms.join("+")
    }
}
