"""The steps of random TFLite networks that move values."""

import math

import numpy as np
from case import Tensor
from tflite_net import Net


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


def reverse(net: Net, x: Tensor) -> Tensor:
    return net.op("REVERSE_V2", [x, net.integers([net.within(1, 3)])], net.like(x, x.shape))


def fill(net: Net, x: Tensor) -> Tensor:
    """A recurrent layer's first state, as Keras writes it when the batch size is open."""
    shape = net.op("SHAPE", [x], net.tensor([4], dtype=np.int32), options="Shape", outType=2)
    value = net.constant(net.values([]), [x.scale], x.zero)
    net.reference = "litert"
    return net.op("SUB", [x, net.op("FILL", [shape, value], net.like(x, x.shape))], net.fresh(x.shape), options="Sub")
