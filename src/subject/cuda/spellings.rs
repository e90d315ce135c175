//! How the built-in CUDA subjects compute each op in f16, bf16 and f32. An op that has no line here has none of them.

use super::BuiltIn;
use crate::reference::Function;
use crate::subject::expression::{Expression, Operands};

#[derive(Clone, Copy)]
struct Spelling {
    operands: Operands,
    text: &'static str,
}

const fn native(text: &'static str) -> Option<Spelling> {
    Some(Spelling { operands: Operands::Native, text })
}

const fn float(text: &'static str) -> Option<Spelling> {
    Some(Spelling { operands: Operands::Float, text })
}

const fn packed(text: &'static str) -> Option<Spelling> {
    Some(Spelling { operands: Operands::Packed, text })
}

/// What begins with `ulpsweep::` is in `kernels/functions.cuh` or `kernels/special.cuh`.
pub fn of(subject: BuiltIn, function: Function) -> Option<Expression> {
    #[rustfmt::skip]
    let [scalar, two_lanes, approximate] = match function.op.name {
        "neg"          => [native("__hneg(a)"),                       packed("__hneg2(a)"),                None],
        "abs"          => [native("__habs(a)"),                       packed("__habs2(a)"),                None],
        "sqrt"         => [native("hsqrt(a)"),                        packed("h2sqrt(a)"),                 float("ulpsweep::sqrt_approx(a)")],
        "rsqrt"        => [native("hrsqrt(a)"),                       packed("h2rsqrt(a)"),                float("ulpsweep::rsqrt_approx(a)")],
        "rcp"          => [native("hrcp(a)"),                         packed("h2rcp(a)"),                  float("ulpsweep::rcp_approx(a)")],
        "cbrt"         => [float("cbrtf(a)"),                         None,                                None],
        "ceil"         => [native("hceil(a)"),                        packed("h2ceil(a)"),                 None],
        "floor"        => [native("hfloor(a)"),                       packed("h2floor(a)"),                None],
        "trunc"        => [native("htrunc(a)"),                       packed("h2trunc(a)"),                None],
        "rint"         => [native("hrint(a)"),                        packed("h2rint(a)"),                 None],
        "round"        => [float("roundf(a)"),                        None,                                None],
        "exp"          => [native("hexp(a)"),                         packed("h2exp(a)"),                  float("__expf(a)")],
        "exp2"         => [native("hexp2(a)"),                        packed("h2exp2(a)"),                 native("ulpsweep::exp2_approx(a)")],
        "exp10"        => [native("hexp10(a)"),                       packed("h2exp10(a)"),                float("__exp10f(a)")],
        "expm1"        => [float("expm1f(a)"),                        None,                                None],
        "log"          => [native("hlog(a)"),                         packed("h2log(a)"),                  float("__logf(a)")],
        "log2"         => [native("hlog2(a)"),                        packed("h2log2(a)"),                 float("__log2f(a)")],
        "log10"        => [native("hlog10(a)"),                       packed("h2log10(a)"),                float("__log10f(a)")],
        "log1p"        => [float("log1pf(a)"),                        None,                                None],
        "sin"          => [native("hsin(a)"),                         packed("h2sin(a)"),                  float("__sinf(a)")],
        "cos"          => [native("hcos(a)"),                         packed("h2cos(a)"),                  float("__cosf(a)")],
        "tan"          => [float("tanf(a)"),                          None,                                float("__tanf(a)")],
        "asin"         => [float("asinf(a)"),                         None,                                None],
        "acos"         => [float("acosf(a)"),                         None,                                None],
        "atan"         => [float("atanf(a)"),                         None,                                None],
        "sinpi"        => [float("sinpif(a)"),                        None,                                None],
        "cospi"        => [float("cospif(a)"),                        None,                                None],
        "sinh"         => [float("sinhf(a)"),                         None,                                None],
        "cosh"         => [float("coshf(a)"),                         None,                                None],
        "tanh"         => [native("htanh(a)"),                        packed("h2tanh(a)"),                 native("htanh_approx(a)")],
        "asinh"        => [float("asinhf(a)"),                        None,                                None],
        "acosh"        => [float("acoshf(a)"),                        None,                                None],
        "atanh"        => [float("atanhf(a)"),                        None,                                None],
        "erf"          => [float("erff(a)"),                          None,                                None],
        "erfc"         => [float("erfcf(a)"),                         None,                                None],
        "lgamma"       => [float("lgammaf(a)"),                       None,                                None],
        "tgamma"       => [float("tgammaf(a)"),                       None,                                None],
        "sigmoid"      => [float("ulpsweep::sigmoid(a)"),             None,                                None],
        "silu"         => [float("ulpsweep::silu(a)"),                None,                                None],
        "gelu"         => [float("ulpsweep::gelu(a)"),                None,                                None],
        "gelu_tanh"    => [float("ulpsweep::gelu_tanh(a)"),           None,                                None],
        "softplus"     => [float("ulpsweep::softplus(a)"),            None,                                None],
        "mish"         => [float("ulpsweep::mish(a)"),                None,                                None],
        "relu"         => [native("__hmax_nan(a, T(0.0f))"),          packed("__hmax2_nan(a, T(0.0f, 0.0f))"), None],
        "relu6"        => [float("a < 0 ? 0.0f : a > 6 ? 6.0f : a"),  None,                                None],
        "leaky_relu"   => [float("a > 0 ? a : 0.01f * a"),            None,                                None],
        "elu"          => [float("a > 0 ? a : expm1f(a)"),            None,                                None],
        "selu"         => [float("ulpsweep::selu(a)"),                None,                                None],
        "hardsigmoid"  => [float("ulpsweep::hardsigmoid(a)"),         None,                                None],
        "hardswish"    => [float("ulpsweep::hardswish(a)"),           None,                                None],
        "logsigmoid"   => [float("-ulpsweep::softplus(-a)"),          None,                                None],
        "softsign"     => [float("ulpsweep::softsign(a)"),            None,                                None],
        "quick_gelu"   => [float("ulpsweep::quick_gelu(a)"),          None,                                None],
        "sign"         => [float("a > 0 ? 1.0f : a < 0 ? -1.0f : a"), None,                                None],
        "square"       => [float("a * a"),                            None,                                None],
        "logit"        => [float("ulpsweep::logit(a)"),               None,                                None],
        "exp2m1"       => [float("ulpsweep::exp2m1(a)"),              None,                                None],
        "exp10m1"      => [float("ulpsweep::exp10m1(a)"),             None,                                None],
        "log2p1"       => [float("log1pf(a) * 1.442695041f"),         None,                                None],
        "log10p1"      => [float("log1pf(a) * 0.4342944819f"),        None,                                None],
        "tanpi"        => [float("ulpsweep::tanpi(a)"),               None,                                None],
        "asinpi"       => [float("asinf(a) / 3.141592654f"),          None,                                None],
        "acospi"       => [float("acosf(a) / 3.141592654f"),          None,                                None],
        "atanpi"       => [float("atanf(a) / 3.141592654f"),          None,                                None],
        "sinc"         => [float("ulpsweep::sinc(a)"),                None,                                None],
        "digamma"      => [float("ulpsweep::digamma(a)"),             None,                                None],
        "erfinv"       => [float("erfinvf(a)"),                       None,                                None],
        "erfcx"        => [float("erfcxf(a)"),                        None,                                None],
        "ndtr"         => [float("normcdff(a)"),                      None,                                None],
        "ndtri"        => [float("ulpsweep::ndtri(a)"),               None,                                None],
        "log_ndtr"     => [float("ulpsweep::log_ndtr(a)"),            None,                                None],
        "i0"           => [float("ulpsweep::i0(a)"),                  None,                                None],
        "isnan"        => [native("__hisnan(a)"),                     packed("__hisnan2(a)"),              None],
        "isinf"        => [native("__hisinf(a) != 0"),                None,                                None],
        "signbit"      => [native("ulpsweep::to_bits(a) >> 15"),      None,                                None],
        "add"          => [native("__hadd(a, b)"),                    packed("__hadd2(a, b)"),             None],
        "sub"          => [native("__hsub(a, b)"),                    packed("__hsub2(a, b)"),             None],
        "mul"          => [native("__hmul(a, b)"),                    packed("__hmul2(a, b)"),             None],
        "div"          => [native("__hdiv(a, b)"),                    packed("__h2div(a, b)"),             float("__fdividef(a, b)")],
        "pow"          => [float("powf(a, b)"),                       None,                                None],
        "atan2"        => [float("atan2f(a, b)"),                     None,                                None],
        "atan2pi"      => [float("atan2f(a, b) / 3.141592654f"),      None,                                None],
        "compound"     => [float("ulpsweep::compound(a, b)"),         None,                                None],
        "swiglu"       => [float("ulpsweep::swiglu(a, b)"),           None,                                None],
        "geglu"        => [float("ulpsweep::geglu(a, b)"),            None,                                None],
        "xlogy"        => [float("ulpsweep::xlogy(a, b)"),            None,                                None],
        "hypot"        => [float("hypotf(a, b)"),                     None,                                None],
        "logaddexp"    => [float("ulpsweep::logaddexp(a, b)"),        None,                                None],
        "fdim"         => [float("fdimf(a, b)"),                      None,                                None],
        "fmod"         => [float("fmodf(a, b)"),                      None,                                None],
        "remainder"    => [float("remainderf(a, b)"),                 None,                                None],
        "mod"          => [float("ulpsweep::floored_mod(a, b)"),      None,                                None],
        "floor_divide" => [float("ulpsweep::floor_divide(a, b)"),     None,                                None],
        "fmin"         => [native("__hmin(a, b)"),                    packed("__hmin2(a, b)"),             None],
        "fmax"         => [native("__hmax(a, b)"),                    packed("__hmax2(a, b)"),             None],
        "minimum"      => [native("__hmin_nan(a, b)"),                packed("__hmin2_nan(a, b)"),         None],
        "maximum"      => [native("__hmax_nan(a, b)"),                packed("__hmax2_nan(a, b)"),         None],
        "copysign"     => [native("ulpsweep::copysign(a, b)"),        None,                                None],
        "nextafter"    => [native("ulpsweep::nextafter(a, b)"),       None,                                None],
        "eq"           => [native("__heq(a, b)"),                     packed("__heq2(a, b)"),              None],
        "ne"           => [native("__hneu(a, b)"),                    packed("__hneu2(a, b)"),             None],
        "lt"           => [native("__hlt(a, b)"),                     packed("__hlt2(a, b)"),              None],
        "le"           => [native("__hle(a, b)"),                     packed("__hle2(a, b)"),              None],
        "gt"           => [native("__hgt(a, b)"),                     packed("__hgt2(a, b)"),              None],
        "ge"           => [native("__hge(a, b)"),                     packed("__hge2(a, b)"),              None],
        "fma"          => [native("__hfma(a, b, c)"),                 packed("__hfma2(a, b, c)"),          None],
        _ => return None,
    };
    let Spelling { operands, text } = match subject {
        BuiltIn::Scalar => scalar?,
        BuiltIn::Packed => two_lanes?,
        BuiltIn::Approximate => approximate?,
    };
    Some(Expression { function, operands, text: text.into() })
}

