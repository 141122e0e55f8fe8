"""The Keras networks that convert.py converts."""

from typing import Any

import keras
from keras import layers


def conv(x: Any, channels: int, kernel: Any = 1, stride: int = 1, activation: Any = "relu", **options: Any) -> Any:
    # This initialiser keeps the activations of an untrained network from shrinking layer by layer.
    options |= {"activation": activation, "kernel_initializer": "he_normal"}
    return layers.Conv2D(channels, kernel, stride, "same", **options)(x)


def depthwise(x: Any, kernel: int, stride: int = 1, activation: Any = "relu") -> Any:
    spread = keras.initializers.RandomNormal(stddev=2**0.5 / kernel)
    return layers.DepthwiseConv2D(kernel, stride, "same", activation=activation, depthwise_initializer=spread)(x)


def classifier(source: Any, features: Any, classes: int) -> Any:
    return keras.Model(source, layers.Dense(classes, "softmax")(features))


def digits() -> Any:
    """The example: a depthwise layer and a residual in a network of a few thousand weights."""
    image = keras.Input((8, 8, 1), name="image")
    x = layers.Conv2D(16, 3, padding="same", activation="relu", name="stem")(image)
    y = layers.DepthwiseConv2D(3, padding="same", activation="relu", name="depthwise")(x)
    y = layers.Add(name="residual")([x, layers.Conv2D(16, 1, name="pointwise")(y)])
    y = layers.Conv2D(32, 3, activation="relu", name="head")(layers.MaxPool2D(name="pool")(y))
    y = layers.Dense(10, "softmax", name="scores")(layers.Flatten()(y))
    return keras.Model(image, y, name="digits")


def plain_5x5() -> Any:
    """Large kernels, max pools and a wide dense layer."""
    x = image = keras.Input((40, 40, 3))
    for channels, kernel in ((20, 5), (36, 5), (50, 3)):
        x = layers.MaxPool2D()(conv(x, channels, kernel))
    return classifier(image, layers.Dense(100, "relu")(layers.Flatten()(x)), 12)


def resnet14_w24() -> Any:
    """Residual blocks whose widths are not powers of two."""
    image = keras.Input((48, 48, 3))
    x = conv(image, 24, 3, 2)
    for channels, stride in ((24, 1), (24, 1), (40, 2), (40, 1), (72, 2), (72, 1)):
        y = conv(conv(x, channels, 3, stride), channels, 3, activation=None)
        x = layers.ReLU()(y + (x if stride == 1 else conv(x, channels, 1, stride, None)))
    return classifier(image, layers.GlobalAveragePooling2D()(x), 20)


def inverted_residual_se() -> Any:
    """Expansions, 5x5 depthwise layers, hard-swish and squeeze-and-excite gates."""
    image = keras.Input((80, 80, 3))
    x = conv(image, 12, 3, 2, "hard_swish")
    for channels, kernel, stride in ((16, 3, 2), (16, 3, 1), (28, 5, 2), (28, 5, 1), (48, 5, 2), (48, 3, 1)):
        y = depthwise(conv(x, 4 * x.shape[3]), kernel, stride, "hard_swish")
        if kernel == 5:
            squeezed = conv(layers.GlobalAveragePooling2D(keepdims=True)(y), y.shape[3] // 4)
            y = y * conv(squeezed, y.shape[3], activation="sigmoid")
        y = conv(y, channels, activation=None)
        x = x + y if stride == 1 else y
    return classifier(image, layers.GlobalAveragePooling2D()(conv(x, 192)), 10)


def temporal_1d() -> Any:
    """One-dimensional convolutions over audio features."""
    x = features = keras.Input((98, 40))
    for channels, kernel, stride in ((24, 3, 1), (32, 9, 2), (32, 9, 1), (48, 9, 2), (48, 9, 1), (64, 7, 2)):
        x = layers.Conv1D(channels, kernel, stride, "same", activation="relu", kernel_initializer="he_normal")(x)
    return classifier(features, layers.GlobalAveragePooling1D()(x), 12)


def small_unet() -> Any:
    """An encoder and a decoder, with a dilated layer, upsampling and concatenated skips."""
    image = keras.Input((48, 64, 1), batch_size=1)
    fine = conv(image, 10, 3)
    middle = conv(layers.MaxPool2D()(fine), 20, 3)
    x = conv(conv(layers.AveragePooling2D(2)(middle), 40, 3), 40, 3, dilation_rate=2)
    for skip in (middle, fine):
        x = conv(layers.Concatenate()([layers.Resizing(*skip.shape[1:3], "nearest")(x), skip]), skip.shape[3], 3)
    return keras.Model(image, conv(x, 3, activation=None))


UNTUNED = [plain_5x5, resnet14_w24, inverted_residual_se, temporal_1d, small_unet]


def recurrent(batch_size: int | None) -> dict[str, Any]:
    """Keras's recurrent layers with their defaults, by name."""

    def network(steps: int, features: int, *stack: Any) -> Any:
        x = frames = keras.Input((steps, features), batch_size=batch_size)
        for layer in stack:
            x = layer(x)
        return classifier(frames, x, 12)

    return {
        "lstm": network(6, 8, layers.LSTM(12)),
        "gru": network(6, 8, layers.GRU(12, return_sequences=True)),
        "simple_rnn": network(10, 13, layers.SimpleRNN(40)),
        "stacked": network(16, 40, layers.LSTM(64, return_sequences=True), layers.GRU(96)),
        "bidirectional": network(8, 20, layers.Bidirectional(layers.GRU(24, return_sequences=True))),
        "long_gru": network(49, 10, layers.GRU(154)),
    }


def transformer(tokens: int, width: int, heads: int, depth: int) -> Any:
    x = features = keras.Input((tokens, width), batch_size=1)
    for _ in range(depth):
        y = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(heads, width // heads)(y, y)
        x = x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(layers.LayerNormalization()(x)))
    return classifier(features, layers.GlobalAveragePooling1D()(x), 12)


# Tokens, width, heads and depth.
TRANSFORMERS = [(16, 32, 2, 3), (50, 96, 3, 2), (32, 256, 8, 1), (197, 192, 3, 1), (256, 48, 4, 1)]
