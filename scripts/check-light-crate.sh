#!/usr/bin/env bash
# Uses the last commit as another crate would: as a dev-dependency without default features, from a git URL.
# A right function must pass that crate's `cargo test`, and a planted fault must fail it.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
crate=$(mktemp -d)
trap 'rm -rf "$crate"' EXIT
cd "$crate"

mkdir src
cat >Cargo.toml <<TOML
[package]
name = "outside"
edition = "2024"

[features]
planted = []

[dependencies]
half = "2"

[dev-dependencies]
ulpsweep = { git = "file://$repository", rev = "$(git -C "$repository" rev-parse HEAD)", default-features = false }
TOML
cat >src/lib.rs <<'RUST'
use half::f16;

pub fn my_exp(x: f16) -> f16 {
    let is_planted = cfg!(feature = "planted") && x.to_bits() == 0x4321;
    if is_planted { x } else { f16::from_f32(x.to_f32().exp()) }
}

#[test]
fn exp_is_right() {
    ulpsweep::verify("exp", my_exp).assert_ok();
}

/// A plain `cargo test` has overflow checks, which the vector references must not trip.
#[test]
fn other_kinds_of_check_work_unoptimised() {
    use ulpsweep::{Check, verify};
    let wide = |f: fn(f64, f64) -> f64| move |a: f16, b: f16| f16::from_f64(f(a.to_f64(), b.to_f64()));
    verify(Check::op("pow").range("a=1.5"), wide(f64::powf)).assert_ok();
    verify(Check::op("fmod").range("a=-1000"), wide(|a, b| a % b)).assert_ok();
    verify(Check::op("convert").range("1..1.01"), f16::from_f32).assert_ok();
    verify(Check::formula("x * x").range("0..1"), |x: f16| x * x).assert_ok();
    verify("neg", |x: &[f16], out: &mut [f16]| out.iter_mut().zip(x).for_each(|(out, x)| *out = -*x)).assert_ok();
}
RUST

fail() { echo "check-light-crate: $1" >&2 && exit 1; }
cargo test --quiet --lib
! grep -E '^name = "(clap|cudarc|parquet)"' Cargo.lock || fail "the light build has a heavy dependency"
! cargo test --quiet --lib --features planted exp_is_right >log 2>&1 || fail "the planted fault passed"
grep 'worst: a = 0x4321' log || { cat log && fail "the planted fault was not named"; }
