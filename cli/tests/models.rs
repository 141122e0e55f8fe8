//! The options that say how a model is read and how its outputs are judged.

mod common;

use std::fs;
use std::path::Path;

use common::Folder;
use pecring_model::{Array, Data};
use serde_json::json;

/// A folder with the named models of the importers' tests.
fn folder_with(names: &[&str]) -> Folder {
    let (folder, models) =
        (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../compiler/model/tests/models"));
    names.iter().for_each(|name| _ = fs::copy(models.join(name), folder.path(name)).unwrap());
    folder
}

fn save_ramp(folder: &Folder, dims: &[usize], step: f32) {
    let values = (0..dims.iter().product()).map(|index: usize| index as f32 * step).collect();
    Array::new(dims.to_vec(), Data::Float(values)).write(&folder.path("x.npy")).unwrap();
}

#[test]
fn layers_in_float_run_by_default_and_are_named() {
    let folder = folder_with(&["tied_average.onnx"]);
    folder.check(
        "run tied_average.onnx --report r.json",
        0,
        r#"ONNX defines these layers in float: "AveragePool2_0"."#,
    );
    let report = folder.json("r.json");
    assert_eq!(
        [&report["reference"], &report["float_layers"]],
        [&json!("onnxruntime"), &json!(["AveragePool2_0"])]
    );
}

#[test]
fn a_failed_expectation_says_how_far_it_is_and_which_runtime_would_meet_it() {
    let folder = folder_with(&["relu6.tflite"]);
    save_ramp(&folder, &[1, 4, 5, 3], 0.1);
    let run = "run relu6.tflite --backend=golden --input x.npy";
    folder.check(&format!("{run} --reference litert --output y.npy --report r.json"), 0, "Ran 1 sample");
    assert_eq!(folder.json("r.json")["reference"], "litert");
    folder.check(&format!("{run} --expect y.npy"), 1, "of 60 values differ, by up to");
    folder.check(
        &format!("{run} --expect y.npy"),
        1,
        "LiteRT's arithmetic would match: add --reference litert",
    );
    folder.check(&format!("{run} --expect y.npy --reference litert"), 0, "PASS");
    folder.check(&format!("{run} --expect y.npy --tolerance 255"), 0, "equal to y.npy within 255");
    folder.check(&format!("{run} --expect y.npy --tolerance=-1"), 2, "not negative");
    save_ramp(&folder, &[1, 4, 5, 3], -0.1);
    folder.check(&format!("{run} --expect y.npy"), 1, "LiteRT's arithmetic would not match either");
}

#[test]
fn saturation_reaches_the_terminal_and_both_reports() {
    let (folder, note) = (folder_with(&["relu.tflite"]), "(42 of 60) saturate");
    save_ramp(&folder, &[1, 4, 5, 3], 4.0);
    folder.check("run relu.tflite --backend=golden --input x.npy --report r.json --html r.html", 0, note);
    assert!(
        ["r.json", "r.html"].iter().all(|name| fs::read_to_string(folder.path(name)).unwrap().contains(note))
    );
}

#[test]
fn open_axes_take_their_sizes_from_the_input() {
    let folder = folder_with(&["open_size.onnx"]);
    save_ramp(&folder, &[2, 3, 9, 7], 0.1);
    folder.check("run open_size.onnx --backend=golden", 2, "--input-shape");
    folder.check("run open_size.onnx --backend=golden --input x.npy", 0, "Ran 2 samples");
    folder.check("compile open_size.onnx --input-shape 1,3,9,7 --out build", 0, "Wrote");
}

#[test]
fn inspect_shows_where_each_layer_runs_and_what_blocks_the_rest() {
    let folder = folder_with(&["unsupported.tflite"]);
    let rows = |arguments: &str| -> Vec<String> {
        let text = String::from_utf8(folder.command(arguments).output().unwrap().stdout).unwrap();
        text.lines().map(|line| line.split_whitespace().take(3).collect::<Vec<_>>().join(" ")).collect()
    };
    for (arguments, expected) in [
        (
            "inspect model.tflite",
            &["input int8 ?x8x8x1", "FULLY_CONNECTED NPU 1x10", "SOFTMAX host 1x10", "It runs on"][..],
        ),
        ("inspect unsupported.tflite", &["L2_NORMALIZATION BLOCKED 1x4x5x3", "RELU NPU 1x4x5x3"]),
    ] {
        let rows = rows(arguments);
        assert!(expected.iter().all(|row| rows.iter().any(|found| found == row)), "{rows:#?}");
    }
    folder.check("inspect unsupported.tflite", 0, "--until t1");
    folder.check("run unsupported.tflite --backend=golden --until t1", 0, "Ran 1 sample");
}
