//! The inputs of a large sweep that are tried in the other layouts. The choice depends on the domain alone, so every
//! thread, shard and replay makes the same one.

use rayon::prelude::*;

use crate::float::Format;
use crate::hash::mix;
use crate::reference::runs::nth;
use crate::reference::{Numbering, OperandBits};
use crate::sweep::Domain;

/// An array of this many inputs has neighbours further apart than a 16-bit index can reach.
const SAMPLE_INPUTS: u64 = 1 << 18;

pub struct Sample {
    /// The sampled inputs, in rising order.
    pub inputs: Vec<u64>,
    /// Where in `inputs` those are whose operands are all special values.
    special: Vec<usize>,
}

impl Sample {
    /// Every input of a small domain. Of a larger one, each combination of special values, and seeded inputs from
    /// every tile.
    pub fn of(domain: &Domain) -> Self {
        let numbering = domain.numbering();
        let mut special = special_inputs(numbering);
        special.retain(|&input| domain.tile_of(input).is_some());
        let tiles = 0..domain.tiles();
        let seeded = |tile| seeded_inputs(domain, tile);
        let mut inputs: Vec<u64> = match domain.count() <= SAMPLE_INPUTS {
            true => tiles.flat_map(|tile| domain.spans(tile)).flatten().collect(),
            false => tiles.into_par_iter().flat_map_iter(seeded).chain(special.clone()).collect(),
        };
        inputs.par_sort_unstable();
        inputs.dedup();
        let mut special: Vec<usize> = special.iter().flat_map(|input| inputs.binary_search(input)).collect();
        special.sort_unstable();
        special.dedup();
        Self { inputs, special }
    }

    /// Indices of `inputs` in a seeded order, in which neighbours are unrelated in every operand and every field. If
    /// there is room for only `most`, the special inputs get up to half of it.
    pub fn shuffled(&self, seed: u64, most: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.inputs.len()).collect();
        shuffle(&mut order, seed);
        if order.len() > most {
            let mut special = self.special.clone();
            shuffle(&mut special, seed);
            special.truncate(most / 2);
            let ordinary = order.into_iter().filter(|index| self.special.binary_search(index).is_err());
            order = special.into_iter().chain(ordinary).take(most).collect();
            shuffle(&mut order, seed);
        }
        order
    }
}

/// Reports depend on this order, so it comes from our own mixer and not from a library that may change it.
fn shuffle(items: &mut [usize], seed: u64) {
    for last in (1..items.len()).rev() {
        let other = mix(seed << 32 | last as u64) % (last as u64 + 1);
        items.swap(last, other as usize);
    }
}

fn special_inputs(numbering: Numbering) -> Vec<u64> {
    if let Some(groups) = numbering.fit.groups {
        return groups.special_inputs();
    }
    let mut combinations: Vec<Vec<u64>> = vec![Vec::new()];
    for operand in numbering.signature.operands() {
        let values = operand.format.special_values();
        let extended = |start: &Vec<u64>| values.iter().map(|&last| [&start[..], &[last]].concat()).collect::<Vec<_>>();
        combinations = combinations.iter().flat_map(extended).collect();
    }
    combinations.iter().map(|operands| numbering.input(operands)).collect()
}

/// One tile's share of the sample.
fn seeded_inputs(domain: &Domain, tile: u64) -> Vec<u64> {
    let numbering = domain.numbering();
    let spans = domain.spans(tile);
    let in_range: u64 = spans.iter().map(|span| span.end - span.start).sum();
    let pick = |number: u64| {
        let random = mix(tile << 32 | number);
        let input = nth(&spans, random % in_range.max(1))?;
        // Groups have such cases already, and an input that is moved would seldom be in one.
        if numbering.fit.groups.is_some() {
            return Some(input);
        }
        let aimed = aim(numbering, numbering.operands(input), mix(random));
        let aimed = numbering.input(&aimed[..numbering.signature.arity as usize]);
        Some(if domain.tile_of(aimed).is_some() { aimed } else { input })
    };
    (0..SAMPLE_INPUTS.div_ceil(domain.tiles())).filter_map(pick).collect()
}

/// Moves some inputs to cases that chance seldom meets.
fn aim(numbering: Numbering, mut operands: OperandBits, random: u64) -> OperandBits {
    let signature = numbering.signature;
    let last = signature.last();
    let format = signature.format(last);
    let digits = |own: Format| if own.is_float() { own.mantissa_bits() } else { own.bits - 1 };
    match random % 8 {
        // Short mantissas give ties, integers and exact results.
        0..3 => {
            for (place, seed) in signature.places().zip(1..) {
                operands[place] &= u64::MAX << (mix(random ^ seed) % u64::from(digits(signature.format(place)) + 1));
            }
        }
        // Operands of one magnitude cancel, or compare equal.
        3 if signature.format(0) == format => {
            operands[last] = format.magnitude(operands[0]) | operands[last] & format.sign_bit()
        }
        _ => {}
    }
    operands
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference::Function;

    #[test]
    fn a_sample_stays_in_its_domain_and_its_neighbours_differ_in_every_field() {
        for (op, format, range) in [("add", "f16", None), ("fma", "bf16", None), ("convert", "f32", Some("-9..9"))] {
            let function = Function::named(op, format).unwrap();
            let domain = Domain::new(function, range.map(|text| text.parse().unwrap()).as_ref()).unwrap();
            let sample = Sample::of(&domain);
            assert!(sample.inputs.len() as u64 > SAMPLE_INPUTS / 2);
            assert!(sample.inputs.iter().all(|&input| domain.tile_of(input).is_some()));

            let order = sample.shuffled(1, 1024);
            assert!(order.iter().any(|index| sample.special.contains(index)));
            let operands: Vec<OperandBits> = order.iter().map(|&at| function.operands(sample.inputs[at])).collect();
            let mantissa = (1 << function.format.mantissa_bits()) - 1;
            let sign = function.format.sign_bit();
            for field in [sign, sign - 1 - mantissa, mantissa] {
                for which in 0..function.op.arity() as usize {
                    let differing = operands.windows(2).filter(|pair| (pair[0][which] ^ pair[1][which]) & field != 0);
                    assert!(differing.count() > 400, "{op}: operand {which}, field {field:#x}");
                }
            }
        }
    }
}
