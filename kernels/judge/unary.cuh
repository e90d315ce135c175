// The predictions of the ops of one operand, which the GPU judges only in f32. Each is an f64 expression in `x`.
#pragma once
#include "ulpsweep/judge/prediction.cuh"

namespace ulpsweep_judge {

// `error` bounds the distance of the CPU's value from this one, `y`.
#define JUDGE_UNARY(name, expression, error, is_cpus)                            \
    struct op_##name {                                                           \
        static JUDGE_OUTLINE double of(double x) { return expression; }          \
        static JUDGE_INLINE u32 predict(Operands x) { return rounded(of(wide_a(x))); } \
        static JUDGE_INLINE Truth truth(Operands operands) {                     \
            const double x = wide_a(operands);                                   \
            const double y = of(x);                                              \
            return {y, fabs(y) < infinite() ? (error) : 0, false, 0, is_cpus};   \
        }                                                                        \
    };

// Both sides are within 2^-42 of the true value, even where an op magnifies the error of an argument.
#define JUDGE_NEAR(name, expression) JUDGE_UNARY(name, expression, fabs(y) * power_of_two(-40), false)

// Where `is_flat` holds, the result is so near 1 that both sides round it correctly to f64.
#define JUDGE_FLAT(name, is_flat) JUDGE_UNARY(name, name(x), fabs(y) * power_of_two(-40), is_flat)

// An op whose result is an f32 or a boolean with no rounding.
#define JUDGE_SELECTS(name, expression, has_either_zero)                          \
    struct op_##name {                                                            \
        static JUDGE_INLINE u32 predict(Operands operands) {                      \
            const float x = narrow_a(operands);                                   \
            return To::is_float ? To::narrow(expression) : u32(expression);       \
        }                                                                         \
        static JUDGE_INLINE Truth truth(Operands x) {                             \
            return {To::decode(predict(x)), 0, has_either_zero && x.a() == From::sign_bit}; \
        }                                                                         \
    };

JUDGE_SELECTS(neg, -x, false)
JUDGE_SELECTS(abs, fabsf(x), false)
JUDGE_SELECTS(ceil, ceilf(x), false)
JUDGE_SELECTS(floor, floorf(x), false)
JUDGE_SELECTS(trunc, truncf(x), false)
JUDGE_SELECTS(rint, rintf(x), false)
JUDGE_SELECTS(round, roundf(x), false)
JUDGE_SELECTS(relu, x <= 0 ? 0.0f : x, true)
JUDGE_SELECTS(isnan, x != x, false)
JUDGE_SELECTS(isinf, From::is_infinite(operands.a()), false)
JUDGE_SELECTS(signbit, operands.a() >= From::sign_bit, false)

JUDGE_NEAR(sqrt, sqrt(x))
JUDGE_NEAR(rsqrt, 1 / sqrt(x))
JUDGE_NEAR(rcp, 1 / x)
JUDGE_NEAR(cbrt, cbrt(x))
JUDGE_FLAT(exp, fabs(x) < power_of_two(-28))
JUDGE_FLAT(exp2, fabs(x) < power_of_two(-28))
JUDGE_NEAR(exp10, exp10(x))
JUDGE_NEAR(expm1, expm1(x))
JUDGE_NEAR(log, log(x))
JUDGE_NEAR(log2, log2(x))
JUDGE_NEAR(log10, log10(x))
JUDGE_NEAR(log1p, log1p(x))
JUDGE_NEAR(sin, sin(x))
JUDGE_FLAT(cos, fabs(x) < power_of_two(-28))
JUDGE_NEAR(tan, tan(x))
JUDGE_NEAR(asin, asin(x))
JUDGE_NEAR(acos, acos(x))
JUDGE_NEAR(atan, atan(x))
JUDGE_NEAR(sinpi, sinpi(x))
JUDGE_NEAR(cospi, cospi(x))
JUDGE_NEAR(sinh, sinh(x))
JUDGE_FLAT(cosh, fabs(x) < power_of_two(-28))
JUDGE_FLAT(tanh, fabs(y) > 1 - power_of_two(-36))
JUDGE_NEAR(asinh, asinh(x))
JUDGE_NEAR(acosh, acosh(x))
JUDGE_NEAR(atanh, atanh(x))
JUDGE_FLAT(erf, fabs(y) > 1 - power_of_two(-36))
JUDGE_NEAR(erfc, erfc(x))
JUDGE_NEAR(tgamma, tgamma(x))
// Near its zeros on the negative axis, CUDA's lgamma has only a small absolute error.
JUDGE_UNARY(lgamma, lgamma(x), (fabs(y) + (x < 0)) * power_of_two(-40), false)

