"""Random ONNX networks. A step takes an NCHW image and, unless it ends the network, gives one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from case import Case, Tensor, slide
from onnx import TensorProto, helper
from onnx_net import FLOAT_SUMS, Net, session

Step = Callable[[Net, Tensor], Tensor]


def window(net: Net, x: Tensor, dilates: bool) -> tuple[list[int], dict[str, Any]]:
    """The output's spatial sizes, and the attributes."""
    sizes = x.shape[2:]
    kernel, strides = [net.within(1, min(4, size + 1)) for size in sizes], [net.within(1, 3) for _ in sizes]
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": strides}
    if net.chance(0.3) and all(k >= s for k, s in zip(kernel, strides, strict=True)):
        attributes["auto_pad"] = net.one_of(["SAME_UPPER", "SAME_LOWER"])
        return [-(-size // stride) for size, stride in zip(sizes, strides, strict=True)], attributes
    dilations = [net.within(1, 2) if dilates and 2 * k <= size else 1 for k, size in zip(kernel, sizes, strict=True)]
    before = [net.within(max(0, k - size), k - 1) for k, size in zip(kernel, sizes, strict=True)]
    after = [net.within(0, k - 1) for k in kernel]
    attributes |= {"pads": before + after} | ({"dilations": dilations} if dilates else {})
    padded = map(sum, zip(sizes, before, after, strict=True))
    return [slide(*axis) for axis in zip(padded, kernel, strides, dilations, strict=True)], attributes


def weighted(net: Net, op: str, x: Tensor, y: Tensor, shape: list[int], axis: int, **attributes: Any) -> Tensor:
    """A layer whose output channels are on `axis` of its weights."""
    # Without VNNI, ONNX Runtime saturates pairs of products unless weights have seven bits.
    weights, outputs = net.rng.integers(-64, 64, shape), shape[axis]
    kind, zero = (np.uint8, net.zero()) if net.dtype == np.uint8 and net.chance() else (np.int8, 0)
    per_channel = net.chance(0.7)
    scales = np.array(net.weight_scales(x, y.scale, weights, weights.size // outputs, outputs), np.float32)
    scale, zeros = (scales, [zero] * outputs) if per_channel else (scales[0], zero)
    filters = [net.constant(weights + zero, kind), net.constant(scale, np.float32), net.constant(zeros, kind)]
    bias = [net.constant(net.rng.integers(-2000, 2000, outputs), np.int32)] * (op != "MatMul" and net.chance(0.8))
    if net.packed:
        rest = [*(bias or [""]), *net.scaling(y)] if op == "Gemm" else net.scaling(y) + bias
        key = net.node("QGemm" if op == "Gemm" else "QLinear" + op, net.triple(x) + filters + rest, **attributes)
        return Tensor(key, y.shape, y.scale, y.zero)
    bias = [
        net.node("DequantizeLinear", [name, net.constant(scale * np.float32(x.scale), np.float32)], axis=0)
        for name in bias
    ]
    result = net.node(op, [net.real(x), net.node("DequantizeLinear", filters, axis=axis), *bias], **attributes)
    if net.chance(0.3):
        result, y.zero = net.node("Relu", [result]), net.lowest
    return net.quantized(result, y)


def conv(net: Net, x: Tensor) -> Tensor:
    (sizes, attributes), channels = window(net, x, True), x.shape[1]
    groups = net.one_of([1, channels, *(n for n in (1, 2, 3) if channels % n == 0)])
    y = net.fresh([1, groups * net.within(1, max(1, 18 // groups)), *sizes])
    shape = [y.shape[1], channels // groups, *attributes["kernel_shape"]]
    return weighted(net, "Conv", x, y, shape, 0, group=groups, **attributes)


def conv_1d(net: Net, x: Tensor) -> Tensor:
    y = net.one_of([conv, conv, max_pool])(net, reshape(net, x, [1, x.shape[1], math.prod(x.shape[2:])]))
    return net.move("Unsqueeze", y, [*y.shape, 1], [net.constant([-1])])


def gemm(net: Net, x: Tensor) -> Tensor:
    depth, y, transposed = math.prod(x.shape), net.fresh([1, net.within(1, 40)]), net.within(0, 1)
    shape = [y.shape[1], depth] if transposed else [depth, y.shape[1]]
    y = weighted(net, "Gemm", net.move("Flatten", x, [1, depth]), y, shape, 1 - transposed, transB=transposed)
    return reshape(net, y, [*y.shape, 1, 1])


def matmul(net: Net, x: Tensor) -> Tensor:
    y = net.fresh([*x.shape[:3], net.within(1, 12)])
    return weighted(net, "MatMul", x, y, [x.shape[3], y.shape[3]], 1)


def product(net: Net, x: Tensor) -> Tensor:
    other = net.input(net.fresh([1, net.one_of([1, x.shape[1]]), x.shape[3], net.within(1, 9)]))
    y = net.fresh([*x.shape[:3], other.shape[3]], 100 * net.fine * x.scale * other.scale * x.shape[3] ** 0.5)
    return net.layer("MatMul", [x, other], y)


def max_pool(net: Net, x: Tensor) -> Tensor:
    sizes, attributes = window(net, x, True)
    if len(sizes) == 2 and min(x.shape[2:]) > 2 and net.chance(0.3):
        sizes, attributes = (
            [size // 2 for size in x.shape[2:]],
            {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1},
        )
    return net.move("MaxPool", x, [*x.shape[:2], *sizes], **attributes)


def average_pool(net: Net, x: Tensor) -> Tensor:
    sizes, attributes = window(net, x, False)
    y = net.fresh([*x.shape[:2], *sizes], x.scale)
    y.scale = net.one_of([x.scale, y.scale, y.scale])
    return net.layer("AveragePool", [x], y, count_include_pad=net.within(0, 1), **attributes)


def global_average_pool(net: Net, x: Tensor) -> Tensor:
    y = net.fresh([*x.shape[:2], 1, 1], x.scale / 2)
    return (
        net.layer("GlobalAveragePool", [x], y)
        if net.chance()
        else net.layer("AveragePool", [x], y, kernel_shape=x.shape[2:])
    )


def reduce_mean(net: Net, x: Tensor) -> Tensor:
    return net.layer("ReduceMean", [x], net.fresh([*x.shape[:2], 1, 1], x.scale / 2), False, axes=[2, 3])


def reduce_max(net: Net, x: Tensor) -> Tensor:
    axes = net.one_of([[2, 3], [1], [2]])
    y = net.fresh([1 if axis in axes else size for axis, size in enumerate(x.shape)], x.scale)
    return (
        net.layer("GlobalMaxPool", [x], y, False)
        if len(axes) == 2
        else net.layer("ReduceMax", [x], y, False, axes=axes)
    )


def binary(op: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        shape = net.one_of([x.shape, x.shape, [x.shape[1], 1, 1], [1], [net.one_of([1, size]) for size in x.shape]])
        other = net.fresh(shape, x.scale * net.one_of([0.3, 1, 3]))
        if net.chance():
            other = net.input(other)
        else:
            other.key = net.constant(net.values(shape), net.dtype)
        y = net.fresh(x.shape, 128 * x.scale * other.scale if op == "Mul" else x.scale + other.scale)
        return net.layer(op, net.one_of([[x, other], [other, x]]), y, op in ("Add", "Mul"))

    return named(op, step)


def function(op: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        y = net.fresh(x.shape, 1 / 128 if op in ("Sigmoid", "HardSigmoid", "Tanh") else x.scale)
        if op in ("Clip", "Div"):
            bounds = [-net.near(1), net.near(2)] if op == "Clip" else [net.near(1)]
            return net.quantized(net.node(op, [net.real(x), *(net.constant(bound, np.float32) for bound in bounds)]), y)
        slope: dict[str, Any] = {"alpha": net.near(0.2)} if op in ("LeakyRelu", "HardSigmoid") else {}
        return net.layer(op, [x], y, op in ("Sigmoid", "LeakyRelu"), **slope)

    return named(op, step)


def swish(net: Net, x: Tensor) -> Tensor:
    """Several float operators between one pair of conversions."""
    real = net.real(x)
    gate = net.node("Clip", [net.node("Add", [real, net.constant(3, np.float32)]), net.constant(0, np.float32)])
    return net.quantized(net.node("Mul", [real, gate]), net.fresh(x.shape, 4 * x.scale))


def requantize(net: Net, x: Tensor) -> Tensor:
    return net.quantized(net.real(x), net.fresh(x.shape, x.scale))


def pad(net: Net, x: Tensor) -> Tensor:
    before, after = ([0, net.one_of([0, 0, 2]), *net.pair(0, 2)] for _ in range(2))
    shape = list(map(sum, zip(x.shape, before, after, strict=True)))
    value = net.constant(x.zero, net.dtype) if net.packed else net.constant(net.one_of([0, net.near(0.5)]), np.float32)
    return net.move("Pad", x, shape, [net.constant(before + after), value])


def mirror_pad(net: Net, x: Tensor) -> Tensor:
    before, after = ([0, 0, *(net.within(0, min(2, size - 1)) for size in x.shape[2:])] for _ in range(2))
    shape = list(map(sum, zip(x.shape, before, after, strict=True)))
    return net.move("Pad", x, shape, [net.constant(before + after)], mode=net.one_of(["reflect", "edge"]))


def repeat(net: Net, x: Tensor) -> Tensor:
    if net.chance():
        copies = [1, *(net.within(1, 2) for _ in range(3))]
        return net.move("Tile", x, [size * more for size, more in zip(x.shape, copies, strict=True)], [net.constant(copies)])
    row = net.move("Gather", x, [*x.shape[:2], 1, x.shape[3]], [net.constant([0])], axis=2)
    return net.move("Expand", row, [*x.shape[:2], 3, x.shape[3]], [net.constant([3, 1])])


def retype(net: Net, x: Tensor) -> Tensor:
    """From int8 to uint8 or back, so that one network adds and multiplies in both."""
    real = net.node("Tanh", [net.real(x)])
    net.dtype, net.lowest = (np.int8, -128) if net.dtype == np.uint8 else (np.uint8, 0)
    return net.quantized(real, net.fresh(x.shape, 0.01))


def embed(net: Net, x: Tensor) -> Tensor:
    name, rows = f"input{len(net.inputs)}", net.fresh(x.shape, x.scale)
    net.inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, x.shape[:3]))
    for feed in net.feeds:
        feed.append(net.rng.integers(0, 9, x.shape[:3]))
    rows.key = net.constant(net.values([9, x.shape[3]]), net.dtype)
    return net.layer("Add", [x, net.move("Gather", rows, x.shape, [name])], net.fresh(x.shape, 2 * x.scale))


def no_ops(net: Net, x: Tensor) -> Tensor:
    """What PyTorch's exporter leaves between a quantiser and the next dequantiser."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(net.dtype))
    real = net.real(Tensor(net.node("Cast", [x.key], to=kind), x.shape, x.scale, x.zero))
    return net.quantized(net.node("Abs", [net.node("Dropout", [net.node("Cast", [real], to=1)])]), x)


def concat(net: Net, x: Tensor) -> Tensor:
    axis, shape = net.one_of([1, 1, 2, -1]), list(x.shape)
    shape[axis] = net.within(1, 4)
    parts = [x, net.input(net.fresh(shape, x.scale))]
    shape[axis] += x.shape[axis]
    y = net.fresh(shape, x.scale)
    if not net.packed:
        return net.layer("Concat", parts, y, axis=axis)
    y.key = net.node("QLinearConcat", net.scaling(y) + net.triple(parts[0]) + net.triple(parts[1]), axis=axis)
    return y


def slices(net: Net, x: Tensor) -> Tensor:
    starts = [net.within(0, (size - 1) // 2) - net.one_of([0, size]) for size in x.shape[1:]]
    ends, steps = [net.one_of([size, 2**63 - 1]) for size in x.shape[1:]], [net.within(1, 3) for _ in range(3)]
    shape = [len(range(size)[start::step]) for size, start, step in zip(x.shape[1:], starts, steps, strict=True)]
    return net.move("Slice", x, [1, *shape], [net.constant(values) for values in (starts, ends, [1, 2, -1], steps)])


def split(net: Net, x: Tensor) -> Tensor:
    axis = net.within(1, 3)
    sizes = [size for size in (x.shape[axis] // 3, x.shape[axis] - x.shape[axis] // 3) if size]
    shape = [*x.shape[:axis], sizes[-1], *x.shape[axis + 1 :]]
    return net.move("Split", x, shape, [net.constant(sizes)], outputs=len(sizes), axis=axis)


def gather(net: Net, x: Tensor) -> Tensor:
    row = net.move("Gather", x, [*x.shape[:2], x.shape[3]], [net.constant(-1)], axis=2)
    column = net.move("Unsqueeze", row, [*row.shape, 1, 1], [net.constant([3, 4])])
    return net.move("Squeeze", column, column.shape[:4], [net.constant([4])])


def resize(net: Net, x: Tensor) -> Tensor:
    modes = {
        "coordinate_transformation_mode": net.one_of(
            ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
        ),
        "nearest_mode": net.one_of(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    }
    scales = [1, 1, net.one_of([1, 1.5, 2]), net.one_of([1.25, 2, 3])]
    shape, given = (
        [int(size * scale) for size, scale in zip(x.shape, scales, strict=True)],
        [net.constant(scales, np.float32)],
    )
    if net.chance():
        shape = x.shape[:2] + net.pair(1, 14)
        given = ["", net.constant(shape)]
    return net.move("Resize", x, shape, ["", *given], **modes)


def reshape(net: Net, x: Tensor, shape: list[int]) -> Tensor:
    return net.move("Reshape", x, shape, [net.constant([0, *shape[1:-1], -1])])


def transpose(net: Net, x: Tensor) -> Tensor:
    order = [0, *map(int, net.rng.permutation([1, 2, 3]))]
    y = net.move("Transpose", x, [x.shape[axis] for axis in order], perm=order)
    return reshape(net, y, x.shape) if net.chance() else y


def blocks(net: Net, x: Tensor) -> Tensor:
    _, channels, height, width = x.shape
    if height % 2 == width % 2 == 0:
        return net.layer(
            "SpaceToDepth", [x], net.fresh([1, 4 * channels, height // 2, width // 2], x.scale), False, blocksize=2
        )
    x = weighted(net, "Conv", x, net.fresh([1, 12, height, width]), [12, channels, 1, 1], 0)
    y = net.fresh([1, 3, 2 * height, 2 * width], x.scale)
    return net.layer("DepthToSpace", [x], y, False, blocksize=2, mode=net.one_of(["DCR", "CRD"]))


def shape_arithmetic(net: Net, x: Tensor) -> Tensor:
    """Swaps the rows and columns of a shape, with the operators that PyTorch's exporter leaves."""
    shape = net.node("Shape", [x.key])
    width = net.node(
        "Unsqueeze", [net.node("Gather", [shape, net.node("Constant", [], value_int=3)]), net.constant([0])]
    )
    pixels = net.node("ReduceProd", [net.node("Shape", [x.key], start=2)])
    height = net.node("Floor", [net.node("Div", [net.node("Cast", [pixels], to=1), net.node("Cast", [width], to=1)])])
    zero = net.node("Cast", [net.node("ConstantOfShape", [net.constant([2])])], to=7)
    sizes = net.node("Concat", [zero, net.node("Identity", [width]), net.node("Cast", [height], to=7)], axis=0)
    return net.move("Reshape", x, [*x.shape[:2], x.shape[3], x.shape[2]], [sizes])


def softmax(net: Net, x: Tensor) -> Tensor:
    y = Tensor("", x.shape, float(np.float32(net.one_of([1 / 255, 1 / 254]))), net.lowest)
    opset: dict[str, Any] = {"opset": 13} if net.packed else {}
    return net.layer("Softmax", [x], y, axis=net.one_of([1, -1]), **opset)


def tied_softmax(net: Net, x: Tensor) -> Tensor:
    """Several equal maxima put results on ties, which show the precision of the runtime's division."""
    return softmax(net, net.quantized(net.node("Mul", [net.real(x), net.constant(9 / x.scale, np.float32)]), net.fresh(x.shape, 0.2)))


def resample(net: Net, x: Tensor) -> Tensor:
    """The columns keep their number, and some of them still move."""
    scales = net.constant([1, 1, 2, 1 + 0.9 / x.shape[3]], np.float32)
    return net.move("Resize", x, [*x.shape[:2], 2 * x.shape[2], x.shape[3]], ["", scales], nearest_mode="floor")


def arg_max(net: Net, x: Tensor) -> Tensor:
    attributes = {"axis": net.within(1, 3), "keepdims": net.within(0, 1), "select_last_index": net.within(0, 1)}
    return Tensor(net.node("ArgMax", [net.real(x)], 1, **attributes), [], 0.0, 0)


def dequantize(net: Net, x: Tensor) -> Tensor:
    return net.as_float(net.real(x), x.shape)


def float_tail(net: Net, x: Tensor) -> Tensor:
    name = net.real(x)
    for op in net.one_of([["Softmax"], ["LogSoftmax"], ["Softmax", "Log"], ["Sigmoid"], ["Tanh"]]):
        name = net.node(op, [name], axis=1) if "Softmax" in op else net.node(op, [name])
    return net.as_float(name, x.shape)


def named(name: str, step: Step) -> Step:
    step.__name__ = name.lower()
    return step


BODY: list[Step] = [conv, conv, conv, conv_1d, gemm, matmul, max_pool, global_average_pool, reduce_max, swish]
BODY += [pad, concat, slices, split, gather, resize, transpose, blocks, shape_arithmetic, requantize]
BODY += [product, mirror_pad, repeat, retype, embed, no_ops]
BODY += map(binary, ["Add", "Sub", "Mul", "Max", "Min"])
BODY += map(function, ["Relu", "Clip", "Div", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Neg", "Floor"])
# The two means may be a step off, which a later layer could magnify.
ENDS: list[Step] = [average_pool, reduce_mean, softmax, tied_softmax, resample, arg_max, dequantize, float_tail]
FOCUSES = [(form, step) for form in ("onnx_qdq", "onnx_qoperator") for step in dict.fromkeys(BODY + ENDS)]


def case(rng: np.random.Generator, form: str, focus: Step) -> Case:
    net = Net(rng, bool(rng.integers(2)), form == "onnx_qoperator")
    x = net.input(net.fresh([1, net.within(1, 18), *net.pair(2, 12)], net.one_of([0.01, 0.04, 0.15])))
    outputs = []
    for _ in range(net.within(0, 3)):
        x = net.one_of(BODY)(net, x)
        outputs += [x] * net.chance(0.3)
    # Two quantisers in a row can leave a layer in float, whose ties a later layer would magnify.
    if net.nodes and session(net.serialized([x]))[1] & FLOAT_SUMS:
        return case(rng, form, focus)
    return net.case([focus(net, x), *outputs])


def alone(rng: np.random.Generator, packed: bool, step: Step) -> tuple[Net, Tensor]:
    """A network of one step on an 8-bit input, and its result."""
    net = Net(rng, bool(rng.integers(2)), packed)
    net.float_inputs = False
    return net, step(net, net.input(net.fresh([1, net.within(2, 6), *net.pair(4, 8)])))
