//! Every op, one row each: its name, its reference, and the `cpu` and `cuda` subjects.

use pxfm::*;

use super::Spelling::{self, Float, Native, Packed};
use super::cpu::{self, along_row};
use super::{Op, Reference};
use crate::float::Format;
use crate::oracle::arithmetic::*;
use crate::oracle::estimates::*;
use crate::oracle::remainders::*;
use crate::oracle::rows::{self, RowOp};
use crate::oracle::selection::*;
use crate::oracle::{Truth, binary as pairs, unary as exact};

#[rustfmt::skip]
pub static CATALOGUE: &[Op] = &[
    unary("neg",   |x| Truth::exact(-x),            |x| -x,                 Native("__hneg(a)")).packed("__hneg2(a)").strict(),
    unary("abs",   |x| Truth::exact(x.abs()),       f32::abs,               Native("__habs(a)")).packed("__habs2(a)").strict(),
    unary("sqrt",  |x| Truth::near(x.sqrt()),       f32::sqrt,              Native("hsqrt(a)")).packed("h2sqrt(a)").approx(Float("ulpsweep::sqrt_approx(a)")),
    unary("rsqrt", |x| Truth::near(1.0 / x.sqrt()), |x| x.sqrt().recip(),   Native("hrsqrt(a)")).packed("h2rsqrt(a)").approx(Float("ulpsweep::rsqrt_approx(a)")),
    unary("rcp",   |x| Truth::near(1.0 / x),        f32::recip,             Native("hrcp(a)")).packed("h2rcp(a)").approx(Float("ulpsweep::rcp_approx(a)")),
    unary("cbrt",  |x| Truth::near(f_cbrt(x)),      f32::cbrt,              Float("cbrtf(a)")),

    unary("ceil",  |x| Truth::exact(x.ceil()),            f32::ceil,            Native("hceil(a)")).packed("h2ceil(a)").strict(),
    unary("floor", |x| Truth::exact(x.floor()),           f32::floor,           Native("hfloor(a)")).packed("h2floor(a)").strict(),
    unary("trunc", |x| Truth::exact(x.trunc()),           f32::trunc,           Native("htrunc(a)")).packed("h2trunc(a)").strict(),
    unary("rint",  |x| Truth::exact(x.round_ties_even()), f32::round_ties_even, Native("hrint(a)")).packed("h2rint(a)").strict(),
    unary("round", |x| Truth::exact(x.round()),           f32::round,           Float("roundf(a)")).strict(),

    unary("exp",   |x| Truth::near(f_exp(x)),   f32::exp,          Native("hexp(a)")).packed("h2exp(a)").approx(Float("__expf(a)")),
    unary("exp2",  exact::exp2,                 f32::exp2,         Native("hexp2(a)")).packed("h2exp2(a)").approx(Native("ulpsweep::exp2_approx(a)")),
    unary("exp10", exact::exp10,                |x| 10f32.powf(x), Native("hexp10(a)")).packed("h2exp10(a)").approx(Float("__exp10f(a)")),
    unary("expm1", |x| Truth::near(f_expm1(x)), f32::exp_m1,       Float("expm1f(a)")),
    unary("log",   |x| Truth::near(f_log(x)),   f32::ln,           Native("hlog(a)")).packed("h2log(a)").approx(Float("__logf(a)")),
    unary("log2",  exact::log2,                 f32::log2,         Native("hlog2(a)")).packed("h2log2(a)").approx(Float("__log2f(a)")),
    unary("log10", |x| Truth::near(f_log10(x)), f32::log10,        Native("hlog10(a)")).packed("h2log10(a)").approx(Float("__log10f(a)")),
    unary("log1p", |x| Truth::near(f_log1p(x)), f32::ln_1p,        Float("log1pf(a)")),

    unary("sin",   |x| Truth::near(f_sin(x)),   f32::sin,   Native("hsin(a)")).packed("h2sin(a)").approx(Float("__sinf(a)")),
    unary("cos",   |x| Truth::near(f_cos(x)),   f32::cos,   Native("hcos(a)")).packed("h2cos(a)").approx(Float("__cosf(a)")),
    unary("tan",   |x| Truth::near(f_tan(x)),   f32::tan,   Float("tanf(a)")).approx(Float("__tanf(a)")),
    unary("asin",  |x| Truth::near(f_asin(x)),  f32::asin,  Float("asinf(a)")),
    unary("acos",  |x| Truth::near(f_acos(x)),  f32::acos,  Float("acosf(a)")),
    unary("atan",  |x| Truth::near(f_atan(x)),  f32::atan,  Float("atanf(a)")),
    unary("sinpi", |x| Truth::near(f_sinpi(x)), cpu::sinpi, Float("sinpif(a)")),
    unary("cospi", |x| Truth::near(f_cospi(x)), cpu::cospi, Float("cospif(a)")),

    unary("sinh",  |x| Truth::near(f_sinh(x)),  f32::sinh,  Float("sinhf(a)")),
    unary("cosh",  |x| Truth::near(f_cosh(x)),  f32::cosh,  Float("coshf(a)")),
    unary("tanh",  |x| Truth::near(f_tanh(x)),  f32::tanh,  Native("htanh(a)")).packed("h2tanh(a)").approx(Native("htanh_approx(a)")),
    unary("asinh", |x| Truth::near(f_asinh(x)), cpu::asinh, Float("asinhf(a)")),
    unary("acosh", |x| Truth::near(f_acosh(x)), cpu::acosh, Float("acoshf(a)")),
    unary("atanh", |x| Truth::near(f_atanh(x)), f32::atanh, Float("atanhf(a)")),

    unary("erf",    |x| Truth::near(f_erf(x)),    |x| cpu::erff(x),    Float("erff(a)")),
    unary("erfc",   |x| Truth::near(f_erfc(x)),   |x| cpu::erfcf(x),   Float("erfcf(a)")),
    unary("lgamma", |x| Truth::near(f_lgamma(x)), cpu::lgamma,         Float("lgammaf(a)")),
    unary("tgamma", exact::tgamma,                |x| cpu::tgammaf(x), Float("tgammaf(a)")),

    unary("sigmoid",   exact::sigmoid,   cpu::sigmoid,   Float("ulpsweep::sigmoid(a)")),
    unary("silu",      exact::silu,      cpu::silu,      Float("ulpsweep::silu(a)")),
    unary("gelu",      exact::gelu,      cpu::gelu,      Float("ulpsweep::gelu(a)")),
    unary("gelu_tanh", exact::gelu_tanh, cpu::gelu_tanh, Float("ulpsweep::gelu_tanh(a)")),
    unary("softplus",  exact::softplus,  cpu::softplus,  Float("ulpsweep::softplus(a)")),
    unary("mish",      exact::mish,      cpu::mish,      Float("ulpsweep::mish(a)")),
    unary("relu",      exact::relu,      cpu::relu,      Native("__hmax_nan(a, T(0.0f))")).packed("__hmax2_nan(a, T(0.0f, 0.0f))").strict(),

    unary("isnan",   |x| Truth::boolean(x.is_nan()),           |x| x.is_nan().into(),           Native("__hisnan(a)")).packed("__hisnan2(a)").predicate(),
    unary("isinf",   |x| Truth::boolean(x.is_infinite()),      |x| x.is_infinite().into(),      Native("__hisinf(a) != 0")).predicate(),
    unary("signbit", |x| Truth::boolean(x.is_sign_negative()), |x| x.is_sign_negative().into(), Native("ulpsweep::to_bits(a) >> 15")).predicate(),

    // f64 has more than 2p + 2 bits, so its rounding of these four never changes the final one.
    binary::<Add>("add", |a, b, _| Truth::exact(a + b), along_row!(|a, b| a + b), Native("__hadd(a, b)")).packed("__hadd2(a, b)"),
    binary::<Sub>("sub", |a, b, _| Truth::exact(a - b), along_row!(|a, b| a - b), Native("__hsub(a, b)")).packed("__hsub2(a, b)"),
    binary::<Mul>("mul", |a, b, _| Truth::exact(a * b), along_row!(|a, b| a * b), Native("__hmul(a, b)")).packed("__hmul2(a, b)"),
    binary::<Div>("div", |a, b, _| Truth::exact(a / b), along_row!(|a, b| a / b), Native("__hdiv(a, b)")).packed("__h2div(a, b)").approx(Float("__fdividef(a, b)")),

    // The pairs of these would make the quick suite slow on a small CPU.
    binary::<Pow>("pow",             |a, b, _| pairs::pow(a, b),       along_row!(|a, b| a.powf(b)),            Float("powf(a, b)")).may_signal().slow(),
    binary::<Atan2>("atan2",         |a, b, _| pairs::atan2(a, b),     along_row!(|a, b| a.atan2(b)),           Float("atan2f(a, b)")).slow(),
    binary::<Hypot>("hypot",         |a, b, _| pairs::hypot(a, b),     along_row!(|a, b| a.hypot(b)),           Float("hypotf(a, b)")).may_signal().slow(),
    binary::<Logaddexp>("logaddexp", |a, b, _| pairs::logaddexp(a, b), along_row!(|a, b| cpu::logaddexp(a, b)), Float("ulpsweep::logaddexp(a, b)")).slow(),
    binary::<Fdim>("fdim",           |a, b, _| pairs::fdim(a, b),      along_row!(|a, b| cpu::fdimf(a, b)),     Float("fdimf(a, b)")).slow(),

    binary::<Fmod>("fmod",                |a, b, _| Truth::exact(a % b),       along_row!(|a, b| a % b),                   Float("fmodf(a, b)")).slow(),
    binary::<Remainder>("remainder",      |a, b, _| pairs::remainder(a, b),    along_row!(|a, b| cpu::remainderf(a, b)),   Float("remainderf(a, b)")).slow(),
    binary::<Mod>("mod",                  |a, b, _| pairs::floored_mod(a, b),  along_row!(|a, b| cpu::floored_mod(a, b)),  Float("ulpsweep::floored_mod(a, b)")).slow(),
    binary::<FloorDivide>("floor_divide", |a, b, _| pairs::floor_divide(a, b), along_row!(|a, b| cpu::floor_divide(a, b)), Float("ulpsweep::floor_divide(a, b)")).strict().slow(),

    binary::<Fmin>("fmin",           |a, b, _| pairs::fmin(a, b),           along_row!(|a, b| a.min(b)),              Native("__hmin(a, b)")).packed("__hmin2(a, b)").may_signal().strict().slow(),
    binary::<Fmax>("fmax",           |a, b, _| pairs::fmax(a, b),           along_row!(|a, b| a.max(b)),              Native("__hmax(a, b)")).packed("__hmax2(a, b)").may_signal().strict().slow(),
    binary::<Minimum>("minimum",     |a, b, _| pairs::minimum(a, b),        along_row!(|a, b| cpu::minimum(a, b)),    Native("__hmin_nan(a, b)")).packed("__hmin2_nan(a, b)").strict().slow(),
    binary::<Maximum>("maximum",     |a, b, _| pairs::maximum(a, b),        along_row!(|a, b| -cpu::minimum(-a, -b)), Native("__hmax_nan(a, b)")).packed("__hmax2_nan(a, b)").strict().slow(),
    binary::<Copysign>("copysign",   |a, b, _| Truth::exact(a.copysign(b)), along_row!(|a, b| a.copysign(b)),         Native("ulpsweep::copysign(a, b)")).strict().slow(),
    binary::<Nextafter>("nextafter", pairs::nextafter,                      cpu::Function::Nextafter,                 Native("ulpsweep::nextafter(a, b)")).strict().slow(),

    binary::<Equal>("eq",   |a, b, _| Truth::boolean(a == b), along_row!(|a, b| (a == b).into()), Native("__heq(a, b)")).packed("__heq2(a, b)").predicate().slow(),
    binary::<Unequal>("ne", |a, b, _| Truth::boolean(a != b), along_row!(|a, b| (a != b).into()), Native("__hneu(a, b)")).packed("__hneu2(a, b)").predicate().slow(),
    binary::<Less>("lt",    |a, b, _| Truth::boolean(a < b),  along_row!(|a, b| (a < b).into()),  Native("__hlt(a, b)")).packed("__hlt2(a, b)").predicate().slow(),
    binary::<AtMost>("le",  |a, b, _| Truth::boolean(a <= b), along_row!(|a, b| (a <= b).into()), Native("__hle(a, b)")).packed("__hle2(a, b)").predicate().slow(),
    binary::<Greater>("gt", |a, b, _| Truth::boolean(a > b),  along_row!(|a, b| (a > b).into()),  Native("__hgt(a, b)")).packed("__hgt2(a, b)").predicate().slow(),
    binary::<AtLeast>("ge", |a, b, _| Truth::boolean(a >= b), along_row!(|a, b| (a >= b).into()), Native("__hge(a, b)")).packed("__hge2(a, b)").predicate().slow(),

    Op::new("fma", Reference::Ternary(pairs::fma, rows::check::<Fma>)).on(cpu::Function::Fma, Native("__hfma(a, b, c)")).packed("__hfma2(a, b, c)").slow(),

    // Its spellings depend on both formats: see `subject/conversions.rs`.
    Op::new("convert", Reference::Convert).strict().slow(),
];

