//! The parameters of one hardware build, their limits and the presets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::presets::{MAC256, PRESETS};

/// One hardware build. A key that a configuration file leaves out has the default given here, or the value
/// of the file's `preset`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default = "Config::file_defaults", deny_unknown_fields)]
pub struct Config {
    /// Cores on the ring.
    pub cores: u32,
    /// PECs that share each sum.
    pub pecs_per_chain: u32,
    /// Multipliers of a PEC, for each lane.
    pub multipliers_per_pec: u32,
    /// Chains side by side in a core, one an output channel.
    pub lanes: u32,
    /// Whether products with a zero activation are skipped; with one lane, those with a zero weight too.
    pub zero_skip: bool,
    /// Whether products are skipped whose weights are zero in all lanes. It needs `zero_skip`.
    pub weight_skip: bool,
    /// Whether weights with two zeros in every four run at twice the rate. It takes effect with `zero_skip`, one
    /// unpaired multiplier a PEC, a `scan_ratio` of 4, and as many `depthwise_taps` as PECs.
    pub two_of_four: bool,
    /// Activations scanned a cycle for each one that can be multiplied: the most that skipping gains.
    pub scan_ratio: u32,
    /// Most taps of a depthwise window that a core multiplies a cycle.
    pub depthwise_taps: u32,
    /// Taps that a core's window queue holds. A depthwise window with at most four fewer reuses its columns.
    pub window_entries: u32,
    /// Most outputs that a core requantises a cycle.
    pub requantisers: u32,
    /// Whether the requantisers can round as ONNX Runtime does.
    pub onnx_rounding: bool,
    /// Whether an element-wise operator, such as a residual add or PReLU, can take a convolution's results before
    /// they are stored.
    pub fused_elementwise: bool,
    /// Whether the multipliers take weights with a zero point. Without it they take two or three passes.
    pub uint8_weights: bool,
    /// Whether programs may hold weights in as few bits as they need, int4 included, and channel constants in
    /// half their bytes. It takes effect on weight rows of 8 to 128 bytes, with more than one lane.
    pub packed_weights: bool,
    /// Whether a core can take its weights from a tensor, which a product of two tensors needs.
    pub matrix_products: bool,
    /// Whether each core has a row unit, which a softmax inside a network and ONNX's layer normalisation need.
    pub row_operators: bool,
    /// Whether each core has a wide unit, which 16-bit activations and LSTMs need.
    pub int16: bool,
    /// Whether the PECs use plain `*`, which an FPGA maps to DSP blocks, or Booth rows, which are smaller in gates.
    pub dsp_multipliers: bool,
    /// Whether two lanes share one 25 by 9 bit multiplier, such as a DSP48. It can halve the depthwise taps.
    pub paired_multipliers: bool,
    /// Width of the AXI data bus in bytes.
    pub bus_bytes: u32,
    /// Local memory of each core in KiB.
    pub local_kib: u32,
    /// Banks of each local memory. A read waits while its bank is written.
    pub local_banks: u32,
    /// Shared memory in KiB, or 0 for none. More than four cores without one hang on a registered tree and a two-way ring.
    pub shared_kib: u32,
    /// Banks of the shared memory.
    pub shared_banks: u32,
    /// Rows of a core's weight buffer. A row has one weight for each lane of each PEC.
    pub weight_rows: u32,
    /// Rows of a core's buffer of biases and scales. A row has one channel for each requantiser.
    pub channel_rows: u32,
    /// Whether idle cores, the idle accelerator and, through synthesis, idle registers lose their clock. It is for ASICs.
    pub clock_gates: bool,
    /// Whether every RAM keeps a parity bit for each slice that it writes. A wrong one stops the job.
    pub ram_parity: bool,
    /// Pins of the top that reach every RAM wrapper as `ram_pins_i`, for a macro's margin, power and test inputs.
    pub ram_pins: u32,
    /// Width of an AXI address. Each buffer lies within one aligned range of 4 GiB.
    pub axi_address_bits: u32,
    /// Width of an AXI ID.
    pub axi_id_bits: u32,
    /// The ID of every AXI access.
    pub axi_id: u32,
    /// `ARCACHE`. 3 is normal memory that is not cached.
    pub axi_read_cache: u32,
    /// `AWCACHE`. An odd value makes writes bufferable, so the interrupt could overtake the output.
    pub axi_write_cache: u32,
    /// `ARPROT` and `AWPROT`: the sum of 1 for privileged, 2 for non-secure and 4 for instruction accesses.
    pub axi_prot: u32,
    /// Whether the top has the trace ports. They feed nothing, so the same programs run in the same cycles without them.
    pub trace: bool,
}

