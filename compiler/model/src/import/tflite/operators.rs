//! The TFLite operators that can be imported. The manual's list is printed from this table.

use super::{
    Call, Operator, Tensor, dilation, functions, layers, loops, movement, recurrent, tail, variables,
};
use crate::Arithmetic;
use crate::import::{Lowered, Support, Value};

type Handler = fn(&mut Call) -> Lowered<Vec<Value>>;

const OPERATORS: &[(&[&str], Handler, &str)] = &[
    (
        &["CONV_2D", "DEPTHWISE_CONV_2D"],
        layers::conv,
        "any kernel, stride, dilation, groups and depth multiplier; constant weights, scaled per tensor or per channel",
    ),
    (&["TRANSPOSE_CONV"], layers::transposed_conv, "int8 or int16; any kernel and stride"),
    (
        &["SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"],
        dilation::pad_or_crop,
        "only around a convolution, as its dilation",
    ),
    (&["FULLY_CONNECTED"], layers::fully_connected, "constant weights; any number of rows"),
    (
        &["BATCH_MATMUL"],
        layers::matmul,
        "two tensors of int8 or int16, or one and a constant; with batches, and either transposed",
    ),
    (&["AVERAGE_POOL_2D", "MAX_POOL_2D"], layers::pool, "any kernel and stride"),
    (&["MEAN", "SUM", "REDUCE_MAX"], layers::reduce, "any constant axes"),
    (
        &["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM"],
        layers::binary,
        "broadcasting; one operand may be constant",
    ),
    (&["PRELU"], layers::binary, "slopes that broadcast to the input"),
    (
        &[
            "RELU",
            "RELU6",
            "RELU_N1_TO_1",
            "RELU_0_TO_1",
            "LEAKY_RELU",
            "HARD_SWISH",
            "TANH",
            "GELU",
            "ELU",
            "ABS",
            "RSQRT",
            "LOG",
        ],
        functions::activation,
        "through a table",
    ),
    (
        &["SQUARE", "SQRT", "NEG", "EXP"],
        functions::in_float,
        "in float after a `DEQUANTIZE`, through a table; `EXP` also on integers",
    ),
    (&["LOGISTIC"], functions::logistic, "through a table, or on the host where it ends the model"),
    (
        &["SOFTMAX", "LOG_SOFTMAX"],
        functions::softmax,
        "on the host where it ends the model, in 8 bits or float; `SOFTMAX` also inside a network",
    ),
    (&["ARG_MAX"], functions::arg_max, "on the host, as is all that follows it"),
    (&["CAST"], functions::cast, "from 8 bits to float, before a `QUANTIZE`"),
    (
        &["QUANTIZE"],
        functions::quantize,
        "through a table, or on the host where it changes an input's or output's type",
    ),
    (&["DEQUANTIZE"], functions::dequantize, "before a function in float, or before an output, on the host"),
    (&["PAD", "PADV2"], movement::pad, "any axes; constant amounts and value"),
    (&["MIRROR_PAD"], movement::mirror_pad, "rows and columns; constant amounts"),
    (&["CONCATENATION", "PACK"], movement::concat, "any axis; inputs may be constant"),
    (&["SLICE"], movement::slice, "constant bounds"),
    (&["STRIDED_SLICE"], movement::strided_slice, "constant bounds; positive steps"),
    (&["SPLIT", "SPLIT_V", "UNPACK"], movement::split, "any axis"),
    (
        &["GATHER"],
        movement::gather,
        "constant indices, evenly spaced and rising; or on the host, an input's tokens in a constant table",
    ),
    (&["RESIZE_NEAREST_NEIGHBOR"], movement::resize, "constant size"),
    (&["RESIZE_BILINEAR"], layers::bilinear, "by a factor of 1, 2, 4 or 8, or of 16 with aligned corners"),
    (&["REVERSE_V2"], movement::reverse, "constant axes; Keras writes a backward recurrent layer this way"),
    (&["TILE", "BROADCAST_TO"], movement::repeat, "constant sizes; Keras writes upsampling this way"),
    (&["RESHAPE", "SQUEEZE", "EXPAND_DIMS"], movement::reshape, "constant shape"),
    (&["TRANSPOSE"], movement::transpose, "folded into its neighbours or the host's steps where possible"),
    (&["SPACE_TO_DEPTH", "DEPTH_TO_SPACE"], movement::blocks, "as transposes"),
    (&["SHAPE", "REDUCE_PROD"], movement::shape, "shape arithmetic, folded on import"),
    (&["FILL"], movement::fill, "a constant shape and value, folded on import"),
    (&["CALL_ONCE"], variables::call_once, "its subgraph gives constants to variables"),
    (&["VAR_HANDLE"], variables::handle, "names a variable, which is [state](state.md)"),
    (
        &["READ_VARIABLE"],
        variables::read,
        "of quantised values, or of floats that come straight from a `DEQUANTIZE`",
    ),
    (&["ASSIGN_VARIABLE"], variables::assign, "the variable keeps its size"),
    (
        &["UNIDIRECTIONAL_SEQUENCE_LSTM"],
        recurrent::lstm,
        "int8 or int16 with an int16 cell; four gates, and no peepholes, projection or layer norm",
    ),
    (
        &["WHILE"],
        loops::unroll,
        "a fixed number of turns, which are unrolled; Keras writes an LSTM or a GRU this way",
    ),
    (&["SVDF"], recurrent::svdf, "int8, with a state of int8 or int16"),
];

