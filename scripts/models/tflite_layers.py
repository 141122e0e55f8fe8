"""The steps of random TFLite networks that compute."""

import math
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from case import Tensor, slide
from tflite_moves import reshape
from tflite_net import Net, Step, named


def window(net: Net, x: Tensor, dilates: bool) -> tuple[list[int], list[int], dict[str, Any]]:
    """A kernel, the output's rows and columns, and the options."""
    kernel, stride, dilation = net.pair(1, 4), net.pair(1, 3), net.pair(1, 2 if dilates else 1)
    size = [slide(*axis) for axis in zip(x.shape[1:3], kernel, stride, dilation, strict=True)]
    valid = min(size) > 0 and net.chance()
    options = {"padding": int(valid), "strideH": stride[0], "strideW": stride[1]}
    options["fusedActivationFunction"] = net.one_of([0, 0, 1, 2, 3])
    if dilates:
        options |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
    return kernel, size if valid else [-(-x.shape[1 + axis] // stride[axis]) for axis in (0, 1)], options


def weighted(net: Net, x: Tensor, y: Tensor, shape: list[int], axis: int, per_channel: bool = True) -> list[Tensor]:
    """The input, weights and bias of a layer whose output channels are on `axis` of the weights."""
    weights, outputs, unsigned = net.values(shape), shape[axis], net.dtype == np.uint8
    if net.fine > 1:
        weights = (weights >> 8).astype(np.int8)
    count = outputs if per_channel and not unsigned and net.chance(0.7) else 1
    scales = net.weight_scales(x, y.scale, weights, weights.size // outputs, count)
    sums = net.rng.integers(-3000 * net.fine, 3000 * net.fine, outputs)
    if net.fine > 1 and count > 1:
        # Training can leave a channel with tiny weights, and so with a bias of more than 32 bits.
        scales[0], sums[0] = scales[0] / 2**18, sums[0] << 18
    bias = net.constant(sums.astype(np.int32 if net.fine == 1 else np.int64), [x.scale * s for s in scales])
    return [x, net.constant(weights, scales, net.zero() if unsigned else 0, axis), bias]


def conv(net: Net, x: Tensor) -> Tensor:
    kernel, size, options = window(net, x, True)
    groups = net.one_of([1, *(n for n in (1, 2, 3) if x.shape[3] % n == 0)])
    y = net.fresh([1, *size, groups * net.within(1, 18)])
    inputs = weighted(net, x, y, [y.shape[3], *kernel, x.shape[3] // groups], 0)
    return net.op("CONV_2D", inputs, y, options="Conv2D", **options)


def depthwise(net: Net, x: Tensor) -> Tensor:
    (kernel, size, options), multiplier = window(net, x, True), net.one_of([1, 1, 2, 3])
    y = net.fresh([1, *size, x.shape[3] * multiplier])
    inputs = weighted(net, x, y, [1, *kernel, y.shape[3]], 3)
    return net.op("DEPTHWISE_CONV_2D", inputs, y, options="DepthwiseConv2D", depthMultiplier=multiplier, **options)


def compressed(name: str) -> Step:
    """A convolution, a depthwise one or a dense layer whose weights are int4, 2:4 or zero in blocks."""

    def step(net: Net, x: Tensor) -> Tensor:
        x = net.one_of([conv, depthwise, fully_connected] if name == "int4" else [conv])(net, x)
        layer = next(op for op in reversed(net.graph.operators) if len(op.inputs) == 3)
        tensor = net.graph.tensors[layer.inputs[1]]
        buffer = net.buffers[tensor.buffer]
        weights = buffer.data.view(np.int8).copy()
        if name == "int4":
            # Two to a byte, the first in the low half. Larger scales keep the outputs in their range.
            nibbles = np.pad(weights >> 4 & 15, (0, weights.size % 2)).view(np.uint8)
            tensor.type, weights = schema.TensorType.INT4, nibbles[0::2] | nibbles[1::2] << 4
            for scaling in (net.graph.tensors[key].quantization for key in layer.inputs[1:]):
                # TFLite Micro refuses a dense layer of int4 with a scale for each channel.
                count = 1 if len(tensor.shape) == 2 else len(scaling.scale)
                scaling.scale, scaling.zeroPoint = [16 * scale for scale in scaling.scale[:count]], [0] * count
        elif name == "two_of_four":
            for start in range(0, weights.size - 3, 4):
                weights[start + net.rng.choice(4, 2, replace=False)] = 0
        else:
            filters = weights.reshape(tensor.shape[0], -1)
            for start in range(0, len(filters), 16):
                filters[start : start + 16, net.rng.random(filters.shape[1]) < 0.75] = 0
        buffer.data = weights.view(np.uint8)
        return x

    return named(f"{name}_weights", step)


def transposed_conv(net: Net, x: Tensor) -> Tensor:
    kernel, stride, valid = net.pair(1, 4), net.pair(1, 3), net.within(0, 1)
    size = [x.shape[1 + axis] * stride[axis] + valid * max(0, kernel[axis] - stride[axis]) for axis in (0, 1)]
    y = net.fresh([1, *size, net.within(1, 6)])
    _, weights, bias = weighted(net, x, y, [y.shape[3], *kernel, x.shape[3]], 0)
    options = {"padding": valid, "strideH": stride[0], "strideW": stride[1], "fusedActivationFunction": net.within(0, 1)}
    return net.op("TRANSPOSE_CONV", [net.integers(y.shape), weights, x, bias], y, options="TransposeConv", **options)


def conv_1d(net: Net, x: Tensor) -> Tensor:
    row = reshape(net, x, [1, x.shape[1] * x.shape[2], x.shape[3]])
    y = conv(net, net.op("EXPAND_DIMS", [row, net.integers(1)], net.like(x, [1, *row.shape])))
    row = net.op("SQUEEZE", [y], net.like(y, y.shape[1:]), options="Squeeze", squeezeDims=[1])
    return reshape(net, row, y.shape)


def batched_dilation(net: Net, x: Tensor) -> Tensor:
    """A dilated 3x3 convolution, as the converter writes it."""
    block = net.pair(2, 3)
    extra = [-size % step for size, step in zip(x.shape[1:3], block, strict=True)]
    sizes = [(size + more) // step for size, more, step in zip(x.shape[1:3], extra, block, strict=True)]
    pads, crops = [[step, step + more] for step, more in zip(block, extra, strict=True)], [[0, more] for more in extra]
    batch = net.like(x, [math.prod(block), sizes[0] + 2, sizes[1] + 2, x.shape[3]])
    net.op("SPACE_TO_BATCH_ND", [x, net.integers(block), net.integers(pads)], batch)
    y = net.fresh([batch.shape[0], *sizes, net.within(1, 18)])
    inputs = weighted(net, batch, y, [y.shape[3], 3, 3, x.shape[3]], 0)
    net.op("CONV_2D", inputs, y, options="Conv2D", padding=1, strideH=1, strideW=1)
    return net.op(
        "BATCH_TO_SPACE_ND", [y, net.integers(block), net.integers(crops)], net.like(y, [*x.shape[:3], y.shape[3]])
    )


def fully_connected(net: Net, x: Tensor) -> Tensor:
    keeps, outputs = net.chance(), net.within(1, 40)
    y = net.fresh([*x.shape[:3], outputs] if keeps else [1, outputs])
    inputs = weighted(net, x, y, [outputs, x.shape[3] if keeps else math.prod(x.shape)], 0)
    net.op("FULLY_CONNECTED", inputs, y, options="FullyConnected", keepNumDims=keeps)
    return y if keeps else reshape(net, y, [1, 1, 1, outputs])


def matmul(net: Net, x: Tensor) -> Tensor:
    adjoint, y = net.chance(), net.fresh([*x.shape[:3], net.within(1, 20)])
    shape = [y.shape[3], x.shape[3]] if adjoint else [x.shape[3], y.shape[3]]
    return net.op(
        "BATCH_MATMUL", weighted(net, x, y, shape, 1 - adjoint, False)[:2], y, options="BatchMatMul", adjY=adjoint
    )


def attention(net: Net, x: Tensor) -> Tensor:
    """Products of two tensors, each way round, and a softmax between them."""
    _, heads, rows, depth = x.shape
    adjoint_x, adjoint_y, columns = net.chance(0.3), net.chance(), net.within(1, 9)
    rows, depth = (depth, rows) if adjoint_x else (rows, depth)
    matrix = [columns, depth] if adjoint_y else [depth, columns]
    keys = net.input(net.fresh([1, net.one_of([1, heads, heads]), *matrix]))
    scores = net.fresh([1, heads, rows, columns], 100 * net.fine * x.scale * keys.scale * depth**0.5)
    net.op("BATCH_MATMUL", [x, keys], scores, options="BatchMatMul", adjX=adjoint_x, adjY=adjoint_y)
    values, y = net.input(net.fresh([1, heads, columns, 3])), net.fresh([1, heads, rows, 3])
    return net.op("BATCH_MATMUL", [softmax(net, scores), values], y, options="BatchMatMul")


def pool(name: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        kernel, size, options = window(net, x, False)
        y = net.like(x, [1, *size, x.shape[3]])
        return net.op(name, [x], y, options="Pool2D", filterHeight=kernel[0], filterWidth=kernel[1], **options)

    return named(name, step)


def reduce(name: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        axes, keeps = net.one_of([[1, 2], [1, 2], [2, 1], [1], [2], [3]]), net.chance()
        kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        shape = kept if keeps else [size for axis, size in enumerate(x.shape) if axis not in axes]
        y = net.fresh(shape, x.scale / 2) if name != "REDUCE_MAX" and net.chance(0.8) else net.like(x, shape)
        return reshape(net, net.op(name, [x, net.integers(axes)], y, options="Reducer", keepDims=keeps), kept)

    return named(name, step)


def binary(name: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        shape = net.one_of([x.shape, x.shape, x.shape[3:], [1], [net.one_of([1, size]) for size in x.shape]])
        scale = x.scale * net.one_of([0.3, 1, 3])
        other = (
            net.input(net.fresh(shape, scale)) if net.chance() else net.constant(net.values(shape), [scale], net.zero())
        )
        y = net.fresh(x.shape, 128 * net.fine * x.scale * scale if name == "MUL" else x.scale + scale)
        inputs, activation = net.one_of([[x, other], [other, x]]), net.one_of([0, 0, 1, 3])
        return net.op(name, inputs, y, options=name.title(), fusedActivationFunction=activation)

    return named(name, step)


def paired(name: str) -> Step:
    """An operator on two tensors that has no options."""

    def step(net: Net, x: Tensor) -> Tensor:
        shape = net.one_of([x.shape, x.shape[3:], [1]])
        if name == "PRELU":
            return net.op(name, [x, net.constant((net.values(shape) // net.fine).astype(np.uint8 if net.lowest == 0 else np.int8), [0.004], net.zero())], net.fresh(x.shape, x.scale))
        if name == "SQUARED_DIFFERENCE":
            return net.op(name, [x, net.input(net.fresh(shape, x.scale))], net.fresh(x.shape, 200 * net.fine * x.scale**2))
        return net.op(name, [x, net.input(net.like(x, shape))], net.like(x, x.shape))

    return named(f"paired_{name}", step)


def swish(net: Net, x: Tensor) -> Tensor:
    return net.op("MUL", [x, function("LOGISTIC")(net, x)], net.fresh(x.shape, x.scale), options="Mul")


def in_float(name: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        # The root of a negative number quantises differently on each processor.
        bounded = {"SQRT": "RELU", "EXP": "RELU6"}.get(name)
        real = dequantize(net, function(bounded)(net, x) if bounded else x)
        return net.op("QUANTIZE", [net.op(name, [real], net.tensor(x.shape, dtype=np.float32))], net.fresh(x.shape))

    return named(name, step)


def on_integers(name: str) -> Step:
    """A function that only LiteRT runs on quantised values."""

    def step(net: Net, x: Tensor) -> Tensor:
        net.reference = "litert"
        # The runtime stops at the root of a negative number.
        x = function("RELU")(net, x) if name == "RSQRT" else x
        return net.op(name, [x], net.fresh(x.shape, net.one_of([0.03, 0.2]) / net.fine))

    return named(f"integer_{name}", step)


def function(name: str) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        match name:
            case "LOGISTIC" | "TANH" if net.fine > 1:
                return net.op(name, [x], net.tensor(x.shape, 2**-15))
            case "LOGISTIC":
                return net.op(name, [x], net.tensor(x.shape, 1 / 256, net.lowest))
            case "TANH":
                return net.op(name, [x], net.tensor(x.shape, 1 / 128, net.lowest + 128))
            case "LEAKY_RELU":
                return net.op(name, [x], net.fresh(x.shape, x.scale), options="LeakyRelu", alpha=net.near(0.2))
            case "GELU":
                return net.op(name, [x], net.fresh(x.shape, x.scale), options="Gelu", approximate=net.chance())
            case "RSQRT":
                return net.op(name, [function("RELU")(net, x)], net.fresh(x.shape, 0.2 / x.scale**0.5 / 50))
            case "MAXIMUM" | "MINIMUM":
                return net.op(name, [x, net.constant(net.values([1]), [x.scale], x.zero)], net.like(x, x.shape))
        return net.op(name, [x], net.fresh(x.shape, x.scale))

    return named(name, step)


def softmax(net: Net, x: Tensor) -> Tensor:
    y = net.tensor(x.shape, 1 / 256, net.lowest) if net.fine == 1 else net.tensor(x.shape, 2**-15)
    return net.op("SOFTMAX", [x], y, options="Softmax", beta=net.near(1))


def dequantize(net: Net, x: Tensor) -> Tensor:
    return net.op("DEQUANTIZE", [x], net.tensor(x.shape, dtype=np.float32))
