//! Bit-packed records: one declaration gives a Rust struct, its layout and its encoding.

use crate::Config;

/// The fields of a record, from the least significant bit up.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Layout {
    pub name: &'static str,
    pub doc: &'static str,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub bits: u32,
    /// The width as the declaration spells it, from which the RTL takes a name for it.
    pub spelling: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Choice(Choices),
    Record(Layout),
}

/// An enumeration. A variant's code is its position.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Choices {
    pub name: &'static str,
    pub doc: &'static str,
    /// The name and meaning of each variant.
    pub variants: &'static [(&'static str, &'static str)],
}

impl Layout {
    pub fn bits(&self) -> u32 {
        self.fields.iter().map(|field| field.bits).sum()
    }
}

impl Choices {
    pub fn bits(&self) -> u32 {
        index_bits(self.variants.len() as u32)
    }
}

/// Bits that hold every value up to and including `max`.
pub fn bits_for(max: u32) -> u32 {
    (u32::BITS - max.leading_zeros()).max(1)
}

/// Bits that index `count` things.
pub fn index_bits(count: u32) -> u32 {
    bits_for(count.saturating_sub(1))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value} does not fit the {bits} bits of the field `{field}`")]
pub struct Overflow {
    pub field: &'static str,
    pub value: i64,
    pub bits: u32,
}

/// Appends fields to little-endian bytes.
#[derive(Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    position: usize,
}

impl BitWriter {
    pub fn push(&mut self, value: u64, bits: u32) {
        self.bytes.resize((self.position + bits as usize).div_ceil(8), 0);
        let field = (u128::from(value) & ((1 << bits) - 1)) << (self.position % 8);
        for (byte, part) in self.bytes[self.position / 8..].iter_mut().zip(field.to_le_bytes()) {
            *byte |= part;
        }
        self.position += bits as usize;
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

/// Takes fields from little-endian bytes.
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    #[inline]
    pub fn take(&mut self, bits: u32) -> u64 {
        let rest = &self.bytes[self.position / 8..];
        let short = || {
            let span = &rest[..(self.position % 8 + bits as usize).div_ceil(8)];
            span.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte))
        };
        let word = rest.first_chunk().map_or_else(short, |bytes| u128::from_le_bytes(*bytes));
        let value = (word >> (self.position % 8)) & ((1 << bits) - 1);
        self.position += bits as usize;
        value as u64
    }
}

/// The signals of a hardware generator, so that it can reach a record's fields by their Rust names.
pub trait Hardware: Copy {
    type Signal: Copy;
    /// A signal that holds an `R`.
    type Record<R: Record>: Copy + Into<Self::Signal>;

    fn field(whole: Self::Signal, name: &str) -> Self::Signal;
    fn record<R: Record>(whole: Self::Signal) -> Self::Record<R>;
}

/// A type that a field can have.
pub trait Value: Sized {
    /// A field of this type in hardware.
    type In<H: Hardware>: Copy + Into<H::Signal>;
    /// The width of a field of this type, or of each of a record's fields.
    type Widths;

    fn in_hardware<H: Hardware>(signal: H::Signal) -> Self::In<H>;
    fn kind(config: &Config) -> Kind;
    /// The width of a field that states none.
    fn bits(config: &Config) -> u32;
    fn write(
        &self,
        to: &mut BitWriter,
        bits: u32,
        field: &'static str,
        config: &Config,
    ) -> Result<(), Overflow>;
    /// What [`Value::read`] needs to know, so that a reader of many values works it out once.
    fn widths(bits: u32, config: &Config) -> Self::Widths;
    fn read(from: &mut BitReader, widths: &Self::Widths) -> Self;
}

pub trait Record: Value {
    /// A struct with a signal for each field.
    type Fields<H: Hardware>: Copy;

    fn split<H: Hardware>(whole: H::Signal) -> Self::Fields<H>;
    fn join<H: Hardware>(fields: Self::Fields<H>) -> Vec<H::Signal>;
    fn layout(config: &Config) -> Layout;

    fn encode(&self, config: &Config) -> Result<Vec<u8>, Overflow> {
        let mut writer = BitWriter::default();
        self.write(&mut writer, 0, "", config)?;
        Ok(writer.into_bytes())
    }

    /// Reads the record that starts at bit `position`.
    fn decode(bytes: &[u8], position: usize, config: &Config) -> Self {
        Self::read(&mut BitReader::new(bytes, position), &Self::widths(0, config))
    }
}

pub trait Choice: Value + Copy + 'static {
    const CHOICES: Choices;
    const ALL: &'static [Self];
}

/// The items of [`Value`] for a type that has no fields.
#[doc(hidden)]
#[macro_export]
macro_rules! one_signal {
    () => {
        type In<H: $crate::record::Hardware> = H::Signal;
        type Widths = u32;

        fn in_hardware<H: $crate::record::Hardware>(signal: H::Signal) -> H::Signal {
            signal
        }

        fn widths(bits: u32, _: &$crate::Config) -> u32 {
            bits
        }
    };
}

macro_rules! integer_value {
    ($($type:ty: $kind:ident),*) => {$(
        impl Value for $type {
            one_signal!();

            fn kind(_: &Config) -> Kind {
                Kind::$kind
            }

            fn bits(_: &Config) -> u32 {
                <$type>::BITS
            }

            fn write(&self, to: &mut BitWriter, bits: u32, field: &'static str, _: &Config) -> Result<(), Overflow> {
                let spare = <$type>::BITS.saturating_sub(bits);
                if (*self << spare) >> spare != *self {
                    return Err(Overflow { field, value: *self as i64, bits });
                }
                to.push(*self as u64, bits);
                Ok(())
            }

            #[inline]
            fn read(from: &mut BitReader, &bits: &u32) -> Self {
                let spare = <$type>::BITS.saturating_sub(bits);
                ((from.take(bits) as $type) << spare) >> spare
            }
        }
    )*};
}

