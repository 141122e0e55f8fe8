"""The accelerator as a LiteX core. Written by `pecring generate`; it reads the bundle that it lies in.

Put the bundle's folder on `sys.path`, import this module, and call `add_accelerator(soc)` on any `SoCCore`.
"""

import tomllib
from pathlib import Path
from typing import Any

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import axi, wishbone
from migen import ClockSignal, Constant, Instance, ResetSignal, Signal

BUNDLE = Path(__file__).resolve().parent
PREFIX = Path(__file__).stem.removesuffix("_litex")
CONFIG = tomllib.loads((BUNDLE / "config.toml").read_text())
REGISTER_BYTES = 4096

# The signals of each channel, besides valid and ready.
LITE_SIGNALS = {"aw": "addr prot", "w": "data strb", "b": "resp", "ar": "addr prot", "r": "data resp"}
ADDRESS_SIGNALS = "id addr len size burst cache prot"
FULL_SIGNALS = {
    "aw": ADDRESS_SIGNALS,
    "w": "data strb last",
    "b": "id resp",
    "ar": ADDRESS_SIGNALS,
    "r": "id data resp last",
}


def connections(port: str, interface: Any, signals: dict[str, str], is_manager: bool) -> dict[str, Any]:
    """The top's ports that start with `port`, as the arguments of an Instance."""
    found = {}
    for channel, payload in signals.items():
        for name in ["valid", "ready", *payload.split()]:
            is_from_manager = (channel in ("aw", "w", "ar")) != (name == "ready")
            direction = "o" if is_from_manager == is_manager else "i"
            found[f"{direction}_{port}_{channel}{name}_{direction}"] = getattr(getattr(interface, channel), name)
    return found


class Accelerator(LiteXModule):  # type: ignore[misc]
    """The top in the clock domain `sys`: `registers` is AXI4-Lite, `memory` is AXI4, and `irq` is a level."""

    def __init__(self, platform: Any) -> None:
        self.registers = axi.AXILiteInterface(data_width=32, address_width=REGISTER_BYTES.bit_length() - 1)
        self.memory = axi.AXIInterface(
            data_width=8 * CONFIG["bus_bytes"], address_width=CONFIG["axi_address_bits"], id_width=CONFIG["axi_id_bits"]
        )
        self.irq = Signal()
        ram_pins = {"i_ram_pins_i": Constant(0, CONFIG["ram_pins"])} if CONFIG["ram_pins"] else {}
        self.specials += Instance(
            f"{PREFIX}_top",
            i_clk_i=ClockSignal(),
            i_rst_ni=~ResetSignal(),
            i_test_mode_i=0,
            o_irq_o=self.irq,
            **ram_pins,
            **connections("s_axil", self.registers, LITE_SIGNALS, is_manager=False),
            **connections("m_axi", self.memory, FULL_SIGNALS, is_manager=True),
        )
        for name in (BUNDLE / "rtl" / f"{PREFIX}.f").read_text().split():
            platform.add_source(str(BUNDLE / "rtl" / name))


def add_accelerator(soc: Any, name: str = PREFIX) -> Accelerator:
    """Puts the accelerator on the main bus. The firmware's headers then have NAME_BASE and NAME_INTERRUPT."""
    core = Accelerator(soc.platform)
    soc.add_module(name=name, module=core)

    # Both ports are bridged at their own width. LiteX's AXI width converters overflow on long, wide bursts.
    registers = wishbone.Interface(data_width=32, address_width=soc.bus.address_width)
    window = wishbone.Interface(data_width=32, address_width=core.registers.address_width)
    memory = wishbone.Interface(data_width=core.memory.data_width, address_width=core.memory.address_width)
    soc.comb += registers.connect(window)
    soc.submodules += axi.Wishbone2AXILite(window, core.registers), axi.AXI2Wishbone(core.memory, memory)
    soc.bus.add_slave(name, registers, SoCRegion(size=REGISTER_BYTES, cached=False))
    soc.bus.add_master(name, memory)

    if soc.irq.enabled:
        soc.irq.add(name)
        # LiteX wires up whatever has an event manager. The accelerator masks and clears its own interrupt.
        core.ev = LiteXModule()
        core.ev.irq = core.irq
    return core
