//! The vector form of [`Rule::classify`] and of `--max-ulp`: the class and the size of each difference in a group.

use super::decoded::Decoded;
use super::mask::{Lanes, Mask, lanes_where, vectorised};
use super::reference::Reference;
use crate::sweep::{Class, Rule};

/// The classes that a written result can have.
pub const CLASSES: [Class; 7] =
    [Class::Within, Class::Ulp, Class::Flush, Class::Sign, Class::Value, Class::Inf, Class::Nan];

/// One plane's results for a group, and how they differ from the reference's.
#[derive(Default)]
pub struct Comparison {
    pub got: Decoded,
    /// The steps to the reference, which have a meaning only in lanes that have no NaN.
    pub steps: Lanes<u32>,
    /// The lanes of each class. A lane that matches is in none.
    classes: [Mask; Class::COUNT],
    /// The lanes that are in some class.
    pub differing: Mask,
    /// The lanes in which either side is a NaN. Their steps count as -1.
    pub nan: Mask,
    /// The lanes in which both sides are finite. The others have an infinite error.
    pub finite: Mask,
}

impl Comparison {
    #[inline(always)]
    pub fn of_class(&self, class: Class) -> Mask {
        self.classes[class as usize]
    }

    /// Gives differing lanes the class `within`. They keep their sizes.
    pub fn excuse(&mut self, lanes: Mask) {
        self.classes.iter_mut().for_each(|class| *class &= !lanes);
        self.classes[Class::Within as usize] |= lanes;
    }

    /// Counts some lanes as matching after all.
    pub fn accept(&mut self, lanes: Mask) {
        self.classes.iter_mut().for_each(|class| *class &= !lanes);
        self.differing &= !lanes;
    }

    /// Sorts these lanes of `got` into their classes.
    pub fn classify(&mut self, rule: &Rule, reference: &mut Reference, lanes: Mask) {
        vectorised!(reference.level, self.apply(rule, reference, lanes));
        let by_size = self.of_class(Class::Ulp) | self.of_class(Class::Flush);
        if let Some(most) = rule.max_ulp.filter(|_| by_size.any()) {
            let near = vectorised!(reference.level, self.near_enough(reference, by_size, most));
            self.excuse(near);
        }
    }

    #[inline(always)]
    fn apply(&mut self, rule: &Rule, reference: &Reference, lanes: Mask) {
        let format = reference.function.to;
        let Self { got, steps, classes, .. } = self;
        let want = &reference.want;
        let sign_bit = format.sign_bit() as u32;
        let magnitude_mask = format.magnitude(u64::MAX) as u32;
        let magnitude = |bits: u32| bits & magnitude_mask;
        let signs_differ = |lane: usize| (got.bits[lane] ^ want.bits[lane]) & sign_bit != 0;
        let signless = Mask::all_if(!rule.zero_has_sign(format));

        self.nan = got.nan | want.nan;
        self.finite = !(self.nan | got.infinite | want.infinite);
        self.differing = lanes & lanes_where!(|lane| got.bits[lane] != want.bits[lane]);
        self.differing &= !(signless & got.zero & want.zero);
        *classes = [Mask::NONE; _];
        if !format.is_float() {
            // Flipping the sign bit puts two's complement patterns in the order of their values.
            let flipped = if format.decode(format.sign_bit()) < 0.0 { sign_bit } else { 0 };
            for (lane, steps) in steps.iter_mut().enumerate() {
                *steps = (got.bits[lane] ^ flipped).abs_diff(want.bits[lane] ^ flipped);
            }
            classes[Class::Value as usize] = self.differing;
            return;
        }
        for (lane, steps) in steps.iter_mut().enumerate() {
            let [got, want] = [magnitude(got.bits[lane]), magnitude(want.bits[lane])];
            *steps = if signs_differ(lane) { got + want } else { got.abs_diff(want) };
        }

        // Each line takes its lanes from those that no earlier line has taken.
        let mut rest = self.differing;
        let mut decide = |class: Class, lanes: Mask| classes[class as usize] |= rest.take(lanes);
        decide(Class::Nan, self.nan);
        decide(Class::Inf, !self.finite);
        if rule.atol.is_some() || rule.rtol.is_some() {
            let allowed = |lane: usize| rule.atol.unwrap_or(0.0) + rule.rtol.unwrap_or(0.0) * want.values[lane].abs();
            decide(Class::Within, lanes_where!(|lane| (got.values[lane] - want.values[lane]).abs() <= allowed(lane)));
        }
        decide(Class::Sign, lanes_where!(|lane| signs_differ(lane)) & !(signless & (got.zero | want.zero)));
        decide(Class::Within, lanes_where!(|lane| steps[lane] <= rule.tolerance));
        if got.zero.any() {
            let tiny = lanes_where!(|lane| magnitude(want.bits[lane]) >> format.mantissa_bits() == 0);
            decide(Class::Flush, got.zero & tiny & !want.zero);
        }
        decide(Class::Ulp, Mask::ALL);
    }

    /// Those of some finite lanes that `--max-ulp` lets pass.
    #[inline(always)]
    fn near_enough(&self, reference: &mut Reference, mut open: Mask, most: f64) -> Mask {
        let mut near = Mask::NONE;
        if reference.has_useful_bounds(open) {
            let got = &self.got.values;
            open &= lanes_where!(|lane| reference.bounds(lane, got[lane]).least <= most);
            // No upper bound is below 1.
            if open.any() && most >= 1.0 {
                near = open & lanes_where!(|lane| reference.bounds(lane, got[lane]).greatest <= most);
                near &= lanes_where!(|lane| self.steps[lane] <= most as u32);
                open &= !near;
            }
        }
        if open.any() {
            reference.fetch(open);
            let exact = lanes_where!(|lane| reference.origins()[lane] == reference.want.values[lane]);
            // Where the true value needs no rounding, each step counts in full.
            let too_many_steps = exact & lanes_where!(|lane| self.steps[lane] > most as u32);
            near |= open & !too_many_steps & lanes_where!(|lane| self.finite_ulp(reference, lane) <= most);
        }
        near
    }

    /// The error of a finite lane that has been fetched.
    #[inline(always)]
    pub fn finite_ulp(&self, reference: &Reference, lane: usize) -> f64 {
        reference.spacing.ulps(self.got.values[lane], reference.origins()[lane])
    }

    /// Those of `lanes` whose error is greater than `limit`. The finite ones among them have then been fetched.
    #[inline(always)]
    pub fn ulp_above(&self, reference: &mut Reference, lanes: Mask, limit: f64) -> Mask {
        if limit == f64::INFINITY {
            return Mask::NONE;
        }
        let open = lanes & self.finite;
        let above = match open.any() {
            true => vectorised!(reference.level, self.finite_ulp_above(reference, open, limit)),
            false => Mask::NONE,
        };
        above | lanes & !self.finite
    }

    #[inline(always)]
    fn finite_ulp_above(&self, reference: &mut Reference, mut open: Mask, limit: f64) -> Mask {
        if !reference.function.to.is_float() {
            // The error of an integer is its steps.
            return open & (Mask::all_if(limit < 0.0) | lanes_where!(|lane| self.steps[lane] > limit as u32));
        }
        // No upper bound is below 1.
        if limit >= 1.0 && reference.has_useful_bounds(open) {
            open &= lanes_where!(|lane| reference.bounds(lane, self.got.values[lane]).greatest > limit);
        }
        if !open.any() {
            return Mask::NONE;
        }
        reference.fetch(open);
        open & lanes_where!(|lane| self.finite_ulp(reference, lane) > limit)
    }
}
