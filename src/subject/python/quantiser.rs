//! Has the runner hand whole blocks to a Python quantiser. Its side is `src/python/ulpsweep/_blocks.py`.

use serde::Deserialize;
use serde_json::json;

use super::Python;
use super::source::PythonSource;
use crate::backend::host::REGION_BYTES;
use crate::reference::quantise::Scheme;
use crate::subject::Opening;
use crate::subject::quantiser::{Blocks, MAX_CALL_ELEMENTS, Quantised, Quantiser, StrayWrite};
use crate::{Error, Result};

/// With `--shape`, an array has a multiple of this many rows, since kernels that work on tiles take no other.
const TILE_ROWS: usize = 128;

/// The codes come at the start of a region, and the scales here.
const SCALES_AT: usize = MAX_CALL_ELEMENTS;
const _: () = assert!(SCALES_AT + MAX_CALL_ELEMENTS / 16 <= REGION_BYTES);

pub struct PythonQuantiser {
    source: PythonSource,
    scheme: Scheme,
    row_length: usize,
    /// The runner pads each array to a multiple of this many elements.
    unit: usize,
}

/// The runner's answer to one call.
#[derive(Deserialize)]
struct Reply {
    length: usize,
    is_packed: bool,
    changed_input: bool,
}

impl PythonQuantiser {
    pub fn open(opening: Opening, scheme: Scheme) -> Result<Self> {
        let block_len = scheme.recipe.block_len();
        let shape = opening.options.python.shape.map(|length| length as usize);
        if shape.is_some_and(|length| !length.is_multiple_of(block_len)) {
            return Err(Error::Usage(format!(
                "--shape must be a multiple of {block_len}, so that a row has whole blocks"
            )));
        }
        Ok(Self {
            source: Python::load(opening)?.subject,
            scheme,
            row_length: shape.unwrap_or(block_len),
            unit: shape.map_or(block_len, |length| length * TILE_ROWS),
        })
    }
}

impl Quantiser for PythonQuantiser {
    fn code_hash(&self) -> String {
        self.source.code_hash.clone()
    }

    fn capacity(&self) -> usize {
        MAX_CALL_ELEMENTS / self.unit * self.unit
    }

    fn quantise(&self, blocks: &Blocks, read: &mut dyn FnMut(Quantised)) -> Result<()> {
        let Scheme { recipe, element, .. } = self.scheme;
        let call = json!({
            "rows": blocks.greatest.len(),
            "width": blocks.width(),
            "block_len": recipe.block_len(),
            "row_length": self.row_length,
            "unit": self.unit,
            "capacity": self.capacity(),
            "scales_at": SCALES_AT,
            "scale_dtype": recipe.scale_format().names.dtype,
            "code_dtype": element.names.dtype,
            "scale_fill": blocks.scale_fill,
            "code_fill": blocks.code_fill,
            "may_pack": element.bits == 4,
        });
        let inputs =
            [&blocks.greatest[..], &blocks.elements, bytemuck::cast_slice(&blocks.bars), &blocks.signs].concat();
        let mut region = self.source.region()?;
        region.fill(json!({"spec": self.source.spec, "blocks": call}), bytemuck::cast_slice(&inputs))?;
        let (reply, bytes) = region.wait()?;
        let Reply { length, is_packed, changed_input } =
            serde_json::from_value(reply).map_err(std::io::Error::other)?;
        let (codes, scales) = bytes.split_at(SCALES_AT);
        let stray_write = changed_input.then_some(StrayWrite::Input);
        read(Quantised { len: length, scales, codes, is_packed, stray_write, other_block_len: None });
        Ok(())
    }
}