integer_value!(u32: Unsigned, u64: Unsigned, i8: Signed, i32: Signed, i64: Signed);

impl Value for bool {
    one_signal!();

    fn kind(_: &Config) -> Kind {
        Kind::Unsigned
    }

    fn bits(_: &Config) -> u32 {
        1
    }

    fn write(&self, to: &mut BitWriter, _: u32, _: &'static str, _: &Config) -> Result<(), Overflow> {
        to.push(u64::from(*self), 1);
        Ok(())
    }

    #[inline]
    fn read(from: &mut BitReader, _: &u32) -> Self {
        from.take(1) == 1
    }
}

/// Declares a record. A field is `name: Type` or `name: Type = bits`, where `bits` may use the
/// configuration named in the parentheses.
macro_rules! record {
    ($(#[doc = $doc:literal])+ $name:ident($config:ident) {
        $($(#[doc = $field_doc:literal])* $field:ident: $type:ty $(= $bits:expr)?,)+
    }) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name {
            $($(#[doc = $field_doc])* pub $field: $type,)+
        }

        const _: () = {
            use $crate::record::{BitReader, BitWriter, Field, Hardware, Kind, Layout, Overflow, Record, Value};

            #[derive(Clone, Copy)]
            pub struct Fields<H: Hardware> {
                $(pub $field: <$type as Value>::In<H>,)+
            }

            pub struct Widths {
                $($field: <$type as Value>::Widths,)+
            }

            impl Record for $name {
                type Fields<H: Hardware> = Fields<H>;

                fn split<H: Hardware>(whole: H::Signal) -> Fields<H> {
                    Fields { $($field: <$type>::in_hardware::<H>(H::field(whole, stringify!($field))),)+ }
                }

                fn join<H: Hardware>(fields: Fields<H>) -> Vec<H::Signal> {
                    vec![$(fields.$field.into()),+]
                }

                fn layout($config: &$crate::Config) -> Layout {
                    let fields = vec![$(Field {
                        name: stringify!($field),
                        doc: concat!($($field_doc),*).trim(),
                        bits: record!(@bits $config, $type $(, $bits)?),
                        spelling: stringify!($($bits)?),
                        kind: <$type>::kind($config),
                    }),+];
                    Layout { name: stringify!($name), doc: concat!($($doc),+).trim(), fields }
                }
            }

            impl Value for $name {
                type In<H: Hardware> = H::Record<Self>;
                type Widths = Widths;

                fn in_hardware<H: Hardware>(signal: H::Signal) -> H::Record<Self> {
                    H::record(signal)
                }

                fn kind(config: &$crate::Config) -> Kind {
                    Kind::Record(Self::layout(config))
                }

                fn bits($config: &$crate::Config) -> u32 {
                    // Not every record has a width that depends on it.
                    let _ = $config;
                    [$(record!(@bits $config, $type $(, $bits)?)),+].iter().sum()
                }

                fn write(&self, to: &mut BitWriter, _: u32, _: &'static str, $config: &$crate::Config) -> Result<(), Overflow> {
                    $(self.$field.write(to, record!(@bits $config, $type $(, $bits)?), stringify!($field), $config)?;)+
                    Ok(())
                }

                fn widths(_: u32, $config: &$crate::Config) -> Widths {
                    Widths { $($field: <$type>::widths(record!(@bits $config, $type $(, $bits)?), $config),)+ }
                }

                #[inline]
                fn read(from: &mut BitReader, widths: &Widths) -> Self {
                    Self { $($field: Value::read(from, &widths.$field),)+ }
                }
            }
        };
    };
    (@bits $config:ident, $type:ty) => { <$type as Value>::bits($config) };
    (@bits $config:ident, $type:ty, $bits:expr) => { $bits };
}

/// Declares an enumeration. Its first variant is the default, and what an unassigned code reads as.
#[macro_export]
macro_rules! choice {
    ($(#[doc = $doc:literal])+ $name:ident { $($(#[doc = $variant_doc:literal])+ $variant:ident,)+ }) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($(#[doc = $variant_doc])+ $variant,)+
        }

        const _: () = {
            use $crate::record::{BitReader, BitWriter, Choice, Choices, Kind, Overflow, Value};

            impl Choice for $name {
                const CHOICES: Choices = Choices {
                    name: stringify!($name),
                    doc: concat!($($doc),+).trim_ascii(),
                    variants: &[$((stringify!($variant), concat!($($variant_doc),+).trim_ascii())),+],
                };
                const ALL: &'static [Self] = &[$(Self::$variant),+];
            }

            impl Default for $name {
                fn default() -> Self {
                    Self::ALL[0]
                }
            }

            impl Value for $name {
                $crate::one_signal!();

                fn kind(_: &$crate::Config) -> Kind {
                    Kind::Choice(Self::CHOICES)
                }

                fn bits(_: &$crate::Config) -> u32 {
                    Self::CHOICES.bits()
                }

                fn write(&self, to: &mut BitWriter, bits: u32, _: &'static str, _: &$crate::Config) -> Result<(), Overflow> {
                    to.push(*self as u64, bits);
                    Ok(())
                }

                #[inline]
                fn read(from: &mut BitReader, &bits: &u32) -> Self {
                    Self::ALL.get(from.take(bits) as usize).copied().unwrap_or_default()
                }
            }
        };
    };
}
