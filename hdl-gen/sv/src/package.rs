//! Constants, enums and structs that modules share.

use heck::ToUpperCamelCase;
use internment::Intern;

use crate::dim::Term;
use crate::{Dim, Expr, Node, Type, Value, lit, names::identifier};

/// A SystemVerilog package. Its name is printed after the design's prefix.
#[derive(Clone, Debug)]
pub struct Package {
    pub(crate) name: &'static str,
    pub(crate) doc: String,
    pub(crate) members: Vec<(Member, String)>,
    names: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) enum Member {
    Size(&'static str, Dim),
    Constant(&'static str, Expr),
    Enum(Enum),
    Struct(Struct),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Definition<T> {
    pub package: &'static str,
    pub name: &'static str,
    pub width: Dim,
    /// Each entry's name, content and comment.
    pub entries: Vec<(&'static str, T, String)>,
}

/// A packed struct, whose first field is in the least significant bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Struct(pub(crate) Intern<Definition<Type>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Enum(pub(crate) Intern<Definition<Expr>>);

impl Package {
    #[track_caller]
    pub fn new(name: &str, doc: &str) -> Self {
        Self { name: identifier(name), doc: doc.into(), members: Vec::new(), names: Vec::new() }
    }

    #[track_caller]
    fn claim(&mut self, name: &str) -> &'static str {
        assert!(!self.names.contains(&name), "package `{}` already has a `{name}`", self.name);
        let name = identifier(name);
        self.names.push(name);
        name
    }

    /// A size of the build. A module that uses it gets a `localparam` of the same name.
    #[track_caller]
    pub fn size(&mut self, name: &str, value: impl Into<Dim>, doc: &str) -> Dim {
        let (name, value) = (self.claim(name), value.into());
        let Some(fixed) = value.fixed() else { panic!("`{name}` depends on a module's parameter") };
        self.members.push((Member::Size(name, value), doc.into()));
        Dim(Term::Size(name, fixed))
    }

    #[track_caller]
    pub fn constant(&mut self, name: &str, ty: impl Into<Type>, value: impl Into<Value>, doc: &str) -> Expr {
        let (name, value) = (self.claim(name), lit(ty, value));
        self.members.push((Member::Constant(name, value), doc.into()));
        Expr::new(Node::Constant { package: Some(self.name), name }, value.ty())
    }

    /// Each variant is a name, a value and a comment. Variants share the package's name space.
    #[track_caller]
    pub fn enumeration(
        &mut self,
        name: &str,
        doc: &str,
        width: u32,
        variants: &[(impl AsRef<str>, impl Into<Value> + Copy, impl AsRef<str>)],
    ) -> Enum {
        let mut entries = Vec::new();
        for (variant, value, doc) in variants {
            entries.push((self.claim(variant.as_ref()), lit(width, *value), doc.as_ref().into()));
        }
        let enumeration = Enum(Intern::new(Definition {
            package: self.name,
            name: self.claim(name),
            width: width.into(),
            entries,
        }));
        self.members.push((Member::Enum(enumeration), doc.into()));
        enumeration
    }

    /// Each field is a name, a type and a comment, from the least significant bits up.
    #[track_caller]
    pub fn structure(
        &mut self,
        name: &str,
        doc: &str,
        fields: Vec<(impl AsRef<str>, Type, impl AsRef<str>)>,
    ) -> Struct {
        let mut entries: Vec<(&str, Type, String)> = Vec::new();
        for (field, ty, doc) in fields {
            let field = identifier(field.as_ref());
            assert!(entries.iter().all(|entry| entry.0 != field), "`{name}` has two fields called `{field}`");
            assert!(ty.elements.is_none(), "field `{field}` is an array, which a packed struct cannot hold");
            entries.push((field, ty, doc.as_ref().into()));
        }
        let bits: u32 = entries.iter().map(|entry| entry.1.width()).sum();
        let stem = name.strip_suffix("_t").unwrap_or(name).to_upper_camel_case();
        let width = Dim(Term::Size(self.claim(&format!("{stem}Width")), bits.into()));
        let structure =
            Struct(Intern::new(Definition { package: self.name, name: self.claim(name), width, entries }));
        self.members.push((Member::Struct(structure), doc.into()));
        structure
    }
}

impl<T> Definition<T> {
    #[track_caller]
    fn position(&self, name: &str) -> usize {
        let names: Vec<_> = self.entries.iter().map(|entry| entry.0).collect();
        let Some(position) = names.iter().position(|entry| *entry == name) else {
            panic!("`{}` has no `{name}`; it has {}", self.name, names.join(", "))
        };
        position
    }
}

impl Struct {
    pub fn width(self) -> u32 {
        self.0.width.value()
    }

    /// The width by its name in the package: `PairWidth` for `pair_t`.
    pub fn dim(self) -> Dim {
        self.0.width
    }

    /// The fields' names and types, from the least significant bits up.
    pub fn fields(self) -> impl Iterator<Item = (&'static str, Type)> {
        self.0.as_ref().entries.iter().map(|entry| (entry.0, entry.1))
    }

    /// A field's name, type and lowest bit.
    #[track_caller]
    pub fn locate(self, name: &str) -> (&'static str, Type, u32) {
        let position = self.0.position(name);
        let (name, ty, _) = self.0.entries[position];
        (name, ty, self.fields().take(position).map(|(_, ty)| ty.width()).sum())
    }
}

impl Enum {
    pub fn width(self) -> u32 {
        self.0.width.value()
    }

    #[track_caller]
    pub fn variant(self, name: &str) -> Expr {
        let name = self.0.entries[self.0.position(name)].0;
        Expr::new(Node::Constant { package: Some(self.0.package), name }, self.into())
    }
}
