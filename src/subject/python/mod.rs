//! A Python callable on arrays. Its side is `src/python/ulpsweep/_runner.py`, and `docs/python.md` has the contract.

mod interpreter;
mod layout;

pub use interpreter::{PythonFile, PythonLoaded, newly_loaded};

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::json;

use super::Options;
use crate::cuda::Gpu;
use crate::ops::{F64_ROTATION, Function};
use crate::sweep::{Slot, Source};
use crate::{Error, Result, hash};
use interpreter::{Interpreter, REGION_BYTES, REGIONS, Region};
use layout::Layout;

const FRAMEWORKS: [&str; 3] = ["torch", "jax", "numpy"];

/// A word of shared memory. A narrower result is extended with zeros.
type Cell = u16;

/// A whole tile, so that Python's cost for each call is small beside the work.
const BLOCK_LEN: u64 = 1 << 20;
/// Sweeps of up to this many inputs are repeated in each layout.
const MAX_LAID_OUT: u64 = 1 << 16;

struct Python {
    /// The file, or the top-level package, whose interpreter it runs in.
    home: String,
    /// The runner's `Spec`, as JSON.
    spec: String,
    block_len: usize,
    /// Of each result.
    words: usize,
    /// Empty where each input is evaluated once.
    layouts: Vec<Layout>,
    code_hash: String,
}

#[derive(Deserialize)]
struct Opened {
    framework: String,
    /// Versions, and hashes of source files.
    code: Vec<String>,
}

pub fn open(module: &Path, name: &str, function: Function, options: &Options) -> Result<Box<dyn Source>> {
    let device = options.device.as_deref().unwrap_or("cpu");
    let card = device.strip_prefix("cuda:").is_some_and(|number| number.parse::<u8>().is_ok());
    if !card && !["cpu", "cuda"].contains(&device) {
        return Err(Error::Usage(format!("unknown device `{device}`; expected cpu, cuda or cuda:N")));
    }
    if let Some(framework) = options.framework.as_deref().filter(|framework| !FRAMEWORKS.contains(framework)) {
        return Err(Error::unknown("framework", framework, FRAMEWORKS));
    }
    let laid_out = function.inputs() <= MAX_LAID_OUT;
    let chosen = options.layouts.as_deref().map(Layout::list).transpose()?;
    if !laid_out && chosen.as_ref().is_some_and(|layouts| layouts.len() > 1) {
        return Err(Error::Usage(format!("--layouts applies to sweeps of at most {MAX_LAID_OUT} inputs")));
    }

    let module = module.to_string_lossy();
    let home = if module.ends_with(".py") { &module } else { module.split('.').next().unwrap_or_default() };
    let (block_len, words) = (function.inputs().min(BLOCK_LEN), function.result_words());
    let spec = json!({
        "module": module,
        "name": name,
        "framework": options.framework,
        "device": if device == "cuda" { format!("cuda:{}", Gpu::chosen()) } else { device.into() },
        "arity": function.op.arity(),
        "operand_bits": function.format.bits,
        "operand_dtype": function.format.dtype,
        "result_dtype": function.to.dtype,
        "rotation": if function.format.bits == 64 { F64_ROTATION } else { 0 },
        "cell_bytes": size_of::<Cell>() * words,
        "block_len": block_len,
    })
    .to_string();

    // One at a time: if an import kills the interpreter, no other subject is waiting in it.
    static OPENING: Mutex<()> = Mutex::new(());
    let opening = OPENING.lock();
    let reply = Interpreter::of(home)?.ask(&json!({"spec": spec})).wait()?;
    drop(opening);
    let Opened { framework, code } = serde_json::from_value(reply).map_err(std::io::Error::other)?;

    let layouts = if laid_out { Layout::for_framework(chosen, &framework)? } else { Vec::new() };
    Ok(Box::new(Python {
        home: home.into(),
        spec,
        block_len: block_len as usize,
        words,
        layouts,
        code_hash: hash::of(code),
    }))
}

impl Source for Python {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn block_len(&self) -> usize {
        self.block_len
    }

    /// A thread holds two slots of the subject, and two of a reference that may be in the same interpreter.
    fn threads(&self) -> usize {
        REGIONS / 4
    }

    fn placements(&self) -> Vec<String> {
        if self.layouts.len() > 1 { self.layouts.iter().map(Layout::describe).collect() } else { vec![String::new()] }
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        Ok(Box::new(PythonSlot { subject: self, region: Interpreter::of(&self.home)?.region()?, len: 0 }))
    }
}

const _: () = assert!(
    BLOCK_LEN as usize * size_of::<Cell>() <= REGION_BYTES
        && layout::MOST * MAX_LAID_OUT as usize * 2 * size_of::<Cell>() <= REGION_BYTES
);

struct PythonSlot<'a> {
    subject: &'a Python,
    region: Region,
    len: usize,
}

impl Slot for PythonSlot<'_> {
    fn start(&mut self, inputs: Range<u64>, fill: Cell) -> Result<()> {
        let (Python { spec, layouts, words, .. }, count) = (self.subject, inputs.end - inputs.start);
        self.len = count as usize * words * layouts.len().max(1);
        self.region.fill(json!({"spec": spec, "first": inputs.start, "count": count, "fill": u32::from(fill) * 0x1_0001, "layouts": layouts}))
    }

    fn finish(&mut self) -> Result<&[Cell]> {
        Ok(&bytemuck::cast_slice(self.region.wait()?)[..self.len])
    }
}
