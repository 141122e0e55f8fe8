//! Integers known at elaboration: widths, counts, parameters and loop variables.

use internment::Intern;

use crate::{
    Expr, lit,
    names::identifier,
    print::{DERIVED, SIZE},
};

/// An integer known at elaboration. It has a concrete value for the checks, and prints by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim(pub(crate) Term);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Number(i64),
    /// A parameter of the module.
    Named(&'static str, i64),
    /// A size of the package. Unlike a parameter, it has one value in the whole design.
    Size(&'static str, i64),
    Variable(Loop),
    Binary(char, Intern<Dim>, Intern<Dim>),
    Clog2(Intern<Dim>),
}

/// A loop variable, which runs from zero up to `count`. Loops round each other differ in name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub name: &'static str,
    pub count: Intern<Dim>,
    pub is_genvar: bool,
}

/// The current value of each enclosing loop's variable.
pub(crate) type Bindings = Vec<(Loop, i64)>;

impl Loop {
    #[track_caller]
    pub fn new(name: &str, count: Dim) -> Self {
        Self { name: identifier(name), count: Intern::new(count), is_genvar: false }
    }

    /// Whether the count is the number 1. A named count that happens to be 1 keeps its loop.
    pub fn is_single(self) -> bool {
        self.count.number() == Some(1)
    }

    pub fn variable(self) -> Dim {
        if self.is_single() { 0.into() } else { Dim(Term::Variable(self)) }
    }
}

impl Dim {
    /// The concrete value. A loop variable has none.
    #[track_caller]
    pub fn value(self) -> u32 {
        let Some(value) = self.evaluate(&Bindings::new()) else {
            panic!("`{self}` depends on a loop variable, so it has no single value")
        };
        assert!(u32::try_from(value).is_ok(), "`{self}` is {value}, which is not a width or a count");
        value as u32
    }

    pub fn clog2(self) -> Dim {
        match self.number() {
            Some(number) => clog2(number).into(),
            None => Dim(Term::Clog2(Intern::new(self))),
        }
    }

    /// The bits needed to hold every value up to and including this one.
    pub fn bits_for(self) -> Dim {
        if self.value() == 0 { 1.into() } else { (self + 1).clog2() }
    }

    /// The bits needed to index this many things: at least one.
    pub fn index_bits(self) -> Dim {
        if self.value() < 2 { 1.into() } else { self.clog2() }
    }

    /// The larger of the two. It prints as a conditional, so it belongs in a `localparam` of its own.
    pub fn at_least(self, least: impl Into<Dim>) -> Dim {
        Dim::combine('>', self, least.into())
    }

    /// Two to the power of this.
    pub fn power_of_two(self) -> Dim {
        Dim::combine('^', 2.into(), self)
    }

    /// This integer as an unsigned vector, which it must fit.
    #[track_caller]
    pub fn resize(self, width: impl Into<Dim>) -> Expr {
        lit(width.into(), self)
    }

    /// The value, if this has no name in it.
    pub fn number(self) -> Option<i64> {
        if let Term::Number(number) = self.0 { Some(number) } else { None }
    }

    /// The value, if it is the same in every instance of the module and every turn of a loop.
    pub(crate) fn fixed(self) -> Option<i64> {
        match self.0 {
            Term::Number(value) | Term::Size(_, value) => Some(value),
            Term::Named(..) | Term::Variable(_) => None,
            Term::Binary(op, left, right) => Some(apply(op, left.fixed()?, right.fixed()?)),
            Term::Clog2(inner) => inner.fixed().map(clog2),
        }
    }

    /// Whether the two are equal whatever the module's parameters are.
    pub(crate) fn same_as(self, other: Dim) -> bool {
        self.fixed().zip(other.fixed()).map_or_else(|| self.to_string() == other.to_string(), |(a, b)| a == b)
    }

    pub(crate) fn evaluate(self, bindings: &Bindings) -> Option<i64> {
        Some(match self.0 {
            Term::Number(value) | Term::Named(_, value) | Term::Size(_, value) => value,
            Term::Variable(variable) => bindings.iter().find(|(bound, _)| *bound == variable)?.1,
            Term::Binary(op, left, right) => apply(op, left.evaluate(bindings)?, right.evaluate(bindings)?),
            Term::Clog2(inner) => clog2(inner.evaluate(bindings)?),
        })
    }

    /// Every value that this takes as its loops run.
    pub(crate) fn values(self) -> Vec<i64> {
        let mut loops = Vec::new();
        self.collect_loops(&mut loops);
        let mut cases = vec![Bindings::new()];
        for variable in loops {
            let extend = |case: &Bindings| {
                let count = variable.count.evaluate(case).expect("outer loops are bound first");
                (0..count).map(|value| [case.as_slice(), &[(variable, value)]].concat()).collect::<Vec<_>>()
            };
            cases = cases.iter().flat_map(extend).collect();
        }
        cases.iter().filter_map(|case| self.evaluate(case)).collect()
    }

    /// Whether this depends on a loop inside a block, which tools do not take for a constant.
    pub(crate) fn is_procedural(self) -> bool {
        let mut loops = Vec::new();
        self.collect_loops(&mut loops);
        loops.iter().any(|variable| !variable.is_genvar)
    }

    fn collect_loops(self, loops: &mut Vec<Loop>) {
        match self.0 {
            Term::Variable(variable) if !loops.contains(&variable) => {
                variable.count.collect_loops(loops);
                loops.push(variable);
            }
            Term::Binary(_, left, right) => [left, right].iter().for_each(|side| side.collect_loops(loops)),
            Term::Clog2(inner) => inner.collect_loops(loops),
            _ => {}
        }
    }

