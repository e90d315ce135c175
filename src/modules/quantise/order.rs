//! Finds out whether a call's scales are the right ones in another order, as when they are swizzled for a matrix product.

use super::judges::Judges;
use super::padding::{Rows, Scratch};
use super::recipe::Scheme;
use super::row::scales_in;

/// The right scale of a block that is *ordinary*, which is one that has no choice of scales.
pub fn ordinary_scale(scheme: Scheme, greatest: f64) -> Option<u64> {
    Some(scheme.scale(greatest)).filter(|&scale| greatest.is_normal() && scale > scheme.recipe.greatest_tiny_scale())
}

/// Whether each ordinary block was encoded under its right scale, and that scale is somewhere among those of the call.
/// It says nothing of whether any is out of place.
pub fn has_every_right_scale(all: &Rows) -> bool {
    let scheme = all.judges.scheme;
    if !has_right_greatest_codes(all) {
        return false;
    }
    let mut wanted = right_scales(all);
    let mut given = Vec::from_iter(scales_in(all.results, scheme, 0..all.results.len / scheme.block_len));
    wanted.sort_unstable();
    given.sort_unstable();
    let mut unclaimed = given.into_iter();
    wanted.into_iter().all(|want| unclaimed.any(|scale| scheme.are_near(scale.into(), want)))
}

fn scale_of(judges: &Judges, greatest: u16) -> Option<u64> {
    ordinary_scale(judges.scheme, judges.format.decode(greatest.into()))
}

/// Whether the greatest element of each ordinary block that is judged has the code that its right scale gives.
fn has_right_greatest_codes(all: &Rows) -> bool {
    let Rows { judges, pattern, .. } = *all;
    let mut scratch = Scratch::default();
    pattern.blocks.greatest.iter().enumerate().all(|(index, &greatest)| {
        let Some(scale) = scale_of(judges, greatest) else { return true };
        let scaling = judges.scaling(greatest, scale as u32);
        let want = judges.want(greatest, scaling);
        let row = all.get(index, &mut scratch);
        let mut codes = pattern.judged().map(|block| row.codes[pattern.slots(block).start + block.position]);
        codes.all(|got| Some(got) == want || judges.code(greatest, scaling, got).is_none_or(|own| !own.fails()))
    })
}

/// The right scale of each ordinary block of the call, with the bystanders and the padding.
fn right_scales(all: &Rows) -> Vec<u64> {
    let Rows { judges, pattern, results, .. } = *all;
    let of_bystander = |index: usize| scale_of(judges, pattern.blocks.elements[index * pattern.block_len]);
    let of_bystanders = Vec::from_iter((0..pattern.positions.len()).map(of_bystander));
    let mut scales = Vec::new();
    for &greatest in &pattern.blocks.greatest {
        let of_row = scale_of(judges, greatest);
        let blocks = pattern.positions.iter().zip(&of_bystanders);
        scales.extend(blocks.map(|(position, &of_bystander)| position.map_or(of_bystander, |_| of_row)));
    }
    let last_row = scales[scales.len() - pattern.positions.len()..].to_vec();
    let padding = last_row.iter().rev().cycle().take(results.len / pattern.block_len - scales.len());
    scales.iter().chain(padding).flatten().copied().collect()
}
