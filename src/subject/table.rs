//! `--table`: recorded results: element i of a `.npy` or raw little-endian file is the result for input i.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{Kind, Opening, Usage};
use crate::float::Bits;
use crate::reference::directed::{self, TILE_INPUTS};
use crate::reference::{Function, Width};
use crate::sweep::{Direct, Domain, Slot, Source};
use crate::{Error, Result, hash};

/// Longer than any header that NumPy writes for a plain array.
const MAX_HEADER_BYTES: usize = 1 << 17;

pub struct Table;

impl Kind for Table {
    fn usage(&self) -> Usage {
        let about = "Recorded results, as .npy or raw little-endian: element i is the result for input i";
        Usage { name: "table", argument: Some("FILE"), about }
    }

    fn file<'a>(&self, argument: &'a str) -> Option<&'a str> {
        Some(argument)
    }

    fn is_generic(&self) -> bool {
        false
    }

    fn open(&self, opening: Opening) -> Result<Box<dyn Source>> {
        Ok(Box::new(MappedTable::open(Path::new(opening.argument), opening.function)?))
    }
}

struct MappedTable {
    map: Mmap,
    elements: Elements,
    width: Width,
    /// The tiles of the directed set, if the function has one. Their results stand one after another.
    tiles: Option<Vec<u64>>,
}

struct Elements {
    /// Where the elements begin.
    offset: usize,
    element_bytes: usize,
    big_endian: bool,
}

impl MappedTable {
    fn open(path: &Path, function: Function) -> Result<Self> {
        let tiles = function.numbering().is_directed().then(directed::f64_tiles);
        if function.numbering().is_directed() && !function.op.converts() {
            return Err(Error::bad_file(path, format!("{function} has too many inputs for a table")));
        }
        let inputs = tiles.as_ref().map_or(function.numbering().inputs(), |tiles| tiles.len() as u64 * TILE_INPUTS);
        if !std::fs::metadata(path).map_err(|cause| Error::bad_file(path, cause))?.is_file() {
            return Err(Error::bad_file(path, "a table must be a regular file"));
        }
        // SAFETY: the map is only read. If another process changes the file meanwhile, the sweep sees other
        // results, or the worker dies of SIGBUS and the sweep becomes an error.
        let map = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        let map = map.map_err(|cause| Error::bad_file(path, cause))?;
        let elements = match map.starts_with(b"\x93NUMPY") || path.extension().is_some_and(|end| end == "npy") {
            true => npy_elements(&map, function, inputs).map_err(|cause| Error::bad_file(path, cause))?,
            false => Elements { offset: 0, element_bytes: function.to.storage_bits() as usize / 8, big_endian: false },
        };
        let found = (map.len() - elements.offset) as u64;
        let wanted = inputs * elements.element_bytes as u64;
        if found != wanted {
            let wrong_size =
                || format!("it holds {found} bytes of results, but the {inputs} inputs of {function} need {wanted}");
            let cause = another_kind(path, &map).unwrap_or_else(wrong_size);
            return Err(Error::bad_file(path, cause));
        }
        Ok(Self { map, elements, width: function.width(), tiles })
    }

