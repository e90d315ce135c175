#!/usr/bin/env bash
# Holds each vector reference to the plain one on all 2^32 pairs, at each vector level that this CPU has.
#
#   scripts/check-references.sh [OP,OP,...]
set -euo pipefail
cd "$(dirname "$0")/.."
OPS=${1:-} exec cargo test --release --test all -- --ignored --nocapture reference::every_pair
