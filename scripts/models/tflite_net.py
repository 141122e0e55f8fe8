"""Writes TFLite models, and runs them on the reference runtimes."""

from collections.abc import Callable, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from case import SAMPLES, Array, Case, Dice, Tensor
from tflite_micro.python.tflite_micro import runtime as micro

# A model with one of these, which TFLite Micro lacks, follows LiteRT.
NOT_IN_MICRO = {"GELU", "REDUCE_PROD", "RELU_N1_TO_1", "RELU_0_TO_1", "TILE"}


def table(kind: str, **fields: Any) -> Any:
    made = getattr(schema, kind + "T")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


class Net(Dice):
    def __init__(self, rng: np.random.Generator, unsigned: bool, reference: str = "") -> None:
        super().__init__(rng, unsigned)
        self.reference = reference
        self.graph = table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        self.subgraphs = [self.graph]
        self.buffers = [table("Buffer")]
        self.names: list[str] = []
        self.feeds: list[list[Array]] = [[] for _ in range(SAMPLES)]

    def zero(self) -> int:
        return super().zero() if self.fine == 1 else 0

    def tensor(self, shape: Sequence[int], scale: float = 0.0, zero: int = 0, dtype: Any = None) -> Tensor:
        key, kind = len(self.graph.tensors), getattr(schema.TensorType, np.dtype(dtype or self.dtype).name.upper())
        scaling = table("QuantizationParameters", scale=[scale], zeroPoint=[zero]) if scale else None
        self.graph.tensors.append(table("Tensor", name=f"t{key}", shape=list(shape), type=kind, quantization=scaling))
        return Tensor(key, list(shape), scale, zero)

    def fresh(self, shape: Sequence[int], scale: float = 0.0) -> Tensor:
        return self.tensor(shape, self.near(scale or 0.04 / self.fine), self.zero())

    def like(self, source: Tensor, shape: Sequence[int]) -> Tensor:
        return self.tensor(shape, source.scale, source.zero)

    def constant(self, values: Array, scales: Sequence[float] = (), zero: int = 0, axis: int = 0) -> Tensor:
        made = self.tensor(values.shape, scales[0] if scales else 0.0, zero, values.dtype)
        entry = self.graph.tensors[-1]
        entry.buffer = len(self.buffers)
        self.buffers.append(table("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        if len(scales) > 1:
            zeros = [zero] * len(scales)
            entry.quantization = table("QuantizationParameters", scale=scales, zeroPoint=zeros, quantizedDimension=axis)
        return made

    def integers(self, values: Any) -> Tensor:
        return self.constant(np.array(values, np.int32))

    def input(self, tensor: Tensor, samples: Sequence[Array] = ()) -> Tensor:
        self.graph.inputs.append(tensor.key)
        for index, feed in enumerate(self.feeds):
            feed.append(samples[index] if samples else self.values(tensor.shape))
        return tensor

    def op(self, name: str, inputs: Sequence[Tensor], *outputs: Tensor, options: str = "", **fields: Any) -> Tensor:
        if name not in self.names:
            self.names.append(name)
        made = table("Operator", opcodeIndex=self.names.index(name))
        made.inputs, made.outputs = [x.key for x in inputs], [x.key for x in outputs]
        if options:
            made.builtinOptionsType = getattr(schema.BuiltinOptions, options + "Options")
            made.builtinOptions = table(options + "Options", **fields)
        self.graph.operators.append(made)
        return outputs[-1]

    def serialized(self, outputs: Sequence[Tensor]) -> bytes:
        self.graph.outputs = [output.key for output in outputs]
        numbers = [getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM) for name in self.names]
        codes = [table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127)) for code in numbers]
        for code, name in zip(codes, self.names, strict=True):
            code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
            # LiteRT has no first version of this one.
            code.version = 2 if code.builtinCode == schema.BuiltinOperator.BROADCAST_TO else 1
        model = table("Model", version=3, operatorCodes=codes, subgraphs=self.subgraphs, buffers=self.buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def case(self, outputs: Sequence[Tensor]) -> Case:
        data = self.serialized(outputs)
        run = run_litert if self.reference or self.dtype == np.uint8 or NOT_IN_MICRO & set(self.names) else run_micro
        return Case("model.tflite", data, self.feeds, run(data, self.feeds, len(outputs)), reference=self.reference)


# A step takes an NHWC image and, unless it ends the network, gives one.
Step = Callable[[Net, Tensor], Tensor]


def named(name: str, step: Step) -> Step:
    step.__name__ = name.lower()
    return step


def run_micro(model: bytes, samples: list[list[Array]], outputs: int) -> list[list[Array]]:
    """The samples are the steps of one stream, in this runtime and the next."""
    interpreter, results = micro.Interpreter.from_bytes(model, arena_size=1 << 23), []
    for inputs in samples:
        for index, values in enumerate(inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
        results.append([interpreter.get_output(index).copy() for index in range(outputs)])
    return results


def run_litert(model: bytes, samples: list[list[Array]], outputs: int) -> list[list[Array]]:
    reference, results = litert.OpResolverType.BUILTIN_REF, []
    interpreter = litert.Interpreter(model_content=model, experimental_op_resolver_type=reference)
    interpreter.allocate_tensors()
    for inputs in samples:
        for port, values in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(port["index"], values)
        interpreter.invoke()
        results.append([interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()[:outputs]])
    return results
