# The tools that pecring is tested with. The scripts install from this list whatever is missing.
name: pecring
channels:
  - conda-forge
dependencies:
  - verilator=5.052
  - lz4-c
  - zlib
  - yosys=0.69
  - iverilog=13_0
  - libclang=22
  - clang-22
  - shellcheck