const fn unary(name: &'static str, truth: fn(f64) -> Truth, cpu: fn(f32) -> f32, cuda: Spelling) -> Op {
    Op::new(name, Reference::Unary(truth)).on(cpu::Function::Unary(cpu), cuda)
}

const fn binary<V: RowOp>(
    name: &'static str,
    truth: fn(f64, f64, Format) -> Truth,
    cpu: cpu::Function,
    cuda: Spelling,
) -> Op {
    Op::new(name, Reference::Binary(truth, rows::check::<V>)).on(cpu, cuda)
}

impl Op {
    pub(super) const fn new(name: &'static str, reference: Reference) -> Self {
        let (cpu, cuda, packed, approx) = (None, None, None, None);
        Self {
            name,
            reference,
            tolerance: 1,
            predicate: false,
            may_signal: false,
            quick: true,
            cpu,
            cuda,
            packed,
            approx,
        }
    }

    const fn on(self, cpu: cpu::Function, cuda: Spelling) -> Self {
        Self { cpu: Some(cpu), cuda: Some(cuda), ..self }
    }

    const fn packed(self, expression: &'static str) -> Self {
        Self { packed: Some(Packed(expression)), ..self }
    }

    const fn approx(self, spelling: Spelling) -> Self {
        Self { approx: Some(spelling), ..self }
    }

    /// For an op that selects or rounds to an integer, a neighbour is simply another answer.
    const fn strict(self) -> Self {
        Self { tolerance: 0, ..self }
    }

    const fn may_signal(self) -> Self {
        Self { may_signal: true, ..self }
    }

    /// Leaves it out of the quick suite.
    const fn slow(self) -> Self {
        Self { quick: false, ..self }
    }

    const fn predicate(self) -> Self {
        Self { predicate: true, ..self.strict() }
    }
}
