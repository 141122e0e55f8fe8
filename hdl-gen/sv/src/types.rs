//! The types of signals and expressions.

use crate::{Dim, Enum, Struct};

/// A vector, a package struct or enum, or an unpacked array of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub(crate) width: Dim,
    pub(crate) kind: Kind,
    pub(crate) elements: Option<Dim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Struct(Struct),
    Enum(Enum),
}

/// A two's complement vector.
#[track_caller]
pub fn signed(width: impl Into<Dim>) -> Type {
    Type::vector(width.into(), true)
}

impl Type {
    #[track_caller]
    pub(crate) fn vector(width: Dim, signed: bool) -> Type {
        assert!(width.value() > 0, "a vector needs at least one bit");
        Type { width, kind: if signed { Kind::Signed } else { Kind::Unsigned }, elements: None }
    }

    /// The width in bits; of one element, for an array.
    pub fn width(self) -> u32 {
        self.width.value()
    }

    /// The width, keeping the names that it comes from.
    pub fn dim(self) -> Dim {
        self.width
    }

    pub(crate) fn structure(self) -> Option<Struct> {
        if let Kind::Struct(structure) = self.kind { Some(structure) } else { None }
    }

    pub fn is_signed(self) -> bool {
        matches!(self.kind, Kind::Signed)
    }

    /// An unpacked array, for use inside a module. Not every tool takes arrays of structs or enums.
    #[track_caller]
    pub fn array(self, elements: impl Into<Dim>) -> Type {
        assert!(self.name().is_none() && self.elements.is_none(), "an array holds plain vectors, not {self}");
        Type { elements: Some(elements.into()), ..self }
    }

    /// The package and name of a struct or enum.
    pub(crate) fn name(self) -> Option<(&'static str, &'static str)> {
        match self.kind {
            Kind::Struct(Struct(definition)) => Some((definition.package, definition.name)),
            Kind::Enum(Enum(definition)) => Some((definition.package, definition.name)),
            Kind::Unsigned | Kind::Signed => None,
        }
    }

    pub(crate) fn plain(self) -> Type {
        Type::vector(self.width, self.is_signed())
    }

    /// Whether this is declared without a range, so that it cannot be indexed.
    pub(crate) fn is_scalar(self) -> bool {
        self.width.number() == Some(1)
    }

    /// Whether the two can meet in an operator or an assignment with no conversion.
    pub(crate) fn agrees_with(self, other: Type) -> bool {
        self.width() == other.width()
            && self.is_signed() == other.is_signed()
            && self.elements.is_none()
            && other.elements.is_none()
            && self.name().zip(other.name()).is_none_or(|(a, b)| a == b)
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(elements) = self.elements {
            write!(f, "an array of {elements} times ")?;
        }
        match self.name() {
            Some((_, name)) => write!(f, "{name} ({} bits)", self.width()),
            None => {
                write!(f, "{} {} bits", self.width(), if self.is_signed() { "signed" } else { "unsigned" })
            }
        }
    }
}

impl<T: Into<Dim>> From<T> for Type {
    #[track_caller]
    fn from(width: T) -> Type {
        Type::vector(width.into(), false)
    }
}

impl From<Struct> for Type {
    fn from(structure: Struct) -> Type {
        Type { width: structure.dim(), kind: Kind::Struct(structure), elements: None }
    }
}

impl From<Enum> for Type {
    fn from(enumeration: Enum) -> Type {
        Type { width: enumeration.width().into(), kind: Kind::Enum(enumeration), elements: None }
    }
}

impl Dim {
    /// An unpacked array of unsigned vectors of this width.
    #[track_caller]
    pub fn array(self, elements: impl Into<Dim>) -> Type {
        Type::from(self).array(elements)
    }
}
