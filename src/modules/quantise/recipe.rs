//! What a block quantiser must give: one scale for each block, and one code for each element.
//!
//! An element stands for `code * scale * tensor_scale`. The scale depends only on the block's greatest magnitude, and a
//! code only on its element and the scale. `docs/quantisers.md` explains the recipes and the open cases.
//!
//! All of this is exact in f64 but for NVFP4's two divisions. Their operands have at most 28 significant bits, so a
//! quotient is either on a rounding boundary or 2^-40 away from it, and rounding it to f64 first does no harm.

use crate::float::{Direction, Format, Rounding, exponent_of, power_of_two, row};

const E2M1: Format = row("e2m1");
const E4M3: Format = row("e4m3");
const E8M0: Format = row("e8m0");
const MX_ELEMENTS: &[Format] = &[E4M3, row("e5m2"), row("e2m3"), row("e3m2"), E2M1];

/// The exponents of e8m0 run from minus this to this.
const E8M0_BIAS: i32 = 127;

/// How scales and codes are rounded.
pub const SATURATING: Rounding = Rounding { direction: Direction::Nearest, saturate: true };

/// How a block's scale follows from its greatest magnitude m. M is the greatest element, and E is floor(log2 M).
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Recipe {
    /// The exponent is floor(log2 m) - E, as in the OCP's specification.
    MxFloor,
    /// The exponent is ceil(log2 m) - E.
    MxCeil,
    /// It is `MxFloor`, after half of an element's step has been added to m.
    MxEven,
    /// It is the least power of two that is at least m / M.
    MxRceil,
    /// It is m / M over the tensor's scale, rounded to e4m3.
    Nvfp4,
}

impl Recipe {
    pub const ALL: [Self; 5] = [Self::MxFloor, Self::MxCeil, Self::MxEven, Self::MxRceil, Self::Nvfp4];

    pub fn is_mx(self) -> bool {
        self != Self::Nvfp4
    }

    /// How many elements share a scale.
    pub fn block_len(self) -> usize {
        if self.is_mx() { 32 } else { 16 }
    }

    pub fn scale_format(self) -> Format {
        if self.is_mx() { E8M0 } else { E4M3 }
    }

    /// The formats that its elements may have.
    pub fn elements(self) -> &'static [Format] {
        if self.is_mx() { MX_ELEMENTS } else { &[E2M1] }
    }
}

/// All that decides a quantiser's results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scheme {
    pub recipe: Recipe,
    pub element: Format,
    /// It is 1 in MX.
    pub tensor_scale: f32,
}

impl Scheme {
    pub fn greatest_element(self) -> f64 {
        self.element.decode(self.element.max_finite())
    }

    /// The scale of a block before it is rounded, held to the range of its format. `greatest` may have either sign.
    pub fn true_scale(self, greatest: f64) -> f64 {
        let greatest = greatest.abs();
        if greatest.is_nan() {
            return greatest;
        }
        let floor = |value: f64| exponent_of(value) - self.element.max_exponent();
        let exponent = match self.recipe {
            Recipe::Nvfp4 => {
                let scale = greatest / (self.greatest_element() * f64::from(self.tensor_scale));
                return scale.min(E4M3.decode(E4M3.max_finite()));
            }
            _ if greatest == 0.0 => -E8M0_BIAS,
            _ if greatest.is_infinite() => E8M0_BIAS,
            Recipe::MxFloor => floor(greatest),
            Recipe::MxCeil => floor(greatest.next_down()) + 1,
            Recipe::MxEven => {
                let half_step = power_of_two(exponent_of(greatest) - self.element.mantissa_bits() as i32 - 1);
                floor(greatest + half_step)
            }
            Recipe::MxRceil => {
                let would_saturate = greatest > self.greatest_element() * power_of_two(floor(greatest));
                floor(greatest) + i32::from(would_saturate)
            }
        };
        power_of_two(exponent.clamp(-E8M0_BIAS, E8M0_BIAS))
    }

    /// The bits of a block's scale.
    pub fn scale(self, greatest: f64) -> u64 {
        self.recipe.scale_format().round_by(SATURATING, self.true_scale(greatest))
    }

    /// Whether `got` is a scale that sound libraries give such a block in place of [`Scheme::scale`].
    pub fn is_open_scale(self, greatest: f64, got: u64) -> bool {
        let got = self.recipe.scale_format().decode(got);
        if greatest.is_nan() {
            // Any scale will do if the NaN's own code is a NaN, but that is for the judge of the whole block to see.
            return got.is_nan();
        }
        if greatest.is_infinite() {
            // A library that works on the bits of an f32 takes an infinity for 2^128, or for the greatest finite value.
            let from_bits = [127, 128].map(|exponent| power_of_two(exponent - self.element.max_exponent()));
            return got.is_nan() || self.recipe.is_mx() && from_bits.contains(&got);
        }
        if greatest == 0.0 {
            return got.is_sign_positive() && !got.is_nan();
        }
        // A library may keep its scales normal in f32 or in e4m3, or only keep them from being zero.
        let floors: &[i32] = if self.recipe.is_mx() { &[-126] } else { &[-6, -9] };
        floors
            .iter()
            .map(|&exponent| power_of_two(exponent))
            .any(|floor| got == floor && self.true_scale(greatest) < floor)
    }

