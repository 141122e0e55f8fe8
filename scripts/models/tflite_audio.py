"""Random TFLite networks with 16-bit activations, or with state."""

from typing import Any

import numpy as np
import tflite_layers as layers
import tflite_moves as moves
from ai_edge_litert import schema_py_generated as schema
from case import SAMPLES, Case, Tensor
from tflite_layers import binary, function, paired, pool, reduce
from tflite_moves import reshape
from tflite_net import Net, Step, named, table

ABSENT = Tensor(-1, [], 0.0, 0)


def short_bias(net: Net, x: Tensor) -> Tensor:
    """An int32 bias beside int16 values chooses another kernel."""
    y = net.fresh([*x.shape[:3], net.within(1, 9)], x.scale)
    _, weights, _ = layers.weighted(net, x, y, [y.shape[3], 1, 1, x.shape[3]], 0, False)
    bias = net.constant(net.rng.integers(-99999, 99999, y.shape[3]).astype(np.int32), [x.scale * weights.scale])
    return net.op("CONV_2D", [x, weights, bias], y, options="Conv2D", strideH=1, strideW=1)


def deep(net: Net, x: Tensor) -> Tensor:
    """Sums of extreme products, which overflow 32 bits."""
    depth, outputs = 1100, 3
    row = net.input(
        net.like(x, [1, 1, 1, depth]), [np.full([1, 1, 1, depth], end, np.int16) for end in (-32768, 32767, 255, -1)]
    )
    weights = net.constant(np.repeat(np.array([-127, 127, 100], np.int8), depth).reshape(outputs, 1, 1, depth), [2**-18])
    bias = net.constant(np.zeros(outputs, np.int64), [x.scale * weights.scale])
    return net.op("CONV_2D", [row, weights, bias], net.like(x, [1, 1, 1, outputs]), options="Conv2D", strideH=1, strideW=1)


def constant_matmul(net: Net, x: Tensor) -> Tensor:
    y = net.fresh([*x.shape[:3], net.within(1, 9)], x.scale)
    weights = net.values([x.shape[3], y.shape[3]])
    scales = net.weight_scales(x, y.scale, weights, x.shape[3], 1)
    return net.op("BATCH_MATMUL", [x, net.constant(weights, scales)], y, options="BatchMatMul")


def inner_softmax(net: Net, x: Tensor) -> Tensor:
    """Long rows, whose sums have many different leading bits."""
    rows = reshape(net, x, [1, 1, x.shape[1], x.shape[2] * x.shape[3]])
    y = layers.softmax(net, rows)
    return net.op("SUB", [y, net.constant(np.zeros([1], np.int16), [y.scale])], net.like(y, y.shape), options="Sub")


def through_int8(net: Net, x: Tensor) -> Tensor:
    narrow = net.op("QUANTIZE", [x], net.tensor(x.shape, net.near(256 * x.scale), net.within(-40, 40), np.int8))
    return net.op("QUANTIZE", [narrow], net.fresh(x.shape, x.scale))


def variable(net: Net, shape: list[int], like: Tensor, dtype: Any = None) -> Tensor:
    made = net.tensor(shape, like.scale, like.zero, dtype)
    net.graph.tensors[-1].isVariable = True
    return made


def stream(net: Net, x: Tensor) -> Tensor:
    """A sliding window in a resource variable, which another subgraph gives its first values."""

    def handle() -> Tensor:
        made = net.tensor([], dtype=np.int32)
        net.graph.tensors[-1].type = schema.TensorType.RESOURCE
        return net.op("VAR_HANDLE", [], made, options="VarHandle", sharedName=f"v{x.key}", container="")

    def assign(resource: Tensor, value: Tensor) -> None:
        net.op("ASSIGN_VARIABLE", [resource, value], ABSENT)
        net.graph.operators[-1].outputs = []

    axis, shape, main = net.one_of([1, 1, 2]), list(x.shape), net.graph
    shape[axis] = net.within(1, 3 * x.shape[axis])
    net.graph = table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
    net.subgraphs.append(net.graph)
    assign(handle(), net.constant(net.values(shape), [x.scale], x.zero))
    net.graph = main
    net.op("CALL_ONCE", [], ABSENT, options="CallOnce", initSubgraphIndex=len(net.subgraphs) - 1)
    net.graph.operators[-1].outputs = []
    resource, joined = (handle(), [size + x.shape[axis] * (index == axis) for index, size in enumerate(shape)])
    past = net.op("READ_VARIABLE", [resource], net.like(x, shape))
    window = net.op("CONCATENATION", [past, x], net.like(x, joined), options="Concatenation", axis=axis)
    starts = [whole - size for whole, size in zip(joined, shape, strict=True)]
    assign(resource, net.op("SLICE", [window, net.integers(starts), net.integers(shape)], net.like(x, shape)))
    return window


