//! The unit benches. The build script verilates each one, and tests start it by name.

use hdl_gen::Unit;
use pecring_spec::Config;
use pecring_sv::{Design, Module, Package};

/// Small builds of each unit that differ in shape, with their names.
pub fn builds() -> Vec<(String, Unit, Config)> {
    let small = Config::preset("mac16").expect("a preset");
    let small = Config {
        cores: 2,
        dsp_multipliers: false,
        weight_rows: 128,
        shared_kib: 8,
        shared_banks: 2,
        ..small
    };
    let chain = |pecs_per_chain, multipliers_per_pec, lanes| Config {
        pecs_per_chain,
        multipliers_per_pec,
        lanes,
        depthwise_taps: 4,
        ..small.clone()
    };
    let cores = |cores| Config { cores, ..small.clone() };
    let builds = [
        (Unit::Queue, small.clone()),
        (Unit::Arbiter, cores(4)),
        (Unit::PecArray, Config { scan_ratio: 4, ..chain(2, 2, 4) }),
        (Unit::PecArray, chain(5, 3, 1)),
        (Unit::PecArray, Config { scan_ratio: 1, ..chain(1, 1, 3) }),
        (Unit::PecArray, Config { bus_bytes: 8, ..chain(2, 2, 1) }),
        (Unit::PecArray, Config { zero_skip: false, dsp_multipliers: true, ..chain(3, 2, 2) }),
        (
            Unit::PecArray,
            Config {
                dsp_multipliers: true,
                paired_multipliers: true,
                uint8_weights: false,
                ..chain(4, 1, 4)
            },
        ),
        (Unit::Requantisers, Config::default()),
        (Unit::Requantisers, Config { onnx_rounding: false, ..small.clone() }),
        (Unit::RowUnit, Config::default()),
        (Unit::WideUnit, Config::default()),
        (Unit::WideUnit, Config { int16: true, ..small.clone() }),
        (Unit::Ring, cores(2)),
        (Unit::Ring, cores(7)),
        (Unit::Ring, Config { shared_kib: 0, ..cores(18) }),
        (Unit::SharedMemory, Config { shared_kib: 11, shared_banks: 4, ..cores(4) }),
        (Unit::Mover, Config::default()),
        (Unit::WeightUnpacker, small.clone()),
        (Unit::WeightUnpacker, Config { bus_bytes: 32, ..chain(6, 1, 5) }),
        (Unit::WeightUnpacker, Config { bus_bytes: 16, ..chain(3, 1, 1) }),
        (Unit::WeightUnpacker, Config::default()),
        (Unit::WeightUnpacker, Config { packed_weights: true, ..chain(3, 1, 7) }),
        (Unit::AxiPorts, small.clone()),
        (Unit::AxiPorts, Config { bus_bytes: 32, ..small.clone() }),
    ];
    (0..)
        .zip(builds)
        .map(|(number, (unit, config))| (format!("{}_{number}", unit.name()), unit, config))
        .collect()
}

pub fn all() -> Vec<(String, Design)> {
    let units = builds().into_iter().map(|(name, unit, config)| (name, unit.design(&config)));
    units.chain([("careless_stage".into(), careless_stage())]).collect()
}

/// Shows that the stream monitor can fail.
fn careless_stage() -> Design {
    let mut m = Module::new("careless_stage", "A pipeline stage that can be told to ignore back-pressure.");
    let careless = m.input("careless", 1);
    let (input, output) = (m.stream_in("in", 80), m.stream_out("out", 80));
    m.assign(input.ready, careless | output.ready | !output.valid);
    let valid = m.flop("valid", input.ready.mux(input.valid, output.valid), 0);
    let data = m.capture("data", input.ready, input.data);
    m.assign(output.valid, valid);
    m.assign(output.data, data);
    Design::new(&Package::new("pkg", ""), &m, "bench")
}
