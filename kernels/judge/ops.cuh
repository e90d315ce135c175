// The predictions of conversions, and of the ops of two and three operands.
#pragma once
#include "ulpsweep/judge/prediction.cuh"

namespace ulpsweep_judge {

// An op that is one IEEE operation, which f32 can round first without harm.
#define JUDGE_ARITHMETIC(name, expression)                                                          \
    struct op_##name {                                                                              \
        template <class T>                                                                          \
        static JUDGE_INLINE T of(T a, T b) { return expression; }                                   \
        static JUDGE_INLINE u32 predict(Operands x) { return To::narrow(of(narrow_a(x), narrow_b(x))); } \
        static JUDGE_INLINE Truth truth(Operands x) { return {of(wide_a(x), wide_b(x))}; }          \
    };

JUDGE_ARITHMETIC(add, a + b)
JUDGE_ARITHMETIC(sub, a - b)
JUDGE_ARITHMETIC(mul, a * b)
JUDGE_ARITHMETIC(fdim, a <= b ? T(0) : a - b)

// An op whose result needs no rounding. The expression gives its bits, from the values `a` and `b` or the bits `x`.
#define JUDGE_EXACT(name, expression, has_either_zero)                         \
    struct op_##name {                                                         \
        static JUDGE_INLINE u32 predict(Operands x) {                          \
            [[maybe_unused]] const float a = narrow_a(x);                      \
            [[maybe_unused]] const float b = narrow_b(x);                      \
            return To::canonical(expression);                                  \
        }                                                                      \
        static JUDGE_INLINE Truth truth(Operands x) {                          \
            const bool are_both_zeros = (x.a() ^ x.b()) == From::sign_bit && From::magnitude(x.a()) == 0; \
            return {To::decode(predict(x)), 0, has_either_zero && are_both_zeros}; \
        }                                                                      \
    };

// Equal values have equal bits, but for the zeros.
JUDGE_EXACT(minimum, a == b ? x.a() | x.b() : a < b || a != a ? x.a() : x.b(), false)
JUDGE_EXACT(maximum, a == b ? x.a() & x.b() : a > b || a != a ? x.a() : x.b(), false)
JUDGE_EXACT(fmin, a == b ? x.a() | x.b() : a < b || b != b ? x.a() : x.b(), true)
JUDGE_EXACT(fmax, a == b ? x.a() & x.b() : a > b || b != b ? x.a() : x.b(), true)
JUDGE_EXACT(copysign, From::magnitude(x.a()) | (x.b() & From::sign_bit), false)
JUDGE_EXACT(nextafter,
            a != a || b != b ? To::nan
            : a == b         ? x.b()
            : a == 0         ? (x.b() & From::sign_bit) | 1
                             : x.a() + ((a < b) == (a > 0) ? 1 : -1),
            false)
JUDGE_EXACT(fmod, To::narrow(fmodf(a, b)), false)
JUDGE_EXACT(remainder, To::narrow(remainderf(a, b)), false)
JUDGE_EXACT(eq, a == b, false)
JUDGE_EXACT(ne, a != b, false)
JUDGE_EXACT(lt, a < b, false)
JUDGE_EXACT(le, a <= b, false)
JUDGE_EXACT(gt, a > b, false)
JUDGE_EXACT(ge, a >= b, false)

struct op_mod {
    template <class T>
    static JUDGE_INLINE T of(float a, float b) {
        const float rest = fmodf(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? T(rest) + T(b) : T(copysignf(rest, b));
    }
    static JUDGE_INLINE u32 predict(Operands x) { return To::narrow(of<float>(narrow_a(x), narrow_b(x))); }
    static JUDGE_INLINE Truth truth(Operands x) { return {of<double>(narrow_a(x), narrow_b(x))}; }
};

struct op_div {
    static JUDGE_INLINE u32 predict(Operands x) {
        const float quotient = narrow_a(x) / narrow_b(x);
        return IS_WIDE ? To::narrow(quotient) : settled<op_div>(quotient, 1, x);
    }
    static JUDGE_INLINE Truth truth(Operands x) { return {wide_a(x) / wide_b(x)}; }
};

struct op_floor_divide {
    static JUDGE_INLINE u32 predict(Operands x) { return rounded(truth(x).value); }
    static JUDGE_INLINE Truth truth(Operands x) {
        const double quotient = wide_a(x) / wide_b(x);
        const double whole = quotient == 0 && wide_a(x) != 0 && is_negative(quotient) ? -1.0 : floor(quotient);
        const bool is_too_high = IS_WIDE && fma(whole, -wide_b(x), wide_a(x)) * wide_b(x) < 0;
        return {is_too_high ? whole - 1 : whole};
    }
};

struct op_hypot {
    static JUDGE_INLINE u32 predict(Operands x) { return settled<op_hypot>(hypotf(narrow_a(x), narrow_b(x)), 4, x); }
    static JUDGE_INLINE Truth truth(Operands x) {
        if (From::is_infinite(x.a()) || From::is_infinite(x.b())) return {infinite()};
        const double a_squared = wide_a(x) * wide_a(x);
        const double b_squared = wide_b(x) * wide_b(x);
        const double sum = a_squared + b_squared;
        const double root = sqrt(sum);
        if (!IS_WIDE || bits_of(root) % 2 == 1) return {root};
        return {nudged(root, fma(root, -root, sum) + (fmin(a_squared, b_squared) - (sum - fmax(a_squared, b_squared))))};
    }
};

struct op_pow {
    static JUDGE_INLINE u32 predict(Operands x) { return settled<op_pow>(powf(narrow_a(x), narrow_b(x)), 8, x); }
    static JUDGE_OUTLINE Truth truth(Operands x) {
        const double a = wide_a(x);
        const double b = wide_b(x);
        // These give 0, 1 or no finite value, in any library.
        const bool is_plain =
            a == 0 || fabs(a) == 1 || fabs(b) < power_of_two(-70) || !From::is_finite(x.a()) || !From::is_finite(x.b());
        const double value = pow(a, b);
        return is_plain ? Truth{value} : one_call(value);
    }
};

struct op_atan2 {
    static JUDGE_INLINE u32 predict(Operands x) { return settled<op_atan2>(atan2f(narrow_a(x), narrow_b(x)), 6, x); }
    static JUDGE_OUTLINE Truth truth(Operands x) {
        const double q = wide_a(x) / wide_b(x);
        if (wide_b(x) > 0 && q != 0 && fabs(q) < power_of_two(IS_WIDE ? -26 : -13)) {
            return {double_of(bits_of(q * (1.0 - q * q / 3.0)) - 1)};
        }
        // An angle this near to an axis is the axis's own in f64.
        const bool is_plain = fabs(q) > power_of_two(60) || fabs(q) < power_of_two(-60);
        const double value = atan2(wide_a(x), wide_b(x));
        return is_plain ? Truth{value} : one_call(value);
    }
};

struct op_atan2pi {
    static JUDGE_INLINE u32 predict(Operands x) { return settled<op_atan2pi>(atan2f(narrow_a(x), narrow_b(x)) * float(1 / PI), 8, x); }
    static JUDGE_OUTLINE Truth truth(Operands x) {
        const double q = fabs(wide_a(x) / wide_b(x));
        const bool is_plain = q > power_of_two(60) || (q < power_of_two(-60) && is_negative(wide_b(x)));
        const double value = atan2(wide_a(x), wide_b(x)) / PI;
        return is_plain ? Truth{value} : one_call(value);
    }
};

struct op_compound {
    static JUDGE_INLINE bool is_one(Operands x) { return narrow_a(x) == 0 || (narrow_b(x) == 0 && !(narrow_a(x) < -1)); }