JUDGE_INLINE double log_one_plus_exp(double x) { return log1p(exp(-fabs(x))) + fmax(x, 0.0); }

// These two are those of src/reference/plain/unary.rs.
JUDGE_INLINE double gated(double x, double gate) { return x == -infinite() ? -0.0 : x * gate; }
JUDGE_INLINE double gated_by_half(double x, double gate) {
    return fabs(x) < power_of_two(-40) ? nudged(x / 2, 1) : gated(x, gate);
}

// Near zero it is 1/2 + x/4 - x^3/48, and the first two terms can be a tie.
JUDGE_NEAR(sigmoid, fabs(x) < power_of_two(-14) ? nudged(0.5 + x / 4, -x) : logistic(x))
JUDGE_NEAR(silu, gated_by_half(x, logistic(x)))
JUDGE_NEAR(gelu, gated_by_half(x, normcdf(x)))
JUDGE_NEAR(gelu_tanh, gated_by_half(x, logistic(1.5957691216057308 * (x + 0.044715 * x * x * x))))
JUDGE_NEAR(softplus, log_one_plus_exp(x))
JUDGE_NEAR(mish, gated(x, tanh(log_one_plus_exp(x))))

constexpr double LN_2 = 0.69314718055994530942;
constexpr double LN_10 = 2.30258509299404568402;
constexpr double SQRT_HALF = 0.70710678118654752440;

// Far out, the square can be a tie, and f64 may lose the rest.
JUDGE_INLINE double log_of_normal_tail(double x) {
    const double square = -x / 2 * x;
    const double rest = log(erfcx(-x * SQRT_HALF) / 2);
    const double sum = square + rest;
    return x < -65536 && bits_of(sum) % 2 == 0 ? nudged(sum, (square - sum) + rest) : sum;
}

// Reflects a negative argument, shifts a small one up to 10, and sums the asymptotic series there.
JUDGE_INLINE double digamma(double x) {
    if (fabs(x) < power_of_two(-30)) return -1 / x - 0.57721566490153286;
    if (x < 0 && x == rint(x)) return double_of(~0ull);
    const double reflection = x < 0 ? PI * cospi(x) / sinpi(x) : 0;
    if (x < 0) x = 1 - x;
    double numerator = 0, denominator = 1;
    for (; x < 10; x += 1) {
        numerator = fma(numerator, x, denominator);
        denominator *= x;
    }
    const double inverse = 1 / x;
    const double coefficients[] = {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};
    double series = 0;
    for (const double coefficient : coefficients) series = (series + coefficient) * (inverse * inverse);
    return log(x) - (inverse / 2 + series) - numerator / denominator - reflection;
}

JUDGE_NEAR(exp2m1, fabs(x) < 1 ? expm1(x * LN_2) : exp2(x) - 1)
JUDGE_NEAR(exp10m1, fabs(x) < 0.25 ? expm1(x * LN_10) : exp10(x) - 1)
JUDGE_NEAR(log2p1, x < 1 ? log1p(x) / LN_2 : log2(1 + x))
JUDGE_NEAR(log10p1, x < 1 ? log1p(x) / LN_10 : log10(1 + x))
JUDGE_NEAR(tanpi, (x == rint(x) ? 0 * x : sinpi(x)) / (cospi(x) + 0.0))
JUDGE_NEAR(asinpi, asin(x) / PI)
JUDGE_NEAR(acospi, acos(x) / PI)
JUDGE_NEAR(atanpi, atan(x) / PI)
JUDGE_NEAR(sinc, x == rint(x) ? double(x == 0) : sinpi(x) / (PI * x))
JUDGE_NEAR(erfinv, erfinv(x))
JUDGE_NEAR(erfcx, erfcx(x))
JUDGE_NEAR(ndtr, normcdf(x))
JUDGE_NEAR(ndtri, normcdfinv(x) + 0.0)
JUDGE_NEAR(log_ndtr, x < 0 ? log_of_normal_tail(x) : log1p(-normcdf(-x)))
JUDGE_NEAR(i0, fabs(x) > 100 ? infinite() : cyl_bessel_i0(x))
// Its terms cancel near its zeros.
JUDGE_UNARY(digamma, digamma(x), (fabs(y) + 1) * power_of_two(-40), false)

}  // namespace ulpsweep_judge
