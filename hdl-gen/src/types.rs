//! The SystemVerilog package: the records of the specification, and those that units pass to each other.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;

use heck::ToSnakeCase;
use pecring_spec::Config;
use pecring_spec::record::{Choice, Choices, Kind, Layout, Record};
use pecring_sv::{Enum, Expr, Package, Struct, Type, signed};

/// A configuration and its package. A type joins the package when a unit first asks for it.
pub struct Types {
    config: Config,
    package: RefCell<Package>,
    structs: RefCell<HashMap<String, Struct>>,
    enums: RefCell<HashMap<String, Enum>>,
    constants: RefCell<HashMap<String, Expr>>,
}

/// The fields of a struct, from the least significant bits up: `name: type, "comment";`.
macro_rules! fields {
    ($($name:ident: $type:expr $(, $doc:literal)?;)+) => {
        vec![$((stringify!($name), pecring_sv::Type::from($type), concat!($($doc)?))),+]
    };
}

impl Deref for Types {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

impl Types {
    pub fn new(config: &Config) -> Self {
        let package =
            Package::new("pkg", "Instruction formats, and the records that units pass to each other.");
        Self {
            config: config.clone(),
            package: package.into(),
            structs: RefCell::default(),
            enums: RefCell::default(),
            constants: RefCell::default(),
        }
    }

    /// The package, with every type asked for so far.
    pub fn package(&self) -> Package {
        self.package.borrow().clone()
    }

    /// The struct of a record of the specification.
    pub fn of<R: Record>(&self) -> Struct {
        self.record(&R::layout(self))
    }

    /// The enum of a choice of the specification.
    pub fn choice<C: Choice>(&self) -> Enum {
        self.enumeration(&C::CHOICES)
    }

    pub fn variant<C: Choice + PartialEq>(&self, value: C) -> Expr {
        let code = C::ALL.iter().position(|other| *other == value).expect("every variant is listed");
        self.choice::<C>().variant(&format!("{}{}", C::CHOICES.name, C::CHOICES.variants[code].0))
    }

    pub fn constant(&self, name: &str, width: u32, value: u32, doc: &str) -> Expr {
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

    /// The struct `<name>_t`.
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
                Kind::Unsigned => field.bits.into(),
                Kind::Signed => signed(field.bits),
                Kind::Choice(choices) => self.enumeration(choices).into(),
                Kind::Record(layout) => self.record(layout).into(),
            };
            (field.name, ty, field.doc)
        });
        self.structure(&layout.name.to_snake_case(), layout.doc, fields.collect())
    }
}
