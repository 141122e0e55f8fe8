//! Whether an instruction asks only for what this build has.

use pecring_spec::isa::{Carrier, Compute, Layer, Operands, Operator, Side, Space, Transfer};
use pecring_spec::record::Choice;
use pecring_spec::requant::{Combine, Rounding};
use pecring_spec::wide::WideOp;
use pecring_sv::*;

use crate::{Of, Types};

/// That `field` is a variant which the build has, unless every code is. A choice's optional variants come last.
fn exists<C: Choice + PartialEq>(t: &Types, field: Expr, has: impl Fn(C) -> bool) -> Option<Expr> {
    let count = C::ALL.iter().take_while(|variant| has(**variant)).count();
    assert!(!C::ALL[count..].iter().any(|variant| has(*variant)), "a variant follows a missing one");
    let last = t.variant(C::ALL[count - 1]);
    (count < 1 << field.width()).then(|| if count == 1 { field.eq(last) } else { field.le(last) })
}

/// That `field` is 0, in a build without its feature.
fn needs(has: bool, field: Expr) -> Option<Expr> {
    (!has).then(|| !field.any())
}

pub fn runs_layer(t: &Types, layer: Of<Layer>) -> Expr {
    let finish = layer.finish;
    let adds_floats = |combine| matches!(combine, Combine::FloatAdd | Combine::FloatSubtract);
    let rounds_floats = |rounding| matches!(rounding, Rounding::Float | Rounding::FloatWithZero);
    let rules = [
        exists(t, layer.op, |op: Operator| t.row_operators || !op.is_on_rows()),
        exists(t, layer.operands, |operands| t.has_int16() || Operands::Bytes == operands),
        exists(t, finish.wide, |op| t.has_int16() || WideOp::None == op),
        exists(t, finish.combine, |combine| t.onnx_rounding || !adds_floats(combine)),
        exists(t, finish.rounding, |rounding| t.onnx_rounding || !rounds_floats(rounding)),
        exists(t, finish.fused.rounding, |rounding| t.onnx_rounding || !rounds_floats(rounding)),
        needs(t.fused_elementwise, finish.fused.present),
        needs(t.onnx_rounding, finish.sum_shift),
        needs(t.uint8_weights, layer.weight_zero),
    ];
    all_of(rules.into_iter().flatten())
}

/// Nothing, in a build that runs any.
pub fn runs_compute(t: &Types, compute: Of<Compute>) -> impl Iterator<Item = Expr> {
    let has_side = compute.side.ne(t.variant(Side::None));
    let shares = compute.source_shared | compute.dest_shared | (compute.side_shared & has_side);
    [needs(t.has_shared(), shares), needs(t.runs_two_of_four(), compute.index_rows)].into_iter().flatten()
}

/// Whether a transfer is no matrix, or is one that its carrier can make weights of.
pub fn runs_matrix(t: &Types, transfer: Of<Transfer>) -> Expr {
    let matrix = transfer.matrix;
    if !t.matrix_products {
        return !matrix.present;
    }
    let route = [transfer.carrier.eq(t.variant(Carrier::Core)), transfer.to.eq(t.variant(Space::Weights))];
    !matrix.present | all_of(route.into_iter().chain(needs(t.uint8_weights, matrix.zero)))
}
