//! The SystemVerilog package: the build's sizes, the records of the specification, and those that units
//! pass to each other.

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Deref;

use heck::{ToSnakeCase, ToUpperCamelCase};
use pecring_spec::Config;
use pecring_spec::record::{Choice, Choices, Hardware, Kind, Layout, Record};
use pecring_sv::{Dim, Enum, Expr, Package, Rec, Struct, StructOf, Type, Wire, signed};

use crate::sizes::Sizes;
use crate::widths::field_width;

/// A configuration and its package. A type joins the package when a unit first asks for it.
pub struct Types {
    config: Config,
    /// The sizes that many units share, by their names in the package.
    pub n: Sizes,
    /// Whether the PECs multiply with `*`.
    pub plain_products: bool,
    package: RefCell<Package>,
    sizes: RefCell<HashMap<String, Dim>>,
    structs: RefCell<HashMap<String, Struct>>,
    enums: RefCell<HashMap<String, Enum>>,
    constants: RefCell<HashMap<String, Expr>>,
}

/// Declares a struct of the package: its Rust type, and the function that gives its SystemVerilog type.
/// Fields run from the least significant bits up, as `name: width, "comment";`. One that is a struct
/// itself is `name: function(t) => Type;`.
#[macro_export]
macro_rules! structure {
    (
        $(#[doc = $doc:literal])+ $vis:vis $name:ident = $function:ident($t:ident) {
            $($field:ident: $shape:expr $(=> $record:ty)? $(, $comment:literal)?;)+
        }
    ) => {
        pecring_sv::record! { $(#[doc = $doc])+ $vis $name { $($field $(=> $record)?),+ } }

        $vis fn $function($t: &$crate::Types) -> pecring_sv::StructOf<$name> {
            let fields =
                vec![$((stringify!($field), pecring_sv::Shape::into_type($shape), concat!($($comment)?))),+];
            pecring_sv::StructOf::new($t.structure(stringify!($function), concat!($($doc),+).trim(), fields))
        }
    };
}

/// A record of the specification as a record of the builder.
pub struct Spec<R>(PhantomData<R>);
/// A signal that holds a record of the specification.
pub type Of<R> = Rec<Spec<R>>;
/// That record's fields, to build one: `Fields::<Status> { busy, .. }`.
pub type Fields<R> = <R as Record>::Fields<Sv>;

/// Tells the specification what the builder's signals are.
#[derive(Clone, Copy)]
pub struct Sv;

impl Hardware for Sv {
    type Signal = Expr;
    type Record<R: Record> = Of<R>;

    fn field(whole: Expr, name: &str) -> Expr {
        whole.field(name)
    }

    fn record<R: Record>(whole: Expr) -> Of<R> {
        Rec::of(whole)
    }
}

impl<R: Record> pecring_sv::Record for Spec<R> {
    type Fields = Fields<R>;

    fn split(whole: Expr) -> Fields<R> {
        R::split(whole)
    }

    fn join(fields: Fields<R>) -> Vec<Expr> {
        R::join(fields)
    }
}

impl Deref for Types {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

impl Types {
    pub fn new(config: &Config) -> Self {
        let mut package = Package::new(
            "pkg",
            "The build's sizes, the instruction formats, and the records that units pass on.",
        );
        let mut sizes = HashMap::new();
        let n = Sizes::new(config, |name, value, doc| {
            let name = name.to_upper_camel_case();
            let size = package.size(&name, value, doc);
            sizes.insert(name, size);
            size
        });
        Self {
            config: config.clone(),
            plain_products: config.dsp_multipliers,
            n,
            package: package.into(),
            sizes: sizes.into(),
            structs: RefCell::default(),
            enums: RefCell::default(),
            constants: RefCell::default(),
        }
    }

    /// The package, with every type asked for so far.
    pub fn package(&self) -> Package {
        self.package.borrow().clone()
    }

    /// A size by its name in the package, such as `RowBits`.
    #[track_caller]
    pub fn size(&self, name: &str, value: impl Into<Dim>, doc: &str) -> Dim {
        let value = value.into();
        let declare = || self.package.borrow_mut().size(name, value, doc);
        let size = *self.sizes.borrow_mut().entry(name.to_owned()).or_insert_with(declare);
        assert!(size.value() == value.value(), "the package already has `{name}` = {}", size.value());
        size
    }

    pub(crate) fn declared_size(&self, name: &str) -> Option<Dim> {
        self.sizes.borrow().get(name).copied()
    }

    /// The struct of a record of the specification.
    pub fn of<R: Record>(&self) -> StructOf<Spec<R>> {
        StructOf::new(self.record(&R::layout(self)))
    }

    /// The enum of a choice.
    pub fn choice<C: Choice>(&self) -> Enum {
        self.enumeration(&C::CHOICES)
    }

    pub fn variant<C: Choice + PartialEq>(&self, value: C) -> Expr {
        let code = C::ALL.iter().position(|other| *other == value).expect("every variant is listed");
        self.choice::<C>().variant(&format!("{}{}", C::CHOICES.name, C::CHOICES.variants[code].0))
    }

    pub fn constant(&self, name: &str, width: impl Into<Type>, value: u32, doc: &str) -> Expr {
        let declare = || self.package.borrow_mut().constant(name, width, value, doc);
        *self.constants.borrow_mut().entry(name.to_owned()).or_insert_with(declare)
    }

    pub fn fingerprint_constant(&self) -> Expr {
        self.constant(
            "Fingerprint",
            32,
            self.fingerprint(),
            "Identifies the configuration and the instruction set.",
        )
    }

    /// The struct `<name>_t`. Units declare theirs with [`structure!`].
    #[doc(hidden)]
    pub fn structure(&self, name: &str, doc: &str, fields: Vec<(&str, Type, &str)>) -> Struct {
        let declare = || self.package.borrow_mut().structure(&format!("{name}_t"), doc, fields);
        *self.structs.borrow_mut().entry(name.to_owned()).or_insert_with(declare)
    }

    /// The enum `<name>_e`, whose variants start with its name.
    pub fn enumeration(&self, choices: &Choices) -> Enum {
        let declare = || {
            let variants = choices.variants.iter().enumerate();
            let variants: Vec<_> =
                variants.map(|(code, (name, doc))| (format!("{}{name}", choices.name), code, doc)).collect();
            let name = format!("{}_e", choices.name.to_snake_case());
            self.package.borrow_mut().enumeration(&name, choices.doc, choices.bits(), &variants)
        };
        *self.enums.borrow_mut().entry(choices.name.to_owned()).or_insert_with(declare)
    }

    fn record(&self, layout: &Layout) -> Struct {
        let fields = layout.fields.iter().map(|field| {
            let ty = match &field.kind {
                Kind::Unsigned => field_width(self, layout, field).into(),
                Kind::Signed => signed(field_width(self, layout, field)),
                Kind::Choice(choices) => self.enumeration(choices).into(),
                Kind::Record(layout) => self.record(layout).into(),
            };
            (field.name, ty, field.doc)
        });
        self.structure(&layout.name.to_snake_case(), layout.doc, fields.collect())
    }
}
