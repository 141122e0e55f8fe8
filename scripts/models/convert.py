"""Makes models with the real TensorFlow converter, each with inputs and TFLite Micro's outputs.

    python scripts/models/convert.py example examples     train the digit classifier again
    python scripts/models/convert.py untuned DIR          networks with random weights, for timing

It needs tensorflow-cpu, scikit-learn and tflite-micro from pip.
"""

import argparse
from pathlib import Path
from typing import Any

import keras
import networks
import numpy as np
from quantise_keras import quantise
from sklearn.datasets import load_digits
from tflite_micro.python.tflite_micro import runtime as micro


def save(folder: Path, model: Any, calibration: Any, samples: Any) -> Any:
    """Writes a case, and returns its outputs."""
    data = quantise(model, calibration)
    interpreter = micro.Interpreter.from_bytes(data, arena_size=1 << 24)
    scaling = interpreter.get_input_details(0)["quantization_parameters"]
    inputs = np.clip(np.rint(samples / scaling["scales"]) + scaling["zero_points"], -128, 127).astype(np.int8)
    outputs = []
    for sample in inputs:
        interpreter.set_input(sample[None], 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0)[0].copy())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(data)
    np.save(folder / "inputs.npy", inputs)
    np.save(folder / "expected.npy", np.stack(outputs))
    return np.stack(outputs)


def example(folder: Path) -> None:
    """Trains on scikit-learn's 8x8 digits. The inputs that are saved are held-out digits from 0 to 9."""
    digits = load_digits()
    images, labels = (digits.images[..., None] / 16).astype(np.float32), digits.target
    train, held_out = slice(0, 1500), slice(1500, None)
    model = networks.digits()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images[train], labels[train], epochs=30, verbose=0)
    print(f"held-out accuracy in float: {model.evaluate(images[held_out], labels[held_out], verbose=0)[1]:.3f}")
    firsts = np.unique(labels[held_out], return_index=True)[1]
    outputs = save(folder / "digits", model, images[:200], images[held_out][firsts])
    print("the int8 model reads the saved inputs as", outputs.argmax(1))


def untuned(folder: Path) -> None:
    for network in networks.UNTUNED:
        model = network()
        samples = np.random.default_rng(0).normal(0, 1, (8, *model.input_shape[1:])).astype(np.float32)
        save(folder / network.__name__, model, samples, samples[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["example", "untuned"])
    parser.add_argument("folder", type=Path, help="each model gets a folder inside this one")
    arguments = parser.parse_args()
    keras.utils.set_random_seed(0)
    {"example": example, "untuned": untuned}[arguments.what](arguments.folder)


if __name__ == "__main__":
    main()
