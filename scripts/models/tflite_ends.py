"""The steps of random TFLite networks that the host has a part in."""

import math
from typing import Any

import numpy as np
from case import SAMPLES, Tensor
from flatbuffers import flexbuffers
from tflite_layers import dequantize
from tflite_moves import reshape
from tflite_net import Net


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


def float_tail(net: Net, x: Tensor) -> Tensor:
    name, x = net.one_of(["SOFTMAX", "LOG_SOFTMAX", "LOGISTIC"]), dequantize(net, x)
    options: dict[str, Any] = {"options": "Softmax", "beta": 1.0} if name == "SOFTMAX" else {}
    return net.op(name, [x], net.tensor(x.shape, dtype=np.float32), **options)


def to_uint8(net: Net, x: Tensor) -> Tensor:
    return net.op("QUANTIZE", [x], net.tensor(x.shape, net.near(x.scale), x.zero + 128, np.uint8))
