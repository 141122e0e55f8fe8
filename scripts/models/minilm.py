"""Runs all-MiniLM-L6-v2, with its real weights, on one sentence, and compares the embedding with ONNX Runtime's.

    python scripts/models/minilm.py DIR [options of `pecring run`]

It downloads the model, fixes its length, quantises it by the manual's recipe, and leaves its files in DIR.
It needs onnx, onnxruntime, "tokenizers<1" and huggingface_hub from pip.
PECRING names another command than scripts/pecring.
"""

import argparse
import logging
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from quantise_onnx import quantise
from tokenizers import Tokenizer

# The ONNX export of sentence-transformers/all-MiniLM-L6-v2.
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCE = "The small chip listens for a word and wakes the house."
# Each is cut to the length of that sentence.
CALIBRATION = [
    "A train left the station at noon and crossed the river an hour later.",
    "She planted tomatoes, beans and three kinds of herbs behind the old shed.",
    "Interest rates rose again this spring, which slowed the sale of new homes.",
    "The compiler reports an error when two modules import each other by name.",
    "Why does the moon look so much larger when it is near the horizon?",
    "Our team lost the final match, although they had led for most of it.",
    "Stir the flour into the melted butter and then add the milk very slowly.",
    "Doctors advise adults to sleep for at least seven hours on every night.",
]


def fix_length(source: str, target: Path, tokens: int) -> None:
    """Makes the mask and the token types constants, and lets ONNX Runtime fold them and find each LayerNormalization."""
    model = onnx.version_converter.convert_version(onnx.load(source), 20)
    model.ir_version = 9
    constants = {"attention_mask": 1, "token_type_ids": 0}
    for port in list(model.graph.input):
        if port.name in constants:
            model.graph.input.remove(port)
            values = np.full((1, tokens), constants[port.name], np.int64)
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, port.name))
    for port in [*model.graph.input, *model.graph.output]:
        for axis, size in zip(port.type.tensor_type.shape.dim, (1, tokens), strict=False):
            axis.dim_value = size
    del model.graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(model.SerializeToString(), options)


def reference(model: Path, tokens: Any, optimised: bool = True) -> Any:
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    return onnxruntime.InferenceSession(model, options).run(None, {"input_ids": tokens})[0]


def embedding(states: Any) -> Any:
    """The mean over the tokens, of length 1, as sentence-transformers pools this model."""
    mean = states.reshape(-1, states.shape[-1]).astype(np.float64).mean(axis=0)
    return mean / np.linalg.norm(mean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    arguments, run_options = parser.parse_known_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    names = ["float.onnx", "model.onnx", "inputs.npy", "outputs.npy"]
    in_float, quantised, inputs, outputs = (arguments.folder / name for name in names)
    logging.disable(logging.WARNING)

    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.no_padding()
    tokens = np.array([tokenizer.encode(SENTENCE).ids], np.int64)
    tokenizer.enable_truncation(tokens.size)
    samples = np.array([tokenizer.encode(sentence).ids for sentence in CALIBRATION], np.int64)
    fix_length(hf_hub_download(REPOSITORY, "onnx/model.onnx"), in_float, tokens.size)
    quantise(in_float, quantised, "input_ids", samples)
    np.save(inputs, tokens)

    pecring = os.environ.get("PECRING", Path(__file__).parent.parent / "pecring")
    subprocess.run([pecring, "run", quantised, "--input", inputs, "--output", outputs, *run_options], check=True)
    ours, int8, real = map(embedding, [np.load(outputs), reference(quantised, tokens), reference(in_float, tokens)])
    print(f"{tokens.size} tokens. The cosine of our embedding with ONNX Runtime's is {ours @ int8:.4f}.")
    plain = embedding(reference(quantised, tokens, optimised=False))
    print(f"Without its optimisations, ONNX Runtime has {plain @ int8:.4f} with itself.")
    print(f"With the float model's, ours has {ours @ real:.4f} and ONNX Runtime's {int8 @ real:.4f}.")


if __name__ == "__main__":
    main()
