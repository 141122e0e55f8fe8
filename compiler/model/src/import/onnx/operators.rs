//! The ONNX operators that can be imported. The manual's list is printed from these tables.

use super::call::{Call, Unpacked};
use super::{arithmetic, functions, movement, pools, quantization, resize, shapes, weighted};
use crate::import::{Lowered, Support, Value};

type Handler = fn(&mut Call) -> Lowered<Vec<Value>>;

const ON_IMPORT: &str = "shape arithmetic, folded on import";

const OPERATORS: &[(&[&str], Handler, &str)] = &[
    (&["QuantizeLinear"], quantization::quantize, "8 or 16 bits, signed or not; one scale for an activation"),
    (
        &["DequantizeLinear"],
        quantization::dequantize,
        "to float32; weights may have a scale and a zero point for each output channel",
    ),
    (
        &["Conv"],
        weighted::conv,
        "1-D or 2-D; any kernel, stride, dilation, padding and groups; constant weights",
    ),
    (&["ConvTranspose"], weighted::conv_transpose, "as `Conv`, with explicit `pads`"),
    (
        &["Gemm", "MatMul"],
        weighted::matmul,
        "`alpha` and `beta` are 1; `MatMul` may multiply two tensors, with batches",
    ),
    (&["MaxPool"], pools::max_pool, "1-D or 2-D; no indices"),
    (&["AveragePool"], pools::average_pool, "1-D or 2-D; no dilation"),
    (
        &["GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax", "ReduceSum"],
        pools::reduce,
        "any constant axes",
    ),
    (
        &["Add", "Sub", "Mul"],
        arithmetic::binary,
        "broadcasting; one operand may be a quantised constant, one float, or a float for each channel",
    ),
    (
        &["Div", "Pow"],
        arithmetic::binary,
        "with one constant value, through a table; a divisor may differ by channel",
    ),
    (&["Max", "Min"], arithmetic::extreme, "two operands, with broadcasting"),
    (&["BatchNormalization"], arithmetic::batch_norm, "in evaluation mode"),
    (&["LayerNormalization"], arithmetic::layer_norm, "constant scale and bias"),
    (&["PRelu"], arithmetic::prelu, "one constant slope, or one for each channel"),
    (&["Relu", "Clip"], functions::clip, "constant bounds; fused into the layer before, or through a table"),
    (
        &["LeakyRelu", "HardSigmoid", "HardSwish", "Tanh", "Abs", "Neg", "Floor"],
        functions::activation,
        "through a table",
    ),
    (
        &["Elu", "Erf", "Exp", "Gelu", "Mish", "Reciprocal", "Softplus", "Sqrt"],
        functions::real_function,
        "through a table",
    ),
    (&["Sigmoid", "Log"], functions::activation, "through a table, or on the host where it ends the model"),
    (
        &["Softmax", "LogSoftmax"],
        functions::softmax,
        "on the host where it ends the model; `Softmax` also inside a network",
    ),
    (&["ArgMax"], functions::arg_max, "only at the end of the model, on the host"),
    (&["Pad"], movement::pad, "constant mode on any axes; reflect and edge modes on rows and columns"),
    (&["Concat"], movement::concat, "any axis; inputs may be constant and differ in scale"),
    (&["Slice"], movement::slice, "constant bounds; positive steps"),
    (&["Split"], movement::split, "any axis"),
    (
        &["Gather"],
        movement::gather,
        "constant indices, evenly spaced and rising; or on the host, an input's tokens in a constant table",
    ),
    (
        &["Resize", "Upsample"],
        resize::resize,
        "over rows and columns, with no cropping; nearest mode, or linear by a whole factor up to 8",
    ),
    (&["Expand", "Tile"], movement::repeat, "constant sizes"),
    (
        &["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout"],
        movement::reshape,
        "constant shape",
    ),
    (&["Transpose"], movement::transpose, "folded into its neighbours or the host's steps where possible"),
    (&["SpaceToDepth", "DepthToSpace"], movement::blocks, "as transposes"),
    (&["Cast"], shapes::cast, "of a constant, or to the type that a tensor already has"),
    (&["Constant"], shapes::constant, ON_IMPORT),
    (&["ConstantOfShape"], shapes::constant_of_shape, ON_IMPORT),
    (&["Shape"], shapes::shape, ON_IMPORT),
    (&["ReduceProd"], shapes::reduce_product, ON_IMPORT),
];

/// The operators that the host can run after a softmax or an argmax.
const MAY_END_ON_HOST: &str = "ArgMax Cast DequantizeLinear Dropout Flatten Identity Log LogSoftmax QLinearSoftmax \
    QuantizeLinear Reshape Shape Softmax Squeeze Transpose Unsqueeze";

/// The operators of ONNX Runtime's own domain, beside the QOperators that the standard lacks.
const ALSO_MICROSOFT: [&str; 3] = ["DequantizeLinear", "Gelu", "QuantizeLinear"];

