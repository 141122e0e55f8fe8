//! Configurations as users write them.

use pecring_spec::isa::{Compute, HEADER_BYTES, Header};
use pecring_spec::record::{Record, Value};
use pecring_spec::{Config, Hardware, PRESETS};

fn load(file: &[u8], set: &[&str]) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("npu.toml");
    std::fs::write(&path, file).unwrap();
    let hardware =
        Hardware { preset: None, config: Some(path), set: set.iter().map(|text| text.to_string()).collect() };
    hardware.resolve().map_err(|error| error.to_string())
}

#[test]
fn presets_are_valid_and_survive_a_file() {
    for (_, config) in PRESETS {
        assert_eq!(load(config.to_toml().as_bytes(), &[]), Ok(config));
    }
}

#[test]
fn windows_files_load_and_overrides_win() {
    let config = load(b"\xef\xbb\xbf# mine\r\ncores = 3\r\nlanes = 5\r\n", &["lanes = 7", "zero_skip=false"]);
    assert_eq!(config.map(|config| (config.cores, config.lanes, config.zero_skip)), Ok((3, 7, false)));
}

/// What version 1 wrote for its `mac256`, and took for the keys that a file left out.
const FIRST_MAC256: &str = "cores = 4\npecs_per_chain = 2\nmultipliers_per_pec = 2\nlanes = 16\n\
    zero_skip = true\nscan_ratio = 4\ndepthwise_taps = 4\nrequantisers = 4\nonnx_rounding = true\n\
    dsp_multipliers = false\nbus_bytes = 32\nlocal_kib = 4\nshared_kib = 192\nshared_banks = 8\n\
    weight_rows = 512\nchannel_rows = 64\n";

#[test]
fn a_file_of_version_1_gives_the_same_build_whole_or_in_part() {
    let whole = load(FIRST_MAC256.as_bytes(), &[]).unwrap();
    let text = whole.to_toml();
    assert!(FIRST_MAC256.lines().all(|line| text.lines().any(|own| own == line)), "{text}");
    assert_eq!(toml::from_str(FIRST_MAC256), Ok(whole.clone()), "as a report holds it");
    let part = load(b"pecs_per_chain = 4", &[]).unwrap();
    assert_eq!(part.multipliers(), 512);
    assert_eq!(part, Config { pecs_per_chain: 4, ..whole });
}

#[test]
fn a_file_may_start_from_a_preset() {
    let config = load(b"cores = 3\npreset = 'mac64'", &["lanes=4"]);
    assert_eq!(config, Ok(Config { cores: 3, lanes: 4, ..Config::preset("mac64").unwrap() }));
}

#[test]
fn errors_point_at_the_key_and_say_what_is_valid() {
    let cases: [(&[u8], &[&str], &[&str]); 13] = [
        (b"axi_id = 4", &[], &["npu.toml:1", "raise axi_id_bits to 3"]),
        (b"axi_write_cache = 12", &[], &["npu.toml:1", "AXI reserves 12"]),
        (b"\npreset = 'mac2'", &[], &["npu.toml:2", "no such preset", "mac256"]),
        (b"paired_multipliers = true", &[], &["npu.toml:1", "needs dsp_multipliers"]),
        (b"lanes = 4\ncoers = 2", &[], &["npu.toml:2", "`coers`", "cores"]),
        (b"\n\nbus_bytes = 12", &[], &["npu.toml:3", "power of two from 4 to 128"]),
        (b"cores = 2", &["cores=0"], &["--set cores=0", "from 1 to 32"]),
        (b"cores = \"4\"", &[], &["npu.toml:1", "whole number"]),
        (b"lanes = 4", &["zero_skip=no"], &["true or false"]),
        (b"lanes = 4", &["cores"], &["key=value"]),
        (b"", &[], &["npu.toml", "sets no key"]),
        (b"cores = ", &[], &["npu.toml", "line 1"]),
        (b"\xff\xfec\0", &[], &["UTF-8"]),
    ];
    for (file, set, expected) in cases {
        let message = load(file, set).unwrap_err();
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn each_build_has_its_own_fingerprint() {
    let fingerprints: std::collections::HashSet<_> =
        PRESETS.iter().map(|(_, config)| config.fingerprint()).collect();
    assert_eq!(fingerprints.len(), PRESETS.len());
}

#[test]
fn records_round_trip_and_refuse_what_does_not_fit() {
    let config = Config::default();
    let compute = Compute {
        core: 3,
        y: -5,
        x: -1,
        rows: 32767,
        dest_y_step: 99,
        follow_rows: true,
        ..Compute::default()
    };
    assert_eq!(Compute::decode(&compute.encode(&config).unwrap(), 0, &config), compute);
    assert_eq!(Compute { rows: 32768, ..compute }.encode(&config).unwrap_err().field, "rows");
    assert_eq!(Header::bits(&config).div_ceil(8), HEADER_BYTES);
}
