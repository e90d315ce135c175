#!/usr/bin/env bash
# Holds the f32 reference to CORE-MATH's correctly rounded functions, on 2^32 inputs of each op.
#
#   scripts/check-core-math.sh [OP...]
#
# Without an OP it checks all that CORE-MATH has. The `core-math` crate needs a C compiler. It is built in
# target/core-math, and is no dependency of ulpsweep.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
crate=$repository/target/core-math
mkdir -p "$crate"

cat >"$crate/Cargo.toml" <<TOML
[package]
name = "check-core-math"
edition = "2024"

[workspace]

[[bin]]
name = "check-core-math"
path = "$repository/scripts/check_core_math.rs"

[dependencies]
core-math = "1.4"
ulpsweep = { path = "$repository", default-features = false }
TOML
# This keeps ulpsweep's dependencies, and above all pxfm, at the versions that the program is built with.
cp "$repository/Cargo.lock" "$crate"
exec cargo run --quiet --release --manifest-path "$crate/Cargo.toml" -- "$@"
