//! Names for the widths of the specification's fields, from the formulas that declare them.

use heck::{ToSnakeCase, ToUpperCamelCase};
use pecring_spec::isa::{BLOCK_BITS, NO_WAIT, PART_CODE_BITS};
use pecring_spec::record::{Field, Layout};
use pecring_spec::requant::SUM_SHIFT_BITS;
use pecring_sv::Dim;

use crate::{Types, array, control, engine, requantiser};

/// A field's width in the package's names: `bits_for(config.lanes)` gives `$clog2(Lanes+1)`. A constant
/// that has no size yet gets one. Flags, and formulas of other kinds, give numbers.
pub fn field_width(t: &Types, record: &Layout, field: &Field) -> Dim {
    let spelling: String = field.spelling.split_whitespace().collect();
    if let Some(width) = formula(t, &spelling) {
        assert_eq!(width.value(), field.bits, "`{spelling}` is not `{width:#}`");
        return width;
    }
    let (base, more) = spelling.split_once('+').unwrap_or((&spelling, "0"));
    match (size_name(base), more.parse::<u32>()) {
        (Some(name), Ok(more)) => {
            let doc = format!("Sizes the field {} of {}_t.", field.name, record.name.to_snake_case());
            t.size(&name, field.bits - more, &doc) + more
        }
        _ => field.bits.into(),
    }
}

fn formula(t: &Types, text: &str) -> Option<Dim> {
    if let Some(size) = text.parse::<u32>().ok().map(Dim::from).or_else(|| size(t, text)) {
        return Some(size);
    }
    let argument = |function: &str| formula(t, text.strip_prefix(function)?.strip_suffix(')')?);
    // A split inside parentheses leaves two halves that are no formulas, so the next one is tried.
    let operands = |operator: char| {
        let halves = |(at, _)| formula(t, &text[..at]).zip(formula(t, &text[at + 1..]));
        text.rmatch_indices(operator).find_map(halves)
    };
    (operands('+').map(|(a, b)| a + b))
        .or_else(|| operands('-').map(|(a, b)| a - b))
        .or_else(|| operands('*').map(|(a, b)| a * b))
        .or_else(|| argument("bits_for(").map(Dim::bits_for))
        .or_else(|| argument("index_bits(").map(Dim::index_bits))
}

/// The size of the package that the specification spells like this.
fn size(t: &Types, text: &str) -> Option<Dim> {
    Some(match text {
        "config.pecs_per_chain" => t.n.pecs,
        "bits_for(config.chain_multipliers())" => engine::busy_count_bits(t),
        "bits_for(config.weight_rows*config.pecs_per_chain)" => {
            let longest = size(t, "config.weight_rows")? * t.n.pecs;
            t.size("RunBits", longest.bits_for(), "A count of the adjacent bytes at a tap.")
        }
        "config.weight_rows" => t.size("WeightRows", t.weight_rows, "Rows of a core's weight buffer."),
        "config.channel_rows" => t.size("ChannelRows", t.channel_rows, "Rows of a core's channel buffer."),
        "index_bits(config.weight_rows)" => array::row_bits(t),
        "index_bits(config.channel_rows)" => engine::channel_bits(t),
        "index_bits(STAGES)" | "index_bits(crate::isa::STAGES)" => control::stage_bits(t),
        "bits_for(config.task_taps())" => array::tap_bits(t),
        "config.side_term_bits()" => engine::side_term_bits(t),
        "NO_WAIT" => t.size("NoWait", NO_WAIT, "The overlap that waits for nothing."),
        "BLOCK_BITS" => t.size("BlockBits", BLOCK_BITS, "A count of blocks of output channels."),
        "TAP_BITS" => engine::tap_count_bits(t),
        "PART_CODE_BITS" => t.size("PartCodeBits", PART_CODE_BITS, "The length of a stage's code."),
        "READ_AHEAD_BITS" => control::read_ahead_bits(t),
        "SUM_SHIFT_BITS" => t.size("SumShiftBits", SUM_SHIFT_BITS, "How far a sum is shifted."),
        "TERM_SHIFT_BITS" => requantiser::term_shift_bits(t),
        "CENTRED_BITS" => requantiser::centred_bits(t),
        "FLOAT_BITS" => requantiser::float_bits(t),
        "MULTIPLIER_BITS" => requantiser::multiplier_bits(t),
        "EXPONENT_BITS" => requantiser::exponent_bits(t),
        _ => return t.declared_size(&size_name(text)?),
    })
}

/// `CountBits` for `COUNT_BITS`, and `CoreBits` for `config.core_bits()`.
fn size_name(text: &str) -> Option<String> {
    let name = text.trim_start_matches("config.").trim_end_matches("()");
    let is_name =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then(|| name.to_upper_camel_case())
}
