// Rounds both ends of an interval to the nearest value of a format, and takes the result if they agree.
#pragma once
#include "ulpsweep/judge/formula/interval.cuh"

namespace ulpsweep_judge {

struct Rounding {
    u32 bits;
    bool is_decided;
    // Whether every value rounds to a zero, which may hold although the sign is not known.
    bool is_some_zero;
};

// The code of the float that is nearest to a magnitude. An overflow gives `F::infinity`.
template <class F, class Real>
JUDGE_INLINE u32 nearest_code(Real size) {
    using P = Precision<Real>;
    using Bits = typename P::Bits;
    if constexpr (sizeof(Real) == sizeof(float) && F::bits >= 16) {
        return F::narrow_number(size);
    } else {
        // A sum with `magic` has just the bits that the format has in this binade.
        constexpr int dropped = P::mantissa_bits - F::mantissa_bits;
        constexpr Bits least_normal = Bits(F::min_exponent + P::bias) << P::mantissa_bits;
        constexpr Bits overflow = Bits(F::max_exponent + 1 + P::bias) << P::mantissa_bits;
        const Bits bits = min(P::bits(size), overflow);
        const Bits binade = max(bits, least_normal) >> P::mantissa_bits << P::mantissa_bits;
        const Bits magic = binade + (Bits(dropped) << P::mantissa_bits);
        const u32 steps = P::bits(P::value(bits) + P::value(magic)) - magic;
        return min(u32((binade - least_normal) >> dropped) + steps, F::infinity);
    }
}

// A quick test of whether a value has this finite result. It is false for an integer, where `rounding_of` is as quick.
template <class F, class Real>
JUDGE_INLINE bool rounds_to(Interval<Real> x, u32 bits) {
    if constexpr (F::is_float) {
        const u32 code = bits ^ (x.is_negative ? F::sign_bit : 0);
        const bool is_result = code < F::infinity && (F::has_negative_zero || bits != F::nan);
        return x.is_signed() & (x.most == x.most) & is_result & (nearest_code<F>(x.inner()) == code) & (nearest_code<F>(x.outer()) == code);
    }
    return false;
}

// `F` is an integer format, or a float format that has a sign. An integer is 0 for a NaN.
template <class F, class Real>
JUDGE_INLINE Rounding rounding_of(Interval<Real> x, bool saturate) {
    if (x.is_nan()) return {F::nan, true, false};
    constexpr bool has_spare_bits = (F::is_float ? F::mantissa_bits : F::bits) + 2 <= Precision<Real>::mantissa_bits;
    if (!(has_spare_bits ? x.is_known : x.is_exact())) return {0, false, false};
    if constexpr (F::is_float) {
        const u32 greatest = F::infinity - (saturate || !F::has_nan);
        const u32 code = min(nearest_code<F>(x.outer()), greatest);
        const bool is_decided = x.is_signed() && code == min(nearest_code<F>(x.inner()), greatest);
        const u32 sign = x.is_negative && (F::has_negative_zero || code != 0) ? F::sign_bit : 0;
        return {F::canonical(sign | code), is_decided, code == 0};
    } else {
        const Real least = F::is_signed ? -Real(F::sign_bit) : 0;
        const Real greatest = least + Real(F::sign_bit | F::magnitude_mask);
        const auto nearest = [=](Real size) { return fmin(fmax(rint(x.with_sign(size)), least), greatest); };
        const Real result = nearest(x.outer());
        return {u32((long long)result) & (F::sign_bit | F::magnitude_mask), result == nearest(x.is_signed() ? x.inner() : -x.outer()), false};
    }
}

}  // namespace ulpsweep_judge
