//! The vector form of `--ftz`, which `Judge::flushing_explains` defines.

use super::comparison::Comparison;
use super::decoded::Decoded;
use super::mask::{Mask, lanes_where, vectorised};
use super::reference::{Inputs, Origin, Reference};
use crate::float::Format;
use crate::reference::simd::LANES;
use crate::reference::{Cell, Function, Level, Width};
use crate::sweep::{Class, Rule};

/// What `--ftz` makes of some failures.
#[derive(Default)]
pub struct Excuses {
    pub excused: Mask,
    /// The lanes that only the judge can decide.
    pub unsure: Mask,
}

/// The ways in which one side's results are right.
#[derive(Clone, Copy, Default)]
struct Rightness {
    plainly: Mask,
    by_flushing: Mask,
}

/// Room for comparing results with the exact ones at operands that were read as zero.
pub struct Flushing {
    rule: Rule,
    exact: Reference,
    comparison: Comparison,
}

impl Flushing {
    pub fn new(level: Level, function: Function, rule: Rule) -> Self {
        let exact = Reference::new(level, function, Origin::NearWant);
        Self { rule: Rule { nan_bits: false, ..rule }, exact, comparison: Comparison::default() }
    }

    /// Looks for excuses for the lanes `failing`, whose operands must share their binades.
    pub fn excuses(&mut self, got: &Decoded, reference: &Reference, failing: Mask) -> Excuses {
        let function = reference.function;
        let arity = function.op.arity() as usize;
        let operands = function.operands(reference.inputs.at(failing.first()));
        // With no subnormal operand, only a result can have been flushed.
        let has_subnormal = function.signature().any(&operands, Format::is_subnormal);
        let lanes = if has_subnormal { failing } else { failing & (got.zero | reference.want.zero) };
        if !lanes.any() {
            return Excuses::default();
        }

        let sides = [got, &reference.want];
        let mut rightness = [Rightness::default(); 2];
        let mut unsure = Mask::NONE;
        // Other operands would lie in another group, whose lanes are not these.
        if has_subnormal && function.fit.groups.is_some() {
            return Excuses { excused: Mask::NONE, unsure: lanes };
        }
        for read in function.flushed_readings(operands) {
            let input = match read == operands {
                true => reference.inputs.at(failing.first()),
                false => function.numbering().input(&read[..arity]),
            };
            let is_last_flushed = read[arity - 1] != operands[arity - 1];
            let inputs = if is_last_flushed { Inputs::Only(input) } else { Inputs::From(group_of(input)) };
            // The window of a narrow range of f32 may have no zero.
            if !function.numbering().reaches(&read[..arity]) || self.enter(inputs).is_err() {
                return Excuses { excused: Mask::NONE, unsure: lanes };
            }
            for (side, right) in sides.into_iter().zip(&mut rightness) {
                let passing = self.passing(side, lanes);
                *if read == operands { &mut right.plainly } else { &mut right.by_flushing } |= passing;
                if function.may_take_either_zero(&read) {
                    unsure |= side.zero & self.exact.want.zero & !passing;
                }
                if (side.zero & lanes).any() {
                    let zeros = vectorised!(reference.level, self.flushed_zeros(side));
                    right.by_flushing |= zeros.excused;
                    unsure |= zeros.unsure;
                }
            }
        }

        let [of_got, of_want] = rightness;
        let both_right = (of_got.plainly | of_got.by_flushing) & (of_want.plainly | of_want.by_flushing);
        let flushed_zero = got.zero & of_got.by_flushing | reference.want.zero & of_want.by_flushing;
        let one_flushed = !of_got.plainly | !of_want.plainly | flushed_zero;
        Excuses { excused: lanes & both_right & one_flushed, unsure: lanes & unsure }
    }

    /// Computes the exact results at `inputs`.
    fn enter(&mut self, inputs: Inputs) -> crate::Result<()> {
        match self.exact.function.width() {
            Width::U16 => self.enter_with::<u16>(inputs),
            Width::U32 => self.enter_with::<u32>(inputs),
        }
    }

    fn enter_with<C: Cell>(&mut self, inputs: Inputs) -> crate::Result<()> {
        let Reference { level, function, .. } = self.exact;
        let mut cells = [C::default(); LANES];
        match inputs {
            Inputs::From(first) => _ = C::check(function, level, first, &[C::default(); LANES], &mut cells)?,
            Inputs::Only(input) => cells.fill(C::truncate(function.exact(function.operands(input))?)),
        }
        self.exact.enter(inputs);
        self.exact.want.read(level, function.to, false, &cells);
        Ok(())
    }

    /// The lanes in which a side passes against the exact results.
    fn passing(&mut self, side: &Decoded, lanes: Mask) -> Mask {
        self.comparison.got.read(self.exact.level, self.exact.function.to, false, &side.bits.0);
        self.comparison.classify(&self.rule, &mut self.exact, lanes);
        !self.comparison.differing | self.comparison.of_class(Class::Within)
    }

    /// The lanes in which a side has the zero that a tiny true value is flushed to.
    #[inline(always)]
    fn flushed_zeros(&self, side: &Decoded) -> Excuses {
        let format = self.exact.function.to;
        let exact = &self.exact.want.bits;
        let sign_bit = format.sign_bit() as u32;
        let magnitude = |lane: usize| exact[lane] & !sign_bit;
        let min_normal = 1 << format.mantissa_bits();
        let same_sign = lanes_where!(|lane| (side.bits[lane] ^ exact[lane]) & sign_bit == 0);
        let zeros = side.zero & !self.exact.want.nan & (same_sign | Mask::all_if(!self.rule.zero_has_sign(format)));
        // A true value that rounds to the least normal one may lie on either side of it.
        let unsure = zeros & lanes_where!(|lane| magnitude(lane) == min_normal);
        Excuses { excused: zeros & lanes_where!(|lane| magnitude(lane) < min_normal), unsure }
    }
}

/// The first input of the group that holds `input`.
fn group_of(input: u64) -> u64 {
    input - input % LANES as u64
}
