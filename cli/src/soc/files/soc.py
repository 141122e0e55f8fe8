"""Builds a VexRiscv system round the accelerator in ip/, and the firmware in firmware/, into build/.

Written by `pecring soc`. It runs no synthesis. Without --board the system is for a simulator, which drives its
clock and reset, reads its UART and serves its main memory.
"""

import argparse
import importlib
import logging
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import litex
from litex.build.generic_platform import Pins, Subsignal
from litex.build.lattice.trellis import LatticeTrellisToolchain
from litex.build.sim import SimPlatform
from litex.soc.integration import export
from litex.soc.integration.common import get_mem_data
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import ClockDomain

PROJECT = Path(__file__).resolve().parent
GATEWARE, SOFTWARE = PROJECT / "build/gateware", PROJECT / "build/software"
LITEX = Path(litex.__file__).parent
RAM_BASE = 0x4000_0000
SIMULATED_RAM_BYTES = 0x4000_0000
PAGE_BYTES = 4096
WIDEST_BUS_BITS = 512

sys.path.append(str(PROJECT / "ip"))
core = importlib.import_module("pecring_litex")

# The CPU starts in the firmware, which has all its memory in one RAM. There is no BIOS.
SYSTEM = {
    "cpu_type": "vexriscv",
    "cpu_variant": "standard",
    "cpu_reset_address": RAM_BASE,
    "integrated_rom_size": 0,
    "integrated_sram_size": 0,
    "timer_uptime": True,
}


def simulated_system() -> Any:
    memory = wishbone.Interface(data_width=min(8 * core.CONFIG["bus_bytes"], WIDEST_BUS_BITS), address_width=32)
    widths = {"valid": 1, "ready": 1, "data": 8}
    uart = [Subsignal(f"{way}_{name}", Pins(widths[name])) for way in ("source", "sink") for name in widths]
    pins = [("clk_i", 0, Pins(1)), ("rst_ni", 0, Pins(1)), ("serial", 0, *uart), *memory.get_ios("memory")]
    platform = SimPlatform("SIM", pins)
    soc = SoCCore(platform, clk_freq=int(1e6), uart_name="sim", bus_data_width=memory.data_width, **SYSTEM)
    soc.cd_sys = ClockDomain("sys")
    soc.comb += soc.cd_sys.clk.eq(platform.request("clk_i")), soc.cd_sys.rst.eq(~platform.request("rst_ni"))
    soc.bus.add_slave("main_ram", memory, SoCRegion(origin=RAM_BASE, size=SIMULATED_RAM_BYTES))
    soc.comb += memory.connect_to_pads(platform.request("memory"), mode="master")
    return soc


def board_system(board: str, megahertz: float, ram_bytes: int) -> Any:
    targets = importlib.import_module("litex_boards.targets")
    boards = [module.name for module in pkgutil.iter_modules(targets.__path__)]
    if board not in boards:
        sys.exit(f"litex-boards has no board {board!r}; use one of {', '.join(boards)}")
    target = importlib.import_module(f"litex_boards.targets.{board}")
    # With a main RAM on the chip, a board leaves out its DRAM, which only LiteX's BIOS could start.
    return target.BaseSoC(sys_clk_freq=round(megahertz * 1e6), integrated_main_ram_size=ram_bytes, **SYSTEM)


def with_accelerator(soc: Any) -> Any:
    core.add_accelerator(soc, "npu")
    soc.finalize()
    return soc


