// The tight enclosure of a value. It keeps an exact head apart from a tail, so it survives where an interval cancels, as in
// `1 - tanh(x)`. It is `Enclosure` of src/reference/formula/arithmetic/enclosure.rs, which explains each step.
#pragma once
#include "ulpsweep/judge/formula/interval.cuh"

namespace ulpsweep_judge {

JUDGE_INLINE double lesser(double x, double y) { return x < y ? x : y; }
JUDGE_INLINE double greater(double x, double y) { return x > y ? x : y; }

// The value `head * (1 + t)`, where t is 0 if both ends are, and otherwise lies strictly between `low` and `high`.
struct Enclosure {
    double head, low, high;

    static constexpr double SLACK = 0x1p-50, EPSILON = 0x1p-52;
    static constexpr double LEAST_HEAD = 0x1p-420, MOST_HEAD = 0x1p420, LEAST_TAIL = 0x1p-160, MOST_TAIL = 0x1p160;
    static constexpr double UNSIGNED = -2;
    static constexpr bool HOLDS_SIGN_APART = false, IS_SINGLE = false;

    static JUDGE_INLINE Enclosure within_limits(double head, double low, double high, bool is_signed) {
        const double size = fabs(head);
        if (!(size > 0 && size < infinite())) return Enclosure{head, 0, 0}.only_if(is_signed);
        if (fabs(low) < LEAST_TAIL) low = low < 0 ? -LEAST_TAIL : 0;
        if (size < LEAST_HEAD || low < -1) low = -1;
        if (fabs(high) < LEAST_TAIL) high = high > 0 ? LEAST_TAIL : 0;
        if (size > MOST_HEAD || high > MOST_TAIL) high = infinite();
        return {copysign(lesser(greater(size, LEAST_HEAD), MOST_HEAD), head), is_signed ? low : UNSIGNED, high};
    }

    static JUDGE_INLINE Enclosure exact(double value) { return within_limits(value, 0, 0, true); }
    static JUDGE_INLINE Enclosure unknown() { return {1, not_a_number(), not_a_number()}; }
    static JUDGE_INLINE Enclosure of(Constant own) { return {own.head, own.low, own.high}; }

    static JUDGE_OUTLINE Enclosure of(Interval<double> x) {
        if (!x.is_known) return unknown();
        const bool is_bounded = x.most < infinite();
        if (x.is_exact()) return exact(x.with_sign(x.most));
        if (!x.is_signed()) return within_limits(x.with_sign(is_bounded ? x.most : 1), 0, is_bounded ? 0 : infinite(), false);
        if (!is_bounded) return within_limits(x.with_sign(x.least > 0 ? x.least : 1), x.least > 0 ? 0 : -1, infinite(), true);
        return within_limits(x.with_sign(x.most), (x.least - x.most) / x.most * (1 + SLACK), 0, true);
    }

    JUDGE_INLINE Interval<double> span() const {
        const double size = fabs(head);
        const double below = fma(size, low, size) * (1 - SLACK);
        const double above = fma(size, high, size) * (1 + SLACK);
        const double least = low >= 0 ? greater(below, size) : below;
        const double most = high <= 0 ? lesser(above, size) : above;
        return {low < -1 ? -most : least, most, is_negative(head), is_known()};
    }

    JUDGE_INLINE Enclosure operator-() const { return {-head, low, high}; }
    JUDGE_INLINE Enclosure abs() const { return {fabs(head), low, high}; }
    JUDGE_INLINE Enclosure operator+(Enclosure other) const { return sum(*this, other); }
    JUDGE_INLINE Enclosure operator*(Enclosure other) const { return product(*this, other); }
    JUDGE_INLINE Enclosure operator/(Enclosure other) const { return quotient(*this, other); }
    JUDGE_INLINE Enclosure over(Constant divisor, Constant) const { return quotient(*this, of(divisor)); }
    JUDGE_INLINE Enclosure root() const { return root_of(*this); }

  private:
    JUDGE_INLINE bool is_known() const { return low <= high; }
    JUDGE_INLINE bool is_signed() const { return low >= -1 && is_known(); }
    JUDGE_INLINE double true_low() const { return low < -1 ? UNSIGNED - high : low; }
    JUDGE_INLINE Enclosure only_if(bool is_valid) const { return is_valid || head != head ? *this : unknown(); }

