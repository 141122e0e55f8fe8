//! The ONNX operators that can be imported. The manual's list is printed from these tables.

use super::call::{Call, Unpacked};
use super::{functions, layers, movement};
use crate::import::{Lowered, Support, Value};

type Handler = fn(&mut Call) -> Lowered<Vec<Value>>;

const OPERATORS: &[(&[&str], Handler, &str)] = &[
    (&["QuantizeLinear"], functions::quantize, "int8 or uint8; one scale for an activation"),
    (
        &["DequantizeLinear"],
        functions::dequantize,
        "weights may have a scale and a zero point for each output channel",
    ),
    (
        &["Conv"],
        layers::conv,
        "1-D or 2-D; any kernel, stride, dilation, padding and groups; constant weights",
    ),
    (
        &["Gemm", "MatMul"],
        layers::matmul,
        "the second operand is one constant matrix; `alpha` and `beta` are 1",
    ),
    (&["MaxPool"], layers::max_pool, "1-D or 2-D; no indices"),
    (&["AveragePool"], layers::average_pool, "1-D or 2-D; no dilation"),
    (&["GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"], layers::reduce, "any constant axes"),
    (
        &["Add", "Sub", "Mul"],
        layers::binary,
        "broadcasting; one operand may be a quantised constant or one float",
    ),
    (&["Div"], layers::binary, "by one constant value, through a table"),
    (&["Relu", "Clip"], functions::clip, "constant bounds; fused into the layer before, or through a table"),
    (&["LeakyRelu", "HardSigmoid", "HardSwish", "Tanh"], functions::activation, "through a table"),
    (&["Sigmoid", "Log"], functions::activation, "through a table, or on the host where it ends the model"),
    (
        &["Softmax", "LogSoftmax"],
        functions::softmax,
        "only at the end of the model, on the host; 8-bit or float",
    ),
    (&["Pad"], movement::pad, "constant mode; any axes"),
    (&["Concat"], movement::concat, "any axis; inputs may be constant and differ in scale"),
    (&["Slice"], movement::slice, "constant bounds; positive steps"),
    (&["Split"], movement::split, "any axis"),
    (&["Gather"], movement::gather, "constant indices, evenly spaced and rising"),
    (&["Resize", "Upsample"], movement::resize, "nearest mode, over rows and columns; no cropping"),
    (
        &["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout"],
        movement::reshape,
        "constant shape",
    ),
    (&["Transpose"], movement::transpose, "folded into its neighbours or the host's steps where possible"),
    (&["SpaceToDepth", "DepthToSpace"], movement::blocks, "as transposes"),
    (
        &["Shape", "Constant", "ConstantOfShape", "Cast", "Floor", "ReduceProd"],
        movement::shape,
        "shape arithmetic, folded on import",
    ),
];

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
            "Gemm" if call.int("transB", 0) != 0 => 0,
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

pub(super) fn lower(call: &mut Call) -> Lowered<Vec<Value>> {
    let (op, domain) = (call.node.op_type.as_str(), call.node.domain.as_str());
    ensure!(
        ["", "ai.onnx", "com.microsoft"].contains(&domain),
        "operators of the domain {domain:?} are not supported"
    );
    let packed = PACKED.iter().find(|packed| packed.name == op);
    let op = packed.map_or(op, |packed| packed.float);
    let known = OPERATORS
        .iter()
        .find_map(|(names, handler, _)| Some((*names.iter().find(|&&name| name == op)?, handler)));
    let (name, handler) = known.ok_or("this operator is not supported")?;
    call.name = name;
    let Some(packed) = packed else { return handler(call) };

    let unpacked = packed.unpack(call)?;
    let target = unpacked.target;
    call.unpacked = Some(unpacked);
    let result = handler(call)?.remove(0).signal()?;
    Ok(vec![call.net().quantize(&result, "QuantizeLinear", target)?.into()])
}

pub fn support() -> Vec<Support> {
    let line = |&(names, _, conditions): &(&[&'static str], Handler, _)| {
        let packed = PACKED.iter().filter(|packed| names.contains(&packed.float)).map(|packed| packed.name);
        Support { operators: names.iter().copied().chain(packed).collect(), conditions }
    };
    OPERATORS.iter().map(line).collect()
}