/// What a file's missing keys mean. These never change, so a file gives the same build in every version,
/// however the presets are tuned.
pub(crate) const FILE_DEFAULTS: Config = Config {
    cores: 4,
    pecs_per_chain: 2,
    multipliers_per_pec: 2,
    lanes: 16,
    zero_skip: true,
    weight_skip: false,
    two_of_four: false,
    scan_ratio: 4,
    depthwise_taps: 4,
    window_entries: 64,
    requantisers: 4,
    onnx_rounding: true,
    fused_elementwise: false,
    uint8_weights: false,
    packed_weights: false,
    matrix_products: false,
    row_operators: false,
    int16: false,
    dsp_multipliers: false,
    paired_multipliers: false,
    bus_bytes: 32,
    local_kib: 4,
    local_banks: 2,
    shared_kib: 192,
    shared_banks: 8,
    weight_rows: 512,
    channel_rows: 64,
    clock_gates: false,
    ram_parity: false,
    ram_pins: 0,
    axi_address_bits: 32,
    axi_id_bits: 1,
    axi_id: 0,
    axi_read_cache: 0b0011,
    axi_write_cache: 0b0010,
    axi_prot: 0b010,
    trace: true,
};

impl Default for Config {
    fn default() -> Self {
        MAC256
    }
}

/// Widest on-chip word. A byte mask of a word fits 64 bits.
const MAX_WORD_BYTES: u32 = 64;

/// A key whose value cannot be built, and what would be valid.
pub(crate) struct Violation {
    pub key: &'static str,
    pub remedy: String,
}

impl Config {
    pub(crate) fn file_defaults() -> Self {
        FILE_DEFAULTS
    }

    pub fn preset(name: &str) -> Option<Self> {
        PRESETS.into_iter().find(|(preset, _)| *preset == name).map(|(_, config)| config)
    }

    /// Each count's key, its value, the least and the most that it may be, and whether it is a power of two.
    fn limits(&self) -> Vec<(&'static str, u32, u32, u32, bool)> {
        vec![
            ("cores", self.cores, 1, 32, false),
            ("pecs_per_chain", self.pecs_per_chain, 1, 32, false),
            ("multipliers_per_pec", self.multipliers_per_pec, 1, 16, false),
            ("lanes", self.lanes, 1, MAX_WORD_BYTES, false),
            ("scan_ratio", self.scan_ratio, 1, 8, false),
            ("depthwise_taps", self.depthwise_taps, 1, 8, true),
            ("window_entries", self.window_entries, 16, 256, true),
            ("requantisers", self.requantisers, 1, MAX_WORD_BYTES / 4, false),
            ("bus_bytes", self.bus_bytes, 4, 128, true),
            ("local_kib", self.local_kib, 2, 2048, false),
            ("local_banks", self.local_banks, 1, 8, true),
            ("shared_kib", self.shared_kib, 0, 8192, false),
            ("shared_banks", self.shared_banks, 2, 32, true),
            ("weight_rows", self.weight_rows, 128, 8192, true),
            ("channel_rows", self.channel_rows, 8, 2048, true),
            ("ram_pins", self.ram_pins, 0, 64, false),
            ("axi_address_bits", self.axi_address_bits, 32, 64, false),
            ("axi_id_bits", self.axi_id_bits, 1, 16, false),
            ("axi_id", self.axi_id, 0, 0xffff, false),
            ("axi_read_cache", self.axi_read_cache, 0, 15, false),
            ("axi_write_cache", self.axi_write_cache, 0, 15, false),
            ("axi_prot", self.axi_prot, 0, 7, false),
        ]
    }

