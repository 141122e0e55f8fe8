"""Writes quantised ONNX models, in QDQ or QOperator form, and runs them on ONNX Runtime."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from case import SAMPLES, Array, Case, Dice, Tensor
from onnx import helper, numpy_helper

onnxruntime.set_default_logger_severity(4)

STANDARD_QOPERATORS = {"QLinearConv", "QLinearMatMul"}
# What is left of a sum in an optimised graph if the runtime has not fused it into an integer kernel.
FLOAT_SUMS = {"Conv", "FusedConv", "NhwcFusedConv", "ConvTranspose", "Gemm", "FusedGemm", "MatMul", "FusedMatMul"}
FLOAT_SUMS |= {"AveragePool", "GlobalAveragePool", "ReduceMean", "BatchNormalization", "Softmax"}
FLOAT_SUMS |= {"LayerNormalization", "ReduceSum"}
# These too can be a step off, in some of their forms.
FLOAT_LAYERS = FLOAT_SUMS | {"QLinearAveragePool", "Add", "Sub", "Mul", "Div", "Pow", "PRelu", "Resize", "Upsample"}
FLOAT_LAYERS |= {"Elu", "Erf", "Exp", "Gelu", "Mish", "Reciprocal", "Softplus", "Sqrt", "LogSoftmax", "QLinearSoftmax"}


class Net(Dice):
    """A tensor's key is the name of its stored values."""

    def __init__(self, rng: np.random.Generator, unsigned: bool, packed: bool) -> None:
        super().__init__(rng, unsigned)
        self.packed = packed
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.feeds: list[list[Array]] = [[] for _ in range(SAMPLES)]
        self.opset = 17
        self.float_inputs = True

    def constant(self, values: Any, dtype: Any = np.int64) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, op: str, inputs: Sequence[str], outputs: int = 1, **attributes: Any) -> str:
        """Returns the last output's name."""
        names = [f"{op}{len(self.nodes)}_{index}" for index in range(outputs)]
        # The standard has 16-bit values only from operator set 21.
        is_wide = self.fine > 1 and op.endswith("uantizeLinear")
        domain = "com.microsoft" if is_wide or op.startswith(("QL", "QG")) and op not in STANDARD_QOPERATORS else ""
        self.nodes.append(helper.make_node(op, inputs, names, domain=domain, **attributes))
        return names[-1]

    def fresh(self, shape: Sequence[int], scale: float = 0.0) -> Tensor:
        return Tensor("", list(shape), self.near(scale or 0.04 / self.fine), self.zero())

    def input(self, x: Tensor) -> Tensor:
        name, is_float = f"input{len(self.inputs)}", self.chance() and self.float_inputs
        for feed in self.feeds:
            feed.append(self.reals(x) if is_float else self.values(x.shape))
        kind = helper.np_dtype_to_tensor_dtype(self.feeds[0][-1].dtype)
        batch: Any = self.one_of(["N", 1]) if len(x.shape) > 1 and x.shape[0] == 1 else x.shape[0]
        self.inputs.append(helper.make_tensor_value_info(name, kind, [batch, *x.shape[1:]]))
        return self.quantized(name, x) if is_float else Tensor(name, x.shape, x.scale, x.zero)

    def scaling(self, x: Tensor) -> list[str]:
        return [self.constant(x.scale, np.float32), self.constant(x.zero, self.dtype)]

    def triple(self, x: Tensor) -> list[str]:
        return [x.key, *self.scaling(x)]

    def real(self, x: Tensor) -> str:
        return self.node("DequantizeLinear", self.triple(x))

    def quantized(self, name: str, y: Tensor) -> Tensor:
        return Tensor(self.node("QuantizeLinear", [name, *self.scaling(y)]), y.shape, y.scale, y.zero)

    def layer(self, op: str, inputs: Sequence[Tensor], y: Tensor, qoperator: bool = True, **attributes: Any) -> Tensor:
        """An operator on activations alone, as a QOperator if the network is in that form and there is one."""
        if self.packed and qoperator:
            operands = [name for x in inputs for name in self.triple(x)]
            return Tensor(self.node("QLinear" + op, operands + self.scaling(y), **attributes), y.shape, y.scale, y.zero)
        return self.quantized(self.node(op, [self.real(x) for x in inputs], **attributes), y)

    def move(self, op: str, x: Tensor, shape: Sequence[int], others: Sequence[str] = (), **attributes: Any) -> Tensor:
        """An operator that copies values, which in QOperator form it does on the integers."""
        y = Tensor(
            self.node(op, [x.key if self.packed else self.real(x), *others], **attributes), list(shape), x.scale, x.zero
        )
        return y if self.packed else self.quantized(y.key, y)

    def as_float(self, name: str, shape: list[int]) -> Tensor:
        return Tensor(name, shape, 0.0, 0)

    def serialized(self, outputs: Sequence[Tensor]) -> bytes:
        ports = [onnx.ValueInfoProto(name=y.key) for y in outputs]
        graph = helper.make_graph(self.nodes, "random", self.inputs, ports, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())

    def case(self, outputs: Sequence[Tensor]) -> Case:
        return run(self.serialized(outputs), self.feeds)


def session(model: bytes) -> tuple[Any, set[str]]:
    """A session, and the operators of the graph that it runs."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "optimised.onnx"))
        made = onnxruntime.InferenceSession(model, options, enable_fallback=False)
        return made, {node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node}


def run(model: bytes, feeds: list[list[Array]], step: float = 1.0) -> Case:
    """`step` is one step of the outputs, in their own units."""
    runtime, operators = session(model)
    names = [port.name for port in runtime.get_inputs()]
    outputs = [runtime.run(None, dict(zip(names, feed, strict=True))) for feed in feeds]
    return Case("model.onnx", model, feeds, outputs, 1.01 * step if operators & FLOAT_LAYERS else 0.0)
