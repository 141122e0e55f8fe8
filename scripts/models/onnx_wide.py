"""ONNX layers on 16-bit values. The runtime computes each in float, so each is checked alone."""

import math
from typing import Any

import numpy as np
import onnx_float_steps
import onnx_steps as steps
from case import Case, Tensor
from onnx_net import Net
from onnx_real import add_real
from onnx_steps import Step, binary, function


def gemm(net: Net, x: Tensor) -> Tensor:
    depth, y = math.prod(x.shape), net.fresh([1, net.within(1, 20)])
    operands = onnx_float_steps.weights_and_bias(net, x, y, [y.shape[1], depth], 0)
    return net.quantized(net.node("Gemm", [net.node("Flatten", [net.real(x)]), *operands], transB=1), y)


def through_8_bits(net: Net, x: Tensor) -> Tensor:
    # An odd ratio has no ties, at which a step of 8 bits could go either way.
    narrow: list[Any] = [net.constant(257 * x.scale, np.float32), net.constant(-7, np.int8)]
    real = net.node("DequantizeLinear", [net.node("QuantizeLinear", [net.real(x), *narrow]), *narrow])
    return net.quantized(net.node("Relu", [real]), net.fresh(x.shape, x.scale))


def real_function(op: str) -> Step:
    """These are also held to their float64 values."""

    def step(net: Net, x: Tensor) -> Tensor:
        net.opset = 20
        if op in ("Sqrt", "Log", "Reciprocal", "Pow"):
            positive = [np.maximum(net.values(x.shape), net.lowest + 1) for _ in net.feeds]
            x = Tensor(x.key, x.shape, x.scale, net.lowest)
            for feed, values in zip(net.feeds, positive, strict=True):
                feed[0] = values
        others = [net.constant(1.5, np.float32)] * (op == "Pow")
        y = net.fresh(x.shape, 2**-15 if op in ("Sigmoid", "Tanh", "Erf") else x.scale)
        return net.quantized(net.node(op, [net.real(x), *others]), y)

    return steps.named(op, step)


FUNCTIONS = ["Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Elu", "Erf", "Exp", "Gelu", "Mish", "Softplus"]
REAL: list[Step] = [*map(real_function, [*FUNCTIONS, "Sqrt", "Log", "Reciprocal", "Pow"])]
REAL += [steps.product, onnx_float_steps.bilinear, onnx_float_steps.per_channel("PRelu")]
STEPS: list[Step] = [onnx_float_steps.own_bias, onnx_float_steps.conv_transpose, gemm, through_8_bits]
STEPS += [steps.max_pool, steps.average_pool, steps.global_average_pool, steps.reduce_mean, steps.reduce_max]
STEPS += [steps.pad, steps.concat, steps.slices, steps.resize, steps.transpose, steps.dequantize, steps.softmax]
STEPS += [*map(binary, ["Add", "Sub", "Mul", "Max", "Min"]), *map(function, ["Relu", "Clip", "Div", "LeakyRelu", "Neg"])]
FOCUSES = [("onnx_16_bits", step) for step in STEPS + REAL]


def case(rng: np.random.Generator, _form: str, focus: Step) -> Case:
    net = Net(rng, bool(rng.integers(2)), False)
    net.widen()
    net.float_inputs &= focus not in REAL
    made = net.case([focus(net, net.input(net.fresh([1, net.within(2, 6), *net.pair(4, 8)])))])
    # This counts only if pecring names a layer that is defined in float.
    made.tolerance = 1.01
    return add_real(made) if focus in REAL else made