    /// Reads the results of the inputs from `first` on.
    fn read<Cell: Bits>(&self, first: u64, out: &mut [Cell]) -> Result<()> {
        let Elements { offset, element_bytes, big_endian } = self.elements;
        let element = match self.tiles.as_ref().map(|tiles| tiles.binary_search(&(first / TILE_INPUTS))) {
            None => first,
            Some(Ok(place)) => place as u64 * TILE_INPUTS + first % TILE_INPUTS,
            Some(Err(_)) => {
                return Err(Error::Usage("a table holds only the inputs of the directed set that has no range".into()));
            }
        };
        let bytes = &self.map[offset + element as usize * element_bytes..][..out.len() * element_bytes];
        if element_bytes == 1 {
            out.iter_mut().zip(bytes).for_each(|(out, &byte)| *out = Cell::truncate(byte.into()));
            return Ok(());
        }
        // Every host that is supported is little-endian.
        let cells: &mut [u8] = bytemuck::cast_slice_mut(out);
        cells.copy_from_slice(bytes);
        if big_endian {
            cells.chunks_exact_mut(size_of::<Cell>()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

fn npy_elements(file: &[u8], function: Function, inputs: u64) -> std::result::Result<Elements, String> {
    // NumPy saves ml_dtypes' e5m2 with this type, which is no type of its own, and which `npyz` refuses.
    let mut start = file[..file.len().min(MAX_HEADER_BYTES)].to_vec();
    let e5m2_at =
        start.split(|&byte| byte == b'\n').next().and_then(|line| line.windows(5).position(|type_| type_ == b"'<f1'"));
    if let Some(at) = e5m2_at {
        start[at + 2] = b'u';
    }
    let mut rest = &start[..];
    let header = NpyHeader::from_reader(&mut rest).map_err(|cause| format!("not a readable .npy file: {cause}"))?;
    let dtype = header.dtype();
    let size = function.to.storage_bits() as usize / 8;
    let (element_bytes, big_endian) = match (&dtype, dtype.num_bytes()) {
        (DType::Plain(plain), Some(bytes)) if bytes == size => (size, plain.endianness() == Endianness::Big),
        (DType::Plain(_), Some(1)) if function.op.predicate => (1, false),
        _ => {
            return Err(format!(
                "its elements are {}, but results are {size} byte(s) each; save the raw bits",
                dtype.descr()
            ));
        }
    };
    let float_type = match &dtype {
        _ if e5m2_at.is_some() => Some("float8_e5m2".into()),
        DType::Plain(plain) if plain.type_char() == TypeChar::Float => Some(format!("float{}", 8 * element_bytes)),
        _ => None,
    };
    if let Some(saved) = float_type.filter(|saved: &String| saved != function.to.names.dtype) {
        let wanted = function.to.names.dtype;
        return Err(format!("its dtype is {saved}, but the results of {function} are {wanted}; see --format and --to"));
    }
    if header.order() == Order::Fortran && header.shape().iter().filter(|&&side| side > 1).count() > 1 {
        return Err("it is in Fortran order; save numpy.ascontiguousarray of it".into());
    }
    if header.shape().iter().try_fold(1u64, |all, &side| all.checked_mul(side)) != Some(inputs) {
        return Err(format!("its shape is {:?}, but {function} has {inputs} inputs", header.shape()));
    }
    Ok(Elements { offset: start.len() - rest.len(), element_bytes, big_endian })
}

/// What a file is, and how to make a table of it, if it is of a kind that people save arrays in.
fn another_kind(path: &Path, file: &[u8]) -> Option<String> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let start = &file[..file.len().min(4096)];
    let is_zip = start.starts_with(b"PK\x03\x04");
    let is_text = !start.is_empty() && start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let bits = ".view(torch.int16).numpy()";
    let (kind, array) = match extension.to_str()? {
        "pt" | "pth" => ("a PyTorch file", format!("torch.load(FILE).cpu(){bits}")),
        "safetensors" => ("a safetensors file", format!("safetensors.torch.load_file(FILE)[NAME]{bits}")),
        _ if is_zip => ("an .npz archive", "numpy.load(FILE)[NAME]".into()),
        ending if is_text || ["txt", "csv", "tsv"].contains(&ending) => {
            ("text", "numpy.loadtxt(FILE).astype(DTYPE)".into())
        }
        _ => return None,
    };
    Some(format!("it is {kind}, and a table is .npy or raw bits; convert it with numpy.save('table.npy', {array})"))
}

impl Source for MappedTable {
    fn code_hash(&self) -> String {
        hash::of_bulk(&self.map)
    }

    fn block_len(&self) -> usize {
        1 << 16
    }

    fn slot(&self, _: &Domain) -> Result<Box<dyn Slot + '_>> {
        Ok(match self.width {
            Width::U16 => Direct::slot(1, |first, out| self.read::<u16>(first, out)),
            Width::U32 => Direct::slot(1, |first, out| self.read::<u32>(first, out)),
        })
    }
}
