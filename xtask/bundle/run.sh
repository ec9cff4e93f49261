#!/usr/bin/env bash
# Checks and times cornerturn on this machine's GPU, with no Rust and no network.
#
#   run.sh [selftest] [sanitizer] [tests] [bench]      the default is all four
#
# `selftest` needs only the driver, and `sanitizer` needs compute-sanitizer. The other two need
# nvcc, and a python3 with PyTorch, Triton, NumPy and pytest. Logs go to $RESULTS (default:
# results/, beside this script). The status is 1 if any stage fails or any case misses its bar.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
results=${RESULTS:-$here/results}
mkdir -p "$results"
export CORNERTURN=$here/cornerturn ENGINES=$here/libengines.so
export PYTHONPATH=$here/benchmarks${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1

stage_selftest() {
  "$CORNERTURN" devices && "$CORNERTURN" selftest --device cuda
}

stage_sanitizer() {
  for tool in memcheck racecheck synccheck; do
    compute-sanitizer --tool "$tool" --error-exitcode 1 \
      "$CORNERTURN" selftest --device cuda --quick || return
  done
}

stage_tests() {
  python3 -m pytest -q -rP --rootdir "$here" --confcutdir "$here" "$here/tests/gpu"
}

stage_bench() {
  python3 "$here/benchmarks/gpu.py" --engines "$ENGINES" --json "$results/bench.json"
}

[ $# -gt 0 ] || set -- selftest sanitizer tests bench
status=0
for stage in "$@"; do
  if "stage_$stage" 2>&1 | tee "$results/$stage.log"; then
    echo "== $stage: passed after $SECONDS s"
  else
    echo "== $stage: FAILED after $SECONDS s"
    status=1
  fi
  SECONDS=0
done
exit $status
