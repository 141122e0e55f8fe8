//! The sizes that many units share. The package names each, so `t.n.word_bits` prints as `WordBits`.

use pecring_spec::Config;
use pecring_spec::isa::{COUNT_BITS, OFFSET_BITS};
use pecring_spec::record::Choice;
use pecring_spec::registers::{BUFFERS, STATUS_CORE_BITS, WATCHDOG_BITS};
use pecring_spec::trace::Activity;
use pecring_sv::Dim;

macro_rules! sizes {
    ($config:ident; $(#[doc = $doc:literal] $name:ident = $value:expr;)+) => {
        #[derive(Clone, Copy)]
        pub struct Sizes {
            $(#[doc = $doc] pub $name: Dim,)+
        }

        impl Sizes {
            /// `declare` takes a size's name, value and comment.
            pub(crate) fn new($config: &Config, mut declare: impl FnMut(&str, Dim, &str) -> Dim) -> Self {
                $(let $name = declare(stringify!($name), $value.into(), $doc.trim());)+
                Self { $($name),+ }
            }
        }
    };
}

sizes! {
    config;
    /// Cores on the ring.
    cores = config.cores;
    /// PECs in a core's chain.
    pecs = config.pecs_per_chain;
    /// Multipliers of a PEC, for each lane.
    multipliers = config.multipliers_per_pec;
    /// Output channels computed at once.
    lanes = config.lanes;
    /// Requantisers of a core.
    step_lanes = config.step_lanes();
    /// Activations scanned a cycle.
    scan_bytes = config.scan_bytes();
    /// A word of the on-chip memories.
    word_bytes = config.word_bytes();
    /// The same in bits.
    word_bits = 8 * word_bytes;
    /// A count of a word's bytes.
    byte_count_bits = word_bytes.bits_for();
    /// The bytes on all links of the ring.
    ring_byte_bits = if config.is_distributed() { 2 * cores * word_bytes } else { cores * word_bytes }.bits_for();
    /// A beat of the AXI bus.
    bus_bytes = config.bus_bytes;
    /// The same in bits.
    bus_bits = 8 * bus_bytes;
    /// An on-chip byte address or size.
    address_bits = config.address_bits();
    /// A transfer's row length.
    length_bits = config.length_bits();
    /// A core's index.
    core_bits = config.core_bits();
    /// The core that a status names.
    status_core_bits = STATUS_CORE_BITS;
    /// A count of rows or columns.
    count_bits = COUNT_BITS;
    /// An offset into a buffer.
    offset_bits = OFFSET_BITS;
    /// The cores, then the DMA.
    shared_ports = cores + 1;
    /// What a core does in a cycle.
    activity_bits = Activity::CHOICES.bits();
    /// The watchdog's period.
    watchdog_bits = WATCHDOG_BITS;
    /// A job's buffers in external memory.
    buffers = BUFFERS.len();
    /// An address there, without any bits above the low 32.
    axi_address_bits = 32;
    /// An address on the AXI port.
    axi_port_address_bits = config.axi_address_bits;
    /// An ID on the AXI port.
    axi_id_bits = config.axi_id_bits;
    /// A buffer's size.
    buffer_size_bits = offset_bits + 1;
}
