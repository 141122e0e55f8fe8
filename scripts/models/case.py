"""What the two formats' generators share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")

SAMPLES = 4


@dataclass
class Case:
    """A model file, and for each sample its inputs and the runtime's outputs."""

    file_name: str
    model: bytes
    inputs: list[list[Array]]
    outputs: list[list[Array]]
    # The largest difference allowed, where the runtime computes a layer in float.
    tolerance: float = 0.0
    # For each sample, the first output before it is rounded.
    real: Sequence[Array] = ()
    # The runtime, if it is not the one that pecring would choose.
    reference: str = ""

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.file_name).write_bytes(self.model)
        for name, text in (("tolerance.txt", self.tolerance), ("reference.txt", self.reference)):
            if text:
                (folder / name).write_text(f"{text}\n")
        if self.real:
            np.save(folder / "real.npy", np.concatenate(self.real))
        for stem, samples in (("inputs", self.inputs), ("expected", self.outputs)):
            for index, arrays in enumerate(zip(*samples, strict=True)):
                np.save(folder / (f"{stem}_{index}.npy" if index else f"{stem}.npy"), np.stack(arrays))


@dataclass
class Tensor:
    """A tensor of a network under construction. Its zero point is in its own type."""

    key: Any
    shape: list[int]
    scale: float
    zero: int


class Dice:
    """The random choices of a network whose activations have one type."""

    def __init__(self, rng: np.random.Generator, unsigned: bool) -> None:
        self.rng = rng
        self.dtype: Any = np.uint8 if unsigned else np.int8
        self.lowest = 0 if unsigned else -128
        # Its steps in one step of an 8-bit type.
        self.fine = 1

    def widen(self) -> None:
        self.dtype, self.lowest, self.fine = np.int16 if self.lowest else np.uint16, 256 * self.lowest, 256

    def within(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def pair(self, low: int, high: int) -> list[int]:
        return [self.within(low, high), self.within(low, high)]

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[self.within(0, len(choices) - 1)]

    def near(self, value: float) -> float:
        """A scale. Simple ratios make ties, which show the precision that a factor was worked out in."""
        return float(np.float32(value * self.one_of([0.75, 4 / 3, *self.rng.uniform(0.7, 1.4, 2)])))

    def zero(self) -> int:
        return self.lowest + 128 * self.fine + self.within(-40 * self.fine, 40 * self.fine)

    def values(self, shape: Sequence[int]) -> Array:
        values, highest = self.rng.integers(self.lowest, self.lowest + 256 * self.fine, shape), np.iinfo(self.dtype).max
        if self.fine > 1:
            # So many values would seldom meet their extremes by chance.
            extremes = self.rng.choice([self.lowest, highest, (self.lowest + highest + 1) // 2], shape)
            values = np.where(self.rng.random(shape) < 0.2, extremes, values)
        return values.astype(self.dtype)

    def reals(self, like: Tensor) -> Array:
        """Floats that overshoot the tensor's range a little. Some are halfway between two steps."""
        steps = self.rng.integers(2 * self.lowest - 20, 2 * self.lowest + 512 * self.fine + 20, like.shape) / 2
        return np.asarray((steps - like.zero) * like.scale, np.float32)

    def weight_scales(self, source: Tensor, scale: float, weights: Array, depth: int, count: int) -> list[float]:
        """Scales that spread sums of `depth` products over most of a range whose step is `scale`."""
        spread = 2 ** round(np.log2(max(float(weights.std()), 1.0) * depth**0.5))
        return [self.near(scale / source.scale / spread) for _ in range(count)]


def slide(size: int, kernel: int, stride: int, dilation: int = 1) -> int:
    """How many windows fit in `size` positions."""
    return (size - (kernel - 1) * dilation - 1) // stride + 1
