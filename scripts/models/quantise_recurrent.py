from typing import Any

import keras


def unroll(model: Any) -> None:
    """Makes a trained model's recurrent layers convert without a loop. Their results stay the same."""
    for layer in model.layers:
        both_ways = isinstance(layer, keras.layers.Bidirectional)
        for each in (layer.forward_layer, layer.backward_layer) if both_ways else (layer,):
            if isinstance(each, keras.layers.RNN):
                each.unroll = True
