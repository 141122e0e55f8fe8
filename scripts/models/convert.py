"""Makes models with the real TensorFlow converter, each with inputs and its reference runtime's outputs.

    python scripts/models/convert.py example examples     train the digit classifier again
    python scripts/models/convert.py untuned DIR          networks with random weights, for timing
    python scripts/models/convert.py transformers DIR     likewise, of several widths, depths and token counts
    python scripts/models/convert.py unrolled DIR         recurrent layers, by the manual's recipe
    python scripts/models/convert.py loops DIR            the same with the converter's defaults, on TensorFlow 2.12

It needs tensorflow-cpu, tflite-micro and ai-edge-litert from pip, and for the example scikit-learn.
"""

import argparse
from pathlib import Path
from typing import Any

import keras
import networks
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from case import Case
from quantise_keras import quantise
from quantise_recurrent import unroll
from tflite_net import run_litert, run_micro


def save(folder: Path, model: Any, calibration: Any, samples: Any, reference: str = "") -> Any:
    """Writes a case, and returns its outputs. They are TFLite Micro's unless `reference` is "litert"."""
    data = quantise(model, calibration)
    scale, zero = Interpreter(model_content=data).get_input_details()[0]["quantization"]
    inputs = [[sample] for sample in np.clip(np.rint(samples / scale) + zero, -128, 127).astype(np.int8)]
    results = (run_litert if reference else run_micro)(data, [[sample[None]] for [sample] in inputs], 1)
    outputs = [[output[0]] for [output] in results]
    Case("model.tflite", data, inputs, outputs, reference=reference).save(folder)
    return np.concatenate(outputs)


def save_untrained(folder: Path, model: Any, reference: str = "") -> None:
    samples = np.random.default_rng(0).normal(0, 1, (8, *model.input_shape[1:])).astype(np.float32)
    save(folder, model, samples, samples[:2], reference)


def example(folder: Path) -> None:
    """Trains on scikit-learn's 8x8 digits. The inputs that are saved are held-out digits from 0 to 9."""
    from sklearn.datasets import load_digits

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
        save_untrained(folder / network.__name__, network())


def transformers(folder: Path) -> None:
    for sizes in networks.TRANSFORMERS:
        save_untrained(folder / "transformer_{}x{}_{}_{}".format(*sizes), networks.transformer(*sizes), "litert")


def unrolled(folder: Path) -> None:
    for name, model in networks.recurrent(batch_size=None).items():
        # The first state of an open batch is a FILL of a computed shape, which TFLite Micro lacks.
        unroll(model)
        save_untrained(folder / f"unrolled_{name}", model, "litert")


def loops(folder: Path) -> None:
    for name, model in networks.recurrent(batch_size=1).items():
        # TFLite Micro cannot run a loop that returns a sequence.
        save_untrained(folder / f"keras_{name}", model, "litert" if name in ("gru", "bidirectional") else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    makers = {maker.__name__: maker for maker in (example, untuned, transformers, unrolled, loops)}
    parser.add_argument("what", choices=list(makers))
    parser.add_argument("folder", type=Path, help="each model gets a folder inside this one")
    arguments = parser.parse_args()
    keras.utils.set_random_seed(0)
    makers[arguments.what](arguments.folder)


if __name__ == "__main__":
    main()