def loop(net: Net, x: Tensor) -> Tensor:
    """A recurrent layer as Keras writes it: a WHILE that carries floats, and joins each result to the others."""
    turns, depth, units, main = (x.shape[1], x.shape[2] * x.shape[3], net.within(1, 9), net.graph)
    shapes, scale, zero = ([[turns, 1, units], [1, units], [turns, 1, depth]], net.near(0.01), net.zero())

    def carried() -> list[Tensor]:
        return [net.tensor([], dtype=np.int32), *(net.tensor(shape, dtype=np.float32) for shape in shapes)]

    def subgraph() -> list[Tensor]:
        net.graph = table("SubGraph", tensors=[], operators=[])
        net.subgraphs.append(net.graph)
        inputs = carried()
        net.graph.inputs = [each.key for each in inputs]
        return inputs

    def part(whole: Tensor, position: Tensor, is_before: bool) -> Tensor:
        first = net.op("RESHAPE", [position, net.integers([1])], net.tensor([1], dtype=np.int32))
        parts = [first, net.integers([-1, -1] if is_before else [0, 0])]
        bound = net.op("CONCATENATION", parts, net.tensor([3], dtype=np.int32), options="Concatenation")
        bounds, made = (
            [net.integers([0] * 3), bound] if is_before else [bound, net.integers([-1] * 3)],
            net.like(whole, [1] * 3),
        )
        net.graph.tensors[-1].shapeSignature = [-1] * 3
        return net.op("SLICE", [whole, *bounds], made)

    turn = subgraph()[0]
    net.graph.outputs = [net.op("LESS", [turn, net.integers(turns)], net.tensor([], dtype=np.bool)).key]
    turn, results, state, inputs = subgraph()
    following = net.op("ADD", [turn, net.integers(1)], net.tensor([], dtype=np.int32), options="Add")
    results, state = (net.op("QUANTIZE", [each], net.tensor(each.shape, scale, zero)) for each in (results, state))
    rows = net.op("QUANTIZE", [inputs], net.fresh(inputs.shape, x.scale))
    row, own = (net.op("GATHER", [rows, turn], net.like(rows, [1, depth]), options="Gather"), net.fresh([1, units], scale))
    net.op("FULLY_CONNECTED", layers.weighted(net, row, own, [units, depth], 0), own, options="FullyConnected")
    state = net.op("SUB", [own, state], net.like(state, state.shape), options="Sub")
    parts = [part(results, turn, True), reshape(net, state, [1, 1, units]), part(results, following, False)]
    results = net.op("CONCATENATION", parts, net.like(results, results.shape), options="Concatenation")
    net.graph.outputs = [following.key, layers.dequantize(net, results).key, layers.dequantize(net, state).key, inputs.key]

    net.graph, body = main, len(net.subgraphs) - 1
    first = [net.integers(0), *(net.constant(np.zeros(shape, np.float32)) for shape in shapes[:2])]
    first, last = [*first, layers.dequantize(net, reshape(net, x, shapes[2]))], carried()
    net.op("WHILE", first, *last, options="While", condSubgraphIndex=body - 1, bodySubgraphIndex=body)
    net.reference = "litert"
    return reshape(net, net.op("QUANTIZE", [last[1]], net.fresh(shapes[0], scale)), [1, *shapes[0]])


def matrix(net: Net, x: Tensor, scale: float, shape: list[int], dtype: Any = np.int8) -> Tensor:
    most = 127 if dtype == np.int8 else 512
    weights = net.rng.integers(-most, most + 1, shape).astype(dtype)
    return net.constant(weights, net.weight_scales(x, scale, weights, shape[1], 1))


