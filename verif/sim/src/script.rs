//! Programs that are written instruction by instruction, for tests.

use pecring_spec::isa::*;
use pecring_spec::{Config, ExternalMemory};

/// An instruction's `overlap` and its body.
pub type Step = (u32, Body);

fn code(config: &Config, steps: &[Step]) -> Vec<u8> {
    let encode =
        |&(overlap, body)| Instruction { overlap, in_part: false, ends_part: false, body }.encode(config);
    steps.iter().flat_map(|step| encode(step).expect("the fields fit")).collect()
}

/// An image of just these steps.
pub fn encode(config: &Config, steps: &[Step]) -> Vec<u8> {
    let mut image = code(config, steps);
    image.resize(image.len().max(FIRST_BLOCK_BYTES as usize), 0);
    image
}

pub fn begin(config: &Config, more_bytes: u32) -> Body {
    let read_ahead = ExternalMemory::sram(config.bus_bytes).read_ahead(config);
    Body::Begin(Begin { fingerprint: config.fingerprint(), more_bytes, read_ahead })
}

/// An image of these steps between `Begin` and `End`.
pub fn assemble(config: &Config, steps: &[Step]) -> Vec<u8> {
    let whole = |more_bytes| [&[(0, begin(config, more_bytes))], steps, &[(0, Body::End)]].concat();
    let bytes = code(config, &whole(0)).len() as u32;
    encode(config, &whole(bytes.saturating_sub(FIRST_BLOCK_BYTES)))
}

/// One row, from address 0 to address 0. All that concerns a core concerns this one.
pub fn copy(carrier: Carrier, core: u32, [from, to]: [Space; 2], row_bytes: u32) -> Transfer {
    Transfer {
        carrier,
        core,
        to_core: core,
        cores: 1 << core,
        from,
        to,
        rows: 1,
        row_bytes,
        ..Transfer::default()
    }
}

/// The smallest legal `Compute`: one tap of padding for one lane. A `Layer` must come before it.
pub fn one_sum(core: u32) -> Compute {
    Compute {
        core,
        blocks: 1,
        last_lanes: 1,
        rows: 1,
        columns: 1,
        tap_rows: 1,
        tap_columns: 1,
        ..Compute::default()
    }
}

pub fn set_layer(layer: Layer) -> Step {
    (NO_WAIT, Body::Layer(layer))
}

/// The transfer that appends rows to a buffer of constants, from the start of one of the job's buffers.
pub fn constants(config: &Config, core: u32, ends: [Space; 2], rows: u32) -> Transfer {
    let is_packed = ends[1] == Space::Weights;
    let bytes =
        rows * if is_packed { RowFormat::default().bytes(config) } else { config.channel_row_bytes() };
    Transfer { dest_step: bytes, ..copy(Carrier::WeightLoader, core, ends, bytes) }
}
