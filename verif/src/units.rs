//! The unit benches. The build script verilates each one, and tests start it by name.

use hdl_gen::Types;
use pecring_spec::Config;
use pecring_sv::{Design, Module, Package};

pub fn all() -> Vec<(String, Design)> {
    let mut all = vec![("careless_stage".into(), careless_stage())];
    for (name, config) in requantiser_builds() {
        let types = Types::new(&config);
        let unit = hdl_gen::requantiser::requantisers(&config, &types);
        all.push((name.into(), Design::new(&types.package(), &unit, name)));
    }
    all
}

/// The default build, and the smallest.
pub fn requantiser_builds() -> [(&'static str, Config); 2] {
    let least = Config { requantisers: 1, onnx_rounding: false, ..Config::default() };
    [("requantisers", Config::default()), ("one_requantiser", least)]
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
