// What the judge knows of a formula at one input.
//
// src/reference/formula/generated/ writes formula.h. Its `Formula<V>` is made from all operands but the last, and `at` gives
// the value at a last operand. A gradient is the derivative from the right, and `FromLeft<V>` is the other one.
#pragma once
#include "ulpsweep/judge/formula/cpus_value.cuh"
#include "ulpsweep/judge/formula/operations.cuh"
#include "ulpsweep/judge/prediction.cuh"

namespace ulpsweep_judge {

#include "ulpsweep/judge/formula.h"

template <class V>
JUDGE_INLINE V operand(Operands x, int place) {
    const V size = V::exact(From::widen(From::magnitude(x.bits[place]))).abs();
    return x.bits[place] >= From::sign_bit ? -size : size;
}

template <template <class> class Side, class V>
JUDGE_INLINE Side<V> with_first_operands(Operands x) { return Side<V>(operand<V>(x, 0), operand<V>(x, 1)); }

template <class V>
JUDGE_INLINE V last_operand(Operands x) { return operand<V>(x, ARITY - 1); }

// It is in f32, unless the results are.
using Quick = Interval<QuickReal>;
using Wide = Interval<double>;

// A screen first encloses this many consecutive inputs at once. Where the function is flat, that decides them all.
constexpr u32 RUN = 64;

// Encloses the last operands of the run that begins at this input. Their magnitudes rise, and the NaNs come last.
JUDGE_INLINE Wide last_operands_from(u64 first) {
    const Wide start = last_operand<Wide>(operands_of(first));
    const Wide end = last_operand<Wide>(operands_of(first | (RUN - 1)));
    if (start.is_nan() && end.is_nan()) return start;
    const bool is_known = start.is_ordinary() && end.is_ordinary() && start.is_negative == end.is_negative && start.least <= end.most;
    return {stepped(start.least, -1), stepped(end.most, 1), start.is_negative, is_known};
}

// The right result of an input, if an enclosure tells it.
struct Expected : Rounding {
    // Whether any result is right, as where a gradient does not exist.
    bool is_free;

    template <class V>
    static JUDGE_INLINE Expected of(V value) { return {rounding_of<To>(value.span(), SATURATE), HAS_LEEWAY && value.span().is_nan()}; }

    // The CPU gives a gradient's zero either sign where it takes the limit at an infinite f32, and a digest holds that sign.
    JUDGE_INLINE Expected at(Operands x) const {
        const bool is_limit = From::bits == 32 && From::is_infinite(x.bits[ARITY - 1]);
        return {{bits, is_decided && !(IS_GRADIENT && is_limit && is_some_zero), is_some_zero}, is_free};
    }
};

JUDGE_INLINE bool overflows(Wide x) { return x.least >= power_of_two(To::max_exponent + 1); }

// Whether a span is so narrow that errors can be measured from it. None is measured from an infinite result.
JUDGE_INLINE bool is_narrow(Wide x) {
    const double least_step = power_of_two(To::min_exponent - To::mantissa_bits);
    return !To::is_float || (!SATURATE && overflows(x)) || !(x.most - x.least > fmax(x.least, least_step) * 0x1p-42);
}

struct Tight {
    Enclosure value;
    KeptFactors factors;
};

// These two take the last operand apart, since it may be a whole run.
template <template <class> class Side>
JUDGE_OUTLINE Wide wide_at(Operands x, Wide last) { return with_first_operands<Side, Wide>(x).at(last); }

template <template <class> class Side>
JUDGE_OUTLINE Tight tight_at(Operands x, Wide last) {
    KeptFactors factors;
    const Enclosure value = with_first_operands<Side, Enclosure>(x).at(Enclosure::of(last), factors);
    return {value, factors};
}

// The span that errors are measured from.
template <template <class> class Side>
JUDGE_INLINE Wide span_at(Operands x) {
    const Wide wide = wide_at<Side>(x, last_operand<Wide>(x));
    return Expected::of(wide).is_decided && is_narrow(wide) ? wide : tight_at<Side>(x, last_operand<Wide>(x)).value.span();
}

// The CPU works a formula out only until it is within 2^-13 ULP.
JUDGE_INLINE double doubt_of_formula(double value) {
    return fabs(value) < infinite() ? fmax(fabs(value), power_of_two(To::min_exponent)) * power_of_two(-To::mantissa_bits - 12) : 0;
}

// How far from the middle of a span the CPU's value may be. The CPU takes the same steps, with wider margins,
// and tries again if its span is wide.
JUDGE_INLINE double doubt_of(Wide x) {
    // The CPU may multiply the two ends of a long factor instead, if the operands are short enough for tables.
    const bool is_short = (bits_of(x.most) & 0x7fffffff) == 0 || From::bits == 32;
    if (!x.is_ordinary()) return 0;
    // Far below the least step, the CPU takes any span that is narrow beside that.
    if (x.least < widest_underflow()) return x.most - x.least + widest_underflow();
    if (x.is_exact() && is_short && x.most < power_of_two(420)) return 0;
    const double width = x.outer() - x.least;
    const double doubt = fmax(64 * width, x.least * 0x1p-38);
    return overflows(x) ? doubt : fmin(doubt, width + doubt_of_formula(x.most));
}

struct Op {
    static JUDGE_INLINE u32 predict(Operands x) { return Expected::of(span_at<Formula>(x)).bits; }

    static JUDGE_INLINE Truth truth(Operands x) {
        const Wide span = span_at<Formula>(x);
        const Expected expected = Expected::of(span);
        const bool has_minus_zero = x.a() == From::sign_bit || x.b() == From::sign_bit || x.c() == From::sign_bit;
        Truth truth{span.with_sign(span.inner() / 2 + span.outer() / 2), doubt_of(span)};
        // Half of the least f64 would round to zero.
        if (span.most < power_of_two(-1000)) truth.value = span.with_sign(span.outer());
        truth.either_zero = CHOOSES_BETWEEN_ZEROS && span.is_zero() && has_minus_zero;
        truth.is_free = expected.is_free;
        // The CPU takes any span of an overflow, so the error of a saturated result may be far from the true one.
        const bool is_loose = SATURATE && overflows(span) && !span.is_infinite() && !(is_narrow(span) && span.most < power_of_two(400));
        truth.is_referred = !expected.is_decided || is_loose || may_be_kink(x, expected);
        return truth;
    }

    static JUDGE_INLINE bool may_be_kink(Operands x, Expected right) {
        if constexpr (HAS_KINKS) {
            const Expected left = Expected::of(span_at<FromLeft>(x));
            const bool agree = left.is_decided && left.bits == right.bits && !To::is_nan(left.bits);
            return !(right.is_free || left.is_free || agree || (left.is_some_zero && right.is_some_zero));
        }
        return false;
    }
};

JUDGE_INLINE double cpus_value(Operands x) {
    const Tight tight = tight_at<Formula>(x, last_operand<Wide>(x));
    return cpus_value_of(tight.value, tight.factors);
}

}  // namespace ulpsweep_judge