/// A QOperator: the float operator that it stands for, and where its inputs are.
struct Packed {
    name: &'static str,
    float: &'static str,
    /// The first of the operands. Each is followed by its scale and zero point.
    first: usize,
    /// None if they run to the end.
    operands: Option<usize>,
    bias: Option<usize>,
    result_scale: usize,
}

const fn packed(name: &'static str, float: &'static str, operands: usize) -> Packed {
    Packed { name, float, first: 0, operands: Some(operands), bias: None, result_scale: 3 * operands }
}

const PACKED: &[Packed] = &[
    Packed { bias: Some(8), ..packed("QLinearConv", "Conv", 2) },
    Packed { bias: Some(6), result_scale: 7, ..packed("QGemm", "Gemm", 2) },
    Packed { first: 2, operands: None, ..packed("QLinearConcat", "Concat", 0) },
    packed("QLinearMatMul", "MatMul", 2),
    packed("QLinearAdd", "Add", 2),
    packed("QLinearMul", "Mul", 2),
    packed("QLinearAveragePool", "AveragePool", 1),
    packed("QLinearGlobalAveragePool", "GlobalAveragePool", 1),
    packed("QLinearLeakyRelu", "LeakyRelu", 1),
    packed("QLinearSigmoid", "Sigmoid", 1),
    packed("QLinearSoftmax", "Softmax", 1),
];

impl Packed {
    fn unpack(&self, call: &mut Call) -> Lowered<Unpacked> {
        let weight_axis = match self.float {
            "Conv" => 0,
            "Gemm" if call.flag("transB", false)? => 0,
            _ => -1,
        };
        let positions = (self.first..call.input_count()).step_by(3).take(self.operands.unwrap_or(usize::MAX));
        let mut operands =
            positions.map(|at| call.dequantized(at, weight_axis)).collect::<Lowered<Vec<_>>>()?;
        operands.extend(self.bias.filter(|&at| call.has_input(at)).map(|at| call.value(at)).transpose()?);
        ensure!(call.has_input(self.result_scale), "its result stays in float; it needs an output scale");
        let element =
            operands.iter().find_map(|operand| operand.clone().signal().ok()).map(|signal| signal.element);
        Ok(Unpacked { operands, target: call.encoding(self.result_scale, element)? })
    }
}

/// Whether each tensor that an operator reads is followed by its scale and zero point.
pub(super) fn takes_scales(op: &str) -> bool {
    ["QuantizeLinear", "DequantizeLinear"].contains(&op) || PACKED.iter().any(|packed| packed.name == op)
}

pub(super) fn may_end_on_host(op: &str) -> bool {
    MAY_END_ON_HOST.split(' ').any(|name| name == op)
}

/// The QOperator that `op` is, if any, and its float operator's name and handler.
fn find(op: &str) -> Option<(Option<&'static Packed>, &'static str, Handler)> {
    let packed = PACKED.iter().find(|packed| packed.name == op);
    let op = packed.map_or(op, |packed| packed.float);
    OPERATORS
        .iter()
        .find_map(|&(names, handler, _)| Some((packed, *names.iter().find(|&&name| name == op)?, handler)))
}

pub(super) fn is_supported(op: &str) -> bool {
    find(op).is_some()
}

pub(super) fn lower(call: &mut Call) -> Lowered<Vec<Value>> {
    let (op, domain) = (call.node.op_type.as_str(), call.node.domain.as_str());
    let (packed, name, handler) = find(op).ok_or("this operator is not supported")?;
    let is_known = match domain {
        "" | "ai.onnx" => true,
        "com.microsoft" => packed.is_some() || ALSO_MICROSOFT.contains(&op),
        _ => false,
    };
    ensure!(is_known, "this operator of the domain {domain:?} is not supported");
    call.name = name;
    if let Some(packed) = packed {
        let unpacked = packed.unpack(call)?;
        call.unpack(unpacked)?;
    }
    let mut results = handler(call)?;
    call.check_all_used(results.len())?;
    if let Some(target) = call.packed_target() {
        results[0] = call.net().quantize(&results[0].clone().signal()?, "QuantizeLinear", target)?.into();
    }
    Ok(results)
}

pub fn support() -> Vec<Support> {
    let with_packed = |names: &'static [&'static str]| {
        let packed =
            PACKED.iter().filter(move |packed| names.contains(&packed.float)).map(|packed| packed.name);
        names.iter().copied().chain(packed)
    };
    let line = |rows: &[(&'static [&'static str], Handler, &'static str)]| Support {
        operators: rows.iter().flat_map(|&(names, ..)| with_packed(names)).collect(),
        conditions: rows[0].2,
    };
    OPERATORS.chunk_by(|a, b| a.2 == b.2).map(line).collect()
}
