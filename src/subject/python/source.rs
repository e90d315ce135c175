//! Asks the runner for a Python subject's results, which come through shared memory.

use std::ops::Range;

use serde_json::json;

use super::narrow::{LastTiles, NarrowSlot};
use super::options::{MAX_ROW_LENGTH, PythonOptions};
use crate::backend::host::{Home, Host, REGION_BYTES, REGIONS, SharedBuffer};
use crate::float::BOOL;
use crate::reference::{MOST_OPERANDS, Numbering, Variable, Width};
use crate::sweep::arrays::{ArrayFunction, Called, Geometry, Huge, MAX_LENGTH, Overrun, fill_operand};
use crate::sweep::{Domain, Results, Slot, Source};
use crate::{Error, Result};

/// The calls that one request may ask for. Each has guards, which take memory.
const MAX_CALLS: usize = 4096;

// The longest arrays of three f32 must fit in a region.
const _: () = assert!((MAX_LENGTH + MAX_ROW_LENGTH) * 3 * size_of::<f32>() < REGION_BYTES);

/// A formula is judged by the CPU, one block at a time. On a GPU, calls that short would cost more than their work.
const BLOCKS_TOGETHER: u64 = 16;

/// The runner builds operands from rows of this many consecutive inputs.
pub const ROW: u64 = 1 << 16;

pub struct PythonSource {
    pub host: &'static Host,
    pub home: Home,
    /// The runner's `Spec`, as JSON.
    pub spec: String,
    pub numbering: Numbering,
    pub block_len: usize,
    pub width: Width,
    pub code_hash: String,
    pub options: PythonOptions,
    /// Whether its arrays are on the GPU that `--gpu` names, where the judge is.
    pub is_on_runs_gpu: bool,
    /// Whether its reference is a formula.
    pub is_formula: bool,
    pub framework: String,
    pub versions: Vec<String>,
    /// The memory of its GPU, or 0 if that is not known.
    pub gpu_bytes: usize,
    pub is_differentiated: bool,
    pub unread_parameters: Vec<String>,
    pub last_tiles: LastTiles,
}

impl PythonSource {
    pub fn region(&self) -> Result<SharedBuffer> {
        self.host.interpreter(&self.home)?.region()
    }
}

/// The runs of the last operand that are in range, each as its first code and the one after its last.
pub fn columns(domain: &Domain) -> Vec<[u64; 2]> {
    let last = domain.numbering().signature.arity as usize - 1;
    domain.axis(last).iter().map(|run| [run.start, run.end]).collect()
}

impl Source for PythonSource {
    fn code_hash(&self) -> String {
        self.code_hash.clone()
    }

    fn versions(&self) -> &[String] {
        &self.versions
    }

    fn unread_parameters(&self) -> &[String] {
        &self.unread_parameters
    }

    fn block_len(&self) -> usize {
        self.block_len
    }

    /// A thread holds two slots of the subject, and two of a reference that may be in the same interpreter.
    fn threads(&self) -> usize {
        REGIONS / 4
    }

    fn slot<'a>(&'a self, domain: &'a Domain) -> Result<Box<dyn Slot + 'a>> {
        if self.options.takes_grids() && NarrowSlot::serves(domain) {
            return Ok(Box::new(NarrowSlot::new(self, domain)?));
        }
        let is_whole = domain.numbering().inputs() == 1 << 32 && domain.count() == 1 << 32;
        let together = if self.options.is_on_a_gpu() && is_whole && self.is_formula { BLOCKS_TOGETHER } else { 1 };
        Ok(Box::new(PythonSlot { source: self, region: self.region()?, together, overran: Vec::new() }))
    }
}

