// The verdict on one element of a grid. `Elements::check` in src/sweep/products/ defines it, with `DotBound` and `Verdicts`.
// It is compiled without fused multiply-adds, so it gives the very same numbers.
#pragma once
#include "ulpsweep/judge/classify.cuh"

namespace ulpsweep_judge {

// These two are those of src/reference/formula/computed/dot.rs.
struct Factor {
    double value, size, reach;
};

struct DotBound {
    double share, underflow, slack, max_finite;
    u64 may_lose_factors;
};

// What is the same for every element of a call.
struct ProductRule {
    Rule rule;
    DotBound bound;
    // Each element is the sum of so many equal terms.
    double count;
};

struct Allowed {
    double low, high;
    bool may_be_nan, is_open;

    JUDGE_INLINE double nearest(double value) const { return fmin(fmax(value, low), high); }
};

struct Element {
    bool is_unconstrained;
    // It is `Match` if there is no difference to tell of.
    Class of_class = Match;
    u32 got = 0, want = 0;
    long long steps = -1;
    double ulp = infinite();
};

JUDGE_INLINE u32 rounded(double value) { return To::round_by(Direction::Nearest, SATURATE, value); }

JUDGE_INLINE Allowed allowed_for(const ProductRule& p, Factor left, Factor right) {
    // A sum starts from +0.
    const double value = 0.0 + left.value * right.value * p.count;
    const double size = left.size * right.size * p.count, reach = left.reach * right.reach * p.count;
    const double terms = left.size * right.size == 0 ? 0 : p.count;
    const double loss = (reach - size) + (terms * p.bound.share + p.bound.slack) * reach + terms * p.bound.underflow;
    const bool is_in_range = reach + loss <= p.bound.max_finite;
    const bool is_infinite = fabs(value) == infinite();
    Allowed allowed{value, value, value != value || (is_infinite && p.bound.may_lose_factors), !is_in_range};
    if (is_in_range && fabs(value) < infinite()) allowed.low = value - loss, allowed.high = value + loss;
    const double least_normal = p.rule.ftz ? power_of_two(To::min_exponent) : 0;
    if (allowed.low > 0 && allowed.low < least_normal) allowed.low = 0.0;
    if (allowed.high < 0 && allowed.high > -least_normal) allowed.high = -0.0;
    return allowed;
}

JUDGE_INLINE u32 typical(Allowed allowed) {
    const double middle = (allowed.low + allowed.high) / 2;
    return fabs(middle) < infinite() || !allowed.may_be_nan ? rounded(middle) : To::nan;
}

JUDGE_INLINE Element judge_element(const ProductRule& p, Factor left, Factor right, u32 got) {
    const Allowed allowed = allowed_for(p, left, right);
    Element element{allowed.is_open || (allowed.low <= 0 && allowed.high >= 0 && allowed.high - allowed.low >= 2)};
    if (got == Cell(POISON) && !allowed.may_be_nan) return {element.is_unconstrained, Unwritten, got, typical(allowed)};
    if (allowed.is_open || (To::is_nan(got) && allowed.may_be_nan)) return element;
    if (To::is_nan(got)) return {element.is_unconstrained, Nan, To::nan, typical(allowed)};

    const double value = To::decode(got);
    const double origin = allowed.low != allowed.low ? allowed.low : allowed.nearest(value);
    if (origin == value && fabs(value) < infinite()) return element;
    element.got = got, element.want = rounded(origin);
    element.of_class = classify(p.rule, got, element.want);
    if (element.of_class == Match || element.of_class == Nan) return element;
    element.steps = To::steps(got, element.want);
    if (element.of_class != Inf) element.ulp = fabs(value - origin) * To::ulps_per_unit(origin);
    // Where the origin needs no rounding, each step counts in full.
    const double if_exact = origin == To::decode(element.want) ? element.steps : 0;
    if (element.of_class <= Flush && fmax(element.ulp, if_exact) <= p.rule.max_ulp) element.of_class = Within;
    if (element.of_class == Within && element.is_unconstrained) element.of_class = Match;
    return element;
}

}  // namespace ulpsweep_judge
