//! What a block quantiser must give: one scale for each block, and one code for each element.
//!
//! An element stands for `code * scale * tensor_scale`. The scale depends only on the block's greatest magnitude, and a
//! code only on its element and the scale. `docs/quantisers.md` explains the recipes and the open cases.
//!
//! All of this is exact in f64 but for the divisions of NVFP4 and absmax. Their operands have at most 28 significant bits,
//! so a quotient is either on a rounding boundary or 2^-40 away from it, and rounding it to f64 first does no harm.

use crate::float::{Direction, F32, Format, Rounding, exponent_of, power_of_two, row};

const E2M1: Format = row("e2m1");
const E4M3: Format = row("e4m3");
const E8M0: Format = row("e8m0");
const MX_ELEMENTS: &[Format] = &[E4M3, row("e5m2"), row("e2m3"), row("e3m2"), E2M1];
const ABSMAX_ELEMENTS: &[Format] = &[E4M3, row("e5m2"), row("e4m3fnuz"), row("e5m2fnuz"), row("i8")];

/// The least normal value of f32.
const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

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
    /// It is m / M, rounded to f32.
    Absmax,
}

impl Recipe {
    pub const ALL: [Self; 6] = [Self::MxFloor, Self::MxCeil, Self::MxEven, Self::MxRceil, Self::Nvfp4, Self::Absmax];

    pub fn is_mx(self) -> bool {
        !matches!(self, Self::Nvfp4 | Self::Absmax)
    }

    /// How many elements share a scale, unless `--block` says otherwise.
    pub fn block_len(self) -> usize {
        match self {
            Self::Nvfp4 => 16,
            Self::Absmax => 128,
            _ => 32,
        }
    }

    pub fn scale_format(self) -> Format {
        match self {
            Self::Nvfp4 => E4M3,
            Self::Absmax => F32,
            _ => E8M0,
        }
    }

    /// The formats that its elements may have.
    pub fn elements(self) -> &'static [Format] {
        match self {
            Self::Nvfp4 => &[E2M1],
            Self::Absmax => ABSMAX_ELEMENTS,
            _ => MX_ELEMENTS,
        }
    }

    /// How many steps a sound kernel's scale may be from the right one. In f32, it may be the reciprocal of M / m, and
    /// each of those two divisions may be a GPU's fast one, which is good to 2 ULP.
    pub fn scale_steps(self) -> u32 {
        if self == Self::Absmax { 4 } else { 0 }
    }

    /// The default `--max-ulp` of its codes. A value that is this near to a tie may go either way.
    pub fn near_tie(self) -> Option<f64> {
        match self {
            // Libraries multiply by reciprocals in f32, and five roundings of 2^-24 each move a value of up to 16 ULP by
            // less than 10^-5 ULP.
            Self::Nvfp4 => Some(0.50001),
            // The multiplier and the stored scale may be six steps of f32 from being reciprocals, and those move a value
            // of up to 127 ULP by less than 10^-4 ULP.
            Self::Absmax => Some(0.5001),
            _ => None,
        }
    }

    /// The bits of the greatest scale that a library may give to the tiniest blocks, as its own floor.
    pub fn greatest_tiny_scale(self) -> u64 {
        self.scale_format().round(self.floors()[0])
    }

    /// A library may keep its scales normal in f32 or in e4m3, or only keep them from being zero. The greatest is first.
    fn floors(self) -> &'static [f64] {
        if self == Self::Nvfp4 { const { &[power_of_two(-6), power_of_two(-9)] } } else { &[LEAST_NORMAL] }
    }
}

/// All that decides a quantiser's results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scheme {
    pub recipe: Recipe,
    pub element: Format,
    pub block_len: usize,
    /// It is 1 except in NVFP4.
    pub tensor_scale: f32,
    /// A block's greatest magnitude is taken to be at least this.
    pub least: f32,
}

impl Scheme {
    /// The scheme that has no further options.
    #[cfg(test)]
    pub fn plain(recipe: Recipe, element: Format) -> Self {
        Self { recipe, element, block_len: recipe.block_len(), tensor_scale: 1.0, least: 0.0 }
    }

