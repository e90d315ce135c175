// What a generated formula calls, beside arithmetic. `V` is an `Interval` or an `Enclosure`.
//
// They have the meanings of their twins in src/reference/formula/vector/.
#pragma once
#include "ulpsweep/judge/formula/enclosure.cuh"
#include "ulpsweep/judge/formula/rounding.cuh"

namespace ulpsweep_judge {

// Makes a function of CUDA's library a type. It is large in f64, so there it is compiled only once.
#define JUDGE_LIBRARY(name)                                            \
    struct library_##name {                                            \
        static JUDGE_INLINE float of(float x) { return name##f(x); }   \
        static JUDGE_OUTLINE double of(double x) { return name(x); }   \
    };

template <class V>
JUDGE_INLINE V boolean(bool value, bool is_known) {
    return is_known ? V::exact(value) : V::unknown();
}

template <class V>
JUDGE_INLINE V is_nan(V x) { return boolean<V>(x.span().is_nan(), x.span().is_known); }

template <class V>
JUDGE_INLINE V is_infinite(V x) { return boolean<V>(x.span().is_infinite(), x.span().is_known); }

// Arithmetic may lose the sign of a NaN. So that is known only of an operand, in an interval, which holds it apart.
template <bool is_operand, class V>
JUDGE_INLINE V sign_bit(V x) {
    const bool keeps_sign = is_operand && V::HOLDS_SIGN_APART;
    return boolean<V>(x.span().is_negative, x.span().is_signed() && (keeps_sign || !x.span().is_nan()));
}

template <class F, class V>
JUDGE_INLINE V rounded_to(V x) {
    if (x.span().is_nan()) return x;
    const Rounding rounding = rounding_of<F>(x.span(), false);
    return rounding.is_decided ? V::exact(F::decode(rounding.bits)) : V::unknown();
}

// The span of a value with the sign of `x - y`, which is zero if they are equal and NaN if they are unordered.
template <class V>
JUDGE_INLINE auto excess(V x, V y) {
    const bool are_one_infinity = x.span().is_infinite() && y.span().is(x.span().low());
    return (are_one_infinity ? V::exact(0) : x + -y).span();
}

template <bool if_less, bool if_equal, class V>
JUDGE_INLINE V compared(V x, V y) {
    const auto difference = excess(x, y);
    const bool holds = (if_less && difference.is_negative && difference.most > 0) || (if_equal && difference.is_zero());
    return boolean<V>(holds, difference.is_signed());
}

template <bool least, bool skips_nan, class V>
JUDGE_INLINE V extreme(V x, V y) {
    const auto difference = excess(x, y);
    if (!difference.is_signed()) return V::unknown();
    if (difference.is_nan()) return x.span().is_nan() != skips_nan ? x : y;
    const bool is_less = difference.is_zero() ? x.span().is_negative : difference.is_negative;
    return is_less == least ? x : y;
}

template <class V>
JUDGE_INLINE V remainder_of(V x, V y) {
    return x.span().is_exact() && y.span().is_exact() ? V::exact(fmod(x.span().low(), y.span().low())) : V::unknown();
}

template <int n, class V>
JUDGE_INLINE V whole_power(V x) {
    if constexpr (n < 0) {
        return V::exact(1) / whole_power<-n>(x);
    } else if constexpr (n <= 1) {
        return n == 0 ? V::exact(1) : x;
    } else {
        const V half = whole_power<n / 2>(x);
        return n % 2 == 0 ? half * half : half * half * x;
    }
}

// C's `pow`, given `size`, which is exp(power log|base|).
template <class V>
JUDGE_INLINE V any_power(V base, V power, V size) {
    const auto x = base.span();
    const auto y = power.span();
    if (!x.is_signed() || !y.is_known) return V::unknown();
    if (y.is_zero() || x.is(1) || (x.is(-1) && y.is_infinite())) return V::exact(1);
    // Even beside a NaN, an exponent of 0 or a base of 1 gives 1.
    if ((x.is_nan() && !y.is_signed()) || (y.is_nan() && x.low() < 1 && x.high() > 1)) return V::unknown();
    if (x.is_nan() || !x.is_negative || !y.is_ordinary()) return size;
    if (!y.is_exact()) return V::unknown();
    if (y.most != trunc(y.most)) return x.is_ordinary() ? V::exact(not_a_number()) : size;
    return y.most != 2 * trunc(y.most / 2) ? -size : size;
}

// A bound on the true value of which a library gave this one. A library gets the sign right even where it underflows.
template <class Real>
JUDGE_INLINE Real library_bound(Real value, bool up) {
    using P = Precision<Real>;
    const int steps = (P::bits(value) < 0) == up ? -P::library_steps : P::library_steps;
    const auto size = min(max(P::bits(fabs(value)) + steps, P::bits(0)), P::bits(Real(infinite())));
    return copysign(P::value(size), value);
}

// A function that only rises or only falls from `first` to `last`, and is NaN elsewhere.
template <class Library, class Real>
JUDGE_INLINE Interval<Real> monotone(Interval<Real> x, double first, double last) {
    const bool is_outside = x.is_exact() ? x.high() < Real(first) || x.low() > Real(last) : x.high() <= Real(first) || x.low() >= Real(last);
    if (is_outside) return Interval<Real>::exact(not_a_number());
    Real low = infinite(), high = -infinite();
    bool is_known = true;
#pragma unroll 1
    for (int end = x.is_exact(); end < 2; ++end) {
        const Real value = Library::of(x.with_sign(end == 0 ? x.least : x.most));
        is_known &= value == value;
        low = fmin(low, value);
        high = fmax(high, value);
    }
    return Interval<Real>::between(library_bound(low, false), library_bound(high, true), is_known);
}

JUDGE_LIBRARY(exp)

// Nearly every activation has an exponential. For d up to 2^-10, exp(low + d) is below exp(low) (1 + d (1 + 2^-9)).
template <class Real>
JUDGE_INLINE Interval<Real> exponential(Interval<Real> x) {
    if (!x.is_ordinary()) return x.is_zero() ? Interval<Real>::exact(1) : x.is_negative && x.is_infinite() ? Interval<Real>::exact(0) : x.abs();
    const Real width = sum_up(x.most, -x.least);
    const Real at_low = library_exp::of(x.low());
    const Real bound = library_bound(width < Real(0x1p-10) ? at_low : library_exp::of(x.high()), true);
    const Real least = library_bound(at_low, false);
    const Real most = width < Real(0x1p-10) ? product_up(bound, fma_up(width, Real(1 + 0x1p-9), Real(1))) : bound;
    return {x.low() >= 0 ? fmax(least, Real(1)) : least, x.high() <= 0 ? fmin(most, Real(1)) : most, false, true};
}

// Near zero and far out, this is `exp` of src/reference/formula/vector/functions.rs.
JUDGE_OUTLINE Enclosure exponential(Enclosure x) {
    const Interval<double> span = x.span();
    const auto series = [](double t, double outward) {
        const double sum = t * fma(t, fma(t, fma(t, 1.0 / 24, 1.0 / 6), 0.5), 1.0);
        return fma(fabs(sum), outward, sum);
    };
    if (span.is_ordinary() && span.most <= 0x1p-13) {
        return Enclosure::within_limits(1, series(span.low(), -Enclosure::SLACK), series(span.high(), Enclosure::SLACK), true);
    }
    if (span.is_ordinary() && span.least > 292) {
        return span.is_negative ? Enclosure{Enclosure::LEAST_HEAD, -1, 0} : Enclosure{Enclosure::MOST_HEAD, 0, infinite()};
    }
    return Enclosure::of(exponential(span));
}

// A slope of at most 1 keeps every value within the interval's width of the value at its end.
template <class Library, class Real>
JUDGE_INLINE Interval<Real> sinusoid(Interval<Real> x) {
    const Real width = sum_up(x.most, -x.least);
    if (!(width < 1)) return Interval<Real>::between(-2, 2, true);
    const Real value = Library::of(x.with_sign(x.most));
    return Interval<Real>::between(sum_down(library_bound(value, false), -width), sum_up(library_bound(value, true), width), true);
}

// If both ends round to one integer, that is the value. Otherwise the value is known only to be within 1 of `x`.
template <class Library, class Real>
JUDGE_INLINE Interval<Real> step(Interval<Real> x) {
    const Real value = Library::of(x.with_sign(x.outer()));
    const bool has_spare_bits = x.most < Real(1ull << (Precision<Real>::mantissa_bits - 3));
    const bool is_one = x.is_exact() || (x.is_signed() && has_spare_bits && value == Library::of(x.with_sign(x.inner())));
    return is_one ? Interval<Real>::exact(value) : x + Interval<Real>::between(-1, 1, true);
}

// Whether an ordinary value lies in these bounds.
template <class Real>
JUDGE_INLINE bool lies_in(Interval<Real> x, double first, double last) {
    return x.low() >= Real(first) && x.high() <= Real(last);
}

// A function's value at an argument that is not ordinary.
template <class V>
JUDGE_INLINE V at_special(V x, Constant at_zero, Constant at_minus_zero, Constant at_infinity, Constant at_minus_infinity) {
    const auto span = x.span();
    if (span.is_zero()) return span.is_negative ? V::of(at_minus_zero) : V::of(at_zero);
    return !span.is_infinite() ? x : span.is_negative ? V::of(at_minus_infinity) : V::of(at_infinity);
}

// A part of a formula that has one operand takes its limit where that is infinite.
template <class V>
JUDGE_INLINE V or_limit(V part, V operand, Constant at_infinity, Constant at_minus_infinity) {
    return !operand.span().is_infinite() ? part : operand.span().is_negative ? V::of(at_minus_infinity) : V::of(at_infinity);
}

}  // namespace ulpsweep_judge
