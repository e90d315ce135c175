#!/usr/bin/env bash
# Runs the tests that need a GPU, from built binaries, so the GPU machine needs no Rust.
#
#   scripts/gpu-tests.sh build      puts the program and the tests in dist/
#   scripts/gpu-tests.sh [FILTER]   runs them; FILTER is part of a test's name
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${1:-}" = build ]; then
  tests=$(cargo test --release --test all --no-run --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\/deps\/all-[^"]*\)".*/\1/p')
  mkdir -p dist
  cp "$tests" dist/tests
  cp "$(dirname "$tests")/../ulpsweep" dist/ulpsweep
  exit
fi

[ -x dist/tests ] || "scripts/$(basename "$0")" build
export ULPSWEEP_BIN=$PWD/dist/ulpsweep
if ! dist/tests --ignored --list "${1:-gpu::}" | grep ': test$' >/dev/null; then
  echo "no test matches ${1:-gpu::}" >&2
  exit 2
fi
exec dist/tests --ignored --test-threads 1 "${1:-gpu::}"
