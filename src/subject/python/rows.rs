//! Has the runner hand rows to a Python subject. Its side is `src/python/ulpsweep/_rows.py`.

use serde_json::json;

use super::Python;
use super::source::PythonSource;
use crate::backend::host::REGION_BYTES;
use crate::reference::{Extent, Numbering, RowFunction};
use crate::subject::Opening;
use crate::sweep::arrays::{ALIGNMENT, Arguments};
use crate::sweep::rows::{MOST_CALL_BYTES, RowSubject};
use crate::{Error, Result};

// The arrays of a call fit in a region with their guards.
const _: () = assert!(MOST_CALL_BYTES + (1 << 20) <= REGION_BYTES);

pub struct PythonRows {
    source: PythonSource,
    extents: Vec<Extent>,
    result_arrays: Vec<usize>,
    gradient: Option<usize>,
}

impl PythonRows {
    pub fn open(opening: Opening<&RowFunction>) -> Result<Self> {
        let RowFunction { signature, ref extents, gradient, .. } = *opening.function;
        if opening.options.python.shape.is_some() {
            return Err(Error::Usage(
                "the rows of this sweep have the lengths of --lengths, so it takes no --shape".into(),
            ));
        }
        let source = Python::find(opening, Numbering::in_order(signature), None)?;
        Ok(Self { source, extents: extents.clone(), result_arrays: signature.result_arrays(), gradient })
    }
}

impl RowSubject for PythonRows {
    /// The region gets each array with its guards, and gives them all back.
    fn call(&self, Arguments { arrays, length }: &mut Arguments, rows: usize) -> Result<()> {
        let mut region = self.source.region()?;
        let memory = region.bytes()?;
        let mut places = Vec::new();
        let mut described = Vec::new();
        let mut size: usize = 0;
        for (array, extent) in arrays.iter_mut().zip(&self.extents) {
            let start = size.next_multiple_of(ALIGNMENT);
            let guard = (array.with_guards().len() - array.elements::<u8>().len()) / 2;
            size = start + array.with_guards().len();
            memory[start..size].copy_from_slice(array.with_guards());
            places.push(start..size);
            let shape = match extent {
                Extent::PerElement => vec![rows, *length],
                Extent::PerRow => vec![rows],
                Extent::PerColumn => vec![*length],
            };
            described.push(json!({"start": start + guard, "end": size - guard, "shape": shape}));
        }
        let call = json!({"size": size, "arrays": described, "results": self.result_arrays, "gradient": self.gradient});
        region.fill(json!({"spec": self.source.spec, "along_rows": call}), &[])?;
        let (_, memory) = region.wait()?;
        arrays.iter_mut().zip(places).for_each(|(array, place)| array.with_guards().copy_from_slice(&memory[place]));
        Ok(())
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
