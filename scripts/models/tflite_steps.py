"""Random TFLite networks. A step takes an NHWC image and, unless it ends the network, gives one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from case import SAMPLES, Case, Tensor, slide
from flatbuffers import flexbuffers
from tflite_net import Net

Step = Callable[[Net, Tensor], Tensor]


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
    scores = net.fresh([1, heads, rows, columns], 100 * x.scale * keys.scale * depth**0.5)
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


def pad(net: Net, x: Tensor) -> Tensor:
    amounts = [[0, 0], net.pair(0, 2), net.pair(0, 2), net.pair(0, net.one_of([0, 0, 2]))]
    y = net.like(x, [size + sum(amount) for size, amount in zip(x.shape, amounts, strict=True)])
    if net.chance():
        return net.op("PAD", [x, net.integers(amounts)], y)
    return net.op("PADV2", [x, net.integers(amounts), net.constant(net.values([1]), [x.scale], x.zero)], y)


def mirror_pad(net: Net, x: Tensor) -> Tensor:
    amounts = [[0, 0], *(net.pair(0, min(2, size - 1)) for size in x.shape[1:3]), [0, 0]]
    y = net.like(x, [size + sum(amount) for size, amount in zip(x.shape, amounts, strict=True)])
    return net.op("MIRROR_PAD", [x, net.integers(amounts)], y, options="MirrorPad", mode=net.within(0, 1))


def broadcast(net: Net, x: Tensor) -> Tensor:
    row = reshape(net, x, [1, 1, x.shape[1] * x.shape[2], x.shape[3]])
    y = net.like(x, [1, 2, *row.shape[2:]])
    return net.op("BROADCAST_TO", [row, net.integers(y.shape)], y)


def concat(net: Net, x: Tensor) -> Tensor:
    axis, shape = net.one_of([1, 2, 3, -1]), list(x.shape)
    shape[axis] = net.within(1, 4)
    other = net.input(net.fresh(shape, x.scale) if net.dtype == np.uint8 else net.like(x, shape))
    constant = net.constant(net.values(shape), [x.scale], x.zero)
    shape[axis] = x.shape[axis] + 2 * shape[axis]
    return net.op("CONCATENATION", [constant, x, other], net.like(x, shape), options="Concatenation", axis=axis)


def pack(net: Net, x: Tensor) -> Tensor:
    axis = min((1, 2, 3), key=lambda axis: x.shape[axis])
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    parts = [net.like(x, shape) for _ in range(x.shape[axis])]
    net.op("UNPACK", [x], *parts, options="Unpack", num=len(parts), axis=axis)
    axis, parts = net.within(1, 3), parts[::-1][:5]
    y = net.like(x, [*shape[:axis], len(parts), *shape[axis:]])
    return net.op("PACK", parts, y, options="Pack", valuesCount=len(parts), axis=axis)


def slices(net: Net, x: Tensor) -> Tensor:
    starts = [net.within(0, (size - 1) // 2) for size in x.shape]
    sizes = [net.within(1, size - start) for size, start in zip(x.shape, starts, strict=True)]
    return net.op("SLICE", [x, net.integers(starts), net.integers(sizes)], net.like(x, sizes))


def strided_slice(net: Net, x: Tensor) -> Tensor:
    starts = [net.within(0, (size - 1) // 2) - net.one_of([0, size]) for size in x.shape]
    ends, steps = [size + net.within(0, 2) for size in x.shape], [1, *(net.within(1, 3) for _ in range(3))]
    opens, shrinks = net.within(0, 15), net.one_of([0, 0, 2, 4])
    shape = [len(range(x.shape[i])[None if opens >> i & 1 else starts[i] :: steps[i]]) for i in range(4)]
    if shrinks:
        shape[shrinks // 2] = steps[shrinks // 2] = 1
    y = net.like(x, [size for axis, size in enumerate(shape) if not shrinks >> axis & 1])
    masks = {"beginMask": opens, "endMask": net.within(0, 15), "shrinkAxisMask": shrinks}
    net.op("STRIDED_SLICE", [x, *map(net.integers, (starts, ends, steps))], y, options="StridedSlice", **masks)
    return reshape(net, y, shape)


def split(net: Net, x: Tensor) -> Tensor:
    axis = net.within(1, 3)
    size = x.shape[axis]
    sizes = [size // 2] * 2 if size % 2 == 0 else [1, size - 1][: min(size, 2)]
    parts = [net.like(x, [*x.shape[:axis], part, *x.shape[axis + 1 :]]) for part in sizes]
    if size % 2 == 0:
        return net.op("SPLIT", [net.integers(axis), x], *parts, options="Split", numSplits=2)
    return net.op(
        "SPLIT_V", [x, net.integers(sizes), net.integers(axis)], *parts, options="SplitV", numSplits=len(parts)
    )


def gather(net: Net, x: Tensor) -> Tensor:
    axis = net.within(1, 3)
    indices = list(range(x.shape[axis] // 3, x.shape[axis], 2))
    y = net.like(x, [*x.shape[:axis], len(indices), *x.shape[axis + 1 :]])
    return net.op("GATHER", [x, net.integers(indices)], y, options="Gather", axis=axis)


def resize(net: Net, x: Tensor) -> Tensor:
    size, mode = net.pair(1, 14), net.one_of([{}, {"alignCorners": True}, {"halfPixelCenters": True}])
    y = net.like(x, [1, *size, x.shape[3]])
    return net.op("RESIZE_NEAREST_NEIGHBOR", [x, net.integers(size)], y, options="ResizeNearestNeighbor", **mode)


def bilinear(net: Net, x: Tensor) -> Tensor:
    mode = net.one_of([{}, {"alignCorners": True}, {"halfPixelCenters": True}])
    ends = int("alignCorners" in mode)
    size = [(each - ends) * net.one_of([1, 2, 2, 4, 8 << ends]) + ends for each in x.shape[1:3]]
    y = net.like(x, [1, *size, x.shape[3]])
    return net.op("RESIZE_BILINEAR", [x, net.integers(size)], y, options="ResizeBilinear", **mode)


def tile(net: Net, x: Tensor) -> Tensor:
    axis, copies = net.within(1, 3), net.within(2, 3)
    shape = [size * copies if index == axis else size for index, size in enumerate(x.shape)]
    if net.chance():
        axis += 1
        x = reshape(net, x, [*x.shape[:axis], 1, *x.shape[axis:]])
    multiples = [copies if index == axis else 1 for index in range(len(x.shape))]
    y = net.like(x, [size * multiple for size, multiple in zip(x.shape, multiples, strict=True)])
    return reshape(net, net.op("TILE", [x, net.integers(multiples)], y), shape)


def reshape(net: Net, x: Tensor, shape: list[int]) -> Tensor:
    return net.op("RESHAPE", [x, net.integers(shape)], net.like(x, shape))


def transpose(net: Net, x: Tensor) -> Tensor:
    order = [0, *map(int, net.rng.permutation([1, 2, 3]))]
    y = net.op("TRANSPOSE", [x, net.integers(order)], net.like(x, [x.shape[axis] for axis in order]))
    return reshape(net, y, x.shape) if net.chance() else y


def blocks(net: Net, x: Tensor) -> Tensor:
    _, height, width, channels = x.shape
    if height % 2 or width % 2:
        deep = net.op(
            "CONCATENATION", [x] * 4, net.like(x, [1, height, width, 4 * channels]), options="Concatenation", axis=3
        )
        y = net.like(x, [1, 2 * height, 2 * width, channels])
        return net.op("DEPTH_TO_SPACE", [transposed_back(net, deep)], y, options="DepthToSpace", blockSize=2)
    y = net.like(x, [1, height // 2, width // 2, 4 * channels])
    return net.op("SPACE_TO_DEPTH", [x], y, options="SpaceToDepth", blockSize=2)


def transposed_back(net: Net, x: Tensor) -> Tensor:
    """The same shape, with the values shuffled."""
    y = net.op("TRANSPOSE", [x, net.integers([0, 3, 1, 2])], net.like(x, [1, x.shape[3], *x.shape[1:3]]))
    return reshape(net, y, x.shape)


def shape_arithmetic(net: Net, x: Tensor) -> Tensor:
    """Flattens as Keras does when the batch size is open."""
    shape, batch, sizes = (net.tensor(dims, dtype=np.int32) for dims in ([4], [], [4]))
    net.op("SHAPE", [x], shape, options="Shape", outType=2)
    net.op(
        "STRIDED_SLICE", [shape, *map(net.integers, ([0], [1], [1]))], batch, options="StridedSlice", shrinkAxisMask=1
    )
    flat = [1, 1, 1, math.prod(x.shape)]
    net.op("PACK", [batch, *map(net.integers, flat[1:])], sizes, options="Pack", valuesCount=4)
    return net.op("RESHAPE", [x, sizes], net.like(x, flat))


def softmax(net: Net, x: Tensor) -> Tensor:
    y = net.tensor(x.shape, 1 / 256, net.lowest) if net.fine == 1 else net.tensor(x.shape, 2**-15)
    return net.op("SOFTMAX", [x], y, options="Softmax", beta=net.near(1))


def log_softmax(net: Net, x: Tensor) -> Tensor:
    return net.op("LOG_SOFTMAX", [x], net.tensor(x.shape, 1 / 16, net.lowest + 255))


def arg_max(net: Net, x: Tensor) -> Tensor:
    axis = net.within(1, 3)
    y = net.tensor(x.shape[:axis] + x.shape[axis + 1 :], dtype=np.int32)
    return net.op("ARG_MAX", [x, net.integers([axis])], y, options="ArgMax", outputType=2)


def after_arg_max(net: Net, x: Tensor) -> Tensor:
    """Finds the brightest pixel and works on its row, its column and its channels, as a pose estimator does."""

    def whole(*shape: int) -> Tensor:
        return net.tensor(shape, dtype=np.int32)

    def real(shape: list[int]) -> Tensor:
        return net.tensor(shape, dtype=np.float32)

    _, height, width, channels = x.shape
    peaks = net.op("ARG_MAX", [reshape(net, x, [height * width, channels]), net.integers(0)], whole(channels), options="ArgMax", outputType=2)
    rows = net.op("FLOOR_DIV", [peaks, net.integers(width)], whole(channels))
    starts = net.op("MUL", [rows, net.integers(width)], whole(channels), options="Mul")
    columns = net.op("SUB", [peaks, starts], whole(channels), options="Sub")
    places = net.op("PACK", [net.integers([0] * channels), rows, columns], whole(channels, 3), options="Pack", valuesCount=3, axis=1)
    pixels = net.op("GATHER_ND", [x, places], net.like(x, [channels, channels]))
    first = net.op("UNPACK", [pixels], *(net.like(x, [channels]) for _ in range(channels)), options="Unpack", num=channels, axis=1)
    roots = net.op("SQRT", [net.op("CAST", [peaks], real([channels]))], real([channels]))
    ratios = net.op("DIV", [dequantize(net, first), net.constant(np.array([0.7], np.float32))], real([channels]), options="Div")
    parts = [net.op("QUANTIZE", [each], net.like(x, [channels])) for each in (roots, ratios)]
    joined = net.op("CONCATENATION", parts, net.like(x, [2 * channels]), options="Concatenation")
    return net.op("ADD", [reshape(net, joined, [2, 1, channels]), pixels], net.fresh([2, channels, channels], x.scale), options="Add")


def detections(net: Net, x: Tensor, by_class: bool) -> list[Tensor]:
    boxes, classes = x.shape[1] * x.shape[2], max(1, x.shape[3] - 1)
    inputs = [net.input(net.fresh([1, boxes, 4])), reshape(net, x, [1, boxes, x.shape[3]])]
    inputs.append(net.constant(net.rng.integers(20, 256, [boxes, 4]).astype(np.uint8), [1 / 256]))
    options: dict[str, Any] = {"max_detections": net.within(3, 5), "max_classes_per_detection": 1, "num_classes": classes}
    options |= {"nms_score_threshold": -99.0, "nms_iou_threshold": net.near(0.3), "use_regular_nms": by_class}
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 6.0, "detections_per_class": net.within(1, 3)}
    results = [net.tensor([], dtype=np.float32) for _ in range(4)]
    net.op("TFLite_Detection_PostProcess", inputs, *results)
    net.graph.operators[-1].customOptions = np.frombuffer(flexbuffers.Dumps(options), np.uint8)
    return results


def detect(net: Net, x: Tensor) -> Tensor:
    # With fewer boxes than detections, the runtime leaves the last ones unset.
    scores = net.op("TILE", [x, net.integers([1, 4, 4, 1])], net.like(x, [1, 4 * x.shape[1], 4 * x.shape[2], x.shape[3]]))
    return net.one_of(detections(net, scores, net.chance())[:3])


def embed(net: Net, x: Tensor) -> Tensor:
    tokens = [net.rng.integers(0, 9, x.shape[:3]).astype(np.int32) for _ in range(SAMPLES)]
    inputs = [net.constant(net.values([9, x.shape[3]]), [x.scale], x.zero), net.input(net.tensor(x.shape[:3], dtype=np.int32), tokens)]
    rows = net.op("GATHER", inputs, net.like(x, x.shape), options="Gather")
    return net.op("ADD", [x, rows], net.fresh(x.shape, 2 * x.scale), options="Add")


def cast(net: Net, x: Tensor) -> Tensor:
    real = net.op("CAST", [net.input(net.tensor(x.shape))], net.tensor(x.shape, dtype=np.float32))
    return net.op("MUL", [x, net.op("QUANTIZE", [real], net.fresh(x.shape, 1))], net.fresh(x.shape, 99 * x.scale), options="Mul")


def product_of_shape(net: Net, x: Tensor) -> Tensor:
    shape, size = net.op("SHAPE", [x], net.tensor([4], dtype=np.int32), options="Shape", outType=2), math.prod(x.shape)
    total = net.op("REDUCE_PROD", [shape, net.integers([0])], net.tensor([1], dtype=np.int32), options="Reducer", keepDims=True)
    return net.op("RESHAPE", [x, total], net.like(x, [size]))


def dequantize(net: Net, x: Tensor) -> Tensor:
    return net.op("DEQUANTIZE", [x], net.tensor(x.shape, dtype=np.float32))


def float_tail(net: Net, x: Tensor) -> Tensor:
    name, x = net.one_of(["SOFTMAX", "LOG_SOFTMAX", "LOGISTIC"]), dequantize(net, x)
    options: dict[str, Any] = {"options": "Softmax", "beta": 1.0} if name == "SOFTMAX" else {}
    return net.op(name, [x], net.tensor(x.shape, dtype=np.float32), **options)


def to_uint8(net: Net, x: Tensor) -> Tensor:
    return net.op("QUANTIZE", [x], net.tensor(x.shape, net.near(x.scale), x.zero + 128, np.uint8))


def named(name: str, step: Step) -> Step:
    step.__name__ = name.lower()
    return step


# Steps that both int8 and uint8 networks may have anywhere.
COMMON: list[Step] = [conv, conv, depthwise, conv_1d, pad, concat, slices, strided_slice, resize, transpose]
COMMON += [split, gather, blocks, pack, *map(pool, ["MAX_POOL_2D", "AVERAGE_POOL_2D"])]
COMMON += [*map(reduce, ["MEAN", "REDUCE_MAX"]), *map(binary, ["ADD", "SUB", "MUL"])]
COMMON += map(
    function, ["RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "TANH", "LOGISTIC", "QUANTIZE", "MAXIMUM", "MINIMUM"]
)
COMMON += [mirror_pad, broadcast, swish, fully_connected, *map(paired, ["MAXIMUM", "MINIMUM", "PRELU"])]
INT8: list[Step] = [*COMMON, matmul, shape_arithmetic, paired("SQUARED_DIFFERENCE"), attention, reduce("SUM")]
INT8 += [*map(function, ["GELU", "ELU", "ABS", "RSQRT"]), *map(in_float, ["SQUARE", "SQRT", "NEG"])]
BODY = {"tflite_int8": INT8, "tflite_litert": INT8, "tflite_uint8": COMMON}
# Steps that end a network, or that would make it large.
LAST: list[Step] = [softmax, log_softmax, arg_max, dequantize, bilinear, tile, *map(function, ["RELU_N1_TO_1", "RELU_0_TO_1"])]
LAST_INT8: list[Step] = [*LAST, float_tail, to_uint8, transposed_conv, product_of_shape, in_float("EXP"), embed, cast]
LAST_INT8 += map(compressed, ["int4", "two_of_four", "zero_block"])
ENDS = {"tflite_int8": LAST_INT8, "tflite_litert": [*LAST_INT8, batched_dilation, after_arg_max], "tflite_uint8": [*LAST, batched_dilation, detect]}
FOCUSES = [(form, step) for form, body in BODY.items() for step in dict.fromkeys(body + ENDS[form])]


def network(rng: np.random.Generator, form: str) -> Net:
    return Net(rng, form == "tflite_uint8", "litert" if form == "tflite_litert" else "")


def case(rng: np.random.Generator, form: str, focus: Step) -> Case:
    net = network(rng, form)
    x = net.fresh([1, *net.pair(2, 12), net.within(1, 18)], net.one_of([0.01, 0.04, 0.15]))
    if net.chance(0.2):
        net.op(
            "QUANTIZE", [net.input(net.tensor(x.shape, dtype=np.float32), [net.reals(x) for _ in range(SAMPLES)])], x
        )
    elif net.dtype == np.int8 and net.chance(0.2):
        pixels = [rng.integers(0, 256, x.shape).astype(np.uint8) for _ in range(SAMPLES)]
        net.op("QUANTIZE", [net.input(net.tensor(x.shape, net.near(x.scale), 120, np.uint8), pixels)], x)
    else:
        net.input(x)
    outputs = []
    for _ in range(net.within(0, 3)):
        x = net.one_of(BODY[form])(net, x)
        outputs += [x] * net.chance(0.3)
    return net.case([focus(net, x), *outputs])
