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
import tflite_net
import tflite_steps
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


def float_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    net.graph.tensors[x.key].type = 0
    return net.op("RELU", [x], net.tensor(x.shape, dtype=np.float32))


def unsupported_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    x = tflite_steps.softmax(net, net.op("ELU", [x], net.fresh(x.shape)))
    x = net.op("RELU", [x], net.fresh(x.shape))
    return net.op("BATCH_MATMUL", [x, x], net.fresh([1, 4, 5, 5]), options="BatchMatMul", adjY=True)


def unsupported_onnx(net: onnx_net.Net, x: Tensor) -> Tensor:
    x = net.layer("Erf", [net.layer("Relu", [net.layer("Elu", [x], x)], x)], x)
    return net.layer("Resize", [x], x, mode="linear")


def cyclic_tflite(net: tflite_net.Net, x: Tensor) -> Tensor:
    y = net.fresh(x.shape)
    return net.op("RELU", [net.op("ADD", [x, y], net.fresh(x.shape))], y)


def cyclic_onnx(net: onnx_net.Net, x: Tensor) -> Tensor:
    y = net.layer("Relu", [x], x)
    net.nodes[0].input[0] = net.real(y)
    return y


def two_inputs(net: tflite_net.Net, x: Tensor) -> Tensor:
    return net.op("ADD", [x, net.input(net.fresh([1, 3]))], net.fresh(x.shape, 0.5), options="Add")


def mixed_signs(net: onnx_net.Net, x: Tensor) -> Tensor:
    signed = net.real(net.layer("Add", [x, x], x))
    net.dtype = np.uint8
    unsigned = net.quantized(net.node("Tanh", [signed]), Tensor("", x.shape, 0.01, 100))
    return net.layer("Add", [unsigned, unsigned], unsigned)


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
    relu, tiny = tflite_steps.function("RELU"), onnx_net.Net(np.random.default_rng(0), False, False)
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
        "odd_average.onnx": quantised_onnx(lambda net, x: net.layer("AveragePool", [x], x, kernel_shape=[3, 3])),
        "mixed_signs.onnx": quantised_onnx(mixed_signs),
        "narrowed_conv.onnx": quantised_onnx(narrowed_conv),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in models.items():
        (folder / name).write_bytes(model)
    external(models["conv.onnx"], folder, "external.onnx", "weights.bin")
    external(models["conv.onnx"], folder, "external_above.onnx", "../weights.bin")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
