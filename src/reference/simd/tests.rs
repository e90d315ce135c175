use super::*;
use crate::float::power_of_two;

fn agrees_with_the_one_rounder<F: HalfFormat>() {
    let format = F::FORMAT;
    for below in 0..format.infinity() {
        let low = format.decode(below);
        let high = format.decode(below + 1);
        let tie = if high.is_finite() { (low + high) / 2.0 } else { low + (low - format.decode(below - 1)) / 2.0 };
        for value in [low, tie.next_down(), tie, tie.next_up(), high, 1e300, 1e-300] {
            assert_eq!(u64::from(F::round(value)), format.round(value), "{value:e}");
            assert_eq!(u64::from(F::round(-value)), format.round(-value), "-{value:e}");
        }
    }
    assert!(format.is_nan(F::round(f64::NAN).into()));
}

/// Checks an instruction set's conversions at every f16 value, at every tie, and on each side of the tie.
struct Conversions;

impl Vectorised for Conversions {
    type Output = ();

    #[inline(always)]
    fn run(self, isa: impl Isa) {
        let format = F16::FORMAT;
        for first in (0..=u16::MAX).step_by(LANES) {
            let bits = each_lane(|i| first + i as u16);
            let values = isa.widen_f16(bits);
            for (value, bits) in values.into_iter().zip(bits) {
                let want = format.decode(bits.into()) as f32;
                assert!(value.to_bits() == want.to_bits() || value.is_nan() && want.is_nan(), "{bits:#x}");
            }
            let half_step =
                power_of_two(F16::binade(first) - 2 + format.min_exponent() - format.mantissa_bits() as i32) as f32;
            let ties = values.map(|value| value + half_step.copysign(value));
            for values in [values, ties, ties.map(f32::next_down), ties.map(f32::next_up)] {
                for (got, value) in isa.narrow_f16(values).into_iter().zip(values) {
                    let both_nan = format.is_nan(got.into()) && value.is_nan();
                    assert!(both_nan || u64::from(got) == format.round(value.into()), "{value:e}");
                }
            }
        }
    }
}

#[test]
fn f16_conversions_agree_with_the_one_rounder_at_every_level() {
    Level::available().into_iter().for_each(|level| level.run(Conversions));
}

#[test]
#[cfg(target_arch = "aarch64")]
fn an_arm_host_uses_neon() {
    assert_eq!(Level::best().name(), "neon");
}

#[test]
fn branch_free_rounding_agrees_at_every_boundary() {
    agrees_with_the_one_rounder::<F16>();
    agrees_with_the_one_rounder::<Bf16>();
}
