//! The relatives of erfc. Each is a [`Bound`](precise::Bound): it gives an upper or a lower bound at one number.

use pxfm::f_erfcinv;

use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::{Endpoint, Real, precise};

/// Newton's method doubles the number of right bits with each step, so this many are ample.
const MOST_NEWTON_STEPS: usize = 12;

/// exp(x^2) erfc(x).
pub fn erfcx(x: &Endpoint, up: bool, bits: usize) -> Option<Endpoint> {
    let real = Real::point(x, bits);
    match precise::is_far_in_the_tail(x, bits) {
        true => Real::new(precise::erfc_series(x, true, bits)?, bits).end(up),
        false => (real.square().call("exp") * real.call("erfc")).end(up),
    }
}

/// The logarithm of the normal distribution, which is erfc(-x / sqrt 2) / 2.
pub fn log_ndtr(x: &Endpoint, up: bool, bits: usize) -> Option<Endpoint> {
    let real = Real::point(x, bits);
    let z = &real / real.constant(2.0).call("sqrt");
    if x.is_negative() {
        return (((-z).call("erfcx") * 0.5).call("log") - real.square() * 0.5).end(up);
    }
    // For a small t, log(1 - t) lies between -t - t^2 and -t.
    let tail = z.call("erfc") * 0.5;
    match tail.is_negligible_beside(&real.constant(1.0))? {
        true => (if up { -tail } else { -(tail.square() + tail) }).end(up),
        false => (-tail + 1.0).call("log").end(up),
    }
}

/// Solves log(erfc(t) / y) = 0 by Newton's method. The slope of that is -2 / (sqrt(pi) erfcx(t)), which is steeper
/// than -1 wherever t is positive. So the root is no further from t than the logarithm is from zero.
pub fn erfcinv(y: &Endpoint, up: bool, bits: usize) -> Option<Endpoint> {
    let real = Real::point(y, bits);
    if y.is_special() || *y == Small(1.0) {
        return Some(Small(f_erfcinv(y.to_f64(up))));
    }
    if *y > Small(1.0) {
        return Some(erfcinv(&(-real + 2.0).end(up)?, !up, bits)?.neg());
    }
    let half_root_pi = real.pi().call("sqrt") * 0.5;
    let mut root = real.constant(f_erfcinv(y.to_f64(true)).abs());
    let mut steps = 0;
    loop {
        let erfc = root.call("erfc");
        let miss = (&erfc / &real).call("log");
        if miss.is_negative().is_none() || miss.size()? == 0.0 || steps == MOST_NEWTON_STEPS {
            return (root + miss.plus_or_minus()).end(up);
        }
        let next = &root + miss * &half_root_pi * erfc * root.square().call("exp");
        root = Real::point(&next.enclosure?.magnitude(), bits);
        steps += 1;
    }
}
