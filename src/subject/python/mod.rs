//! A Python callable on arrays. Its side is `src/python/ulpsweep/_runner.py`, and `docs/python.md` has the contract.

mod interpreter;

pub use interpreter::{PythonFile, PythonLoaded, newly_loaded};

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::json;

use super::Options;
use super::arrays::{ArrayFunction, Called, LaidOut};
use super::guarded::Overrun;
use super::layout::{self, Geometry, Layout};
use crate::cuda::Gpu;
use crate::ops::{F64_ROTATION, Function};
use crate::sweep::{Results, Slot, Source};
use crate::{Error, Result, hash};
use interpreter::{Interpreter, REGION_BYTES, REGIONS, Region};

const FRAMEWORKS: [&str; 3] = ["torch", "jax", "numpy"];

/// A word of shared memory. A narrower result is extended with zeros.
type Cell = u16;

/// A whole tile, so that Python's cost for each call is small beside the work.
const BLOCK_LEN: u64 = 1 << 20;
/// The longest row that `--shape` may ask for.
const MAX_ROW_LENGTH: usize = 1 << 16;
/// The calls that one request may ask for. Each has guards, which take memory.
const MAX_CALLS: usize = 4096;
/// A JAX array has no offset, and a call costs ten times as much.
const JAX_LAYOUTS: &str = "reversed,1021,31,shuffled";

struct Python {
    /// The file, or the top-level package, whose interpreter it runs in.
    home: String,
    /// The runner's `Spec`, as JSON.
    spec: String,
    block_len: usize,
    /// Of each result.
    words: usize,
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
    let chosen = options.layouts.as_deref().map(Layout::list).transpose()?;
    let row_length = options.shape.unwrap_or(1) as usize;
    if !(1..=MAX_ROW_LENGTH).contains(&row_length) {
        return Err(Error::Usage(format!("--shape takes a row's length from 1 to {MAX_ROW_LENGTH}")));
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
        "row_length": options.shape,
    })
    .to_string();

    // One at a time: if an import kills the interpreter, no other subject is waiting in it.
    static OPENING: Mutex<()> = Mutex::new(());
    let opening = OPENING.lock();
    let reply = Interpreter::of(home)?.ask(&json!({"spec": spec})).wait()?;
    drop(opening);
    let Opened { framework, code } = serde_json::from_value(reply).map_err(std::io::Error::other)?;

    let layouts = match (chosen, &*framework) {
        (Some(layouts), "jax") if !layouts.iter().all(Layout::is_plain) => {
            let cause =
                "a JAX array cannot start at an offset or have a stride; leave those, and `ragged`, out of --layouts";
            return Err(Error::Usage(cause.into()));
        }
        (Some(layouts), _) => layouts,
        (None, "jax") => Layout::list(JAX_LAYOUTS)?,
        (None, _) => Layout::list(layout::DEFAULT)?,
    };
    let subject = Python { home: home.into(), spec, block_len: block_len as usize, words, code_hash: hash::of(code) };
    Ok(Box::new(LaidOut { subject, function, layouts, row_length }))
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

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        let region = Interpreter::of(&self.home)?.region()?;
        Ok(Box::new(PythonSlot { subject: self, region, inputs: 0..0, overran: Vec::new() }))
    }
}

impl ArrayFunction for Python {
    fn call(&self, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Called> {
        let length = geometry.length;
        let mut region = Interpreter::of(&self.home)?.region()?;
        let mut called = Called { results: Vec::new(), overruns: Vec::new() };
        for inputs in inputs.chunks(length * (layout::MAX_LENGTH / length).clamp(1, MAX_CALLS)) {
            let request =
                json!({"spec": self.spec, "count": inputs.len(), "fill": fill, "layout": layout, "geometry": geometry});
            region.fill(request, bytemuck::cast_slice(inputs))?;
            let (reply, bytes) = region.wait()?;
            called.results.extend_from_slice(&bytemuck::cast_slice(bytes)[..inputs.len()]);
            called.overruns.extend(overruns(reply)?);
            called.overruns.resize(called.results.len() / length, Overrun::default());
        }
        Ok(called)
    }
}

/// The runner lists none if every call stayed inside its arrays.
fn overruns(reply: serde_json::Value) -> Result<Vec<Overrun>> {
    Ok(serde_json::from_value(reply).map_err(std::io::Error::other)?)
}

const _: () = assert!((layout::MAX_LENGTH + MAX_ROW_LENGTH) * size_of::<u64>() <= REGION_BYTES);

struct PythonSlot<'a> {
    subject: &'a Python,
    region: Region,
    inputs: Range<u64>,
    overran: Vec<u64>,
}

impl Slot for PythonSlot<'_> {
    fn start(&mut self, inputs: Range<u64>, fill: Cell) -> Result<()> {
        let count = inputs.end - inputs.start;
        let fill = u32::from(fill) * 0x1_0001;
        let request = json!({"spec": self.subject.spec, "first": inputs.start, "count": count, "fill": fill});
        self.inputs = inputs;
        self.region.fill(request, &[])
    }

    fn finish(&mut self) -> Result<Results<'_>> {
        let (reply, bytes) = self.region.wait()?;
        self.overran = overruns(reply)?.into_iter().flat_map(|overrun| overrun.inputs(&self.inputs)).collect();
        let len = (self.inputs.end - self.inputs.start) as usize * self.subject.words;
        Ok(Results { words: &bytemuck::cast_slice(bytes)[..len], overran: &self.overran })
    }
}
