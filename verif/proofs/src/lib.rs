//! Proofs of the units of one configuration, for all time.
//!
//! Each proof is a [`harness::Harness`] round a real unit, and a SymbiYosys project that checks it.

mod arbiter;
mod array;
mod axi;
mod banks;
mod compactor;
mod decoder;
mod equivalence;
mod harness;
mod queue;
mod requantiser;
mod ring;
mod sby;
mod unpacker;
mod window;

pub use equivalence::{Equivalence, equivalence};
use hdl_gen::Types;
use pecring_spec::Config;
use pecring_sv::Design;
pub use sby::{Error, Verdict};

/// One proof, ready to run.
#[derive(Clone, Debug)]
pub struct Proof {
    pub name: &'static str,
    pub claim: &'static str,
    /// What it assumes of the unit's neighbours, and what it leaves out.
    pub limits: &'static str,
    /// Whether it takes only seconds.
    pub quick: bool,
    /// The harness and the unit inside it.
    pub design: Design,
    /// The `.sby` file, up to its last option.
    project: String,
    /// Seconds after which a task gives up.
    patience: u32,
    /// The tasks that break the unit on purpose.
    faults: Vec<&'static str>,
}

/// Every proof that applies to a configuration. A dense build has no compactor, one core no ring, and plain weights no decoder.
pub fn all(config: &Config) -> Vec<Proof> {
    let proofs = [
        (array::chain as fn(&Types) -> Proof, true),
        (compactor::packing, config.zero_skip),
        (queue::order, true),
        (compactor::operands, true),
        (window::taps, true),
        (decoder::round_trip, config.packs_weights()),
        (unpacker::round_trip, config.packs_weights()),
        (requantiser::double, true),
        (requantiser::single, true),
        (requantiser::float, config.onnx_rounding),
        (ring::delivery, config.cores > 1),
        (arbiter::fairness, true),
        (banks::grants, true),
        (banks::turns, config.has_shared()),
        (axi::bursts, true),
        (axi::reads, true),
        (axi::writes, true),
        (axi::registers, true),
    ];
    // The proofs of the AXI ports follow the low 32 bits of an address.
    let config = &Config { axi_address_bits: 32, ..config.clone() };
    proofs.into_iter().filter(|(_, applies)| *applies).map(|(proof, _)| proof(&Types::new(config))).collect()
}
