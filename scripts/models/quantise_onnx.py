from pathlib import Path
from types import SimpleNamespace
from typing import Any

from onnxruntime.quantization import quantize_static


def quantise(source: Path, target: Path, input_name: str, samples: Any, **options: Any) -> None:
    """Writes a float .onnx file as an int8 one. `samples` holds typical float32 inputs along axis 0."""
    feeds = ({input_name: sample[None]} for sample in samples)
    reader: Any = SimpleNamespace(get_next=lambda: next(feeds, None))
    quantize_static(source, target, reader, per_channel=True, **options)
