//! Keeps `docs/operators.md` equal to the tables and limits that the importers check.

use pecring_model::{Support, limits, supported_operators};
use std::path::Path;

fn operator_table(lines: &[Support]) -> String {
    let row = |line: &Support| format!("| `{}` | {} |\n", line.operators.join("`, `"), line.conditions);
    format!("| operators | conditions |\n| --- | --- |\n{}", lines.iter().map(row).collect::<String>())
}

fn page() -> String {
    let [tflite, onnx] = supported_operators().map(|lines| operator_table(&lines));
    let limits: String =
        limits::ALL.iter().map(|limit| format!("| {} | {} |\n", limit.what, limit.most)).collect();
    format!(
        "# Operators and limits

<!-- Generated from compiler/model by `UPDATE=1 cargo test -p pecring-model --test manual`. -->

These run on the NPU unless the table says otherwise. Any other operator is refused, in one message that
lists them all. [Models](models.md) describes the formats and the arithmetic.

## TFLite

Convolutions, pools, fully connected layers and element-wise arithmetic may have a fused `RELU`, `RELU6` or
`RELU_N1_TO_1`. A 1-D convolution is a 2-D one with one row.

{tflite}
## ONNX

In QDQ form, an operator that computes must read dequantised tensors and have its result quantised.
Functions of one tensor may follow one another in float, since together they become one table.

{onnx}
## Limits

| what | at most |
| --- | --- |
{limits}"
    )
}

#[test]
fn the_operator_list_is_fresh() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/operators.md");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page(),
        "docs/operators.md is stale; run this test with UPDATE=1"
    );
}
