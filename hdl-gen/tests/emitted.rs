//! What the generator writes, and where it refuses to.

use std::fs;
use std::path::Path;

use hdl_gen::{PREFIX, WriteError, rams, rtl_files, sram_bytes, write};
use pecring_spec::{Config, PRESETS};

#[test]
fn the_committed_rtl_is_fresh() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../rtl");
    let files = rtl_files(&Config::default(), PREFIX);
    for (name, text) in &files {
        let committed = fs::read_to_string(folder.join(name)).unwrap_or_default();
        assert!(committed == *text, "rtl/{name} is stale; run `cargo run -p hdl-gen`");
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), files.len() + 1, "rtl/ has a stray file");
}

#[test]
fn presets_have_their_multipliers_and_bus() {
    let presets = [
        ("mac16", 16, 4),
        ("mac64", 64, 8),
        ("mac256", 256, 32),
        ("ring256", 256, 32),
        ("fpga256", 256, 32),
        ("mac1024", 1024, 32),
        ("mac4096", 4096, 128),
    ];
    for (name, multipliers, bus) in presets {
        let config = Config::preset(name).unwrap();
        assert_eq!((config.multipliers(), config.bus_bytes), (multipliers, bus));
    }
    assert!(PRESETS.iter().all(|(_, config)| config.pecs_per_chain >= 2));
}

/// A shallower macro is larger than flops, and a deeper one too slow for 200 MHz.
#[test]
fn the_asic_presets_have_only_single_port_macros_of_a_useful_depth() {
    for name in ["mac256", "ring256"] {
        for ram in rams(&Config::preset(name).unwrap()) {
            assert!(ram.ports == "1RW" && (64..=1024).contains(&ram.depth), "{name}: {ram:?}");
        }
    }
    assert!(sram_bytes(&Config::default()) < 150 * 1024);
}

#[test]
fn a_dense_build_has_no_chain() {
    let has_chain = |zero_skip| {
        rtl_files(&Config { zero_skip, ..Config::default() }, PREFIX)
            .iter()
            .any(|file| file.0.contains("period_link"))
    };
    assert!(has_chain(true) && !has_chain(false));
}

fn files(entries: &[(&str, &str)]) -> Vec<(String, String)> {
    entries.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect()
}

#[test]
fn own_files_are_replaced_and_removed_and_others_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).ok();
    write(&files(&[("a.sv", "1"), ("old.sv", "1"), ("edited.sv", "1")]), folder.path()).unwrap();
    fs::write(folder.path().join("mine.sv"), "mine").unwrap();
    fs::write(folder.path().join("edited.sv"), "edited").unwrap();
    write(&files(&[("a.sv", "2")]), folder.path()).unwrap();
    let found = ["a.sv", "old.sv", "mine.sv", "edited.sv"].map(read);
    assert_eq!(found, [Some("2"), None, Some("mine"), Some("edited")].map(|text| text.map(String::from)));
}

#[test]
fn nothing_is_written_if_a_foreign_or_edited_file_is_in_the_way() {
    let folder = tempfile::tempdir().unwrap();
    write(&files(&[("a.sv", "1"), ("edited.sv", "1")]), folder.path()).unwrap();
    for name in ["edited.sv", "foreign.sv"] {
        fs::write(folder.path().join(name), "mine").unwrap();
        let result = write(&files(&[("a.sv", "2"), (name, "2")]), folder.path());
        assert!(matches!(result, Err(WriteError::Foreign(path)) if path.ends_with(name)));
        assert_eq!(fs::read_to_string(folder.path().join("a.sv")).unwrap(), "1");
    }
}
