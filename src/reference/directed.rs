//! The inputs that are swept where there are too many to sweep all. Each set is a list of whole tiles.
//! Stored reports are compared tile by tile, so a set must never change.

use std::collections::BTreeSet;

use super::{F64_ROTATION, Function};
use crate::float::Format;
use crate::hash::mix;

/// How many inputs a tile has. It is part of the report format, because tiles of different runs must line up.
pub const TILE_INPUTS: u64 = 1 << 20;
const FMA_TILES: usize = 4096;

/// The numbers of a function's tiles in rising order, or `None` if it has few enough inputs to sweep all.
pub fn tiles(function: Function) -> Option<Vec<u64>> {
    match function.code_bits() * function.op.arity() {
        ..=32 => None,
        64 => Some(f64_tiles()),
        _ => Some(fma_tiles(function)),
    }
}

/// Every sign, exponent and top 12 bits of the mantissa, with these low 40 bits: none set; one sticky bit;
/// and all set from one bit upward, which is just short of the next such value.
fn f64_tiles() -> Vec<u64> {
    let sticky = (0..40).step_by(6).map(|bit| 1 << bit);
    let lows: BTreeSet<u64> = sticky.flat_map(|bit| [bit, (1 << 40) - bit]).chain([0]).collect();
    let tiles_per_low = (1 << F64_ROTATION) / TILE_INPUTS;
    let tiles = lows.into_iter().flat_map(|low| low * tiles_per_low..(low + 1) * tiles_per_low);
    // The very last tile would end at 2^64. It holds only NaNs and values below -2^769, like its neighbours.
    tiles.filter(|&tile| tile < u64::MAX / TILE_INPUTS).collect()
}

/// A tile is one `a` and 16 consecutive `b`, with every `c`. That alone meets all cancellation and every sticky
/// addend, so it remains to aim the products.
fn fma_tiles(function: Function) -> Vec<u64> {
    let format = function.format;
    let one = format.round(1.0);
    let normal = 1 << format.mantissa_bits();
    let tile = |a: u64, b: u64| (a << 32 | b << 16) / TILE_INPUTS;
    let specials = [0, 1, normal - 1, normal, one, format.max_finite(), format.infinity(), format.nan()];
    let signed = || specials.into_iter().flat_map(|bits| [bits, bits | format.sign_bit()]);
    let special_tile = |a: u64, b: u64| function.input(&[a, b, 0]) / TILE_INPUTS;
    let mut tiles: BTreeSet<u64> = signed().flat_map(|a| signed().map(move |b| special_tile(a, b))).collect();
    // Real libraries have rounded this product's sums twice.
    tiles.insert(tile(0x520b, 0x00e9));

    let mut random_words = (1..).map(mix);
    let a = |word: u64| word >> 16 & 0xffff;
    let b = |word: u64| word & 0xffff;
    let value = |code: u64| format.decode(Function { shifts: [0; 3], ..function }.operand_with_code(0, code));
    let product = |word: u64| (value(a(word)) * value(b(word))).abs();
    for aim in ProductAim::ALL.iter().cycle() {
        if tiles.len() == FMA_TILES {
            break;
        }
        let hit = random_words.find(|&word| aim.is_met(format, product(word)));
        tiles.extend(hit.map(|word| tile(a(word), b(word))));
    }
    tiles.into_iter().collect()
}

/// A kind of product. The random tiles of fma are drawn for each kind in turn.
#[derive(Clone, Copy)]
enum ProductAim {
    Tie,
    Subnormal,
    /// It overflows, but by so little that an addend can bring it back.
    JustOverflowing,
    FiniteAndNotZero,
    Any,
}

impl ProductAim {
    const ALL: [Self; 5] = [Self::Tie, Self::Subnormal, Self::JustOverflowing, Self::FiniteAndNotZero, Self::Any];

    fn is_met(self, format: Format, product: f64) -> bool {
        let binade = |bits: u64| bits >> format.mantissa_bits();
        match self {
            Self::Tie => product != 0.0 && format.round(product.next_down()) != format.round(product.next_up()),
            Self::Subnormal => format.is_subnormal(format.round(product)),
            Self::JustOverflowing => binade(format.round(product / 2.0)) == binade(format.max_finite()),
            Self::FiniteAndNotZero => (1..format.infinity()).contains(&format.round(product)),
            Self::Any => true,
        }
    }
}
