"""Random TFLite networks of 8-bit values: which steps they may have, and where."""

import numpy as np
import tflite_ends as ends
import tflite_layers as layers
import tflite_moves as moves
from case import SAMPLES, Case
from tflite_layers import binary, compressed, function, in_float, paired, pool, reduce
from tflite_net import Net, Step

# Steps that both int8 and uint8 networks may have anywhere.
COMMON: list[Step] = [layers.conv, layers.conv, layers.depthwise, layers.conv_1d, moves.pad, moves.concat, moves.slices, moves.strided_slice, moves.resize, moves.transpose]
COMMON += [moves.split, moves.gather, moves.blocks, moves.pack, *map(pool, ["MAX_POOL_2D", "AVERAGE_POOL_2D"])]
COMMON += [*map(reduce, ["MEAN", "REDUCE_MAX"]), *map(binary, ["ADD", "SUB", "MUL"])]
COMMON += map(
    function, ["RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "TANH", "LOGISTIC", "QUANTIZE", "MAXIMUM", "MINIMUM"]
)
COMMON += [moves.mirror_pad, moves.broadcast, layers.swish, layers.fully_connected, *map(paired, ["MAXIMUM", "MINIMUM", "PRELU"])]
INT8: list[Step] = [*COMMON, layers.matmul, moves.shape_arithmetic, paired("SQUARED_DIFFERENCE"), layers.attention, reduce("SUM")]
INT8 += [*map(function, ["GELU", "ELU", "ABS", "RSQRT"]), *map(in_float, ["SQUARE", "SQRT", "NEG"])]
BODY = {"tflite_int8": INT8, "tflite_litert": INT8, "tflite_uint8": COMMON}
# Steps that end a network, or that would make it large.
LAST: list[Step] = [layers.softmax, ends.log_softmax, ends.arg_max, layers.dequantize, moves.bilinear, moves.tile, *map(function, ["RELU_N1_TO_1", "RELU_0_TO_1"])]
LAST_INT8: list[Step] = [*LAST, ends.float_tail, ends.to_uint8, layers.transposed_conv, ends.product_of_shape, in_float("EXP"), ends.embed, ends.cast]
LAST_INT8 += [moves.reverse, moves.fill, *map(layers.on_integers, ["EXP", "LOG"])]
LAST_INT8 += map(compressed, ["int4", "two_of_four", "zero_block"])
ENDS = {"tflite_int8": LAST_INT8, "tflite_litert": [*LAST_INT8, layers.batched_dilation, ends.after_arg_max], "tflite_uint8": [*LAST, layers.batched_dilation, ends.detect]}
FOCUSES = [(form, step) for form, body in BODY.items() for step in dict.fromkeys(body + ENDS[form])]


def network(rng: np.random.Generator, form: str) -> Net:
    return Net(rng, form == "tflite_uint8", "litert" if form == "tflite_litert" else "")


def case(rng: np.random.Generator, form: str, focus: Step) -> Case:
    net = network(rng, form)
    x = net.fresh([1, *net.pair(2, 12), net.within(1, 18)], net.one_of([0.01, 0.04, 0.15]))
    if net.chance(0.2):
        net.op(
            "QUANTIZE", [net.input(net.tensor(x.shape, dtype=np.float32), [net.reals(x) for _ in range(SAMPLES)])], x
        )
    elif net.dtype == np.int8 and net.chance(0.2):
        pixels = [rng.integers(0, 256, x.shape).astype(np.uint8) for _ in range(SAMPLES)]
        net.op("QUANTIZE", [net.input(net.tensor(x.shape, net.near(x.scale), 120, np.uint8), pixels)], x)
    else:
        net.input(x)
    outputs = []
    for _ in range(net.within(0, 3)):
        x = net.one_of(BODY[form])(net, x)
        outputs += [x] * net.chance(0.3)
    return net.case([focus(net, x), *outputs])
