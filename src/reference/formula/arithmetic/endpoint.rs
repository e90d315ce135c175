//! The ends of intervals: binary numbers of any length, with arithmetic that rounds up or down.

use std::cmp::Ordering;

use dashu_float::Repr;

use crate::float::power_of_two;

/// The precision of the first pass, which the hardware and `pxfm` provide.
pub const QUICK: usize = 53;

/// The precision of each pass, in bits. The third tells apart the exponents of `erfc(x / sqrt(2))` and of
/// `exp(-x^2 / 2)` at bf16's greatest input.
pub const PRECISIONS: [usize; 4] = [QUICK, 128, 384, 1024];

/// Results beyond 2 to the plus or minus this over- or underflow.
const MAX_EXPONENT: isize = 1 << 22;
/// Within these exponents an f64 operation's residual is itself an f64.
const F64_EXPONENT: i32 = 900;

/// One end of an interval.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Small(f64),
    /// It is always finite and not zero, so that the hardware settles every special case.
    Big(Repr<2>),
}
use Endpoint::{Big, Small};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Mul,
    Div,
}

/// Calls a method of `dashu_float::Context`, which rounds correctly in the given direction.
macro_rules! directed {
    ($up:expr, $bits:expr, $($call:tt)+) => {{
        use dashu_float::{Context, round::mode};
        match $up {
            true => Context::<mode::Up>::new($bits).$($call)+.ok()?.value().into_repr(),
            false => Context::<mode::Down>::new($bits).$($call)+.ok()?.value().into_repr(),
        }
    }};
}
pub(super) use directed;

impl Endpoint {
    /// Holds `big` as an f64 where that is exact.
    pub fn new(big: Repr<2>) -> Self {
        match big.digits() {
            0 => Small(0.0),
            ..=QUICK if big.exponent().abs() < 800 => Small(Big(big).to_f64(true)),
            _ => Big(big),
        }
    }

    /// The number at any length, unless it is infinite or NaN.
    pub fn to_big(&self) -> Option<Repr<2>> {
        match self {
            Small(x) => Repr::try_from(*x).ok().filter(Repr::is_finite),
            Big(big) => Some(big.clone()),
        }
    }

    /// An f64 no less (`up`) or no greater than this.
    pub fn to_f64(&self, up: bool) -> f64 {
        match self.clone().confined(-F64_EXPONENT as isize, F64_EXPONENT as isize, up) {
            Small(x) => x,
            Big(big) => {
                // The significand is odd, so any shift loses something, and it rounds down.
                let shift = big.digits().saturating_sub(QUICK);
                let head = i64::try_from(big.significand() >> shift).expect("at most 53 bits remain");
                (head + i64::from(up && shift > 0)) as f64 * power_of_two((big.exponent() + shift as isize) as i32)
            }
        }
    }

    /// A big number outside 2^`least` to 2^`most` moves up or down to that edge, or to zero or infinity.
    pub fn confined(self, least: isize, most: isize, up: bool) -> Self {
        let Big(big) = &self else { return self };
        let top = big.exponent() + big.digits() as isize;
        let outward = up != self.is_negative();
        let edge = |exponent| Big(Repr::new(1.into(), exponent));
        let magnitude = match outward {
            true if top > most => Small(f64::INFINITY),
            false if top > most => edge(most),
            true if top <= least => edge(least),
            false if top <= least => Small(0.0),
            _ => return self,
        };
        if self.is_negative() { magnitude.neg() } else { magnitude }
    }

    /// Whether this is a zero, an infinity or NaN.
    pub fn is_special(&self) -> bool {
        matches!(self, Small(x) if *x == 0.0 || !x.is_finite())
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Small(x) if x.is_nan())
    }

    pub fn is_negative(&self) -> bool {
        self.proxy().is_sign_negative()
    }

    /// An f64 that gives the same results as this in any operation with a zero, an infinity or NaN.
    fn proxy(&self) -> f64 {
        match self {
            Small(x) => *x,
            Big(big) => big.sign() * 1.0,
        }
    }

    pub fn neg(&self) -> Self {
        match self {
            Small(x) => Small(-x),
            Big(big) => Big(-big.clone()),
        }
    }

    /// `self op other`, rounded up or down to at least `bits` bits.
    pub fn apply(&self, op: Arithmetic, other: &Self, up: bool, bits: usize) -> Option<Self> {
        let a = self.proxy();
        let b = other.proxy();
        let y = match op {
            Arithmetic::Add if (a == 0.0) != (b == 0.0) => return Some(if a == 0.0 { other } else { self }.clone()),
            Arithmetic::Add => a + b,
            Arithmetic::Mul => a * b,
            Arithmetic::Div => a / b,
        };
        if self.is_special() || other.is_special() {
            return Some(Small(y));
        }
        let moderate = |x: f64| (power_of_two(-F64_EXPONENT)..power_of_two(F64_EXPONENT)).contains(&x.abs());
        if matches!((self, other), (Small(_), Small(_))) && moderate(a) && moderate(y) {
            let shortfall = match op {
                // Each is exact, and has the sign of the true result less `y`. The first is Knuth's two-sum.
                Arithmetic::Add => (a - (y - (y - a))) + (b - (y - a)),
                Arithmetic::Mul => a.mul_add(b, -y),
                Arithmetic::Div => y.mul_add(-b, a) * b.signum(),
            };
            if shortfall == 0.0 || bits == QUICK {
                return Some(Small(match up {
                    true if shortfall > 0.0 => y.next_up(),
                    false if shortfall < 0.0 => y.next_down(),
                    _ => y,
                }));
            }
        }
        let a = &self.to_big()?;
        let b = &other.to_big()?;
        let y = match op {
            Arithmetic::Add => directed!(up, bits, add(a, b)),
            Arithmetic::Mul => directed!(up, bits, mul(a, b)),
            Arithmetic::Div => directed!(up, bits, div(a, b)),
        };
        Some(Self::new(y).confined(-MAX_EXPONENT, MAX_EXPONENT, up))
    }
}

impl PartialEq for Endpoint {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Endpoint {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match matches!((self, other), (Small(_), Small(_))) || self.is_special() || other.is_special() {
            true => self.proxy().partial_cmp(&other.proxy()),
            false => Some(self.to_big()?.cmp(&other.to_big()?)),
        }
    }
}
