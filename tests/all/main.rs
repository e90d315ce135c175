//! Every integration test, in one program, so that it links once and can be taken to a GPU machine.
//!
//! Tests that are slow, or that need two free cores or more than Rust and a C compiler, are ignored by default. Those in
//! a module named `gpu` need a GPU, and `scripts/gpu-tests.sh` runs them; `.ci/run` installs what the others need.

mod advice;
mod api;
mod atomics;
mod cases;
mod commands;
mod compute_type;
mod conversions;
mod cpp;
mod cuda;
mod damage;
mod diagnosis;
mod diff;
mod directed;
mod engine;
mod faults;
mod fma;
mod formulas;
mod gate;
mod golden;
mod gpu_judge;
mod hetero;
mod histogram;
mod layers;
mod libraries;
mod names;
mod nightly;
mod own_atomics;
mod places;
mod products;
mod quantise;
mod reference;
mod resume;
mod rows;
mod shipped;
mod signatures;
mod single;
mod small_formats;
mod small_formats_cuda;
mod stochastic;
mod stored;
mod suites;
mod support;
mod tables;
mod toolkits;
mod views;
mod vsmem;
mod waivers;
mod wide;