    /// What the elements of a block with this scale are divided by. It is `None` for a scale of zero or NaN, under which
    /// all codes stand for the same.
    pub fn divisor(self, scale: u64) -> Option<f64> {
        let divisor = self.recipe.scale_format().decode(scale) * f64::from(self.tensor_scale);
        (divisor.abs() > 0.0).then_some(divisor)
    }

    /// An element's code before it is rounded, held to the range of its format.
    pub fn true_code(self, element: f64, divisor: f64) -> f64 {
        (element / divisor).clamp(-self.greatest_element(), self.greatest_element())
    }

    /// The bits of an element's code.
    pub fn code(self, element: f64, divisor: f64) -> u64 {
        self.element.round_by(SATURATING, self.true_code(element, divisor))
    }

    /// Whether `got` is a code that sound libraries give this element in place of [`Scheme::code`].
    pub fn is_open_code(self, element: f64, got: u64) -> bool {
        if element.is_nan() {
            // Only the scale can tell of this NaN, and that is judged apart.
            return !self.element.has_nan();
        }
        // An infinity need not saturate. It stays one, or becomes a NaN in a format that has no infinity.
        let decoded = |bits| self.element.decode(bits);
        element.is_infinite() && {
            let unsaturated = decoded(self.element.round(element));
            decoded(got) == unsaturated || decoded(got).is_nan() && unsaturated.is_nan()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scheme(recipe: Recipe, element: &str) -> Scheme {
        Scheme { recipe, element: Format::named(element).unwrap(), tensor_scale: 1.0 }
    }

    #[test]
    fn each_mx_recipe_steps_up_at_its_own_place() {
        // The columns are floor, ceil, even and rceil, as exponents.
        let cases = [
            ("e2m1", 4.0, [0, 0, 0, 0]),
            ("e2m1", 4.03125, [0, 1, 0, 0]),
            ("e2m1", -6.0, [0, 1, 0, 0]),
            ("e2m1", 6.03125, [0, 1, 0, 1]),
            ("e2m1", 6.96875, [0, 1, 0, 1]),
            ("e2m1", 7.0, [0, 1, 1, 1]),
            ("e4m3", 448.0, [0, 1, 0, 0]),
            ("e4m3", 494.0, [0, 1, 0, 1]),
            ("e4m3", 496.0, [0, 1, 1, 1]),
            ("e5m2", 1.0, [-15, -15, -15, -15]),
            ("e3m2", 1e-40, [-127; 4]),
        ];
        for (element, greatest, want) in cases {
            let got = [0, 1, 2, 3].map(|at| scheme(Recipe::ALL[at], element).scale(greatest) as i32 - E8M0_BIAS);
            assert_eq!(got, want, "{element} {greatest}");
        }
    }

    #[test]
    fn nvfp4_rounds_its_scale_to_even_and_saturates() {
        let halved = Scheme { tensor_scale: 0.5, ..scheme(Recipe::Nvfp4, "e2m1") };
        let scales = [3.0, 3.1875, 3.5625, 1e9, 1e-9].map(|greatest| E4M3.decode(halved.scale(greatest)));
        assert_eq!(scales, [1.0, 1.0, 1.25, 448.0, 0.0]);
        let divisor = halved.divisor(E4M3.round(1.5)).unwrap();
        assert_eq!([1.875, -2.625, 100.0].map(|element| E2M1.decode(halved.code(element, divisor))), [2.0, -4.0, 6.0]);
    }

    #[test]
    fn only_special_and_tiny_blocks_have_open_scales() {
        let open =
            |scheme: Scheme, greatest| Vec::from_iter((0..256).filter(|&got| scheme.is_open_scale(greatest, got)));
        let [mx, nvfp4] = [Recipe::MxFloor, Recipe::Nvfp4].map(|recipe| scheme(recipe, "e2m1"));
        assert_eq!([open(mx, 1.0), open(mx, power_of_two(-124)), open(nvfp4, 0.1)], [[0; 0]; 3]);
        assert_eq!([open(mx, 1e-38), open(mx, f64::NAN), open(nvfp4, 0.09)], [[1], [255], [8]]);
        assert_eq!(open(mx, f64::INFINITY), [252, 253, 255]);
        assert_eq!(open(mx, 0.0), Vec::from_iter(0..255));
        assert_eq!(open(nvfp4, 0.0), Vec::from_iter(0..127));
    }
}