    static JUDGE_INLINE u32 predict(Operands x) {
        if (is_one(x)) return To::narrow(1);
        const float exponent = narrow_b(x) * log1pf(narrow_a(x));
        return settled<op_compound>(expf(exponent), 8 + 4 * u32(fminf(fabsf(exponent), 128)), x);
    }

    static JUDGE_OUTLINE Truth truth(Operands x) {
        if (is_one(x)) return {1};
        const double a = wide_a(x);
        const double b = wide_b(x);
        if (a >= power_of_two(32) && a < infinite() && fabs(b) < 16) {
            const double value = pow(a, b) * (1 + b / a);
            return {value, one_call(value).doubt, false, b};
        }
        if (a >= -1 && (1 + a) - 1 == a) return one_call(pow(1 + a, b));
        const double exponent = b * log1p(a);
        if (fabs(exponent) < power_of_two(-60)) return {1};
        const double value = exp(exponent);
        return {value, one_call(value).doubt * 256};
    }
};

struct op_logaddexp {
    static JUDGE_INLINE u32 predict(Operands x) {
        const u32 greater = op_maximum::predict(x);
        if (!To::is_finite(greater)) return greater;
        const float gap = fabsf(narrow_a(x) - narrow_b(x));
        const float excess = log1pf(expf(-gap));
        const float sum = To::widen(greater) + excess;
        // The sum may cancel, which magnifies the error of the excess.
        const float magnified = excess == 0 ? 0 : fminf((16 + 2 * gap) * __fdividef(excess, fabsf(sum)), 1e9f);
        return settled<op_logaddexp>(sum, 4 + u32(magnified), x);
    }
    static JUDGE_OUTLINE Truth truth(Operands x) {
        const double greater = To::decode(op_maximum::predict(x));
        if (!(fabs(greater) < infinite())) return {greater};
        const double excess = log1p(exp(-fabs(wide_a(x) - wide_b(x))));
        const double sum = greater + excess;
        if (excess < fabs(greater) * power_of_two(-60)) return {sum};
        return {sum, one_call(excess).doubt + one_call(sum).doubt};
    }
};

struct op_fma {
    // Of the two roundings to f32, the odd one stands for all between them, since no tie of a narrower format is odd.
    static JUDGE_INLINE u32 predict(Operands x) {
        if (IS_WIDE) return To::narrow(fmaf(narrow_a(x), narrow_b(x), From::widen(x.c())));
        const float down = __fmaf_rd(narrow_a(x), narrow_b(x), From::widen(x.c()));
        const float up = __fmaf_ru(narrow_a(x), narrow_b(x), From::widen(x.c()));
        return To::narrow(__float_as_uint(down) & 1 ? down : up);
    }
    static JUDGE_INLINE Truth truth(Operands x) {
        const double product = wide_a(x) * wide_b(x);
        const double c = From::decode(x.c());
        const double sum = product + c;
        const double from_c = sum - product;
        const double lost = (product - (sum - from_c)) + (c - from_c);
        const bool rounded_outward = (lost < 0) != (sum < 0);
        return {fabs(lost) > 0 ? double_of((bits_of(sum) - rounded_outward) | 1) : sum};
    }
};

struct op_convert {
    static JUDGE_INLINE u32 predict(Operands x) { return rounded(wide_a(x)); }
    static JUDGE_INLINE Truth truth(Operands x) { return {To::is_scale ? fabs(wide_a(x)) : wide_a(x)}; }
};

}  // namespace ulpsweep_judge
