//! A model that cannot be bit-exact runs only if the user agrees.

use std::process::Command;

fn run(model: &str, options: &[&str]) -> (Option<i32>, String) {
    let model = format!("{}/../compiler/model/tests/models/{model}", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new(env!("CARGO_BIN_EXE_pecring"))
        .args(["run", &model, "--backend=golden"])
        .args(options)
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn a_layer_that_can_differ_needs_consent() {
    for (model, layer) in [("tied_average.onnx", "AveragePool"), ("narrowed_conv.onnx", "Relu")] {
        let (code, message) = run(model, &[]);
        assert!(
            code == Some(2) && message.contains(layer) && message.contains("--allow-inexact"),
            "{message}"
        );
        assert_eq!(run(model, &["--allow-inexact"]).0, Some(0));
    }
    assert_eq!(run("odd_average.onnx", &[]).0, Some(0));
}
