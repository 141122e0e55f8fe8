//! The named configurations.

use crate::Config;
use crate::config::FILE_DEFAULTS;

pub(crate) const MAC256: Config = Config {
    cores: 4,
    pecs_per_chain: 4,
    multipliers_per_pec: 1,
    lanes: 16,
    zero_skip: true,
    weight_skip: true,
    two_of_four: true,
    scan_ratio: 4,
    depthwise_taps: 4,
    window_entries: 32,
    requantisers: 4,
    onnx_rounding: true,
    fused_elementwise: true,
    uint8_weights: true,
    packed_weights: true,
    matrix_products: true,
    row_operators: true,
    int16: true,
    dsp_multipliers: false,
    paired_multipliers: false,
    bus_bytes: 32,
    local_kib: 4,
    local_banks: 1,
    shared_kib: 64,
    shared_banks: 8,
    weight_rows: 256,
    channel_rows: 16,
    clock_gates: true,
    ..FILE_DEFAULTS
};

const MAC16: Config = Config {
    clock_gates: false,
    fused_elementwise: false,
    weight_skip: false,
    two_of_four: false,
    packed_weights: false,
    uint8_weights: false,
    row_operators: false,
    int16: false,
    matrix_products: false,
    cores: 1,
    lanes: 4,
    scan_ratio: 2,
    depthwise_taps: 2,
    requantisers: 1,
    dsp_multipliers: true,
    bus_bytes: 4,
    local_kib: 32,
    local_banks: 2,
    shared_kib: 0,
    weight_rows: 512,
    channel_rows: 32,
    ..MAC256
};

/// An LFE5U-45F has too few DSP blocks for both its requantisers and its PECs, so the PECs multiply in LUTs.
const MAC64: Config = Config {
    clock_gates: false,
    fused_elementwise: false,
    weight_skip: false,
    two_of_four: false,
    packed_weights: false,
    uint8_weights: false,
    row_operators: false,
    matrix_products: false,
    int16: false,
    cores: 2,
    lanes: 8,
    scan_ratio: 2,
    depthwise_taps: 2,
    window_entries: 64,
    requantisers: 1,
    bus_bytes: 8,
    shared_kib: 96,
    shared_banks: 4,
    weight_rows: 512,
    channel_rows: 64,
    ..MAC256
};

const RING256: Config = Config { local_kib: 23, local_banks: 2, shared_kib: 0, ..MAC256 };

const FPGA256: Config = Config {
    clock_gates: false,
    fused_elementwise: false,
    weight_skip: false,
    two_of_four: false,
    packed_weights: false,
    uint8_weights: false,
    row_operators: false,
    matrix_products: false,
    int16: false,
    depthwise_taps: 2,
    window_entries: 64,
    dsp_multipliers: true,
    paired_multipliers: true,
    shared_kib: 128,
    weight_rows: 512,
    channel_rows: 32,
    ..MAC256
};

const MAC1024: Config = Config {
    cores: 8,
    pecs_per_chain: 8,
    depthwise_taps: 8,
    window_entries: 64,
    requantisers: 8,
    local_kib: 80,
    local_banks: 2,
    shared_kib: 0,
    ..MAC256
};

const MAC4096: Config =
    Config { cores: 16, lanes: 32, requantisers: 16, bus_bytes: 128, local_kib: 128, ..MAC1024 };

const SIGNOFF: Config = Config {
    cores: 7,
    multipliers_per_pec: 3,
    lanes: 2,
    scan_ratio: 2,
    depthwise_taps: 2,
    requantisers: 1,
    bus_bytes: 8,
    local_banks: 2,
    shared_kib: 32,
    shared_banks: 4,
    ..MAC256
};

pub const PRESETS: [(&str, Config); 8] = [
    ("mac16", MAC16),
    ("mac64", MAC64),
    ("mac256", MAC256),
    ("ring256", RING256),
    ("fpga256", FPGA256),
    ("mac1024", MAC1024),
    ("mac4096", MAC4096),
    ("signoff", SIGNOFF),
];
