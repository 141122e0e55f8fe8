from pathlib import Path
from typing import Any

import torch
from quantise_onnx import quantise as quantise_onnx


def quantise(model: Any, target: Path, samples: Any) -> None:
    """Writes a PyTorch module as an int8 .onnx file. `samples` holds typical float32 inputs along axis 0."""
    exported = target.with_suffix(".float.onnx")
    torch.onnx.export(model.eval(), (torch.from_numpy(samples[:1]),), exported, input_names=["input"])
    quantise_onnx(exported, target, "input", samples)
