//! Has the runner hand whole blocks to a Python subject. Its side is `src/python/ulpsweep/_blocks.py`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Python;
use super::source::PythonSource;
use crate::backend::host::REGION_BYTES;
use crate::reference::Numbering;
use crate::subject::Opening;
use crate::subject::blocks::{
    BlockFunction, BlockResults, BlockSubject, Blocks, MAX_CALL_ELEMENTS, Output, StrayWrite, bytes_of,
};
use crate::{Error, Result};

/// With `--shape`, an array has a multiple of this many rows, since kernels that work on tiles take no other.
const TILE_ROWS: usize = 128;

pub struct PythonBlocks {
    source: PythonSource,
    function: BlockFunction,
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

impl PythonBlocks {
    pub fn open(opening: Opening<&BlockFunction>) -> Result<Self> {
        let block_len = opening.function.block_len;
        let shape = opening.options.python.shape.map(|length| length as usize);
        if shape.is_some_and(|length| !length.is_multiple_of(block_len)) {
            return Err(Error::Usage(format!(
                "--shape must be a multiple of {block_len}, so that a row has whole blocks"
            )));
        }
        Ok(Self {
            source: Python::find(opening, Numbering::in_order(opening.function.signature()), None)?,
            function: opening.function.clone(),
            row_length: shape.unwrap_or(block_len),
            unit: shape.map_or(block_len, |length| length * TILE_ROWS),
        })
    }
}

/// The runner's `Output`.
fn describe(output: Option<Output>, elements_each: usize, offset: usize, fill: u8) -> Option<Value> {
    let Output { plural, format, .. } = output?;
    Some(json!({
        "plural": plural,
        "dtype": format.names.dtype,
        "bits": format.bits,
        "elements_each": elements_each,
        "offset": offset,
        "fill": fill,
    }))
}

impl BlockSubject for PythonBlocks {
    fn code_hash(&self) -> String {
        self.source.code_hash.clone()
    }

    fn versions(&self) -> &[String] {
        &self.source.versions
    }

    fn capacity(&self) -> usize {
        let BlockFunction { block_len, per_block, per_element, .. } = self.function;
        let blocks_in_region = REGION_BYTES / (bytes_of(per_block, 1) + bytes_of(per_element, block_len));
        MAX_CALL_ELEMENTS.min(blocks_in_region * block_len) / self.unit * self.unit
    }

    fn call(&self, blocks: &Blocks, read: &mut dyn FnMut(BlockResults)) -> Result<()> {
        let BlockFunction { block_len, per_block, per_element, mistaken, .. } = self.function;
        // The results of the elements come at the start of the region.
        let per_block_offset = bytes_of(per_element, self.capacity()).next_multiple_of(size_of::<u32>());
        let outputs = [
            describe(per_block, block_len, per_block_offset, blocks.per_block_fill),
            describe(per_element, 1, 0, blocks.per_element_fill),
        ];
        let call = json!({
            "rows": blocks.greatest.len(),
            "width": blocks.width(),
            "block_len": block_len,
            "row_length": self.row_length,
            "unit": self.unit,
            "capacity": self.capacity(),
            "outputs": Vec::from_iter(outputs.into_iter().flatten()),
            "mistaken": mistaken,
        });
        let inputs =
            [&blocks.greatest[..], &blocks.elements, bytemuck::cast_slice(&blocks.thresholds), &blocks.signs].concat();
        let mut region = self.source.region()?;
        region.fill(json!({"spec": self.source.spec, "blocks": call}), bytemuck::cast_slice(&inputs))?;
        let (reply, bytes) = region.wait()?;
        let Reply { length, is_packed, changed_input } =
            serde_json::from_value(reply).map_err(std::io::Error::other)?;
        let (per_element, per_block) = bytes.split_at(per_block_offset);
        let stray_write = changed_input.then_some(StrayWrite::Input);
        read(BlockResults { len: length, per_block, per_element, is_packed, stray_write, other_block_len: None });
        Ok(())
    }
}
