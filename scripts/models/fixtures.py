"""Writes the small models that the importers' tests load, most of which must be refused.

.tools/venv/bin/python scripts/models/fixtures.py compiler/model/tests/models
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnx_net
import onnx_steps
import tflite_ends
import tflite_layers
import tflite_net
from ai_edge_litert import schema_py_generated as schema
from case import Tensor


def tflite(build: Callable[[tflite_net.Net, Tensor], Tensor], shape: tuple[int, ...] = (1, 4, 5, 3)) -> bytes:
    net = tflite_net.Net(np.random.default_rng(0), False)
    x = net.tensor(shape, 0.5, -10)
    net.graph.inputs.append(x.key)
    return net.serialized([build(net, x)])


def quantised_onnx(
    build: Callable[[onnx_net.Net, Tensor], Tensor], shape: tuple[int | str, ...] = ("N", 3, 4, 5)
) -> bytes:
    net = onnx_net.Net(np.random.default_rng(0), False, False)
    net.inputs.append(onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, shape))
    return net.serialized([build(net, net.quantized("image", Tensor("", [1, 3, 4, 5], 0.5, -10)))])


def detector(by_class: bool) -> bytes:
    net = tflite_net.Net(np.random.default_rng(0), True)
    return net.serialized(tflite_ends.detections(net, net.input(net.fresh([1, 4, 5, 4])), by_class))


def float_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    net.graph.tensors[x.key].type = 0
    return net.op("RELU", [x], net.tensor(x.shape, dtype=np.float32))


def unsupported_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    x = net.op("RELU", [x], net.fresh(x.shape))
    for _ in range(2):
        x = net.op("L2_NORMALIZATION", [x], net.fresh(x.shape))
    x = tflite_ends.log_softmax(net, x)
    return net.op("GATHER", [x, x], net.fresh(x.shape))


def unsupported_onnx(net: onnx_net.Net, x: Tensor) -> Tensor:
    x = net.layer("Tanh", [x], x)
    x = net.layer("LRN", [net.layer("LogSoftmax", [net.layer("Sin", [x], x)], x)], x, size=3)
    return net.layer("Resize", [x], x, mode="cubic")


def unsupported_reader(net: onnx_net.Net, x: Tensor) -> Tensor:
    """The pool's result stays in float only because of the operator after it."""
    return net.quantized(net.node("Sin", [net.node("GlobalAveragePool", [net.real(x)])]), x)


def int16_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    net.graph.tensors[x.key].type = schema.TensorType.INT16
    return net.op("RELU", [x], net.tensor(x.shape, 0.5, 0, np.int16))


def int32_onnx(net: onnx_net.Net, x: Tensor) -> Tensor:
    pooled = net.node("GlobalAveragePool", [net.real(x)])
    net.dtype = np.int32
    return net.quantized(pooled, x)


def conv_tflite(weights_zero: int = 0, bias_scale: float = 0.005, **options: int) -> bytes:
    def build(net: tflite_net.Net, x: Tensor) -> Tensor:
        weights = net.constant(np.ones([2, 1, 1, 3], np.int8), [0.01], weights_zero)
        inputs, y = [x, weights, net.constant(np.full(2, 900, np.int32), [bias_scale])], net.fresh([1, 4, 5, 2])
        return net.op("CONV_2D", inputs, y, options="Conv2D", strideH=1, strideW=1, **options)

    return tflite(build)


def unequal_concat(net: tflite_net.Net, x: Tensor) -> Tensor:
    other = net.op("RELU", [x], net.fresh(x.shape))
    return net.op("CONCATENATION", [x, other], net.like(x, [1, 4, 5, 6]), options="Concatenation", axis=3)


def activated_concat(net: tflite_net.Net, x: Tensor) -> Tensor:
    y = net.like(x, [1, 4, 5, 6])
    return net.op("CONCATENATION", [x, x], y, options="Concatenation", axis=3, fusedActivationFunction=1)


def wide_conv(bias_zero: int) -> bytes:
    """As PyTorch writes it, with the bias's zero points made by ConstantOfShape."""

    def build(net: onnx_net.Net, x: Tensor) -> Tensor:
        value = onnx.numpy_helper.from_array(np.array([bias_zero], np.int32))
        zeros = net.node("Cast", [net.node("ConstantOfShape", [net.constant([300])], value=value)], to=6)
        bias = [net.constant(np.ones(300), np.int32), net.constant(np.full(300, 0.05), np.float32), zeros]
        weights = [net.constant(np.ones([300, 3, 1, 1]), np.int8), net.constant(0.1, np.float32)]
        operands = [net.real(x), net.node("DequantizeLinear", weights), net.node("DequantizeLinear", bias, axis=0)]
        return net.quantized(net.node("Conv", operands), x)

    return quantised_onnx(build)


