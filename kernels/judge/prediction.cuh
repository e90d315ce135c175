// What the GPU expects each op to give. An op `NAME` of the catalogue has a struct `op_NAME` with two functions.
//
// `predict` gives the bits of the right result. It needs no proof: a tile counts only if its predictions have the digest
// of the CPU's exact results. Only `--ftz` uses one without that, at operands that are read as zero. It works in f32
// wherever it can, since f64 is slow on most GPUs.
//
// `truth` gives the unrounded result, for errors in ULP. It follows the plain reference step by step, or
// says how far from that it may be.
#pragma once
#include "ulpsweep/judge/input.cuh"

namespace ulpsweep_judge {

struct Truth {
    double value;
    // How far the CPU's value may be from this one. It is 0 where both come from the same IEEE operations.
    double doubt = 0;
    bool either_zero = false;
    // Where the value is a tie, the true one lies on the side of it that this sign gives.
    double lean = 0;
    // Whether the CPU has this very value, as far as ranking errors needs. No verdict rests on that.
    bool is_cpus = false;
    // These two hold only for formulas. Any result is right where one is free, and only the CPU can judge one that is referred.
    bool is_free = false;
    bool is_referred = false;
};

// Under `--against`, the other subject's results take the place of both.
struct no_prediction {
    static JUDGE_INLINE u32 predict(Operands) { return 0; }
    static JUDGE_INLINE Truth truth(Operands) { return {0}; }
};

JUDGE_INLINE float narrow_a(Operands x) { return From::widen(x.a()); }
JUDGE_INLINE float narrow_b(Operands x) { return From::widen(x.b()); }
JUDGE_INLINE double wide_a(Operands x) { return From::decode(x.a()); }
JUDGE_INLINE double wide_b(Operands x) { return From::decode(x.b()); }
JUDGE_INLINE u32 rounded(double value) { return To::round_by(DIRECTION, SATURATE, value); }

constexpr double PI = 3.14159265358979323846;

JUDGE_INLINE double logistic(double x) { return 1 / (1 + exp(-x)); }

// CUDA documents at most 2 ULP for its f64 functions, and pxfm is within 1. This allows at least 16.
JUDGE_INLINE Truth one_call(double value) {
    return {value, fabs(value) < infinite() ? fabs(value) * power_of_two(-48) + double_of(16) : 0};
}

// The next f64 on the side that the sign of `lost` gives, which stands for a term that is too small for f64. If `value`
// is a tie, this rounds as the true value does.
JUDGE_INLINE double nudged(double value, double lost) {
    if (value == 0 || !(fabs(value) < infinite()) || !(fabs(lost) > 0)) return value;
    return double_of(bits_of(value) + (is_negative(value) == is_negative(lost) ? 1 : -1));
}

JUDGE_INLINE u32 predicted_by(Truth truth) {
    if (truth.doubt == 0) return rounded(truth.value);
    // A library's result may be a little off an exact tie. Dropping its last bits puts it back there.
    constexpr u64 DROPPED = IS_WIDE ? 3 : 15;
    return rounded(nudged(double_of((bits_of(truth.value) + DROPPED / 2 + 1) & ~DROPPED), truth.lean));
}

template <class Op>
JUDGE_OUTLINE u32 predict_in_f64(Operands x) {
    return predicted_by(Op::truth(x));
}

// Rounds an estimate that is within `slack` steps of f32, unless a rounding boundary is that near.
template <class Op>
JUDGE_INLINE u32 settled(float estimate, u32 slack, Operands x) {
    if (IS_WIDE) return predict_in_f64<Op>(x);
    if (estimate != estimate) return To::nan;
    const u32 size = __float_as_uint(estimate) & 0x7fffffff;
    const u32 low = To::narrow(__uint_as_float(max(size, slack) - slack));
    const u32 high = To::narrow(__uint_as_float(min(size + slack, 0x7f800000u)));
    return low == high ? low | (__float_as_uint(estimate) >> 16 & 0x8000) : predict_in_f64<Op>(x);
}

}  // namespace ulpsweep_judge
