//! Models that cannot run get one message that says why. `scripts/models/fixtures.py` writes the files.

use pecring_model::{Error, Model, Tail, limits};
use std::fs;
use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(name)
}

#[track_caller]
fn check(path: &Path, expected: &str) {
    let message = Model::load(path, Tail::Keep).expect_err("it loaded").to_string();
    assert!(message.contains(expected), "{message}");
}

fn faults(name: &str) -> Vec<String> {
    match Model::load(&fixture(name), Tail::Keep) {
        Err(Error::Unsupported { faults, .. }) => faults.iter().map(ToString::to_string).collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_operator_at_fault_is_listed() {
    let tflite = [
        r#"ELU "t1": this operator is not supported"#,
        r#"RELU "t3": it follows SOFTMAX, which can only end a model, on the host"#,
        r#"BATCH_MATMUL "t4": its second operand must be constant"#,
    ];
    assert_eq!(faults("unsupported.tflite"), tflite);
    let onnx = [
        r#"Elu "Elu2_0": this operator is not supported"#,
        r#"Erf "Erf8_0": this operator is not supported"#,
        r#"Resize "Resize11_0": its mode is "linear", and only nearest is supported"#,
    ];
    assert_eq!(faults("unsupported.onnx"), onnx);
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
        ("open_size.onnx", "only its first axis may be symbolic"),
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
    let graph = |path: &Path| Model::load(path, Tail::Keep).unwrap().graph;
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
fn an_onnx_average_is_inexact_only_if_it_can_tie() {
    let inexact = |name| Model::load(&fixture(name), Tail::Keep).unwrap().inexact.len();
    assert_eq!([inexact("tied_average.onnx"), inexact("odd_average.onnx")], [1, 0]);
}
