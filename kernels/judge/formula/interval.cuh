// The quick enclosure of a value, in f32 or in f64.
//
// An interval is one exact value, or it is open at both ends. Every operation keeps that, so an interval that ends at a
// tie tells which side of the tie its value lies on.
#pragma once
#include "ulpsweep/judge/formula/directed.cuh"

namespace ulpsweep_judge {

// A number of a formula, as the CPU has enclosed it: first as an `Enclosure`, and then as an interval of each type.
struct Constant {
    double head, low, high;
    double least, most;
    float least_in_f32, most_in_f32;
};

template <class Real>
struct Interval {
    // The bounds of the magnitude. They are equal for an exact value, and both NaN for a NaN. Only an exact value is
    // infinite. If the sign is not known, `least` is negative, and they bound the value before `is_negative` is applied.
    Real least, most;
    bool is_negative;
    // Nothing holds of an unknown value, not even that it is a number.
    bool is_known;

    static constexpr bool HOLDS_SIGN_APART = true, IS_SINGLE = sizeof(Real) == sizeof(float);

    static JUDGE_INLINE Interval exact(Real value) { return {fabs(value), fabs(value), Precision<Real>::bits(value) < 0, true}; }
    static JUDGE_INLINE Interval unknown() { return {1, 1, false, false}; }
    static JUDGE_INLINE Interval of(Interval span) { return span; }

    static JUDGE_INLINE Interval of(Constant own) {
        return {Real(IS_SINGLE ? own.least_in_f32 : own.least), Real(IS_SINGLE ? own.most_in_f32 : own.most),
                ulpsweep_judge::is_negative(own.head), own.low <= own.high};
    }

    // What lies strictly between two numbers, or is both. If only one is NaN, it came from an open end at zero or
    // infinity, and the other is the exact value.
    static JUDGE_INLINE Interval between(Real x, Real y, bool is_known) {
        const Real low = fmin(x, y);
        const Real high = fmax(x, y);
        const bool is_negative = -low > high;
        // Adding zero turns -0 into +0.
        return {(is_negative ? -high : low) + Real(0), is_negative ? -low : fabs(high), is_negative, is_known};
    }

    JUDGE_INLINE Interval span() const { return *this; }
    JUDGE_INLINE Real with_sign(Real size) const { return is_negative ? -size : size; }
    JUDGE_INLINE Real low() const { return is_negative ? -most : least; }
    JUDGE_INLINE Real high() const { return is_negative ? -least : most; }

    JUDGE_INLINE bool is_signed() const { return is_known & !(least < 0); }
    JUDGE_INLINE bool is_exact() const { return is_known & !(least < most); }
    JUDGE_INLINE bool is_nan() const { return is_known & (most != most); }
    JUDGE_INLINE bool is_zero() const { return is_known & (most == 0); }
    JUDGE_INLINE bool is_infinite() const { return is_known & (least == Real(infinite())); }
    JUDGE_INLINE bool is(Real value) const { return is_exact() & (with_sign(most) == value); }

    // Whether it is known to be none of zero, infinity and NaN, or to be a finite value whose sign is not known.
    JUDGE_INLINE bool is_ordinary() const { return is_known & (most > 0) & (least < Real(infinite())); }

    // The ends of a signed value, with each open one moved inward to an odd significand. A boundary between two
    // roundings has an even one, if the roundings have at least two bits fewer. So the value rounds between these.
    JUDGE_INLINE Real inner() const { return is_exact() ? least : Precision<Real>::value(Precision<Real>::bits(least) | 1); }
    JUDGE_INLINE Real outer() const { return is_exact() ? most : Precision<Real>::value((Precision<Real>::bits(most) - 1) | 1); }

    JUDGE_INLINE Interval operator-() const { return {least, most, !is_negative, is_known}; }
    JUDGE_INLINE Interval abs() const { return {least, most, false, is_known}; }

    JUDGE_INLINE Interval operator+(Interval other) const {
        const bool are_opposed = is_negative != other.is_negative;
        const Real low = sum_down(least, are_opposed ? -other.most : other.least);
        const Real high = sum_up(most, are_opposed ? -other.least : other.most);
        Interval sum = between(low, high, is_known & other.is_known);
        // Opposite numbers add up to +0.
        sum.is_negative = (sum.is_negative != is_negative) & !(are_opposed & (sum.most == 0));
        return sum;
    }

    JUDGE_INLINE Interval operator*(Interval other) const {
        const Real low = product_down(least, other.least);
        const Real high = product_up(most, other.most);
        const bool is_sign_lost = (least < 0) | (other.least < 0);
        return scaled(other, low, high, is_sign_lost);
    }

    JUDGE_INLINE Interval operator/(Interval other) const {
        other.is_known = other.is_signed();
        return scaled(other, quotient_down(least, other.most), quotient_up(most, other.least), least < 0);
    }

    // A product is far cheaper than a quotient.
    JUDGE_INLINE Interval over(Constant, Constant reciprocal) const { return *this * of(reciprocal); }

    JUDGE_INLINE Interval root() const {
        if (is_negative & (most > 0)) return {Real(not_a_number()), Real(not_a_number()), false, is_signed()};
        return {root_down(least), root_up(most), is_negative, is_signed()};
    }

  private:
    // A product or a quotient of it and `other`. With a zero or an infinity, its sign must be known.
    JUDGE_INLINE Interval scaled(Interval other, Real low, Real high, bool is_sign_lost) const {
        const bool are_known = is_sign_lost ? is_ordinary() & other.is_ordinary() : is_known & other.is_known;
        return {is_sign_lost ? -high : fmin(low, high), is_sign_lost ? high : fmax(low, high), is_negative != other.is_negative, are_known};
    }
};

}  // namespace ulpsweep_judge