/// The same for an op in f32, which has no packed form.
pub fn in_f32(subject: BuiltIn, function: Function) -> Option<Expression> {
    #[rustfmt::skip]
    let [library, approximate] = match function.op.name {
        "neg"          => [float("-a"),               None],
        "abs"          => [float("fabsf(a)"),         None],
        "sqrt"         => [float("sqrtf(a)"),         float("ulpsweep::sqrt_approx(a)")],
        "rsqrt"        => [float("rsqrtf(a)"),        float("ulpsweep::rsqrt_approx(a)")],
        "rcp"          => [float("1.0f / a"),         float("ulpsweep::rcp_approx(a)")],
        "ceil"         => [float("ceilf(a)"),         None],
        "floor"        => [float("floorf(a)"),        None],
        "trunc"        => [float("truncf(a)"),        None],
        "rint"         => [float("rintf(a)"),         None],
        "exp"          => [float("expf(a)"),          float("__expf(a)")],
        "exp2"         => [float("exp2f(a)"),         float("ulpsweep::exp2_approx(a)")],
        "exp10"        => [float("exp10f(a)"),        float("__exp10f(a)")],
        "log"          => [float("logf(a)"),          float("__logf(a)")],
        "log2"         => [float("log2f(a)"),         float("__log2f(a)")],
        "log10"        => [float("log10f(a)"),        float("__log10f(a)")],
        "sin"          => [float("sinf(a)"),          float("__sinf(a)")],
        "cos"          => [float("cosf(a)"),          float("__cosf(a)")],
        "tanh"         => [float("tanhf(a)"),         float("ulpsweep::tanh_approx(a)")],
        "relu"         => [float("a < 0 ? 0.0f : a"), None],
        "isnan"        => [float("isnan(a)"),         None],
        "isinf"        => [float("isinf(a)"),         None],
        "signbit"      => [float("signbit(a)"),       None],
        "add"          => [float("a + b"),            None],
        "sub"          => [float("a - b"),            None],
        "mul"          => [float("a * b"),            None],
        "div"          => [float("a / b"),            float("__fdividef(a, b)")],
        "floor_divide" => [float("isinf(b) ? ulpsweep::floor_divide(a, b) : float(floor(__ddiv_rd(a, b)))"), None],
        "fmin"         => [float("fminf(a, b)"),      None],
        "fmax"         => [float("fmaxf(a, b)"),      None],
        "minimum"      => [float("isnan(a) || isnan(b) ? a + b : fminf(a, b)"), None],
        "maximum"      => [float("isnan(a) || isnan(b) ? a + b : fmaxf(a, b)"), None],
        "copysign"     => [float("copysignf(a, b)"),  None],
        "nextafter"    => [float("nextafterf(a, b)"), None],
        "eq"           => [float("a == b"),           None],
        "ne"           => [float("a != b"),           None],
        "lt"           => [float("a < b"),            None],
        "le"           => [float("a <= b"),           None],
        "gt"           => [float("a > b"),            None],
        "ge"           => [float("a >= b"),           None],
        "fma"          => [float("fmaf(a, b, c)"),    None],
        // The other ops go through float in the halves too.
        _ => return of(subject, function).filter(|expression| expression.operands == Operands::Float),
    };
    let Spelling { operands, text } = match subject {
        BuiltIn::Scalar => library?,
        BuiltIn::Packed => return None,
        BuiltIn::Approximate => approximate?,
    };
    Some(Expression { function, operands, text: text.into() })
}
