"""ONNX models that differ from a plain one in one way. Each must match the runtime or be refused."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import onnx
import onnx_float_steps
import onnx_steps
from case import Case, Tensor
from onnx import AttributeProto, helper
from onnx_net import Net, run
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

WORDS = {
    "approximate": ["tanh"],
    "auto_pad": ["SAME_UPPER", "SAME_LOWER", "VALID"],
    "coordinate_transformation_mode": ["half_pixel_symmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn", "asymmetric"],
    "keep_aspect_ratio_policy": ["not_larger", "not_smaller"],
    "mode": ["linear", "cubic", "reflect", "edge", "wrap", "CRD"],
    "nearest_mode": ["ceil", "floor"],
}
OWN_SCHEMAS = {schema.name: schema for schema in get_all_operator_schema() if schema.domain == "com.microsoft"}
# Newer operator sets add attributes. A model moves to the last in which it is still valid.
OPSETS = (23, 21, 19)


def values_to_try(name: str, kind: int, present: Any) -> list[Any]:
    if kind == AttributeProto.INT:
        return [0, 1, 2, 3, 10, -1] if name in ("output_dtype", "precision", "to", "axis", "opset") else [0, 1, 2]
    if kind == AttributeProto.FLOAT:
        return [0.0, 0.375]
    if kind == AttributeProto.INTS:
        count = len(present) if present else 4 if name == "pads" else 2
        return [[1] * count, [2] * count, [0] * count, list(range(count))[::-1], [1]]
    return list(WORDS.get(name, []))


def attempt(model: Any, feeds: Any) -> Case | None:
    try:
        return run(model.SerializeToString(), feeds)
    except Exception:  # noqa: BLE001  The runtime's errors have no common base.
        return None


def attribute_variants(rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    """Every attribute that the schemas give each operator is left out, and set to a few values."""
    seen = set()
    steps = [(form == "onnx_qoperator", step) for form, step in onnx_steps.FOCUSES + onnx_float_steps.FOCUSES]
    for packed, step in steps:
        net, y = onnx_steps.alone(rng, packed, step)
        model = onnx.load_from_string(net.serialized([y]))
        for version in (*OPSETS, net.opset):
            model.opset_import[0].version = version
            if attempt(model, net.feeds):
                break
        for index, node in enumerate(model.graph.node):
            kind = (node.op_type, tuple(each.s for each in node.attribute if each.name == "mode"))
            if kind in seen or node.op_type == "Constant":
                continue
            seen.add(kind)
            schema = OWN_SCHEMAS[node.op_type] if node.domain else onnx.defs.get_schema(node.op_type, version)
            present = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            for name, attribute in schema.attributes.items():
                kind = cast(Any, attribute.type)
                for number, value in enumerate([None, *values_to_try(name, int(kind), present.get(name))]):
                    variant = onnx.ModelProto()
                    variant.CopyFrom(model)
                    kept = [each for each in node.attribute if each.name != name]
                    variant.graph.node[index].ClearField("attribute")
                    variant.graph.node[index].attribute.extend(kept + [helper.make_attribute(name, value)] if value is not None else kept)
                    if value != present.get(name) and (case := attempt(variant, net.feeds)):
                        yield f"{node.op_type}_{len(seen)}_{name}_{number}", case


Neighbour = Callable[[Net, str], str]


def plain(op: str, *operands: Any, **attributes: Any) -> Neighbour:
    def add(net: Net, name: str) -> str:
        kinds = [np.float32 if isinstance(each, float) else np.int64 for each in operands]
        return net.node(op, [name, *map(net.constant, operands, kinds)], **attributes)

    return add


NEIGHBOURS: dict[str, Neighbour] = {
    "nothing": lambda _, name: name,
    "cast": plain("Cast", to=1),
    "clip": plain("Clip", -1.0, 1.0),
    "wide_clip": plain("Clip", -99.0, 99.0),
    "flatten": plain("Flatten"),
    "identity": plain("Identity"),
    "max_pool": plain("MaxPool", kernel_shape=[1, 1], strides=[1, 2]),
    "relu": plain("Relu"),
    "reshape": plain("Reshape", [0, 0, -1, 1]),
    "slice": plain("Slice", [0], [2], [-1]),
    "transpose": plain("Transpose", perm=[0, 1, 3, 2]),
}
# The ratios of a bias's scale to the product of the other two. Zero stands for a float bias.
BIAS_RATIOS = [1.0, 1.008, 0.992, 1.1, 40.0, 0.0]


def layer_between(net: Net, op: str, before: str, after: str, ratio: float, ending: str) -> Tensor:
    x = net.input(net.fresh([1, 4, 4, 4] if op != "Gemm" or before == "flatten" else [1, 64]))
    y, operands = net.fresh([]), [NEIGHBOURS[before](net, net.real(x))]
    if op in ("Conv", "Gemm"):
        weights = net.rng.integers(-64, 64, [8, 4, 1, 1] if op == "Conv" else [64, 8])
        scale = np.float32(net.weight_scales(x, y.scale, weights, weights.size // 8, 1)[0])
        filters = [net.constant(weights, np.int8), net.constant(scale, np.float32), net.constant(0, np.int8)]
        operands.append(net.node("DequantizeLinear", filters[: 2 if ending == "no_zero_point" else 3]))
        unit = scale * np.float32(x.scale)
        bias = net.rng.uniform(-60, 60, net.one_of([[8], [1, 8], [1]]) if op == "Gemm" else 8) * y.scale
        integers = [net.constant(bias / (unit * (ratio or 1)), np.int32), net.constant(unit * ratio, np.float32)]
        operands.append(net.node("DequantizeLinear", integers) if ratio else net.constant(bias, np.float32))
    elif op in ("Add", "Mul"):
        operands.append(NEIGHBOURS[before](net, net.real(net.input(net.fresh(x.shape)))))
    elif op == "Softmax":
        y = Tensor("", [], float(np.float32(1 / 255)), net.lowest)
    result = NEIGHBOURS[after](net, net.node(op, operands))
    if ending == "retyped":
        net.dtype, y.zero = (np.int8, y.zero - 128) if net.dtype == np.uint8 else (np.uint8, y.zero + 128)
    elif ending == "lowest":
        y.zero = net.lowest
    parts = [net.quantized(result, y).key for _ in range(2 if ending == "twice" else 1)]
    return Tensor(net.node("Concat", parts, axis=1), [], y.scale, y.zero)


def neighbour_variants(rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    """The neighbours, types and bias scales that decide whether the runtime fuses a layer."""
    ways = [(before, "nothing", "once") for before in NEIGHBOURS] + [("nothing", after, "once") for after in NEIGHBOURS]
    ways += [("nothing", "nothing", "twice"), ("nothing", "nothing", "retyped"), ("nothing", "relu", "lowest")]
    ways += [("nothing", "nothing", "no_zero_point")]
    for op, (before, after, ending) in itertools.product(["Conv", "Gemm", "Add", "Mul", "GlobalAveragePool", "Softmax"], dict.fromkeys(ways)):
        has_bias = op in ("Conv", "Gemm")
        for ratio in BIAS_RATIOS if has_bias and before == after == "nothing" else [1.008, 40.0, 0.0] if has_bias else [1.0]:
            net = Net(rng, bool(rng.integers(2)), False)
            net.float_inputs = False
            model = net.serialized([layer_between(net, op, before, after, ratio, ending)])
            if case := attempt(onnx.load_from_string(model), net.feeds):
                yield f"{op}_{before}_{after}_{ending}_{ratio}", case
