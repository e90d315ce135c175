//! The 65,536 values that each operand takes where an op in f32 has several operands.
//!
//! Each normal binade of each sign has 128, and so have the NaNs. They come in groups of eight:
//!
//! | place in the group | value | what it meets |
//! | --- | --- | --- |
//! | 0 | five significant bits | zeros, infinities, small integers and exact results |
//! | 1 and 7 | one step above that, and one below the next such value | the ends of the format, and cancellation |
//! | 2 and 4 | 12 and 13 significant bits | products and squares that are ties |
//! | 3, 5 and 6 | 24 significant bits | all else |
//!
//! The subnormals share 128: the first eight patterns, and then six from each binade, with both of its ends.
//!
//! Stored reports are compared input by input, so these values must never change. `kernels/numbering.h` and
//! `src/python/ulpsweep/_numbering.py` have them too.

use std::sync::LazyLock;

pub const CODE_BITS: u32 = 16;

/// The f32 that a code stands for. The bits rise with the code, and both signs have the same magnitudes.
#[inline(always)]
pub fn bits(code: u64) -> u64 {
    let top = code << CODE_BITS;
    let random = u64::from((code as u32 & 0x7fff).wrapping_mul(0x9e37_79b1) >> 16);
    match code % 8 {
        _ if code & 0x7f80 == 0 => top & 0x8000_0000 | subnormal(code & 0x7f, random),
        0 => top,
        1 => top - 0xffff,
        7 => top + 0xffff,
        2 => top | random & 0xf000 | 0x1000,
        4 => top | random & 0xf800 | 0x0800,
        _ => top | random | 1,
    }
}

fn subnormal(place: u64, random: u64) -> u64 {
    let Some(later) = place.checked_sub(8) else { return place };
    let eighth = 1 << (later / 6);
    match later % 6 {
        0 => 8 * eighth,
        5 => 16 * eighth - 1,
        inner => (8 + inner + inner / 2) * eighth + random % eighth,
    }
}

/// The value of each code.
pub fn values() -> &'static [f32] {
    static VALUES: LazyLock<Vec<f32>> =
        LazyLock::new(|| (0..1 << CODE_BITS).map(|code| f32::from_bits(bits(code) as u32)).collect());
    &VALUES
}

/// The last code whose value has at most these bits.
pub fn code(at_most: u64) -> u64 {
    values().partition_point(|value| u64::from(value.to_bits()) <= at_most) as u64 - 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::F32;

    #[test]
    fn the_values_rise_and_include_the_special_ones() {
        assert!((0..0xffff).all(|own| bits(own) < bits(own + 1) && code(bits(own + 1) - 1) == own));
        assert!((0..23).all(|binade| bits(code(1 << binade)) == 1 << binade));
        let one = F32.round(1.0);
        let ends = [0, 1, 0x007f_ffff, 0x0080_0000, F32.max_finite(), F32.infinity(), F32.infinity() + 1, F32.nan()];
        for special in ends.into_iter().chain([one - 1, one, one + 1, F32.round(31.0)]) {
            assert!([special, special | F32.sign_bit()].iter().all(|&own| bits(code(own)) == own), "{special:#x}");
        }
    }
}