impl ArrayFunction for PythonSource {
    /// The region holds the arrays of the operands, one after another, and then gets those of the results in their place.
    fn call(&self, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Vec<Called>> {
        let signature = self.numbering.signature;
        let operand_sizes: Vec<usize> = signature.operands().map(|operand| operand.bytes()).collect();
        let result_sizes: Vec<usize> = signature.results().into_iter().map(result_bytes).collect();
        let input_bytes = usize::max(operand_sizes.iter().sum(), result_sizes.iter().sum());
        let most = (REGION_BYTES - MOST_OPERANDS * size_of::<u64>()) / input_bytes;
        if geometry.length > most {
            return Err(Error::Usage(format!(
                "the layout `{layout}` is too long; arrays of {signature} have at most {most} elements"
            )));
        }

        let mut region = self.region()?;
        let mut all = vec![Called::default(); result_sizes.len()];
        for inputs in inputs.chunks(geometry.length * (most.min(MAX_LENGTH) / geometry.length).clamp(1, MAX_CALLS)) {
            let count = inputs.len();
            let places = packed(&operand_sizes, count);
            let mut operands = vec![0u64; places[places.len() - 1].end.div_ceil(size_of::<u64>())];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut operands);
            for (operand, place) in places.into_iter().enumerate() {
                fill_operand(self.numbering, operand, inputs, &mut bytes[place]);
            }
            let request =
                json!({"spec": self.spec, "count": count, "fill": fill, "layout": layout, "geometry": geometry});
            region.fill(request, bytes)?;
            let (reply, bytes) = region.wait()?;
            let of_results: Vec<Vec<Overrun>> = serde_json::from_value(reply).map_err(std::io::Error::other)?;
            for (result, (place, overruns)) in packed(&result_sizes, count).into_iter().zip(of_results).enumerate() {
                let called = &mut all[result];
                called.extend(&bytes[place], result_sizes[result]);
                called.overruns.extend(overruns);
                called.overruns.resize(called.results.len() / geometry.length, Overrun::default());
            }
        }
        Ok(all)
    }

    fn call_huge(&self, inputs: &[u64], huge: Huge, fill: u32) -> Result<Called> {
        let mut region = self.region()?;
        let request = json!({"spec": self.spec, "count": inputs.len(), "fill": fill, "huge": huge});
        region.fill(request, bytemuck::cast_slice(inputs))?;
        let (reply, bytes) = region.wait()?;
        let results = bytemuck::cast_slice(bytes)[..Huge::EXTREMES * inputs.len()].to_vec();
        let mut overruns = overruns(reply)?;
        overruns.resize(Huge::EXTREMES, Overrun::default());
        Ok(Called { results, overruns })
    }
}

/// A predicate's result is a `bool`, which takes one byte in every framework.
fn result_bytes(result: Variable) -> usize {
    if result.format == BOOL { 1 } else { result.bytes() }
}

/// Where arrays of `count` elements of these sizes lie in a region. Each starts at a multiple of 8 bytes.
fn packed(sizes: &[usize], count: usize) -> Vec<Range<usize>> {
    let place = |end: &mut usize, size: &usize| {
        let start = end.next_multiple_of(size_of::<u64>());
        *end = start + count * size;
        Some(start..*end)
    };
    sizes.iter().scan(0, place).collect()
}

/// The runner lists none if every call stayed inside its arrays.
pub fn overruns(reply: serde_json::Value) -> Result<Vec<Overrun>> {
    Ok(serde_json::from_value(reply).map_err(std::io::Error::other)?)
}

struct PythonSlot<'a> {
    source: &'a PythonSource,
    region: SharedBuffer,
    /// The subject is called on this many aligned blocks at once.
    together: u64,
    overran: Vec<u64>,
}

impl Slot for PythonSlot<'_> {
    fn start(&mut self, inputs: &Range<u64>, fill: u32) -> Result<()> {
        let count = inputs.end - inputs.start;
        let request = json!({"spec": self.source.spec, "first": inputs.start, "count": count, "fill": fill, "together": self.together});
        self.region.fill(request, &[])
    }

    fn finish(&mut self, inputs: &Range<u64>, _: u32) -> Result<Results<'_>> {
        let (reply, bytes) = self.region.wait()?;
        self.overran = overruns(reply)?.into_iter().flat_map(|overrun| overrun.inputs(inputs)).collect();
        let len = (inputs.end - inputs.start) as usize * self.source.width.bytes();
        Ok(Results { bytes: &bytes[..len], overran: &self.overran })
    }
}
