"""Checks the importers and the golden model against the real runtimes, on random networks.

Each network is written as a model file and run by TFLite Micro, LiteRT or ONNX Runtime. The folders
that result are cases for the golden model's `cases` test, and models for `pecring run`.
Some vary one attribute, scale or neighbour of a layer; each of those must match or be refused.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx_float_steps
import onnx_recipe
import onnx_steps
import onnx_variants
import onnx_wide
import tflite_audio
import tflite_steps
import tflite_variants
from case import Case


def cases(seed: int, rounds: int) -> Iterator[tuple[str, Case]]:
    """In each round, every step ends a network once in every form that has it. The variants follow."""
    for number in range(seed, seed + rounds):
        for module in (tflite_steps, tflite_audio, onnx_steps, onnx_float_steps, onnx_wide):
            for form, step in module.FOCUSES:
                name = f"{form}_{step.__name__}_{number}"
                yield name, module.case(np.random.default_rng(list(name.encode())), form, step)
        yield f"onnx_recipe_{number}", onnx_recipe.case(np.random.default_rng(number))
    for variants in (tflite_variants.variants, onnx_variants.attribute_variants, onnx_variants.neighbour_variants):
        for name, case in variants(np.random.default_rng(seed)):
            yield f"doubtful_{name}", case


def check_recipes() -> None:
    """The manual must show the quantisation recipes as they are run."""
    here = Path(__file__).parent
    manual = (here / "../../docs/models.md").read_text()
    for recipe in here.glob("quantise_*.py"):
        if recipe.read_text() not in manual:
            sys.exit(f"docs/models.md does not show {recipe.name} as it is; copy the file into it")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/oracle", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first round's seed (default: 0)")
    parser.add_argument("--rounds", type=int, default=3, help="networks for each operator and form (default: 3)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the cases into this new folder")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists; name a new folder")
    check_recipes()
    tflite_variants.check_tables()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        for name, case in cases(arguments.seed, arguments.rounds):
            case.save(folder / name)
        test = ["cargo", "test", "--package=pecring-golden", "--test=cases", "--", "--format=terse"]
        environment = {**os.environ, "PECRING_CASES": str(folder)}
        return subprocess.run(test, cwd=Path(__file__).parent, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