def build_firmware(soc: Any, compiler: str) -> int:
    """Writes firmware.bin, and gives the bytes of RAM that the firmware needs."""
    generated = SOFTWARE / "generated"
    generated.mkdir(parents=True, exist_ok=True)
    (generated / "mem.h").write_text(export.get_mem_header(soc.mem_regions))
    (generated / "soc.h").write_text(export.get_soc_header(soc.constants))
    csr_base = soc.mem_regions["csr"].origin
    (generated / "csr.h").write_text(export.get_csr_header(soc.csr_regions, soc.constants, csr_base))

    cpu, elf = LITEX / "soc/cores/cpu/vexriscv", SOFTWARE / "firmware.elf"
    includes = [SOFTWARE, cpu, LITEX / "soc/software/include", PROJECT / "ip/driver"]
    sources = [cpu / "crt0.S", PROJECT / "ip/driver/pecring.c", *sorted(PROJECT.glob("firmware/*.c"))]
    flags = ["-march=rv32im", "-misa-spec=2.2", "-mabi=ilp32", "-O2", "-ffreestanding", "-nostdlib"]
    flags += [f"-I{folder}" for folder in includes] + [f"-Wl,--defsym=RAM_BASE={RAM_BASE}"]
    subprocess.run([compiler, *flags, "-T", PROJECT / "firmware/link.ld", *sources, "-lgcc", "-o", elf], check=True)
    tools = compiler.removesuffix("gcc")
    subprocess.run([f"{tools}objcopy", "-O", "binary", elf, SOFTWARE / "firmware.bin"], check=True)
    symbols = subprocess.run([f"{tools}nm", elf], check=True, capture_output=True, text=True).stdout
    end = next(int(line.split()[0], 16) for line in symbols.splitlines() if line.endswith(" _fstack"))
    return -((RAM_BASE - end) // PAGE_BYTES) * PAGE_BYTES


def gather_sources(platform: Any) -> None:
    """Copies every source into the gateware's folder, so that the project can move."""
    GATEWARE.mkdir(parents=True, exist_ok=True)
    for index, (path, language, library, *_) in enumerate(platform.sources):
        shutil.copyfile(path, GATEWARE / Path(path).name)
        platform.sources[index] = (Path(path).name, language, library)


def build_for_simulation(compiler: str) -> int:
    soc = with_accelerator(simulated_system())
    ram_bytes = build_firmware(soc, compiler)
    gather_sources(soc.platform)
    (GATEWARE / "soc.v").write_text(soc.platform.get_verilog(soc, name="soc", regular_comb=False).main_source)
    (GATEWARE / "soc.f").write_text("".join(f"{name}\n" for name, *_ in soc.platform.sources) + "soc.v\n")
    return ram_bytes


def build_for_board(board: str, megahertz: float, compiler: str) -> int:
    # The firmware needs the system's registers, and the system needs the firmware's size.
    ram_bytes = build_firmware(with_accelerator(board_system(board, megahertz, PAGE_BYTES)), compiler)
    soc = with_accelerator(board_system(board, megahertz, ram_bytes))
    soc.main_ram.mem.init = get_mem_data(str(SOFTWARE / "firmware.bin"), endianness="little")
    gather_sources(soc.platform)
    # On an ECP5, wide LUTs only make the design larger, and a missed clock should not give a bitstream.
    is_ecp5 = isinstance(soc.platform.toolchain, LatticeTrellisToolchain)
    options = {"nowidelut": True, "timingstrict": True} if is_ecp5 else {}
    soc.build(build_dir=str(GATEWARE), build_name="soc", run=False, **options)
    # LiteX names its own top by its whole path.
    for script in GATEWARE.iterdir():
        if script.suffix in (".ys", ".tcl", ".qsf"):
            script.write_text(script.read_text().replace(f"{GATEWARE}/", ""))
    return ram_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", help="a target of litex-boards, such as lattice_ecp5_evn")
    parser.add_argument("--clock", type=float, default=50, help="the board's system clock in MHz")
    parser.add_argument("--compiler", default="riscv64-unknown-elf-gcc", help="GCC for bare RISC-V")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.board:
        ram_bytes = build_for_board(arguments.board, arguments.clock, arguments.compiler)
    else:
        ram_bytes = build_for_simulation(arguments.compiler)
    print(f"RAM: {ram_bytes} bytes at {RAM_BASE}")


if __name__ == "__main__":
    main()
