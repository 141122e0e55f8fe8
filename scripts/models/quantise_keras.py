from typing import Any

import tensorflow as tf


def quantise(model: Any, samples: Any) -> bytes:
    """A Keras model as an int8 .tflite file. `samples` holds typical float32 inputs along axis 0."""
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample[None]] for sample in samples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())
