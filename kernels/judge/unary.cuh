// The predictions of the ops of one operand, which the card judges only in f32. Each is an f64 expression in `x`.
#pragma once
#include "ulpsweep/judge/prediction.cuh"

namespace ulpsweep_judge {

// `error` bounds the distance of the CPU's value from this one, `y`.
#define JUDGE_UNARY(name, expression, error)                                     \
    struct op_##name {                                                           \
        static JUDGE_OUTLINE double of(double x) { return expression; }          \
        static JUDGE_INLINE u32 predict(Operands x) { return rounded(of(wide_a(x))); } \
        static JUDGE_INLINE Truth truth(Operands operands) {                     \
            const double x = wide_a(operands);                                   \
            const double y = of(x);                                              \
            return {y, fabs(y) < infinite() ? (error) : 0};                      \
        }                                                                        \
    };

// Both sides are within 2^-42 of the true value, even where an op magnifies the error of an argument.
#define JUDGE_NEAR(name, expression) JUDGE_UNARY(name, expression, fabs(y) * power_of_two(-40))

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
JUDGE_NEAR(exp, exp(x))
JUDGE_NEAR(exp2, exp2(x))
JUDGE_NEAR(exp10, exp10(x))
JUDGE_NEAR(expm1, expm1(x))
JUDGE_NEAR(log, log(x))
JUDGE_NEAR(log2, log2(x))
JUDGE_NEAR(log10, log10(x))
JUDGE_NEAR(log1p, log1p(x))
JUDGE_NEAR(sin, sin(x))
JUDGE_NEAR(cos, cos(x))
JUDGE_NEAR(tan, tan(x))
JUDGE_NEAR(asin, asin(x))
JUDGE_NEAR(acos, acos(x))
JUDGE_NEAR(atan, atan(x))
JUDGE_NEAR(sinpi, sinpi(x))
JUDGE_NEAR(cospi, cospi(x))
JUDGE_NEAR(sinh, sinh(x))
JUDGE_NEAR(cosh, cosh(x))
JUDGE_NEAR(tanh, tanh(x))
JUDGE_NEAR(asinh, asinh(x))
JUDGE_NEAR(acosh, acosh(x))
JUDGE_NEAR(atanh, atanh(x))
JUDGE_NEAR(erf, erf(x))
JUDGE_NEAR(erfc, erfc(x))
JUDGE_NEAR(tgamma, tgamma(x))
// Near its zeros on the negative axis, CUDA's lgamma has only a small absolute error.
JUDGE_UNARY(lgamma, lgamma(x), (fabs(y) + (x < 0)) * power_of_two(-40))

JUDGE_INLINE double logistic(double x) { return 1 / (1 + exp(-x)); }
JUDGE_INLINE double log_one_plus_exp(double x) { return log1p(exp(-fabs(x))) + fmax(x, 0.0); }

// These two are those of src/reference/unary.rs.
JUDGE_INLINE double gated(double x, double gate) { return x == -infinite() ? -0.0 : x * gate; }
JUDGE_INLINE double gated_by_half(double x, double gate) {
    return fabs(x) < power_of_two(-40) ? nudged(x / 2, 1) : gated(x, gate);
}

JUDGE_INLINE double silu(double x) { return gated_by_half(x, logistic(x)); }
JUDGE_INLINE double gelu(double x) { return gated_by_half(x, normcdf(x)); }

// Near zero it is 1/2 + x/4 - x^3/48, and the first two terms can be a tie.
JUDGE_NEAR(sigmoid, fabs(x) < power_of_two(-14) ? nudged(0.5 + x / 4, -x) : logistic(x))
JUDGE_NEAR(silu, silu(x))
JUDGE_NEAR(gelu, gelu(x))
JUDGE_NEAR(gelu_tanh, gated_by_half(x, logistic(1.5957691216057308 * (x + 0.044715 * x * x * x))))
JUDGE_NEAR(softplus, log_one_plus_exp(x))
JUDGE_NEAR(mish, gated(x, tanh(log_one_plus_exp(x))))

}  // namespace ulpsweep_judge
