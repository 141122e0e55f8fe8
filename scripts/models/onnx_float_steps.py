"""The layers that ONNX defines in float, each checked alone against ONNX Runtime and against float64."""

import math
from typing import Any

import numpy as np
from case import Case, Tensor
from onnx_net import Net
from onnx_real import add_real
from onnx_steps import Step, alone, named, window


def floats(net: Net, shape: list[int], low: float, high: float) -> str:
    return net.constant(net.rng.uniform(low, high, shape), np.float32)


def weights_and_bias(net: Net, x: Tensor, y: Tensor, shape: list[int], axis: int) -> list[str]:
    """The bias has a scale of its own, so that it falls between the steps of the sums."""
    weights, outputs = net.rng.integers(-127, 128, shape), shape[axis]
    scales = net.weight_scales(x, y.scale * net.one_of([1, 8]), weights, weights.size // outputs, outputs)
    filters = [net.constant(weights, np.int8), net.constant(scales, np.float32)]
    bias = [net.constant(net.rng.integers(-999, 999, y.shape[1]), np.int32), net.constant(y.scale / 27, np.float32)]
    return [net.node("DequantizeLinear", filters, axis=axis), net.node("DequantizeLinear", bias)]


def own_bias(net: Net, x: Tensor) -> Tensor:
    sizes, attributes = window(net, x, True)
    y = net.fresh([1, net.within(1, 9), *sizes])
    operands = weights_and_bias(net, x, y, [y.shape[1], x.shape[1], *attributes["kernel_shape"]], 0)
    return net.quantized(net.node("Conv", [net.real(x), *operands], **attributes), y)


def conv_transpose(net: Net, x: Tensor) -> Tensor:
    kernel, strides, dilations = net.pair(1, 4), net.pair(1, 3), net.pair(1, 2)
    pads, extra = [net.within(0, size - 1) // 2 for size in kernel * 2], [net.within(0, each - 1) for each in strides]
    y = net.fresh([1, net.within(1, 5), 0, 0])
    operands = weights_and_bias(net, x, y, [x.shape[1], y.shape[1], *kernel], 1)
    attributes: dict[str, Any] = {"strides": strides, "dilations": dilations, "pads": pads, "output_padding": extra}
    return net.quantized(net.node("ConvTranspose", [net.real(x), *operands], **attributes), y)


def batch_norm(net: Net, x: Tensor) -> Tensor:
    bounds = [(-2.0, 2.0), (-1.0, 1.0), (-1.0, 1.0), (0.05, 2.0)]
    operands = [net.real(x), *(floats(net, x.shape[1:2], *each) for each in bounds)]
    operands[0] = net.node("Relu", operands[:1]) if net.chance() else operands[0]
    return net.quantized(net.node("BatchNormalization", operands, epsilon=0.01), net.fresh(x.shape))


def per_channel(op: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        operands = [net.real(x), floats(net, [x.shape[1], 1, 1], -0.5 if op == "PRelu" else 0.3, 1.5)]
        return net.quantized(net.node(op, operands[:: -1 if op == "Sub" and net.chance() else 1]), net.fresh(x.shape))

    return named(op, step)


def quantised_slopes(net: Net, x: Tensor) -> Tensor:
    stored = net.constant(net.rng.integers(-128, 128, [x.shape[1], 1, 1]), np.int8)
    slopes = net.node("DequantizeLinear", [stored, net.constant(0.007, np.float32), net.constant(-50, np.int8)])
    return net.quantized(net.node("PRelu", [net.real(x), slopes]), net.fresh(x.shape))


def function(op: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        net.opset, real = 20, net.real(x)
        if op in ("Sqrt", "Reciprocal", "Pow"):
            real = net.node("Clip", [real, net.constant(0.25, np.float32)])
        others = [net.constant(1.5, np.float32)] * (op == "Pow")
        return net.quantized(net.node(op, [real, *others]), net.fresh(x.shape, 0.02))

    return named(op, step)


def source(net: Net, x: Tensor) -> str:
    """Dequantised values, or a function of them that has no quantiser."""
    real = net.real(x)
    return net.node("HardSwish", [real]) if net.chance() else real


def average_pool(net: Net, x: Tensor) -> Tensor:
    kernel = net.pair(1, 3)
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": net.pair(1, 2), "count_include_pad": 1}
    attributes["pads"] = [net.within(0, size - 1) for size in kernel * 2]
    y = Tensor("", [], net.one_of([x.scale, net.near(x.scale)]), x.zero)
    return net.quantized(net.node("AveragePool", [source(net, x)], **attributes), y)


def overhanging_pool(net: Net, x: Tensor) -> Tensor:
    """Flatten keeps the runtime from fusing it, which would change the last windows' divisor."""
    net.opset = 19
    attributes: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}
    pooled = net.node("AveragePool", [net.real(x)], count_include_pad=net.within(0, 1), **attributes)
    return net.quantized(net.node("Flatten", [pooled]), x)


def reduce_mean(net: Net, x: Tensor) -> Tensor:
    axes = net.one_of([[2, 3], [1], [3]])
    y = net.fresh([], x.scale / math.prod(x.shape[axis] for axis in axes) ** 0.5)
    return net.quantized(net.node("ReduceMean", [source(net, x)], axes=axes, keepdims=net.within(0, 1)), y)


def reduce_sum(net: Net, x: Tensor) -> Tensor:
    axes = net.constant(net.one_of([[2, 3], [1], [3]]))
    return net.quantized(net.node("ReduceSum", [net.real(x), axes]), net.fresh([], 3 * x.scale))


def layer_norm(net: Net, x: Tensor) -> Tensor:
    axis = net.one_of([-1, -1, 2])
    parameters = [floats(net, x.shape[axis:], *bounds) for bounds in [(-2.0, 2.0), (-1.0, 1.0)]]
    return net.quantized(net.node("LayerNormalization", [net.real(x), *parameters], axis=axis), net.fresh([], 0.03))


def inner_softmax(net: Net, x: Tensor) -> Tensor:
    """The padding, of nothing, makes it a layer of the NPU and keeps the runtime from fusing it."""
    padded = net.node("Pad", [net.node("Softmax", [net.real(x)], axis=net.one_of([1, -1])), net.constant([0] * 8)])
    return net.quantized(padded, Tensor("", [], net.near(1 / 255), net.lowest))


def bilinear(net: Net, x: Tensor) -> Tensor:
    mode = net.one_of(["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
    ends = int(mode == "align_corners")
    sizes = x.shape[:2] + [(size - ends) * net.one_of([2, 3, 4, 5, 8]) + ends for size in x.shape[2:]]
    resized = net.node("Resize", [net.real(x), "", "", net.constant(sizes)], mode="linear", coordinate_transformation_mode=mode)
    return net.quantized(resized, net.one_of([x, net.fresh([], x.scale)]))


STEPS: list[Step] = [own_bias, conv_transpose, batch_norm, average_pool, overhanging_pool, reduce_mean, bilinear]
STEPS += [reduce_sum, layer_norm, inner_softmax, quantised_slopes]
STEPS += map(per_channel, ["Add", "Sub", "Mul", "Div", "PRelu"])
STEPS += map(function, ["Elu", "Erf", "Exp", "Gelu", "Mish", "Pow", "Reciprocal", "Softplus", "Sqrt"])
FOCUSES = [("onnx_float", step) for step in STEPS]


def case(rng: np.random.Generator, _form: str, focus: Step) -> Case:
    net, y = alone(rng, False, focus)
    return add_real(net.case([y]))
