// The very f64 that the CPU measures a formula's errors from, where the GPU takes the same steps to it.
//
// Along a flat part of a function, millions of errors differ only in the last bits of that value. These are the steps of
// `Span` in src/reference/formula/vector/span.rs, which explains them.
#pragma once
#include "ulpsweep/judge/constants.cuh"
#include "ulpsweep/judge/formula/enclosure.cuh"

namespace ulpsweep_judge {

// Two magnitudes that a value rounds between.
struct Ends {
    double inner, outer;

    static JUDGE_INLINE Ends of(Enclosure x) {
        const Interval<double> span = x.span();
        if (span.is_exact()) return {span.most, span.most};
        const u64 bits = bits_of(fabs(x.head));
        return {x.low >= 0 ? greater(span.least, double_of(bits | 1)) : span.least,
                x.high <= 0 ? lesser(span.most, double_of((bits - 1) | 1)) : span.most};
    }

    static JUDGE_INLINE Ends of_factor(Enclosure x) {
        constexpr double SLACK = Enclosure::SLACK;
        const Interval<double> span = x.span();
        const double size = fabs(x.head);
        const bool is_short = (bits_of(size) & 0x7fffffff) == 0;
        if (is_short && span.is_exact()) return {size, size};
        const double inner = span.least * (1 - 4 * SLACK);
        const double outer = span.most * (1 + 4 * SLACK);
        return {is_short && x.low >= 0 ? greater(inner, size * (1 + SLACK)) : inner,
                is_short && x.high <= 0 ? lesser(outer, size * (1 - SLACK)) : outer};
    }
};

// A formula shows one of these each part that has one operand, and its factors if the CPU takes it for a product of tables.
struct IgnoredFactors {
    template <class V>
    JUDGE_INLINE void keep(V, V) {}

    template <class V>
    JUDGE_INLINE void see_part(V) {}
};

struct KeptFactors {
    bool are_kept = false;
    bool has_loose_part = false;
    Ends product = {};

    // The CPU encloses a part again in more precision if it holds an f32, as `is_tight` in tight.rs says.
    JUDGE_INLINE void see_part(Enclosure x) {
        const bool is_out_of_range = fabs(x.head) == Enclosure::LEAST_HEAD || fabs(x.head) == Enclosure::MOST_HEAD;
        has_loose_part |= ARITY > 1 && !is_out_of_range && bits_of(Ends::of(x).inner) >> 29 != bits_of(Ends::of(x).outer) >> 29;
    }

    JUDGE_INLINE void keep(Enclosure x, Enclosure y) {
        are_kept = true;
        product = {Ends::of_factor(x).inner * Ends::of_factor(y).inner, Ends::of_factor(x).outer * Ends::of_factor(y).outer};
    }
};

// The widest span beside zero that the CPU takes as it is. This is `Rounder::is_tight`.
JUDGE_INLINE double widest_underflow() { return power_of_two(To::min_exponent - 2 * To::mantissa_bits - 14); }

// It is NaN if the value may depend on a library function, since the CPU has other ones. Each widens a tail by 2^-47 or more.
JUDGE_INLINE double cpus_value_of(Enclosure x, KeptFactors factors) {
    const bool is_only_bounded = x.low == -1 && x.span().most < widest_underflow();
    if (!x.span().is_signed() || factors.has_loose_part || !(x.high - x.low < 0x1p-47 || is_only_bounded)) return not_a_number();
    const Ends ends = factors.are_kept ? factors.product : Ends::of(x);
    return copysign(0.5 * (ends.inner + ends.outer), x.head);
}

}  // namespace ulpsweep_judge
