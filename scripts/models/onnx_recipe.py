"""A float network that goes through the manual's recipe, and so through ONNX Runtime's own quantiser."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from case import SAMPLES, Case
from onnx import TensorProto, helper
from onnx_net import Net, run
from onnxruntime.quantization import QuantFormat, QuantType
from quantise_onnx import quantise


def float_model(net: Net) -> Any:
    def weights(*shape: int) -> str:
        return net.constant(net.rng.normal(0, 1.5 * np.prod(shape[1:]) ** -0.5, shape), np.float32)

    def conv(x: str, outputs: int, inputs: int, kernel: int, **attributes: Any) -> str:
        operands = [x, weights(outputs, inputs, kernel, kernel), weights(outputs)]
        return net.node("Conv", operands, pads=[kernel // 2] * 4, **attributes)

    x = net.node("Div", [net.node("Sub", ["image", weights(3, 1, 1)]), net.constant(0.7, np.float32)])
    x = net.node("Relu", [conv(x, 8, 3, 3, strides=[2, 2])])
    y = net.node("Clip", [conv(x, 8, 1, 3, group=8), net.constant(0, np.float32), net.constant(6, np.float32)])
    y = net.node("Mul", [y, net.node("Sigmoid", [conv(net.node("GlobalAveragePool", [y]), 8, 8, 1)])])
    y = net.node("Relu", [net.node("Add", [x, net.node("HardSwish", [conv(y, 8, 8, 1)])])])
    coarse = net.node("LeakyRelu", [net.node("MaxPool", [y], kernel_shape=[2, 2], strides=[2, 2])])
    y = net.node("Concat", [x, net.node("Resize", [coarse, "", net.constant([1, 1, 2, 2], np.float32)])], axis=1)
    y = net.node("Gemm", [net.node("Flatten", [y]), weights(12, 16 * 6 * 6), weights(12)], transB=1)
    y = net.node("Add", [net.node("MatMul", [net.node("Tanh", [y]), weights(12, 5)]), weights(5)])
    y = net.node(net.one_of(["Softmax", "LogSoftmax", "Sigmoid"]), [y])
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["N", 3, 12, 12])
    scores = helper.make_tensor_value_info(y, TensorProto.FLOAT, ["N", 5])
    graph = helper.make_graph(net.nodes, "float", [image], [scores], net.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def case(rng: np.random.Generator) -> Case:
    logging.disable(logging.WARNING)
    net, samples = Net(rng, False, False), rng.normal(0, 1, (SAMPLES, 3, 12, 12)).astype(np.float32)
    others = {"activation_type": QuantType.QUInt8}
    options = net.one_of([{}, others, others | {"quant_format": QuantFormat.QOperator}])
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "model.onnx")
        onnx.save(float_model(net), source)
        # Seven-bit weights, so that a processor without VNNI gives the same outputs.
        quantise(source, target, "image", samples, reduce_range=True, **options)
        return run(target.read_bytes(), [[sample[None]] for sample in samples])