    pub fn greatest_element(self) -> f64 {
        self.element.greatest_value()
    }

    /// The scale of a block before it is rounded, held to the range of its format. `greatest` may have either sign.
    pub fn true_scale(self, greatest: f64) -> f64 {
        if greatest.is_nan() {
            return greatest.abs();
        }
        let greatest = greatest.abs().max(self.least.into());
        let floor = |value: f64| exponent_of(value) - self.element.max_exponent();
        let exponent = match self.recipe {
            Recipe::Nvfp4 => {
                let scale = greatest / (self.greatest_element() * f64::from(self.tensor_scale));
                return scale.min(E4M3.decode(E4M3.max_finite()));
            }
            Recipe::Absmax => return greatest / self.greatest_element(),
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
        self.recipe.scale_format().round(self.true_scale(greatest))
    }

    /// The bits of the greatest scale that says nothing of a block's elements, since a block of zeros may have it too.
    pub fn floor_scale(self) -> u64 {
        self.recipe.greatest_tiny_scale().max(self.scale(0.0))
    }

    /// Whether two scales are as near as those of two sound kernels.
    pub fn are_near(self, scale: u64, other: u64) -> bool {
        scale.abs_diff(other) <= self.recipe.scale_steps().into()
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
        if greatest == 0.0 && self.least == 0.0 {
            return got.is_sign_positive() && got.is_finite();
        }
        let true_scale = self.true_scale(greatest);
        // A subnormal f32 may be flushed. The block then gets a usual scale for a block of zeros.
        let is_flushed =
            self.recipe == Recipe::Absmax && true_scale < LEAST_NORMAL && (got.to_bits() == 0 || got == 1.0);
        is_flushed || self.recipe.floors().iter().any(|&floor| got == floor && true_scale < floor)
    }

    /// What the elements of a block with this scale are divided by. It is `None` for a scale of zero, infinity or NaN,
    /// under which all codes stand for the same. So it is for a subnormal f32, whose reciprocal may overflow.
    pub fn divisor(self, scale: u64) -> Option<f64> {
        let divisor = self.recipe.scale_format().decode(scale) * f64::from(self.tensor_scale);
        let is_subnormal = self.recipe == Recipe::Absmax && divisor.abs() < LEAST_NORMAL;
        (divisor.is_normal() && !is_subnormal).then_some(divisor)
    }

    /// An element's code before it is rounded, held to the range of its format.
    pub fn true_code(self, element: f64, divisor: f64) -> f64 {
        let most = self.greatest_element();
        (element / divisor).clamp(-most, most)
    }

    /// The bits of an element's code.
    pub fn code(self, element: f64, divisor: f64) -> u64 {
        // The rounder holds a float to its range, and does so more quickly.
        let code = if self.element.is_float() { element / divisor } else { self.true_code(element, divisor) };
        self.element.round_by(SATURATING, code)
    }

    /// Whether `got` is a code that sound libraries give this element in place of [`Scheme::code`].
    pub fn is_open_code(self, element: f64, divisor: f64, got: u64) -> bool {
        if element.is_nan() {
            // Only the scale can tell of this NaN, and that is judged apart.
            return !self.element.has_nan();
        }
        if !self.element.is_float() {
            // An integer may saturate at its own least value, which is one below -M.
            return got == self.element.round(element / divisor);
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
        Scheme::plain(recipe, Format::named(element).unwrap())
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
    fn absmax_divides_in_f32_and_any_recipe_takes_a_floor() {
        let floored = |recipe, element| Scheme { least: 0.5, ..scheme(recipe, element) };
        let scales = [-3.0, 0.25, 0.0, f64::INFINITY].map(|greatest| floored(Recipe::Absmax, "i8").scale(greatest));
        assert_eq!(scales, [3.0, 0.5, 0.5, f32::INFINITY].map(|greatest| u64::from((greatest / 127.0).to_bits())));
        let mx = floored(Recipe::MxFloor, "e2m1");
        assert_eq!([mx.scale(0.0), mx.scale(0.25), mx.scale(1.0)], [124, 124, 125]);
        assert!((0..256).all(|got| !mx.is_open_scale(0.0, got)));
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