    fn combine(op: char, left: Dim, right: Dim) -> Dim {
        match (left.number(), op, right.number(), left.0) {
            (Some(a), _, Some(b), _) => apply(op, a, b).into(),
            (_, '+' | '-', Some(0), _) | (_, '*' | '/', Some(1), _) => left,
            (Some(0), '+', ..) | (Some(1), '*', ..) => right,
            (Some(0), '*', ..) | (_, '*', Some(0), _) => 0.into(),
            // Numbers go last, where they can merge.
            (Some(_), '+', ..) => Dim::combine('+', right, left),
            (_, '+', None, Term::Binary('+', base, a)) if a.number().is_some() => (*base + right) + *a,
            (_, '+' | '-', Some(b), Term::Binary(inner @ ('+' | '-'), base, a)) if a.number().is_some() => {
                let total = apply(op, apply(inner, 0, a.number().unwrap_or_default()), b);
                Dim::combine(if total < 0 { '-' } else { '+' }, *base, total.abs().into())
            }
            _ => Dim(Term::Binary(op, Intern::new(left), Intern::new(right))),
        }
    }

    fn precedence(self) -> i8 {
        match self.0 {
            Term::Binary('>', ..) => -1,
            Term::Binary('+' | '-', ..) => 0,
            Term::Binary(..) => 1,
            _ => 2,
        }
    }

    /// The text, in parentheses unless it is a name or a number.
    pub(crate) fn atom(self) -> String {
        let text = self.to_string();
        if self.precedence() < 2 || text.starts_with("$clog2") { format!("({text})") } else { text }
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        if let Term::Named(name, _) | Term::Size(name, _) = self.0 { Some(name) } else { None }
    }

    /// Whether this only multiplies, so that it needs no parentheses in a product.
    fn is_product(self) -> bool {
        match self.0 {
            Term::Binary('*', left, right) => left.is_product() && right.is_product(),
            term => !matches!(term, Term::Binary(..)),
        }
    }
}

/// A width that follows from one name prints as a name of its own, which the module declares: `Log2Depth`
/// for `$clog2(Depth)`, and `DepthW` for `$clog2(Depth+1)`. The alternate form spells these out.
impl std::fmt::Display for Dim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let spelled = f.alternate();
        let operand = |dim: Dim, precedence| {
            let text = if spelled { format!("{dim:#}") } else { dim.to_string() };
            if dim.precedence() < precedence { format!("({text})") } else { text }
        };
        match self.0 {
            Term::Number(number) => write!(f, "{number}"),
            Term::Named(name, _) | Term::Variable(Loop { name, .. }) => f.write_str(name),
            Term::Size(name, _) => write!(f, "{SIZE}{name}"),
            Term::Clog2(inner) => match inner.0 {
                Term::Named(name, _) | Term::Size(name, _) if !spelled => write!(f, "{DERIVED}Log2{name}"),
                Term::Binary('+', base, more)
                    if !spelled && more.number() == Some(1) && base.name().is_some() =>
                {
                    write!(f, "{DERIVED}{}W", base.name().unwrap_or_default())
                }
                _ => write!(f, "$clog2({})", operand(*inner, -1)),
            },
            Term::Binary('>', left, right) => {
                write!(f, "{0} > {1} ? {0} : {1}", operand(*left, 0), operand(*right, 0))
            }
            Term::Binary('^', left, right) => write!(f, "{}**{}", operand(*left, 2), operand(*right, 2)),
            Term::Binary(op, left, right) => {
                let level = self.precedence();
                let is_associative = op == '+' || (op == '*' && right.is_product());
                write!(
                    f,
                    "{}{op}{}",
                    operand(*left, level),
                    operand(*right, level + i8::from(!is_associative))
                )
            }
        }
    }
}

fn apply(op: char, left: i64, right: i64) -> i64 {
    match op {
        '+' => left + right,
        '-' => left - right,
        '*' => left * right,
        '/' => left / right,
        '>' => left.max(right),
        '^' => left.pow(right as u32),
        _ => left % right,
    }
}

fn clog2(value: i64) -> i64 {
    (value as u64).next_power_of_two().ilog2().into()
}

/// The bits needed to hold every value up to and including `max_value`: at least one.
#[track_caller]
pub fn bits_for(max_value: impl TryInto<u64>) -> u32 {
    let Ok(max_value) = max_value.try_into() else { panic!("a negative value has no unsigned width") };
    max_value.max(1).ilog2() + 1
}

/// The bits needed to index `count` things: at least one.
#[track_caller]
pub fn index_bits(count: impl TryInto<u64>) -> u32 {
    let Ok(count) = count.try_into() else { panic!("a count cannot be negative") };
    bits_for(count.saturating_sub(1))
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Dim {
            fn from(number: $integer) -> Self {
                Dim(Term::Number(number as i64))
            }
        }
    )*};
}
from_integers!(u32, u64, usize, i32, i64);

macro_rules! operators {
    ($($name:ident $method:ident $op:literal),*) => {$(
        impl<T: Into<Dim>> std::ops::$name<T> for Dim {
            type Output = Dim;
            fn $method(self, right: T) -> Dim {
                Dim::combine($op, self, right.into())
            }
        }
        impl std::ops::$name<Dim> for u32 {
            type Output = Dim;
            fn $method(self, right: Dim) -> Dim {
                Dim::combine($op, self.into(), right)
            }
        }
    )*};
}
operators!(Add add '+', Sub sub '-', Mul mul '*', Div div '/', Rem rem '%');