    static JUDGE_INLINE double moved(double end, double size, double outward) { return fma(size, outward, end); }

    static JUDGE_OUTLINE Enclosure product(Enclosure x, Enclosure y) {
        const auto end = [](double s, double t, double outward) {
            const double cross = t * (1 + lesser(s, MOST_TAIL));
            return moved(s + cross, fabs(s) + fabs(cross), outward);
        };
        const double head = x.head * y.head;
        const double lost = fma(x.head, y.head, -head) == 0 ? 0 : EPSILON;
        const double low = end(x.low, y.low, -SLACK) - lost;
        const double high = end(x.high, y.high, SLACK) + lost;
        return within_limits(head, low, high, x.is_signed() && y.is_signed()).only_if(x.is_known() && y.is_known());
    }

    static JUDGE_OUTLINE Enclosure quotient(Enclosure x, Enclosure y) {
        const auto end = [](double s, double t, double outward) {
            const double excess = (s - lesser(t, MOST_TAIL)) / (1 + lesser(t, MOST_TAIL));
            return moved(excess, fabs(excess), outward);
        };
        const double head = x.head / y.head;
        const double lost = fma(head, y.head, -x.head) == 0 ? 0 : EPSILON;
        const double low = end(x.low, y.high, -SLACK) - lost;
        const double high = end(x.high, y.low, SLACK) + lost;
        return within_limits(head, low, high, x.is_signed()).only_if(x.is_known() && y.is_signed());
    }

    static JUDGE_OUTLINE Enclosure sum(Enclosure x, Enclosure y) {
        const bool is_y_greater = fabs(x.head) < fabs(y.head);
        const Enclosure major = is_y_greater ? y : x;
        const Enclosure minor = is_y_greater ? x : y;
        const double of_heads = major.head + minor.head;
        if (!(x.is_known() && y.is_known()) && of_heads == of_heads) return unknown();
        if (!(fabs(of_heads) < infinite())) return {of_heads, 0, 0};
        const bool is_sum_exact = of_heads - major.head == minor.head;

        // From here on, the major head counts as positive.
        const double sign = copysign(1.0, major.head);
        const double base = (is_sum_exact ? of_heads : major.head) * sign;
        const double of_major = major.head * sign;
        const double of_minor = minor.head * sign;
        const double kept = is_sum_exact ? 0 : 1;
        const double major_low = of_major * major.true_low();
        const double major_high = of_major * major.high;
        const double minor_ends[] = {of_minor * (kept + minor.true_low()), of_minor * (kept + minor.high)};
        const double minor_low = lesser(minor_ends[0], minor_ends[1]);
        const double minor_high = greater(minor_ends[0], minor_ends[1]);
        const double below = moved(major_low + minor_low, fabs(major_low) + fabs(minor_low), -SLACK);
        const double above = moved(major_high + minor_high, fabs(major_high) + fabs(minor_high), SLACK);
        const double spread = greater(fabs(below), fabs(above));
        if (spread == 0) return exact(of_heads);

        const double least = base + below;
        const double most = base + above;
        const bool is_most_outer = fabs(most) >= fabs(least);
        const double inner = is_most_outer ? least : most;
        const double outer = is_most_outer ? most : least;
        const bool is_bounded = fabs(outer) < infinite();
        const bool is_signed = least >= 0 || most <= 0 || (major.is_signed() && minor.is_signed() && of_minor >= 0);
        const bool is_near = spread * 256 < base;
        const double head = is_near ? base : is_bounded ? outer : copysign(greater(fabs(inner), LEAST_HEAD), outer);
        const double scale = 1 / head;
        const double low = is_near ? below * scale : inner * scale - (1 + SLACK);
        const double high = is_near ? above * scale : is_bounded ? SLACK : infinite();
        return within_limits(head * sign, low, high, is_signed);
    }

    static JUDGE_OUTLINE Enclosure root_of(Enclosure x) {
        const auto end = [](double t, double outward) {
            const double excess = t / (1 + sqrt(1 + lesser(t, MOST_TAIL)));
            return moved(excess, fabs(excess), outward);
        };
        if (!x.is_signed()) return unknown();
        const double head = sqrt(x.head);
        const double lost = fma(head, head, -x.head) == 0 ? 0 : EPSILON;
        return within_limits(head, end(x.low, -SLACK) - lost, end(x.high, SLACK) + lost, true);
    }
};

}  // namespace ulpsweep_judge
