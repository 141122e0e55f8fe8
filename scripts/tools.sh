# shellcheck shell=bash
# Finds the tools that the other scripts need, and installs those that are missing. Source this file.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
export PECRING_TOOLS=${PECRING_TOOLS:-$root/.tools/eda}
venv=$root/.tools/venv
user_path=$PATH
export PATH=$venv/bin:$PECRING_TOOLS/bin:$PATH

say() { echo "pecring: $*" >&2; }
has() { command -v "$1" >/dev/null; }
die() {
  say "$@"
  exit 2
}

# at_least VERSION COMMAND...: whether the first version that COMMAND prints is VERSION or later.
at_least() {
  local found
  found=$("${@:2}" 2>/dev/null | grep -Eo '[0-9]+\.[0-9]+' | sed -n 1p) || true
  [[ -n $found ]] && printf '%s\n' "$1" "$found" | sort -CV
}

is_usable() {
  case $1 in
    verilator) at_least 5.006 verilator --version ;;
    yosys) at_least 0.69 yosys -V ;;
    iverilog) at_least 13.0 iverilog -V ;;
    libclang) [[ -n ${LIBCLANG_PATH:-} || -e $PECRING_TOOLS/lib/libclang.so ]] || compgen -G '/usr/lib/llvm-*/lib/libclang.so*' >/dev/null ;;
    riscv-gcc) has riscv64-unknown-elf-gcc || has riscv32-unknown-elf-gcc || has riscv64-elf-gcc || has riscv-none-elf-gcc ;;
    *) has "$1" ;;
  esac
}

install_from_conda() {
  local conda=$1 verb=create tool specs=()
  for tool in "${@:2}"; do
    [[ $tool == verilator ]] && tool='verilator|lz4-c|zlib'
    mapfile -t -O "${#specs[@]}" specs < <(sed -nE "s/^  - (($tool)(=.*)?)$/\1/p" "$root/environment.yml")
  done
  [[ -d $PECRING_TOOLS/conda-meta ]] && verb=install
  say "installing ${specs[*]} from conda-forge into $PECRING_TOOLS"
  "$conda" "$verb" --yes --quiet --prefix "$PECRING_TOOLS" --override-channels --channel conda-forge "${specs[@]}" >&2
}

install_from_debian() {
  local sudo=() packages=("${@/#libclang/libclang-dev}")
  [[ $* == *verilator* ]] && packages+=(zlib1g-dev liblz4-dev)
  ((EUID == 0)) || sudo=(sudo)
  say "installing ${packages[*]} with apt-get"
  "${sudo[@]}" apt-get update -qq >&2 && "${sudo[@]}" apt-get install -y -qq "${packages[@]}" >&2
}

# need TOOL...: makes sure of each tool that is named: those in environment.yml, sta and riscv-gcc.
need() {
  local tool conda missing=()
  has cargo || die "cargo was not found; install Rust with rustup"
  # OpenSTA is not on conda-forge.
  if [[ " $* " == *" sta "* ]] && ! has sta; then
    { has apt-get && install_from_debian opensta; } || die "OpenSTA is missing; install it so that sta is on PATH"
  fi
  # Nor is GCC for bare RISC-V.
  if [[ " $* " == *" riscv-gcc "* ]] && ! is_usable riscv-gcc; then
    { has apt-get && install_from_debian gcc-riscv64-unknown-elf; } ||
      die "GCC for RISC-V is missing; install it so that riscv64-unknown-elf-gcc is on PATH"
  fi
  for tool; do is_usable "$tool" || missing+=("$tool"); done
  ((${#missing[@]})) || return 0
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    install_from_conda "$conda" "${missing[@]}" || true
  elif has apt-get; then
    install_from_debian "${missing[@]}" || true
  fi
  for tool in "${missing[@]}"; do
    is_usable "$tool" || die "$tool is missing or too old; install it as in environment.yml, or install micromamba and try again"
  done
}

# Makes sure of the tools in requirements.txt.
need_python_tools() {
  local wanted=$root/scripts/requirements.txt
  cmp -s "$wanted" "$venv/requirements.txt" && return
  say "installing the Python tools of scripts/requirements.txt into $venv"
  if ! { PATH=$user_path python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet --requirement "$wanted" >&2; }; then
    die "could not install them; they need Python 3.11 to 3.14 with venv and pip"
  fi
  cp "$wanted" "$venv/requirements.txt"
}
