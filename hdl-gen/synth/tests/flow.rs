//! The flow, on a library and designs so small that the right figures are known.

mod library;

use std::io::Write;

use hdl_gen::cells::{RamWrite, ram_1r1w, ram_1rw, storage};
use library::{library, read};
use pecring_sv::{Design, Module, Package};
use pecring_synth::*;

/// A RAM of two-bit words, each bit of which goes through an inverter into a flop of a unit of its own.
fn design(words: u32) -> Design {
    let mut stage = Module::new("stage", "Inverts a bit, a cycle late.");
    let (bit, inverse) = (stage.input("bit", 1), stage.output("inverse", 1));
    let late = stage.delay("late", !bit);
    stage.assign(inverse, late);

    let mut m = Module::new("top", "Two stages behind a RAM.");
    let [write, read] = ["write", "read"].map(|name| m.input(name, 1));
    let [to, from] = ["to", "from"].map(|name| m.input(name, pecring_sv::index_bits(words)));
    let (data, result, word) = (m.input("data", 2), m.output("result", 2), m.signal("word", 2));
    storage(&mut m, "words", words, RamWrite::whole(write, to, data), (read, from), word);
    m.generate("gen_stage", "i", 2, |m, i| {
        m.instance(&stage, "u_stage").ports(&[("bit", word.bit(i)), ("inverse", result.bit(i))]).done();
    });
    Design::new(&Package::new("pkg", ""), &m, "tiny")
}

fn measure(design: &Design, model: &RamModel, hierarchy: Hierarchy) -> AsicReport {
    asic(design, &read(library().as_bytes()).unwrap(), model, hierarchy).unwrap()
}

