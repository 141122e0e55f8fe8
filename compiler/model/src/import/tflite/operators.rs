//! The TFLite operators that can be imported. The manual's list is printed from this table.

use super::{Call, dilation, functions, layers, movement};
use crate::import::{Lowered, Support, Value};

type Handler = fn(&mut Call) -> Lowered<Vec<Value>>;

const OPERATORS: &[(&[&str], Handler, &str)] = &[
    (
        &["CONV_2D", "DEPTHWISE_CONV_2D"],
        layers::conv,
        "any kernel, stride, dilation, groups and depth multiplier; constant weights, scaled per tensor or per channel",
    ),
    (
        &["SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"],
        dilation::pad_or_crop,
        "only around a convolution, as its dilation",
    ),
    (&["FULLY_CONNECTED"], layers::fully_connected, "constant weights; any number of rows"),
    (&["BATCH_MATMUL"], layers::matmul, "the second operand is one constant matrix"),
    (&["AVERAGE_POOL_2D", "MAX_POOL_2D"], layers::pool, "any kernel and stride"),
    (&["MEAN", "REDUCE_MAX"], layers::reduce, "any constant axes"),
    (&["ADD", "SUB", "MUL"], layers::binary, "broadcasting; one operand may be constant"),
    (
        &["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "HARD_SWISH", "TANH"],
        functions::activation,
        "through a table",
    ),
    (&["MAXIMUM", "MINIMUM"], functions::bound, "with one constant value, through a table"),
    (&["LOGISTIC"], functions::logistic, "through a table, or on the host where it ends the model"),
    (
        &["SOFTMAX", "LOG_SOFTMAX"],
        functions::softmax,
        "only at the end of the model, on the host; 8-bit or float",
    ),
    (
        &["QUANTIZE"],
        functions::quantize,
        "through a table, or on the host where it changes an input's or output's type",
    ),
    (&["DEQUANTIZE"], functions::dequantize, "before an output, on the host"),
    (&["PAD", "PADV2"], movement::pad, "any axes; constant amounts and value"),
    (&["CONCATENATION", "PACK"], movement::concat, "any axis; inputs may be constant"),
    (&["SLICE"], movement::slice, "constant bounds"),
    (&["STRIDED_SLICE"], movement::strided_slice, "constant bounds; positive steps"),
    (&["SPLIT", "SPLIT_V", "UNPACK"], movement::split, "any axis"),
    (&["GATHER"], movement::gather, "constant indices, evenly spaced and rising"),
    (&["RESIZE_NEAREST_NEIGHBOR"], movement::resize, "constant size"),
    (&["TILE"], movement::tile, "constant multiples; Keras writes upsampling this way"),
    (&["RESHAPE", "SQUEEZE", "EXPAND_DIMS"], movement::reshape, "constant shape"),
    (&["TRANSPOSE"], movement::transpose, "folded into its neighbours or the host's steps where possible"),
    (&["SPACE_TO_DEPTH", "DEPTH_TO_SPACE"], movement::blocks, "as transposes"),
    (&["SHAPE", "REDUCE_PROD"], movement::shape, "shape arithmetic, folded on import"),
];

pub(super) fn lower(call: &mut Call) -> Lowered<Vec<Value>> {
    for (names, handler, _) in OPERATORS {
        if let Some(name) = names.iter().find(|&&name| name == call.operator.name) {
            call.name = name;
            return handler(call);
        }
    }
    Err("this operator is not supported".into())
}

pub fn support() -> Vec<Support> {
    OPERATORS
        .iter()
        .map(|&(names, _, conditions)| Support { operators: names.to_vec(), conditions })
        .collect()
}
