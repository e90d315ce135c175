//! Vector forms of fmod, remainder, mod and floor_divide.
//!
//! # The remainders are exact
//!
//! With integer significands A and B of at most p <= 11 bits, |a| / |b| is A 2^gap / B. Replacing 2^gap by P, its
//! remainder modulo 2B, changes that quotient by an even integer. So its fraction and its parity are kept, and they are
//! all that a remainder depends on. A table holds P. Then, however wide the gap:
//!
//! 1. The dividend A P is under 2^(2p + 1) <= 2^23, so f32 holds it exactly.
//! 2. The quotient A P / B is under 2A < 2^12, so f32's division errs by at most 2^-13.
//! 3. That quotient is at least 1 / 2B > 2^-12 from any integer or half that it is not. So the division never rounds it
//!    onto one, and its floor and its nearest integer are the true ones.
//! 4. That integer times B is under 2^24, so the product and the difference from the dividend are exact too.

use std::sync::OnceLock;

use super::arithmetic::Add;
use super::driver::{DEFERRED, LaneOperands, VectorForm, vector_form};
use crate::float::power_of_two;
use crate::reference::simd::{HalfFormat, Isa, LANES, MAGNITUDE, SIGN, each_lane};

/// Below this gap, |a| is under half of |b|.
const LEAST_GAP: i32 = -1;

vector_form!(Fmod, DEFERS, |isa, x| with_sign_of_a::<F>(isa, x, f32::floor));
vector_form!(Remainder, DEFERS, |isa, x| with_sign_of_a::<F>(isa, x, f32::round_ties_even));

vector_form!(Mod, DEFERS, |isa, x| {
    let opposed = signs_differ(x);
    if x.gap::<F>() < LEAST_GAP {
        return if opposed { Add::lanes::<F>(isa, x, ()) } else { [x.a_bits; LANES] };
    }
    let sign = if opposed { -1.0 } else { 1.0 };
    let rests =
        reduced::<F>(isa, x, |dividend, divisor| sign * dividend - (sign * dividend / divisor).floor() * divisor);
    each_lane(|i| rests[i] & MAGNITUDE | x.b_bits[0] & SIGN)
});

// The floor of f32's quotient is right unless the division has rounded the quotient onto an integer.
//
// - A quotient over 1 that is not an integer is at least 1 / B > 2^-p from one. Below 2^(24 - p) the division errs by
//   less than that.
// - From 2^(2p + 2) on, the result is infinite, or the quotient is over 4 from every tie, because both A 2^gap and the
//   tie are multiples of 2^(p + 2). Taking the floor cannot then change how it rounds.
// - Between the two, a quotient that comes out as an integer is deferred.
vector_form!(FloorDivide, DEFERS, |isa, x| {
    if x.gap::<F>() < LEAST_GAP {
        return [if signs_differ(x) { F::ONE | SIGN } else { 0 }; LANES];
    }
    let precision = F::FORMAT.mantissa_bits() as i32 + 1;
    let top = (2 * precision + 2).min(F::FORMAT.max_exponent() + 1);
    let low = power_of_two(24 - precision) as f32;
    let high = power_of_two(top) as f32;
    let quotients = each_lane(|i| x.a / x.b[i]);
    let results = F::narrow(isa, each_lane(|i| quotients[i].floor()));
    each_lane(|i| match quotients[i] {
        q if (q == q.floor()) & (q.abs() >= low) & (q.abs() < high) => DEFERRED,
        _ => results[i],
    })
});

/// The remainder of the magnitudes, for a quotient that `to_integer` rounds. It is negated if `a` is negative.
#[inline(always)]
fn with_sign_of_a<F: HalfFormat>(isa: impl Isa, x: &LaneOperands, to_integer: impl Fn(f32) -> f32) -> [u16; LANES] {
    if x.gap::<F>() < LEAST_GAP {
        return [x.a_bits; LANES];
    }
    let rests = reduced::<F>(isa, x, |dividend, divisor| dividend - to_integer(dividend / divisor) * divisor);
    each_lane(|i| rests[i] ^ x.a_bits & SIGN)
}

#[inline(always)]
fn signs_differ(x: &LaneOperands) -> bool {
    (x.a_bits ^ x.b_bits[0]) >= SIGN
}

/// Computes `rest(A P, B)` in each lane, scales it by the worth of `b`'s last place, and rounds it.
#[inline(always)]
fn reduced<F: HalfFormat>(isa: impl Isa, x: &LaneOperands, rest: impl Fn(f32, f32) -> f32) -> [u16; LANES] {
    let format = F::FORMAT;
    let significand = |bits: u16| i32::from(bits & MAGNITUDE) - ((F::binade(bits) - 1) << format.mantissa_bits());
    let dividend = significand(x.a_bits) as f32;
    let first_divisor = significand(x.b_bits[0]);

    let row_start = ((x.gap::<F>() - LEAST_GAP) as usize) << (format.mantissa_bits() + 1);
    let powers = &reduced_powers::<F>()[row_start + first_divisor as usize..][..LANES];

    let b_exponent = F::binade(x.b_bits[0]) - 1 + format.min_exponent();
    let last_place = power_of_two(b_exponent - format.mantissa_bits() as i32) as f32;
    F::narrow(isa, each_lane(|i| rest(dividend * powers[i], (first_divisor + i as i32) as f32) * last_place))
}

/// The table of 2^gap modulo 2B. It has a row for each gap from [`LEAST_GAP`] on, and a column for each B.
#[inline(always)]
fn reduced_powers<F: HalfFormat>() -> &'static [f32] {
    // A static in a generic function is shared by all of its instances, so this holds a table for each format.
    static TABLES: [OnceLock<Vec<f32>>; 2] = [OnceLock::new(), OnceLock::new()];
    TABLES[usize::from(F::HAS_F32_RANGE)].get_or_init(|| {
        let columns = 2 << F::FORMAT.mantissa_bits();
        let further_rows = F::binade(F::FORMAT.max_finite() as u16) as usize;
        let mut table = vec![0.5; columns];
        // Each entry is twice the one above it, reduced. The column of B = 0 belongs to lanes that are deferred.
        for above in 0..columns * further_rows {
            let modulus = 2 * (above % columns).max(1);
            table.push(table[above] * 2.0 % modulus as f32);
        }
        table
    })
}
