"""Runs job.json on the bundle in ip/, between cocotbext-axi's models, with random pauses on all ten channels."""

import json
import logging
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

START, DONE = 1, 2
# The program is aligned to the bus; the input and the output are not, and cross 4 KiB boundaries.
BASES = [0x0F00, 0x10FF3, 0x20FFD, 0x30001]


class WithoutSuffixes:
    """The top's ports by the names that cocotbext-axi looks for."""

    def __init__(self, top: Any) -> None:
        self._name, self._log = top._name, top._log
        for name in dir(top):
            if name.endswith(("_i", "_o")):
                setattr(self, name[:-2], getattr(top, name))


def pauses(seed: int) -> Iterator[bool]:
    rng = random.Random(seed)
    while True:
        yield rng.random() < 0.3


async def inference(top: Any) -> None:
    job = json.loads(Path("job.json").read_text())
    ports = WithoutSuffixes(top)
    top._log.setLevel(logging.WARNING)
    top.rst_ni.value = 0
    top.test_mode_i.value = 0
    Clock(top.clk_i, 10, "ns").start(start_high=False)
    host = AxiLiteMaster(AxiLiteBus.from_prefix(ports, "s_axil"), top.clk_i, top.rst_ni, False)
    memory = AxiRam(AxiBus.from_prefix(ports, "m_axi"), top.clk_i, top.rst_ni, False, size=1 << 20)
    for model in (host, memory):
        reads, writes = model.read_if, model.write_if
        channels = (reads.ar_channel, reads.r_channel, writes.aw_channel, writes.w_channel, writes.b_channel)
        for channel in channels:
            channel.set_pause_generator(pauses(random.getrandbits(32)))
    await ClockCycles(top.clk_i, 4)
    top.rst_ni.value = 1

    for base, buffer in zip(BASES, job["buffers"], strict=True):
        memory.write(base, bytes(buffer["contents"]))
        await host.write_dword(buffer["base"], base)
        await host.write_dword(buffer["size"], len(buffer["contents"]))
    await host.write_dword(job["interrupt_enable"], 1)
    await host.write_dword(job["control"], START)
    await RisingEdge(top.irq_o)
    assert await host.read_dword(job["status"]) == DONE
    # The bytes on either side must be untouched.
    assert list(memory.read(BASES[2] - 8, len(job["expected"]) + 16)) == [0] * 8 + job["expected"] + [0] * 8


test_inference = cocotb.test(timeout_time=500, timeout_unit="us")(inference)

if __name__ == "__main__":
    rtl = Path("ip/rtl")
    sources = [rtl / name for name in (rtl / "pecring.f").read_text().split()]
    runner = get_runner("icarus")
    runner.build(sources=sources, hdl_toplevel="pecring_top", timescale=("1ns", "1ps"))
    runner.test(test_module=Path(__file__).stem, hdl_toplevel="pecring_top", test_dir=".", seed=1)
