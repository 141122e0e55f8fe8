//! Models that cannot run get one message that says why. `scripts/models/fixtures.py` writes the files.

use pecring_model::{Error, ImportOptions, Model, Reference, limits};
use std::fs;
use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(name)
}

fn load(path: &Path) -> Result<Model, Error> {
    Model::load(path, &ImportOptions::default())
}

#[track_caller]
fn check(path: &Path, expected: &str) {
    let message = load(path).expect_err("it loaded").to_string();
    assert!(message.contains(expected), "{message}");
}

/// The lines of a refusal that name what is at fault.
fn faults(name: &str) -> Vec<String> {
    let message = load(&fixture(name)).expect_err("it loaded").to_string();
    message.lines().filter_map(|line| line.strip_prefix("  ")).map(String::from).collect()
}

#[test]
fn every_blocker_is_listed_once_with_its_count() {
    let tflite = [
        r#"2 × L2_NORMALIZATION, first "t2": this operator is not supported"#,
        r#"LOG_SOFTMAX "t4": more layers follow it, and it can only end a model, on the host"#,
        r#"GATHER "t5": its indices must be constant"#,
    ];
    assert_eq!(faults("unsupported.tflite"), tflite);
    let onnx = [
        r#"Sin "Sin5_0": this operator is not supported"#,
        r#"LogSoftmax "LogSoftmax8_0": more layers follow it, and it can only end a model, on the host"#,
        r#"LRN "LRN11_0": this operator is not supported"#,
        r#"Resize "Resize14_0": its mode is "cubic", and must be one of ["nearest", "linear"]"#,
    ];
    assert_eq!(faults("unsupported.onnx"), onnx);
}