def lstm(net: Net, x: Tensor) -> Tensor:
    time_major, units = net.chance(), net.within(1, 20)
    x = reshape(net, x, x.shape[1:])
    batch, y = (x.shape[int(time_major)], net.fresh([*x.shape[:2], units], 0.007 / net.fine))
    gate, cell = (net.one_of([0.01, 0.1]) / net.fine, Tensor(0, [], 2.0 ** net.one_of([-15, -12, -11, -9]), 0))
    forward = [matrix(net, x, gate, [units, x.shape[2]]) for _ in range(4)]
    recurrent = [matrix(net, y, gate, [units, units]) for _ in range(4)]
    sums = net.rng.integers(-3000 * net.fine, 3000 * net.fine, [4, units]).astype(np.int32 if net.fine == 1 else np.int64)
    biases = [net.constant(own, [x.scale * weights.scale]) for own, weights in zip(sums, forward, strict=True)]
    state = [variable(net, [batch, units], y), variable(net, [batch, units], cell, np.int16)]
    inputs = [x, *forward, *recurrent, *[ABSENT] * 3, *biases, *[ABSENT] * 2, *state, *[ABSENT] * 4]
    options = {"fusedActivationFunction": 4, "cellClip": net.one_of([0.0, 0.4, 10.0]), "timeMajor": time_major}
    net.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, options="UnidirectionalSequenceLSTM", **options)
    return reshape(net, y, [1, *y.shape])


def svdf(dtype: Any) -> Step:
    def step(net: Net, x: Tensor) -> Tensor:
        x = reshape(net, x, [x.shape[1], x.shape[2] * x.shape[3]])
        rank, units, memory = net.within(1, 3), net.within(1, 20), net.within(1, 6)
        held = net.fresh([]) if dtype == np.int8 else Tensor(0, [], net.near(0.04 / 128), 0)
        y, unit = (net.fresh([x.shape[0], units]), held.scale * (1 if dtype == np.int8 else 256))
        features = matrix(net, x, unit, [rank * units, x.shape[1]])
        time = matrix(net, held, y.scale * held.scale / unit, [rank * units, memory], dtype)
        bias = net.constant(net.rng.integers(-3000, 3000, units).astype(np.int32), [held.scale * time.scale])
        state = variable(net, [x.shape[0], rank * units * memory], held, dtype)
        net.op("SVDF", [x, features, time, bias, state], y, options="SVDF", rank=rank, fusedActivationFunction=1)
        return reshape(net, y, [1, 1, *y.shape])

    return named(f"svdf_{dtype.__name__}", step)


WIDE: list[Step] = [layers.conv, layers.depthwise, short_bias, through_int8, moves.pad, moves.concat, moves.slices]
WIDE += [moves.strided_slice, moves.resize, moves.transpose, moves.split, moves.pack, layers.swish]
WIDE += [*map(pool, ["MAX_POOL_2D", "AVERAGE_POOL_2D"]), *map(reduce, ["MEAN", "SUM"]), *map(binary, ["ADD", "SUB", "MUL"])]
WIDE += map(function, ["RELU", "RELU6", "LEAKY_RELU", "TANH", "LOGISTIC", "QUANTIZE", "ABS", "MAXIMUM", "MINIMUM"])
MICRO: list[Step] = [layers.fully_connected, stream, lstm, *map(paired, ["PRELU", "SQUARED_DIFFERENCE"])]
LAST: list[Step] = [deep, layers.softmax, layers.dequantize, layers.transposed_conv, layers.attention, inner_softmax]
LITERT: list[Step] = [layers.matmul, reduce("REDUCE_MAX"), moves.bilinear, moves.mirror_pad, moves.gather, moves.tile]
LITERT += [function("GELU"), *map(layers.on_integers, ["EXP", "LOG", "RSQRT"])]
STATE: list[Step] = [stream, lstm, svdf(np.int8), svdf(np.int16)]
BODY: dict[str, list[Step]] = {
    "tflite_int16": WIDE + MICRO,
    "tflite_int16_litert": WIDE,
    "tflite_state": [*STATE, layers.conv, layers.depthwise],
    "tflite_loop": [layers.conv],
}
ENDS: dict[str, list[Step]] = {
    "tflite_int16": [*LAST, constant_matmul],
    "tflite_int16_litert": [*LAST, *LITERT],
    "tflite_state": [],
    "tflite_loop": [loop],
}
FOCUSES = [(form, step) for form, body in BODY.items() for step in body + ENDS[form]]


def case(rng: np.random.Generator, form: str, focus: Step) -> Case:
    net = Net(rng, False, "litert" if form.endswith("litert") else "")
    if "int16" in form:
        net.widen()
    x = net.fresh([1, *net.pair(2, 8), net.within(1, 18)], net.one_of([0.01, 0.04, 0.15]) / net.fine)
    if net.chance(0.2):
        net.op("QUANTIZE", [net.input(net.tensor(x.shape, dtype=np.float32), [net.reals(x) for _ in range(SAMPLES)])], x)
    else:
        net.input(x)
    for _ in range(net.within(0, 1)):
        x = net.one_of(BODY[form])(net, x)
    return net.case([focus(net, x)])