    /// The JSON schema of a configuration file.
    pub fn schema() -> schemars::Schema {
        let mut schema = schemars::schema_for!(Config);
        for (key, _, low, high, power_of_two) in MAC256.limits() {
            let property = schema.pointer_mut(&format!("/properties/{key}")).expect("a limit is on a key");
            (property["minimum"], property["maximum"]) = (low.into(), high.into());
            if power_of_two {
                property["enum"] = (low..=high).filter(|value| value.is_power_of_two()).collect();
            }
        }
        let preset = schemars::json_schema!({
            "description": "The preset whose values the other keys change.",
            "enum": PRESETS.map(|(name, _)| name),
        });
        schema.pointer_mut("/properties").expect("it has keys")["preset"] = preset.into();
        schema
    }

    pub(crate) fn violation(&self) -> Option<Violation> {
        for (key, value, low, high, power_of_two) in self.limits() {
            if !(low..=high).contains(&value) || (power_of_two && !value.is_power_of_two()) {
                let kind = if power_of_two { "power of two" } else { "whole number" };
                return Some(Violation {
                    key,
                    remedy: format!("{value} is not valid; use a {kind} from {low} to {high}"),
                });
            }
        }
        if self.chain_multipliers() > MAX_WORD_BYTES {
            let remedy = format!(
                "a chain would have {} multipliers; keep pecs_per_chain x multipliers_per_pec to {MAX_WORD_BYTES} \
                 and add cores or lanes instead",
                self.chain_multipliers()
            );
            return Some(Violation { key: "pecs_per_chain", remedy });
        }
        if self.channel_rows < self.block_steps() {
            let least = self.block_steps().next_power_of_two();
            let remedy = format!(
                "one block of lanes takes {} rows; use at least {least}, or more requantisers",
                self.block_steps()
            );
            return Some(Violation { key: "channel_rows", remedy });
        }
        if (1..8).contains(&self.shared_kib) {
            let remedy =
                format!("{} is not valid; use 0 for no shared memory, or at least 8", self.shared_kib);
            return Some(Violation { key: "shared_kib", remedy });
        }
        let can_pair = self.dsp_multipliers && self.lanes.is_multiple_of(2) && self.chain_multipliers() > 1;
        if self.paired_multipliers && !can_pair {
            let remedy = "it needs dsp_multipliers, an even number of lanes and at least two multipliers a \
                          chain; change those, or set it to false";
            return Some(Violation { key: "paired_multipliers", remedy: remedy.into() });
        }
        if self.paired_multipliers && self.uint8_weights {
            let remedy =
                "two weights of nine bits do not fit one multiplier; set it or uint8_weights to false";
            return Some(Violation { key: "paired_multipliers", remedy: remedy.into() });
        }
        self.axi_violation()
    }

    fn axi_violation(&self) -> Option<Violation> {
        if self.axi_id >> self.axi_id_bits != 0 {
            let remedy = format!(
                "{} does not fit the ID; raise axi_id_bits to {}",
                self.axi_id,
                self.axi_id.ilog2() + 1
            );
            return Some(Violation { key: "axi_id", remedy });
        }
        let caches = [("axi_read_cache", self.axi_read_cache), ("axi_write_cache", self.axi_write_cache)];
        // An access that may allocate must be modifiable.
        let (key, value) = caches.into_iter().find(|(_, value)| *value > 0b11 && value & 0b10 == 0)?;
        Some(Violation { key, remedy: format!("AXI reserves {value}; use 0 to 3, 6, 7, 10, 11, 14 or 15") })
    }

    /// Activations that a PEC scans a cycle. The ratio gives way where the chain's scan would pass a word.
    pub fn scan_per_pec(&self) -> u32 {
        let ratio = if self.zero_skip { self.scan_ratio } else { 1 };
        self.multipliers_per_pec * ratio.min(MAX_WORD_BYTES / self.chain_multipliers())
    }
}