#[test]
fn a_macro_has_the_area_and_timing_of_the_model() {
    let ram_area = 1.5 * (27_000.0 + 45.0 * 64.0 + 790.0 * 2.0 + 6.76 * 128.0);
    for hierarchy in [Hierarchy::Units, Hierarchy::Flat] {
        let report = measure(&design(64), &RamModel::default(), hierarchy);
        assert_eq!((report.logic_area_um2, report.ram_macro_bits), (202.0, 128));
        assert!((report.ram_area_um2 - ram_area).abs() < 1e-6);
        assert_eq!(report.total_area_um2, 202.0 + report.ram_area_um2);
        let units: Vec<_> = report
            .units
            .iter()
            .map(|unit| (&*unit.name, unit.copies, unit.area_um2, unit.ram_area_um2))
            .collect();
        assert_eq!(units, [("tiny_top", 1, 0.0, report.ram_area_um2), ("tiny_stage", 2, 202.0, 0.0)]);
        let period = 2.95 + 0.0008 * 64.0 + 0.004 * 2.0 + 0.5;
        assert!((report.paths[0].period_ns - period).abs() < 0.005, "{report:?}");
        assert!(report.paths[0].from.contains("u_words") && report.paths[0].to.contains("_o"));
        let ram = &serde_json::to_value(&report).unwrap()["rams"][0];
        let keys = ["name", "copies", "words", "bits", "ports"].map(|key| ram[key].to_string()).join(" ");
        assert_eq!(keys, r#""u_words" 1 64 2 "1R1W""#);
    }
}

#[test]
fn a_large_ram_is_the_fewest_equal_macros_and_the_logic_that_joins_them() {
    let model = RamModel { max_words: 32, max_bits: 1, ..RamModel::default() };
    for (words, rows, each) in [(64, 2, 32), (80, 3, 27)] {
        let report = measure(&design(words), &model, Hierarchy::Flat);
        let ram = &report.rams[0];
        assert_eq!((ram.copies, ram.words, ram.bits), (2 * rows, each, 1));
        assert!(report.logic_area_um2 > 202.0 + 100.0 * rows as f64, "each row has a flop that selects it");
        assert!(report.paths[0].period_ns > ram.access_ns + 0.7, "the data goes through a multiplexer");
    }
}

#[test]
fn a_macro_s_set_up_can_set_the_clock() {
    let report = measure(&design(64), &RamModel { setup_ns: 8.0, ..RamModel::default() }, Hierarchy::Flat);
    assert!((report.fmax_mhz - 125.0).abs() < 0.1 && report.paths[0].to.contains("u_words"), "{report:?}");
}

#[test]
fn a_slow_path_gets_faster_cells_in_every_copy_and_pays_for_them() {
    // The mapper takes the smallest flop, and only the timer can choose this one.
    let usual = library();
    let (before, flop) = usual.strip_suffix('}').unwrap().split_once("cell (DFF)").unwrap();
    let fast = flop.replace("area : 100", "area : 130").replace("0.25, 0.3, 0.35", "0.05, 0.1, 0.15");
    let both = format!("{before}cell (DFF){flop}cell (FAST_DFF){fast}}}");
    let mut stage = Module::new("stage", "Two flops in a row.");
    let (bit, out) = (stage.input("bit", 1), stage.output("late", 1));
    let first = stage.delay("first", bit);
    let second = stage.delay("second", first);
    stage.assign(out, second);
    let mut m = Module::new("top", "Three copies.");
    let (bits, late) = (m.input("bits", 3), m.output("late", 3));
    m.generate("gen_stage", "i", 3, |m, i| {
        m.instance(&stage, "u_stage").ports(&[("bit", bits.bit(i)), ("late", late.bit(i))]).done();
    });
    let design = Design::new(&Package::new("pkg", ""), &m, "tiny");
    let [slow, resized] = [usual.as_str(), &both].map(|text| {
        asic(&design, &read(text.as_bytes()).unwrap(), &RamModel::default(), Hierarchy::Units).unwrap()
    });
    assert_eq!([slow.logic_area_um2, resized.logic_area_um2], [600.0, 690.0]);
    assert!((slow.paths[0].period_ns - resized.paths[0].period_ns - 0.2).abs() < 0.005, "{resized:?}");
}

#[test]
fn any_other_array_is_flops_in_a_compressed_library_too() {
    let mut m = Module::new("top", "An array outside the RAM wrappers.");
    let [to, from, data] = ["to", "from", "data"].map(|name| m.input(name, 3));
    let (result, words) = (m.output("result", 3), m.signal("words_q", pecring_sv::Dim::from(3).array(8)));
    m.clocked(|b| b.set(words.at(to), data));
    m.assign(result, words.at(from));
    let design = Design::new(&Package::new("pkg", ""), &m, "tiny");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(library().as_bytes()).unwrap();
    let liberty = read(&packed.finish().unwrap()).unwrap();
    let report = asic(&design, &liberty, &RamModel::default(), Hierarchy::Units).unwrap();
    assert_eq!((report.ram_macro_bits, report.ram_area_um2), (0, 0.0));
    assert!(report.total_area_um2 > 24.0 * 100.0);
}

#[test]
fn a_piece_that_did_not_change_is_not_mapped_again() {
    let stage_netlist = |words| {
        let report = measure(&design(words), &RamModel::default(), Hierarchy::Units);
        ["tiny_stage.v", "tiny_top.v"]
            .map(|name| report.path_details.with_file_name(name).read_link().unwrap())
    };
    let ([stage, top], [same_stage, other_top]) = (stage_netlist(64), stage_netlist(4096));
    assert!(stage == same_stage && top != other_top);
}

#[test]
fn other_files_are_refused() {
    assert!(matches!(read(b"module top; endmodule"), Err(Error::NotLiberty(_))));
    assert!(read(&[0x1f, 0x8b, 8]).is_err());
    let empty = read(b"library (x) { cell (y) {} }").unwrap();
    assert!(unit_areas(&design(2), &empty, &RamModel::default()).is_err());
}

#[test]
fn a_ram_model_keeps_the_keys_that_it_leaves_out_and_names_a_wrong_one() {
    let read = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        pecring_synth::read_ram_model(file.path()).map_err(|cause| cause.to_string())
    };
    assert_eq!(read("area_um2_per_bit = 2"), Ok(RamModel { area_um2_per_bit: 2.0, ..RamModel::default() }));
    for wrong in
        ["area = 1", "max_words = 0", "max_bits = 0", "setup_ns = -1", "access_ns = nan", "area_um2 = inf"]
    {
        assert!(read(wrong).unwrap_err().contains(wrong.split(' ').next().unwrap()), "{wrong}");
    }
}

#[test]
fn an_fpga_uses_block_ram() {
    for family in [Family::Ecp5, Family::Xc7] {
        let report = fpga(&design(4096), family, Hierarchy::Units).unwrap();
        assert_eq!((report.total.block_rams, report.total.dsps), (1, 0));
        let stage = report.units.iter().find(|unit| unit.name == "tiny_stage").unwrap();
        assert_eq!((stage.copies, stage.resources.flip_flops, stage.resources.luts), (2, 2, 2));
    }
}

#[test]
fn each_ram_wrapper_alone_is_inferred() {
    for wrapper in [ram_1rw(32, 512, 8), ram_1r1w(32, 512, 8)] {
        let design = Design::new(&Package::new("pkg", ""), &wrapper, "tiny");
        let total = fpga(&design, Family::Ecp5, Hierarchy::Flat).unwrap().total;
        assert!((1..=2).contains(&total.block_rams) && total.luts < 200, "{}: {total:?}", wrapper.name());
    }
}

#[test]
fn luts_that_are_used_as_ram_count() {
    let total = fpga(&design(32), Family::Xc7, Hierarchy::Flat).unwrap().total;
    assert!(total.block_rams == 0 && total.luts >= 4 + 2, "{total:?}");
}