def cyclic_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    y = net.fresh(x.shape)
    return net.op("RELU", [net.op("ADD", [x, y], net.fresh(x.shape))], y)


def cyclic_onnx(net: onnx_net.Net, x: Tensor) -> Tensor:
    y = net.layer("Relu", [x], x)
    net.nodes[0].input[0] = net.real(y)
    return y


def two_inputs(net: tflite_net.Net, x: Tensor) -> Tensor:
    return net.op("ADD", [x, net.input(net.fresh([1, 3]))], net.fresh(x.shape, 0.5), options="Add")


def narrowed_conv(net: onnx_net.Net, x: Tensor) -> Tensor:
    weights = net.node("DequantizeLinear", [net.constant(np.ones([3, 3, 1, 1]), np.int8), net.constant(0.1, np.float32)])
    return net.quantized(net.node("Relu", [net.node("Conv", [net.real(x), weights])]), x)


def external(model: bytes, folder: Path, name: str, location: str) -> None:
    """Saves the weights as weights.bin, and the model as looking for them at `location`."""
    (folder / "weights.bin").unlink(missing_ok=True)
    parsed = onnx.load_from_string(model)
    onnx.save(parsed, folder / name, save_as_external_data=True, location="weights.bin", size_threshold=0)
    for entry in (entry for tensor in parsed.graph.initializer for entry in tensor.external_data):
        if entry.key == "location":
            entry.value = location
    (folder / name).write_bytes(parsed.SerializeToString())


def main(folder: Path) -> None:
    relu, tiny = tflite_layers.function("RELU"), onnx_net.Net(np.random.default_rng(0), False, False)
    tiny.inputs.append(onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3]))
    models = {
        "float.tflite": tflite(float_tflite),
        "float.onnx": tiny.serialized([tiny.as_float(tiny.node("Relu", ["image"]), [1, 3])]),
        "unsupported.tflite": tflite(unsupported_tflite),
        "unsupported.onnx": quantised_onnx(unsupported_onnx),
        "cyclic.tflite": tflite(cyclic_tflite),
        "cyclic.onnx": quantised_onnx(cyclic_onnx),
        "huge.tflite": tflite(relu, (1, 1 << 30, 1 << 30, 1 << 30)),
        "huge.onnx": quantised_onnx(onnx_steps.conv, (1, 3, 8000, 8000)),
        "open_size.onnx": quantised_onnx(onnx_steps.conv, (1, 3, "rows", "columns")),
        "relu.tflite": tflite(relu),
        "two_inputs.tflite": tflite(two_inputs),
        "conv.onnx": quantised_onnx(onnx_steps.conv),
        "tied_average.onnx": quantised_onnx(lambda net, x: net.layer("AveragePool", [x], x, kernel_shape=[2, 2])),
        "unsupported_reader.onnx": quantised_onnx(unsupported_reader),
        "int16.tflite": tflite(int16_tflite),
        "int32.onnx": quantised_onnx(int32_onnx),
        "weight_zero_point.tflite": conv_tflite(weights_zero=9),
        "bias_scale.tflite": conv_tflite(bias_scale=0.05),
        "wide_sums.tflite": conv_tflite(quantizedBiasType=schema.TensorType.INT64),
        "unequal_concat.tflite": tflite(unequal_concat),
        "activated_concat.tflite": tflite(activated_concat),
        "embed.tflite": tflite(tflite_ends.embed),
        "after_arg_max.tflite": tflite(tflite_ends.after_arg_max),
        "detect.tflite": detector(False),
        "detect_by_class.tflite": detector(True),
        "relu6.tflite": tflite(tflite_layers.function("RELU6")),
        "wide_conv.onnx": wide_conv(0),
        "bias_zero_point.onnx": wide_conv(5),
        "unknown_attribute.onnx": quantised_onnx(lambda net, x: net.layer("Tanh", [x], x, steepness=2)),
        "mistyped_attribute.onnx": quantised_onnx(lambda net, x: net.layer("LeakyRelu", [x], x, alpha=1)),
        "extra_input.onnx": quantised_onnx(lambda net, x: net.layer("Tanh", [x, x], x)),
        "narrowed_conv.onnx": quantised_onnx(narrowed_conv),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in models.items():
        (folder / name).write_bytes(model)
    external(models["conv.onnx"], folder, "external.onnx", "weights.bin")
    external(models["conv.onnx"], folder, "external_above.onnx", "../weights.bin")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
