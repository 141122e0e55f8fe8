//! The emitted RTL is clean under Verilator's `-Wall` and Yosys's `check`.

use std::path::Path;

use pecring_spec::{Config, Hardware, PRESETS};
use pecring_tools::Tool;

/// Builds at the edges of what is valid, where widths shrink to one bit or cease to be powers of two.
const ODD_BUILDS: [&str; 9] = [
    "cores=1 ram_parity=true ram_pins=5 axi_address_bits=64 axi_id_bits=6 axi_id=33 channel_rows=128 shared_kib=24",
    "ram_pins=1 axi_address_bits=33 cores=2",
    "cores=3 pecs_per_chain=5 multipliers_per_pec=3 lanes=6",
    "cores=2 zero_skip=false onnx_rounding=false",
    "cores=1 pecs_per_chain=1 multipliers_per_pec=1 lanes=1 scan_ratio=1 local_kib=2 shared_kib=0 weight_rows=128",
    "cores=1 pecs_per_chain=1 multipliers_per_pec=1 lanes=1 zero_skip=false bus_bytes=128 shared_kib=8 shared_banks=32",
    "cores=2 pecs_per_chain=32 lanes=3 requantisers=2 bus_bytes=4 depthwise_taps=8 weight_rows=8192 shared_kib=0",
    "cores=2 pecs_per_chain=1 lanes=64 requantisers=3 bus_bytes=64 depthwise_taps=1 local_kib=2048 channel_rows=2048",
    "cores=16 pecs_per_chain=2 multipliers_per_pec=7 lanes=5 requantisers=16 scan_ratio=3 bus_bytes=16 shared_kib=8192 shared_banks=2",
];

fn emit(config: &Config) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    hdl_gen::write(&hdl_gen::rtl_files(config, hdl_gen::PREFIX), folder.path()).unwrap();
    folder
}

fn lint(folder: &Path) -> Result<String, String> {
    let arguments = ["--lint-only", "-Wall", "--assert", "-f", "pecring.f", "--top-module", "pecring_top"];
    Tool::verilator()
        .unwrap()
        .run(|c| c.current_dir(folder).args(arguments))
        .map_err(|error| error.to_string())
}

fn check(folder: &Path) -> Result<String, String> {
    let files = std::fs::read_to_string(folder.join("pecring.f")).unwrap().replace('\n', " ");
    // Any memory but the RAM wrapper's is an array of wires that Yosys has misread.
    let script = format!(
        "read_verilog -sv {files}; hierarchy -check -top pecring_top; proc -norom; flatten; check -assert; \
         select -assert-none m:* m:*.words_q %d"
    );
    let yosys = Tool::find("yosys", "Run scripts/test, which installs it.").unwrap();
    yosys.run(|c| c.current_dir(folder).args(["-q", "-p", &script])).map_err(|error| error.to_string())
}

#[test]
fn presets_are_clean() {
    check_presets(|multipliers| multipliers <= 256);
}

#[test]
#[ignore = "takes minutes"]
fn large_presets_are_clean() {
    check_presets(|multipliers| multipliers > 256);
}

fn check_presets(is_wanted: fn(u32) -> bool) {
    for (name, config) in PRESETS.into_iter().filter(|(_, config)| is_wanted(config.multipliers())) {
        let folder = emit(&config);
        if let Err(output) = lint(folder.path()).and_then(|_| check(folder.path())) {
            panic!("{name}: {output}");
        }
    }
}

#[test]
fn odd_builds_are_clean() {
    let failures = ODD_BUILDS.iter().filter_map(|settings| {
        let hardware =
            Hardware { set: settings.split(' ').map(String::from).collect(), ..Hardware::default() };
        lint(emit(&hardware.resolve().unwrap()).path()).err().map(|output| format!("{settings}: {output}\n"))
    });
    assert_eq!(failures.collect::<String>(), "");
}

#[test]
fn both_tools_catch_an_undriven_signal() {
    let folder = emit(&PRESETS[0].1);
    let top = "module pecring_top (output logic irq_o);\nendmodule\n";
    std::fs::write(folder.path().join("pecring_top.sv"), top).unwrap();
    assert!(lint(folder.path()).unwrap_err().contains("UNDRIVEN"));
    assert!(check(folder.path()).unwrap_err().contains("no driver"));
}
