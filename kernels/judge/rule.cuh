// The fast path of the rule. `Rule::classify`, `Judge::verdict` and `Places::judge` in src/sweep/ define it, and every
// sweep holds this to them. Where the reference is another subject, it leaves to the CPU whatever needs a true value.
#pragma once
#include "ulpsweep/judge/classify.cuh"
#include "ulpsweep/judge/op.cuh"
#include "ulpsweep/judge/suspects.cuh"

namespace ulpsweep_judge {

// An answer that rests on the true value is `Unsure` if the CPU's value might give the other one.
enum class Known { No, Unsure, Yes };

JUDGE_INLINE Known either(Known x, Known y) { return x > y ? x : y; }

// The least and the greatest that the CPU may find an error to be.
struct Ulps {
    double low, high;
};

struct Verdict {
    Class of_class;
    Steps steps = -1;
    Ulps ulp = {infinite(), infinite()};
    // The place of the waiver that covers it, counted from 1, or else 0.
    u32 waiver = 0;
    // Whether only the CPU can tell.
    bool is_referred = false;

    JUDGE_INLINE bool fails() const { return of_class != Within && of_class != Match && waiver == 0; }
};

// Of the functions that the GPU judges, only conversions have formats whose results may be left open.
JUDGE_INLINE bool is_open_answer(const Rule& rule, Operands x, u32 got) {
    return To::is_open_answer(got, SATURATE, From::decode(x.a()), (x.a() & From::sign_bit) != 0, rule.zero_any);
}

// Both results must be finite.
JUDGE_INLINE Ulps ulps(u32 got, Truth truth) {
    const double value = To::decode(got);
    // Only a format that has no NaN gives a finite result for one.
    if (!To::has_nan && truth.value != truth.value) return {infinite(), infinite()};
    if (truth.doubt == 0) {
        const double error = fabs(value - truth.value) * To::ulps_per_unit(truth.value);
        return {error, error};
    }
    const double from_below = fabs(value - (truth.value - truth.doubt));
    const double from_above = fabs(value - (truth.value + truth.doubt));
    const double least = fabs(value - truth.value) <= truth.doubt ? 0 : fmin(from_below, from_above);
    return {least * To::ulps_per_unit(fabs(truth.value) + truth.doubt),
            fmax(from_below, from_above) * To::ulps_per_unit(fmax(fabs(truth.value) - truth.doubt, 0.0))};
}

JUDGE_INLINE Known is_near_enough(const Rule& rule, Class of_class, u32 got, u32 want, Truth truth, Ulps ulp) {
    if (rule.max_ulp < 0 || of_class > Flush) return Known::No;
    // Where the true value needs no rounding, each step counts in full.
    const bool may_be_exact = fabs(truth.value - To::decode(want)) <= truth.doubt;
    const double if_exact = may_be_exact ? To::steps(got, want) : 0;
    if (fmax(ulp.high, if_exact) <= rule.max_ulp) return Known::Yes;
    return truth.doubt != 0 && ulp.low <= rule.max_ulp ? Known::Unsure : Known::No;
}

// Whether `got` is the zero that a result of this true value is flushed to.
JUDGE_INLINE Known is_flushed_result(const Rule& rule, u32 got, Truth truth) {
    const bool is_its_zero = got == (is_negative(truth.value) ? To::sign_bit : 0) || is_signless(rule, got);
    if (!To::is_zero(got) || !is_its_zero) return Known::No;
    const double least_normal = power_of_two(To::min_exponent);
    if (fabs(truth.value) + truth.doubt < least_normal) return Known::Yes;
    return fabs(truth.value) - truth.doubt < least_normal ? Known::Unsure : Known::No;
}

// Tries each choice of which operands were read as zero. `subnormals` has a bit for each that may have been.
JUDGE_OUTLINE Known passes_with_flushed_operands(const Rule& rule, Operands x, u32 subnormals, u32 got) {
    Known passes = Known::No;
    for (u32 choice = subnormals; choice != 0; choice = (choice - 1) & subnormals) {
        Operands read = x;
        for (u32 i = 0; i < ARITY; ++i) {
            if (choice >> i & 1) read.bits[i] &= From::sign_bit;
        }
        const Truth truth = Op::truth(read);
        if (truth.is_referred || truth.is_free) {
            passes = Known::Unsure;
            continue;
        }
        const u32 want = Op::predict(read);
        const Class of_class = classify(rule, got, want);
        if (of_class == Match || of_class == Within || (truth.either_zero && To::is_zero(got))) return Known::Yes;
        if (is_open_answer(rule, read, got)) return Known::Yes;
        passes = either(passes, is_near_enough(rule, of_class, got, want, truth, ulps(got, truth)));
        passes = either(passes, is_flushed_result(rule, got, truth));
    }
    return passes;
}

JUDGE_INLINE u32 waiver_of(const Rule& rule, Operands x, Class of_class, Steps steps) {
#pragma unroll 1
    for (u32 i = 0; i < rule.waiver_count; ++i) {
        const Waiver& waiver = rule.waivers[i];
        const bool is_small_enough = u32(steps) <= waiver.max_steps;
        if (waiver.of_class == of_class && is_small_enough && waiver.inputs.contains(x.a(), x.b(), x.c())) return i + 1;
    }
    return 0;
}

JUDGE_INLINE Verdict verdict_on(const Rule& rule, Operands x, Truth truth, u32 got, u32 want) {
    Verdict verdict{classify(rule, got, want)};
    const bool may_signal = MAY_SIGNAL && (From::is_signalling(x.a()) || From::is_signalling(x.b()));
    if (IS_AGAINST && verdict.of_class != Match) {
        const bool has_zero = From::is_zero(x.a()) || (ARITY > 1 && From::is_zero(x.b())) || (ARITY > 2 && From::is_zero(x.c()));
        verdict.is_referred = (has_zero && To::is_zero(got) && To::is_zero(want)) || (may_signal && verdict.of_class == Nan);
        if (verdict.is_referred) return verdict;
    }
    if (verdict.of_class == Match || (truth.either_zero && To::is_zero(got)) || (may_signal && To::is_nan(got))) return {Match};
    if (truth.is_free || is_open_answer(rule, x, got)) return {Match};
    verdict.is_referred = truth.is_referred;
    if (truth.is_referred) return verdict;

    if (verdict.of_class != Nan) verdict.steps = To::steps(got, want);
    if (verdict.of_class == Value) verdict.ulp = {double(verdict.steps), double(verdict.steps)};
    if (verdict.of_class < Value) verdict.ulp = ulps(got, truth);
    if (verdict.of_class == Within) return verdict;

    Known passes = is_near_enough(rule, verdict.of_class, got, want, truth, verdict.ulp);
    if (rule.ftz) {
        const u32 subnormals = From::is_subnormal(x.a()) | From::is_subnormal(x.b()) << 1 | From::is_subnormal(x.c()) << 2;
        passes = either(passes, is_flushed_result(rule, got, truth));
        if (subnormals != 0 && passes != Known::Yes) passes = either(passes, passes_with_flushed_operands(rule, x, subnormals, got));
    }
    if (passes == Known::Yes) verdict.of_class = Within;
    verdict.is_referred = passes == Known::Unsure;
    verdict.waiver = waiver_of(rule, x, verdict.of_class, verdict.steps);
    return verdict;
}

// The verdict on an input, by the worse of its lanes.
struct Judged {
    Verdict verdict = {Match};
    u32 got = 0;
    // What stands for the results in the tile's digest.
    u64 results = 0;
    bool is_uneven = false;
};

// `Severity` in Rust, but for the error in ULP. Only results of up to 16 bits have two lanes to compare.
JUDGE_INLINE u32 severity(const Verdict& verdict) {
    return verdict.fails() << 24 | max(u32(verdict.of_class), u32(Value)) << 20 | u32(verdict.steps + 1);
}

JUDGE_INLINE Judged judge(const Rule& rule, Operands x, const Suspect& suspect) {
    const u32 want = rule.canonical(suspect.want);
    const auto is_unwritten = [&](u32 lane) { return (suspect.unwritten >> lane & 1) != 0; };
    const auto digested = [&](u32 lane) { return is_unwritten(lane) ? ~0ull : u64(rule.canonical(suspect.got[lane])); };
    const Truth truth = IS_AGAINST ? Truth{To::decode(want)} : Op::truth(x);
    Judged judged;
    judged.is_uneven = digested(0) != digested(LANES - 1);
#pragma unroll
    for (u32 lane = 0; lane < LANES; ++lane) {
        // Lanes that agree count as one.
        if (lane > 0 && !judged.is_uneven) continue;
        const Verdict own = is_unwritten(lane) ? Verdict{Unwritten} : verdict_on(rule, x, truth, suspect.got[lane], want);
        if (own.of_class == Match) continue;
        judged.results = mix(judged.results) ^ ((u64(want) << 32 ^ digested(lane)) + mix(lane));

        const Verdict other = judged.verdict;
        const bool has_rival = other.of_class != Match;
        const bool is_level = has_rival && severity(own) == severity(other);
        const bool is_surely_worse = own.ulp.low > other.ulp.high;
        const bool may_be_worse = own.ulp.high > other.ulp.low;
        if (!has_rival || severity(own) > severity(other) || (is_level && is_surely_worse)) {
            judged.verdict = own;
            judged.got = suspect.got[lane];
        }
        judged.verdict.is_referred = own.is_referred || other.is_referred || (is_level && may_be_worse != is_surely_worse);
    }
    return judged;
}

}  // namespace ulpsweep_judge
