// `Rule::classify` of src/sweep/rule.rs, for results in the format `To`.
#pragma once
#include "ulpsweep/judge/constants.cuh"
#include "ulpsweep/range.h"

namespace ulpsweep_judge {

// The classes have Rust's numbers. The GPU has no overruns, and gives that number to a suspect that matches after all.
enum Class : u32 { Within, Ulp, Flush, Sign, Value, Inf, Nan, Unwritten, Match };

struct Waiver {
    ulpsweep_range inputs;
    u32 of_class;
    // It has every bit set if any distance is covered, and even a difference that has none.
    u32 max_steps;
};

struct Rule {
    // It is negative if the option was not given.
    double max_ulp;
    double atol;
    double rtol;
    u32 has_distance;
    u32 tolerance;
    u32 zero_any;
    u32 ftz;
    u32 nan_bits;
    u32 waiver_count;
    Waiver waivers[MAX_WAIVERS];

    // One NaN stands for all, unless their bits count.
    JUDGE_INLINE u32 canonical(u32 bits) const { return nan_bits ? bits : To::canonical(bits); }
};

// Whether a result is a zero whose sign does not count.
JUDGE_INLINE bool is_signless(const Rule& rule, u32 bits) { return (rule.zero_any || !To::has_negative_zero) && To::is_zero(bits); }

JUDGE_INLINE Class classify(const Rule& rule, u32 got, u32 want) {
    if (got == want || (is_signless(rule, got) && is_signless(rule, want))) return Match;
    if (!To::is_float || To::is_stray(got | want)) return Value;
    if (To::is_nan(got) && To::is_nan(want) && !rule.nan_bits) return Match;
    if (To::is_nan(got) || To::is_nan(want)) return Nan;
    if (To::is_infinite(got) || To::is_infinite(want)) return Inf;
    if (rule.has_distance && fabs(To::decode(got) - To::decode(want)) <= rule.atol + rule.rtol * fabs(To::decode(want))) return Within;
    if ((got ^ want) & To::sign_bit && !is_signless(rule, got) && !is_signless(rule, want)) return Sign;
    if (To::steps(got, want) <= rule.tolerance) return Within;
    return To::is_zero(got) && To::is_subnormal(want) ? Flush : Ulp;
}

}  // namespace ulpsweep_judge
