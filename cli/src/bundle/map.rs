//! The register table, in the forms that the emitters share.

use pecring_spec::Config;
use pecring_spec::record::{Choice, Choices, Field, Kind};
use pecring_spec::registers::{Counter, Name, Register, snake_case, table};
use pecring_spec::trace::Activity;

/// The registers that a build has at most once.
pub fn common_registers() -> Vec<Register> {
    let mut registers = table(&Config { axi_address_bits: 64, ..Config::default() });
    registers.retain(|register| !matches!(register.name, Name::Count(Counter::Core(..))));
    registers
}

/// A counter that each core has.
pub struct CoreCounter {
    pub label: String,
    pub meaning: &'static str,
    /// Of core 0.
    pub address: u32,
    /// From one core to the next.
    pub stride: u32,
}

pub fn core_counters() -> Vec<CoreCounter> {
    let counter = |register: Register| {
        let Name::Count(Counter::Core(0, activity)) = register.name else { return None };
        let (name, meaning) = Activity::CHOICES.variants[activity as usize];
        let stride = Name::Count(Counter::Core(1, activity)).address() - register.address;
        Some(CoreCounter { label: snake_case(name), meaning, address: register.address, stride })
    };
    table(&Config::default()).into_iter().filter_map(counter).collect()
}

/// A field, where it lies in its register.
pub struct Placed<'a> {
    pub name: &'a str,
    pub doc: &'a str,
    pub low: u32,
    pub high: u32,
    pub choices: Option<&'a Choices>,
}

pub fn fields(register: &Register) -> Vec<Placed<'_>> {
    let mut next = 0;
    let fields = register.fields.iter().flat_map(|layout| &layout.fields);
    let placed = fields.map(|Field { name, doc, bits, kind, .. }| {
        let choices = if let Kind::Choice(choices) = kind { Some(choices) } else { None };
        let doc = choices.filter(|_| doc.is_empty()).map_or(*doc, |choices| choices.doc);
        next += bits;
        Placed { name, doc, low: next - bits, high: next - 1, choices }
    });
    placed.collect()
}

/// Each variant's code, name and meaning.
pub fn variants(choices: &Choices) -> impl Iterator<Item = (usize, String, &'static str)> {
    choices.variants.iter().enumerate().map(|(code, (name, meaning))| (code, snake_case(name), *meaning))
}
