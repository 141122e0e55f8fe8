"""TFLite models that differ from a plain one in one field. Each must match its runtime or be refused."""

import copy
import inspect
import os
import pickle
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tflite_steps
from ai_edge_litert import schema_py_generated as schema
from case import Case, Tensor
from tflite_net import Net

TABLES = Path(__file__).parent / "../../compiler/model/src/import/tflite/tables.txt"
TYPES = {"Int8": "i8", "Uint8": "i8", "Bool": "i8", "Int32": "i32", "Uint32": "u32", "Uint64": "u64", "Float32": "f32"}


def check_tables() -> None:
    """The importer's names, numbers, types and defaults must be those of LiteRT's schema."""
    for line in TABLES.read_text().splitlines():
        if line.startswith("#"):
            continue
        (name, *rest), fields = line.split(" | ")[0].split(), line.split(" | ")[1].split()
        if rest and getattr(schema.BuiltinOptions, name) != int(rest[0]):
            sys.exit(f"tables.txt gives {name} the wrong number")
        for number, field in enumerate(fields):
            own, kind, default = [*re.split("[:=]", field), "0"][:3]
            add = getattr(schema, f"{name}Add{own.title().replace('_', '')}", None)
            slot = add and re.search(r"Prepend(\w+)Slot\((\d+), .*, (\S+)\)", inspect.getsource(add))
            found = slot and (TYPES.get(slot[1], kind if kind in ("list", "table") else ""), int(slot[2]), float(slot[3]))
            # Deprecated fields keep their numbers and have no accessors.
            if found != (kind, number, float(default)) and own not in ("new_height", "new_width"):
                sys.exit(f"tables.txt has {name}.{field} as field {number}, and the schema has {found}")


def attempt(net: Net, y: Tensor) -> Case | None:
    """Runs it in a process of its own, since the runtimes crash or hang on some wrong models."""
    with tempfile.TemporaryFile() as result:
        if not (child := os.fork()):
            try:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
                signal.alarm(5)
                pickle.dump(net.case([y]), result)
                result.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        result.seek(0)
        saved = result.read()
    return pickle.loads(saved) if saved else None


def changes(net: Net, operator: Any) -> Iterator[tuple[str, Any, str, Any]]:
    """A name, a table, one of its fields, and another value for that."""
    for field, value in vars(operator.builtinOptions).items() if operator.builtinOptions else ():
        others = [not value] if isinstance(value, bool) else [value + 1, value - 1] if isinstance(value, int | float) else []
        for number, other in enumerate(others):
            yield f"{field}_{number}", operator.builtinOptions, field, other
    for position, index in enumerate([*operator.inputs, *operator.outputs]):
        if scaling := net.graph.tensors[index].quantization:
            yield f"scale_{position}", scaling, "scale", [1.5 * scale for scale in scaling.scale]
            yield f"zero_{position}", scaling, "zeroPoint", [zero + (9 if zero < 100 else -9) for zero in scaling.zeroPoint]


def variants(rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    """Every option of each operator is changed, and the scale and zero point of each of its tensors."""
    seen = set()
    for form, step in tflite_steps.FOCUSES:
        net = tflite_steps.network(rng, form)
        y = step(net, net.input(net.fresh([1, *net.pair(4, 6), net.within(2, 4)])))
        for operator in net.graph.operators:
            name = net.names[operator.opcodeIndex]
            # The forms differ in few kernels, so a round varies only some operators in the later ones.
            if (form, name) in seen or form != "tflite_int8" and net.chance(0.7):
                continue
            seen.add((form, name))
            for change, table, field, value in changes(net, operator):
                usual = copy.copy(getattr(table, field))
                setattr(table, field, value)
                if case := attempt(net, y):
                    yield f"{form}_{name}_{change}", case
                setattr(table, field, usual)
