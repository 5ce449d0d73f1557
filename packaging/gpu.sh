#!/usr/bin/env bash
# Tries the CUDA path: on a simulated runtime here, or on a real card elsewhere.
set -euo pipefail

usage() {
    cat <<'END'
usage: packaging/gpu.sh simulate COMMAND...
       packaging/gpu.sh pack

  simulate   runs the command on a simulated CUDA runtime; its timings say nothing about a GPU
  pack       makes dist/gpu-check/, whose `run` tests a real card

  STANDIN_CARDS=N, STANDIN_MIB=N   the simulated cards, 1 by default, and the memory of each, 16384
  FEEDSCOPE_BUILD=FOLDER           in place of build/
END
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${FEEDSCOPE_BUILD:-$root/build}

fail() {
    printf 'gpu: %s\n' "$*" >&2
    exit 2
}

build() {
    [[ -f $build/CMakeCache.txt ]] || fail "run packaging/bootstrap.sh build first"
    [[ -d $build/tests/stand_in ]] || fail "$build has no CUDA path or no tests; they need nvcc and a CUDA build of torch"
    cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}

case ${1:-} in
simulate)
    shift
    (($#)) || fail "name the command to run"
    stand_in=$build/tests/stand_in/libcuda.so.1
    # It has its own copy of the kernels, which must be as new as the library's.
    [[ -f $stand_in && ! $build/core/kernels.fatbin -nt $stand_in ]] || build stand_in
    [[ $stand_in != *[\ :]* ]] || fail "a library cannot be preloaded from a path with a space or a colon: $stand_in"
    LD_PRELOAD=$stand_in${LD_PRELOAD:+:$LD_PRELOAD} exec "$@"
    ;;
pack)
    build feedscope feedscope_python torch_tests loader_bench stand_in
    exec "$root/.venv/bin/python" "$root/packaging/gpu_check/pack.py" "$build" "$root/dist/gpu-check"
    ;;
-h | --help | help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
