//! Has the runner hand shaped arrays to a Python subject. Its side is `src/python/ulpsweep/_shaped.py`.

use serde_json::{Value, json};

use super::Python;
use super::source::PythonSource;
use crate::backend::host::REGION_BYTES;
use crate::gpu_judge::{Process, ResidentProduct, ResidentResult};
use crate::reference::{Numbering, ShapedFunction};
use crate::subject::Opening;
use crate::sweep::arrays::{ALIGNMENT, Arguments};
use crate::sweep::shaped::{MOST_CALL_BYTES, Shape, ShapedSubject};
use crate::{Error, Result};

// The arrays of a call fit in a region with their guards.
const _: () = assert!(MOST_CALL_BYTES + (1 << 20) <= REGION_BYTES);

pub struct PythonShaped {
    source: PythonSource,
    result_arrays: Vec<usize>,
    gradient: Option<usize>,
}

impl PythonShaped {
    pub fn open(opening: Opening<&ShapedFunction>) -> Result<Self> {
        let ShapedFunction { signature, gradient, .. } = *opening.function;
        if opening.options.python.shape.is_some() {
            return Err(Error::Usage(
                "the arrays of this sweep have the lengths of --lengths, so it takes no --shape".into(),
            ));
        }
        let source = Python::find(opening, Numbering::in_order(signature), None)?;
        Ok(Self { source, result_arrays: signature.result_arrays(), gradient })
    }

    /// The region gets each array with its guards, and gives them all back. `resident` is null unless the result stays on
    /// the GPU.
    fn request(&self, Arguments { arrays, .. }: &mut Arguments, shape: &Shape, resident: Value) -> Result<()> {
        let mut region = self.source.region()?;
        let memory = region.bytes()?;
        let mut places = Vec::new();
        let mut described = Vec::new();
        let mut size: usize = 0;
        for (array, dimensions) in arrays.iter_mut().zip(&shape.arrays) {
            let start = size.next_multiple_of(ALIGNMENT);
            let guard = (array.with_guards().len() - array.elements::<u8>().len()) / 2;
            size = start + array.with_guards().len();
            memory[start..size].copy_from_slice(array.with_guards());
            places.push(start..size);
            described.push(json!({"start": start + guard, "end": size - guard, "shape": dimensions}));
        }
        let Self { source, result_arrays, gradient } = self;
        let call = json!({"size": size, "arrays": described, "results": result_arrays, "gradient": gradient});
        region.fill(json!({"spec": source.spec, "shaped": call, "resident": resident}), &[])?;
        let (_, memory) = region.wait()?;
        arrays.iter_mut().zip(places).for_each(|(array, place)| array.with_guards().copy_from_slice(&memory[place]));
        Ok(())
    }
}

impl ShapedSubject for PythonShaped {
    fn call(&self, arguments: &mut Arguments, shape: &Shape) -> Result<()> {
        self.request(arguments, shape, Value::Null)
    }

    fn code_hash(&self) -> String {
        self.source.code_hash.clone()
    }

    fn versions(&self) -> &[String] {
        &self.source.versions
    }

    fn unread_parameters(&self) -> &[String] {
        &self.source.unread_parameters
    }
}

impl ResidentProduct for PythonShaped {
    fn process(&self) -> Process {
        if self.source.is_on_runs_gpu { Process::SameGpu } else { Process::OtherGpu }
    }

    fn call_resident(&self, arguments: &mut Arguments, shape: &Shape, result: &ResidentResult) -> Result<()> {
        let handle = result.buffer.handle()?;
        self.request(
            arguments,
            shape,
            json!({"buffer": handle.as_slice(), "offset": result.bytes.start, "fill": result.fill}),
        )
    }
}