/// Of those above, the ones that TFLite Micro lacks.
const NOT_IN_MICRO: [&str; 5] = ["GELU", "REDUCE_PROD", "RELU_0_TO_1", "RELU_N1_TO_1", "TILE"];
/// Those that it has only in float, and those that it lacks on 16-bit values.
const FLOAT_IN_MICRO: [&str; 2] = ["EXP", "LOG"];
const NARROW_IN_MICRO: [&str; 5] =
    ["GATHER", "MIRROR_PAD", "REDUCE_MAX", "RESIZE_BILINEAR", "SPACE_TO_BATCH_ND"];

pub(super) fn is_reshape(name: &str) -> bool {
    ["RESHAPE", "SQUEEZE", "EXPAND_DIMS"].contains(&name)
}

/// Whether the host can run it after a softmax or an argmax.
pub(super) fn may_end_on_host(name: &str) -> bool {
    is_reshape(name) || ["ARG_MAX", "DEQUANTIZE", "QUANTIZE", "SHAPE", "TRANSPOSE"].contains(&name)
}

/// What TFLite Micro would need to run the operator, if it lacks that. Of uint8 it has only the conversions.
pub(super) fn lacking_in_micro(operator: &Operator, tensors: &[Tensor]) -> Option<String> {
    let name = operator.name.as_ref();
    let result = operator.outputs.first().map_or("", |&index| tensors[index].type_name);
    match name {
        _ if NOT_IN_MICRO.contains(&name) => Some(name.into()),
        "QUANTIZE" => None,
        "SLICE" if operator.outputs.iter().any(|&index| tensors[index].open_axes.len() > 1) => {
            Some("SLICE of a varying size".into())
        }
        "FILL" if operator.inputs.iter().flatten().take(1).any(|&index| tensors[index].bytes.is_empty()) => {
            Some("FILL of a computed shape".into())
        }
        "BATCH_MATMUL" => {
            let mut types = operator.inputs.iter().flatten().map(|&index| tensors[index].type_name);
            (types.next() != types.next()).then(|| format!("{name} of two types"))
        }
        _ => {
            let lacks = match result {
                "int16" => FLOAT_IN_MICRO.contains(&name) || NARROW_IN_MICRO.contains(&name),
                "int8" => FLOAT_IN_MICRO.contains(&name),
                _ => result == "uint8",
            };
            lacks.then(|| format!("{result} {name}"))
        }
    }
}

pub(super) fn lower(call: &mut Call) -> Lowered<Vec<Value>> {
    let own = |&(names, handler, _): &(&[&'static str], Handler, _)| {
        Some((*names.iter().find(|&&name| name == call.operator.name)?, handler))
    };
    let (name, handler) = OPERATORS.iter().find_map(own).ok_or("this operator is not supported")?;
    call.name = name;
    // Each layer rounds as its own type does.
    let is_uint8 = call.result().is_ok_and(|result| result.type_name == "uint8");
    call.net.arithmetic = if is_uint8 { Arithmetic::TfliteUint8 } else { Arithmetic::Tflite };
    let values = handler(call)?;
    call.checked(values)
}

pub fn support() -> Vec<Support> {
    let (detector, after_argmax) = tail::OPERATORS.iter().partition(|&&name| name == tail::DETECTOR);
    let on_host = [
        (detector, "on the host; one class for each detection"),
        (after_argmax, "on the host, after an `ARG_MAX`"),
    ];
    let lines = OPERATORS.iter().map(|&(names, _, conditions)| (names.to_vec(), conditions)).chain(on_host);
    lines.map(|(operators, conditions)| Support { operators, conditions }).collect()
}
