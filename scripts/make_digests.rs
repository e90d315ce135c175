//! Renews `golden/digests.msgpack` from the exact reference. All of it takes under an hour of CPU time.
//!
//! Run it from the repository's root, with `cargo run --release --example make_digests -- [OP]...`. It renews the
//! digests of the ops that are named, makes those that are missing, and drops those that no op needs.

use std::fs;
use std::time::Instant;

use ulpsweep::gpu_judge::digests;

const PATH: &str = "golden/digests.msgpack";

fn main() -> ulpsweep::Result<()> {
    let named: Vec<String> = std::env::args().skip(1).collect();
    for function in digests::stored_functions() {
        if named.iter().any(|name| name == function.op.name) || digests::stored(function)?.is_empty() {
            let start = Instant::now();
            fs::write(PATH, digests::renewed(&fs::read(PATH)?, function)?)?;
            println!("{function}\t{:.2} s", start.elapsed().as_secs_f64());
        }
    }
    Ok(fs::write(PATH, digests::pruned(&fs::read(PATH)?)?)?)
}