#[test]
fn an_operator_is_not_blamed_for_its_neighbour() {
    assert_eq!(faults("unsupported_reader.onnx"), [r#"Sin "Sin3_0": this operator is not supported"#]);
    assert_eq!(faults("int32.onnx").iter().filter(|fault| !fault.contains("int32")).count(), 0);
}

#[test]
fn a_refusal_gives_the_cut_that_runs() {
    for (name, tensor, nodes) in
        [("unsupported.tflite", "t1", 1), ("unsupported.onnx", "DequantizeLinear4_0", 1)]
    {
        check(&fixture(name), &format!("the part before them runs with: --until {tensor}"));
        let options = ImportOptions { until: vec![tensor.into()], ..ImportOptions::default() };
        let model = Model::load(&fixture(name), &options).unwrap();
        assert_eq!(
            (model.outputs[0].name.as_str(), model.outputs.len(), model.graph.nodes.len()),
            (tensor, 1, nodes)
        );
    }
    let options = ImportOptions { until: vec!["absent".into()], ..ImportOptions::default() };
    assert!(
        Model::load(&fixture("relu.tflite"), &options).unwrap_err().to_string().contains("pecring inspect")
    );
}

#[test]
fn whatever_a_handler_does_not_use_or_the_format_forbids_is_refused() {
    for (name, expected) in [
        ("unknown_attribute.onnx", r#"its attribute "steepness" is not supported"#),
        ("mistyped_attribute.onnx", r#"its attribute "alpha" is of the wrong type"#),
        ("extra_input.onnx", "its input 1 is not supported"),
        ("bias_zero_point.onnx", "its int32 values have a zero point"),
        ("activated_concat.tflite", "it sets the field fused_activation_function"),
        ("wide_sums.tflite", "it sums in int64"),
        ("weight_zero_point.tflite", "its int8 weights have a zero point"),
        ("bias_scale.tflite", "its bias's scale is not the product"),
        ("unequal_concat.tflite", "differ in scale or zero point"),
        ("int16.tflite", "an int16 tensor with a zero point"),
        ("int32.onnx", "it quantises to int32"),
    ] {
        check(&fixture(name), expected);
    }
}

#[test]
fn a_constant_of_shape_may_be_large() {
    assert_eq!(load(&fixture("wide_conv.onnx")).unwrap().outputs[0].dims, [1, 300, 4, 5]);
}

#[test]
fn open_axes_take_the_given_sizes() {
    let load = |sizes: &str| {
        let options = ImportOptions { input_shape: vec![sizes.parse().unwrap()], ..ImportOptions::default() };
        Model::load(&fixture("open_size.onnx"), &options).map(|model| model.inputs[0].dims.clone())
    };
    assert_eq!([load("1,3,9,7").unwrap(), load("3,9,7").unwrap()], [[1, 3, 9, 7]; 2]);
    assert!(load("1,9,7,3").unwrap_err().to_string().contains("--input-shape gives (1, 9, 7, 3)"));
}

#[test]
fn models_that_are_float_cyclic_or_too_large_say_so() {
    for (name, expected) in [
        ("float.tflite", "with TensorFlow's converter"),
        ("float.onnx", "quantize_static"),
        ("cyclic.tflite", "cycle"),
        ("cyclic.onnx", "cycle"),
        ("huge.tflite", "the limit is"),
        ("huge.onnx", "192000000 values in an activation tensor; the limit is 67108864"),
        ("open_size.onnx", "its shape is (1, 3, any, any); fix the open axes with --input-shape"),
    ] {
        check(&fixture(name), expected);
    }
}

#[test]
fn files_that_are_not_models_say_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let [tflite, onnx] = ["relu.tflite", "conv.onnx"].map(|name| fs::read(fixture(name)).unwrap());
    for (name, bytes, expected) in [
        (
            "pointer.tflite",
            &b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"[..],
            "git lfs pull",
        ),
        ("empty.tflite", b"", "truncated or corrupt"),
        ("empty.onnx", b"", "truncated or corrupt"),
        ("half.tflite", &tflite[..tflite.len() / 2], "truncated or corrupt"),
        ("half.onnx", &onnx[..onnx.len() / 2], "truncated or corrupt"),
        ("model.keras", b"PK\x03\x04", "neither a TFLite nor an ONNX model"),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
        check(&folder.path().join(name), expected);
    }
    check(folder.path(), "not a regular file");
    check(&folder.path().join("missing.onnx"), "cannot read");

    // A graph of one node with two million empty attributes, which would decode to hundreds of megabytes.
    let attributes = [0x2a, 0].repeat(1 << 21);
    let crowded =
        [&[0x08, 8, 0x3a, 0x85, 0x80, 0x80, 2, 0x0a, 0x80, 0x80, 0x80, 2], &attributes[..]].concat();
    fs::write(folder.path().join("crowded.onnx"), crowded).unwrap();
    check(&folder.path().join("crowded.onnx"), "too many protobuf entries");

    let oversized = folder.path().join("oversized.tflite");
    fs::File::create(&oversized).unwrap().set_len(limits::MODEL_BYTES.most + 1).unwrap();
    check(&oversized, "too large");
}

#[test]
fn external_weights_load_only_from_the_models_folder() {
    let graph = |path: &Path| load(path).unwrap().graph;
    assert_eq!(graph(&fixture("external.onnx")), graph(&fixture("conv.onnx")));

    let outer = tempfile::tempdir().unwrap();
    let inner = outer.path().join("model");
    fs::create_dir(&inner).unwrap();
    fs::copy(fixture("weights.bin"), outer.path().join("weights.bin")).unwrap();
    for name in ["external.onnx", "external_above.onnx"] {
        fs::copy(fixture(name), inner.join(name)).unwrap();
    }
    check(&inner.join("external_above.onnx"), "outside the model's folder");
    check(&inner.join("external.onnx"), "cannot read");
    fs::write(inner.join("weights.bin"), [0; 3]).unwrap();
    check(&inner.join("external.onnx"), "truncated");
    fs::remove_file(inner.join("weights.bin")).unwrap();
    std::os::unix::fs::symlink("../weights.bin", inner.join("weights.bin")).unwrap();
    check(&inner.join("external.onnx"), "outside the model's folder");
}

#[test]
fn a_model_names_its_runtime_and_its_layers_in_float() {
    for (name, reference, in_float) in [
        ("relu.tflite", Reference::Micro, &[][..]),
        ("conv.onnx", Reference::OnnxRuntime, &[]),
        ("tied_average.onnx", Reference::OnnxRuntime, &["AveragePool2_0"]),
        ("narrowed_conv.onnx", Reference::OnnxRuntime, &["Conv3_0"]),
    ] {
        let model = load(&fixture(name)).unwrap();
        assert_eq!(
            (model.reference, model.float_layers),
            (reference, in_float.iter().map(|&name| name.into()).collect())
        );
    }
}
