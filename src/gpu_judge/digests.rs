//! The digest of the exact results of each tile, by which the GPU's predictions are certified.
//!
//! `golden/digests.msgpack` has them for the usual functions, and `scripts/make_digests.rs` writes it. It maps a
//! function's [`key`] to eight little-endian bytes for each tile of its default domain. Any others are computed when
//! they are needed.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde_with::{Bytes, serde_as};

use crate::Result;
use crate::float::{Bits, Direction, F32, FORMATS, Format, HALVES, Rounding};
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{CATALOGUE, Cell, Function, Level, Prediction, Width};
use crate::sweep::{Domain, digest_term};

const STORED: &[u8] = include_bytes!("../../golden/digests.msgpack");
/// The most results that a reference gives in one call.
const CHUNK_INPUTS: usize = 4096;

/// The digests of a function's tiles, by their first inputs.
pub type Digests = HashMap<u64, u64>;

#[serde_as]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
struct File<'a>(
    #[serde_as(as = "BTreeMap<_, Bytes>")]
    #[serde(borrow)]
    BTreeMap<&'a str, &'a [u8]>,
);

fn key(function: Function) -> String {
    let Rounding { direction, saturate } = function.rounding;
    format!("{function}, {direction}{}", if saturate { ", saturated" } else { "" })
}

/// The functions whose digests are stored: all ops in f32, all of several operands in f16 and bf16, and the conversions
/// that hardware has. An op that is a formula has none.
pub fn stored_functions() -> Vec<Function> {
    let predicted = || CATALOGUE.iter().filter(|op| op.prediction == Prediction::Gpu);
    let ops = predicted().filter(|op| op.arity() > 1);
    let mut functions: Vec<Function> = ops.flat_map(|op| HALVES.map(|format| Function::new(op, format))).collect();
    functions.extend(predicted().filter(|op| !op.converts()).map(|op| Function::new(op, F32)));
    let convert = CATALOGUE.iter().find(|op| op.converts()).expect("the catalogue has conversions");
    for &format in FORMATS.iter().filter(|format| format.bits > 16) {
        for &to in FORMATS.iter().filter(|to| to.is_small()) {
            for direction in [Direction::Nearest, Direction::Zero, Direction::Up, Direction::Down] {
                let roundings = [false, true].map(|saturate| Rounding { direction, saturate });
                let conversions = roundings.map(|rounding| Function { to, rounding, ..Function::new(convert, format) });
                functions.extend(conversions.into_iter().filter(|&conversion| is_usual(conversion)));
            }
        }
    }
    let as_swept = |function: Function| {
        Domain::new(function, None).map_or(function, |domain| function.numbered(domain.numbering()))
    };
    functions.into_iter().map(as_swept).collect()
}

/// Whether a conversion from a wide format is swept often enough for its digests to be stored.
fn is_usual(Function { format, to, rounding: Rounding { direction, saturate }, .. }: Function) -> bool {
    let is_nearest = direction == Direction::Nearest;
    let is_nearest_or_zero = is_nearest || direction == Direction::Zero;
    match to.name {
        "f16" | "bf16" => !saturate || format == F32 && is_nearest_or_zero,
        "e4m3" | "e5m2" => format.is_float() && is_nearest,
        _ if format != F32 => false,
        "e8m0" if is_nearest => !saturate,
        "e8m0" => direction != Direction::Down,
        "e2m1" | "e2m3" | "e3m2" => !saturate && is_nearest_or_zero,
        _ => !saturate && is_nearest,
    }
}

/// The first inputs of the tiles that a sweep with no range has. There are none if it numbers its inputs otherwise.
fn default_tiles(function: Function) -> Result<Vec<u64>> {
    let domain = Domain::new(function, None)?;
    let tiles = if domain.numbering() == function.numbering() { domain.tiles() } else { 0 };
    Ok((0..tiles).map(|tile| domain.tile(tile).start).collect())
}

/// It is empty for a function that has none stored.
pub fn stored(function: Function) -> Result<Digests> {
    let File(all) = rmp_serde::from_slice(STORED).map_err(std::io::Error::other)?;
    let Some(bytes) = all.get(&*key(function)) else { return Ok(Digests::new()) };
    let digests = bytes.as_chunks().0.iter().map(|&digest| u64::from_le_bytes(digest));
    Ok(default_tiles(function)?.into_iter().zip(digests).collect())
}

/// The contents of a file, with only the digests of [`stored_functions`].
pub fn pruned(file: &[u8]) -> Result<Vec<u8>> {
    let keys: Vec<String> = stored_functions().into_iter().map(key).collect();
    let File(mut all) = rmp_serde::from_slice(file).map_err(std::io::Error::other)?;
    all.retain(|own, _| keys.iter().any(|key| key == own));
    Ok(rmp_serde::to_vec(&File(all)).map_err(std::io::Error::other)?)
}

/// Sweeps a function's exact reference, and puts its digests into the contents of a file.
pub fn renewed(file: &[u8], function: Function) -> Result<Vec<u8>> {
    let digests = default_tiles(function)?.into_par_iter().map(|first| Ok(of_tile(function, first)?.to_le_bytes()));
    let bytes = digests.collect::<Result<Vec<_>>>()?.concat();
    let key = key(function);
    let File(mut all) = rmp_serde::from_slice(file).map_err(std::io::Error::other)?;
    all.insert(&key, &bytes);
    Ok(rmp_serde::to_vec(&File(all)).map_err(std::io::Error::other)?)
}

/// The sum of a hash of each eight bytes of results and their place in the tile. One NaN stands for all.
///
/// For each place, the hash is a bijection. So a difference in only one such place always changes the sum.
pub fn of_tile(function: Function, first_input: u64) -> Result<u64> {
    match function.width() {
        Width::U16 => of_cells::<u16>(function, first_input),
        Width::U32 => of_cells::<u32>(function, first_input),
    }
}

fn of_cells<C: Cell>(function: Function, first_input: u64) -> Result<u64> {
    let level = Level::best();
    let nothing = [C::default(); CHUNK_INPUTS];
    let mut results = nothing;
    let mut digest = 0u64;
    for offset in (0..TILE_INPUTS).step_by(CHUNK_INPUTS) {
        C::check(function, level, first_input + offset, &nothing, &mut results)?;
        digest = digest.wrapping_add(level.call(
            #[inline(always)]
            || of_chunk(function.to, offset, &mut results),
        ));
    }
    Ok(digest)
}

/// Hashes some results, which begin `offset` inputs into their tile.
#[inline(always)]
fn of_chunk<C: Bits>(format: Format, offset: u64, results: &mut [C; CHUNK_INPUTS]) -> u64 {
    if format.is_float() {
        let [magnitude, max_number, nan] =
            [format.magnitude(u64::MAX), format.max_number(), format.nan()].map(C::truncate);
        results.iter_mut().for_each(|bits| *bits = if *bits & magnitude > max_number { nan } else { *bits });
    }
    let bytes: &[u8] = bytemuck::cast_slice(&results[..]);
    let eights = bytes.as_chunks::<8>().0.iter().zip(offset * size_of::<C>() as u64 / 8..);
    eights.map(|(&eight, place)| digest_term(place, u64::from_le_bytes(eight))).fold(0, u64::wrapping_add)
}
