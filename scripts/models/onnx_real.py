"""Evaluates a QDQ model by the specification, in float64, up to the rounding of its first output."""

from typing import Any

import numpy as np
import onnx
from case import Array, Case
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


def along(values: Array, axis: int, rank: int) -> Array:
    return values.reshape([-1 if each == axis % rank else 1 for each in range(rank)]) if values.size > 1 else values


class DequantizeLinear(OpRun):  # type: ignore[misc, unused-ignore]
    def _run(self, x: Array, scale: Array, zero: Any = 0, axis: int = 1, **_: Any) -> tuple[Array]:  # type: ignore[override, unused-ignore]
        zero, scale = (along(np.asarray(each, np.float64), axis, x.ndim) for each in (zero, scale))
        return (np.asarray((x - zero) * scale),)


class QuantizeLinear(OpRun):  # type: ignore[misc, unused-ignore]
    """It does not round, so a model must have only the last one."""

    def _run(self, x: Array, scale: Array, zero: Array, **_: Any) -> tuple[Array]:  # type: ignore[override, unused-ignore]
        limits = np.iinfo(zero.dtype)
        return (np.clip(x / scale + zero, limits.min, limits.max),)


def add_real(case: Case) -> Case:
    model = onnx.load_from_string(case.model)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float64), tensor.name))
    # Before operator set 21, the 16-bit conversions are the runtime's own.
    for node in model.graph.node:
        node.domain = ""
    evaluator: Any = ReferenceEvaluator(model, new_ops=[DequantizeLinear, QuantizeLinear])
    case.real = [evaluator.run(None, dict(zip(evaluator.input_names, feed, strict=True)))[0] for feed in case.inputs]
    return case
