// The second kernel. It judges a list of suspects, counts them, and hands back those whose rows might be kept.
#pragma once
#include "ulpsweep/judge/counters.cuh"

namespace ulpsweep_judge {

struct TileSums {
    u64 seen;
    u64 checksum;
    u64 referred;
    u64 differing;
    u64 failing;
    u64 uneven;
    u64 digest;
    u64 failing_digest;
    u64 above;
    u64 below;
    u64 max_rel_bits;
};

// A place in the order of rows. More steps come first, then the greater error, and then the lower input.
struct Rank {
    long long steps;
    double ulp;
    u64 input;

    JUDGE_INLINE bool is_reached_by(long long own_steps, double own_ulp, u64 own_input) const {
        return own_steps > steps || (own_steps == steps && (own_ulp > ulp || (own_ulp == ulp && own_input <= input)));
    }
};

// A suspect must reach one of these to be handed back.
struct Thresholds {
    struct {
        Rank worst;
        u64 sample_key;
    } of_buckets[BUCKETS];
    // That of the greatest finite error, for which steps do not count.
    Rank loosest;
};

struct Candidate {
    u64 input;
    Ulps ulp;
    long long steps;
    u32 want;
    u32 got[2];
    u16 unwritten;
    // Twice the class, plus one if it is waived. It is `BUCKETS` for a suspect that is referred to the CPU.
    u16 bucket;
};

struct TallyParams {
    u64 first_inputs[BATCH_TILES];
    // This has a bit for each tile that is to be judged.
    u64 tiles;
    SuspectList list;
    // If this is null, the list has no gaps. It then holds `gapless_count` suspects, all of the first tile.
    const u32* piece_counts;
    u64 gapless_count;
    // If this is null, nothing is counted, and only candidates are sought.
    Counters* counters;
    TileSums* sums;
    // The count goes on past `POOL_CANDIDATES`, though no more are stored.
    u64* candidate_count;
    Candidate* candidates;
    // Only an input whose hash lies from the first of these to the last is a candidate.
    u32 first_number;
    u32 last_number;
    // Whether an error is worked out from the CPU's own value, where the GPU knows that.
    u64 ranks_as_cpu;
    Thresholds thresholds;
    Rule rule;
};

JUDGE_INLINE u32 bucket_of(const Verdict& verdict) { return verdict.of_class * 2 + (verdict.waiver != 0); }

JUDGE_INLINE bool may_be_among_worst(const Thresholds& thresholds, u64 input, const Verdict& verdict) {
    const bool is_loosest = verdict.ulp.high < infinite() && thresholds.loosest.is_reached_by(0, verdict.ulp.high, input);
    return is_loosest || thresholds.of_buckets[bucket_of(verdict)].worst.is_reached_by(verdict.steps, verdict.ulp.high, input);
}

JUDGE_INLINE void offer(const TallyParams& p, bool is_present, u64 input, const Suspect& suspect, const Judged& judged) {
    Verdict verdict = judged.verdict;
    bool is_bad = may_be_among_worst(p.thresholds, input, verdict);
    if (is_bad && p.ranks_as_cpu && !verdict.is_referred && verdict.ulp.low < verdict.ulp.high) {
        const double error = ulps(judged.got, {cpus_value(operands_of(input))}).high;
        if (error >= verdict.ulp.low && error <= verdict.ulp.high) verdict.ulp = {error, error};
        is_bad = may_be_among_worst(p.thresholds, input, verdict);
    }
    const u32 bucket = bucket_of(verdict);
    const bool is_sampled = sample_key(input) <= p.thresholds.of_buckets[bucket].sample_key;
    bool is_offered = is_present && (is_bad || is_sampled || verdict.is_referred);
    if (votes_for(is_offered) == 0) return;

    const u32 number = mix(input) >> 32;
    is_offered &= number >= p.first_number && number <= p.last_number;
    const u32 votes = votes_for(is_offered);
    const u64 start = own_lane() == 0 && votes != 0 ? atomicAdd(p.candidate_count, u64(__popc(votes))) : 0;
    const u64 place = from_lane(start, 0) + votes_before(votes);
    if (!is_offered || place >= POOL_CANDIDATES) return;
    p.candidates[place] = {
        input, verdict.ulp, verdict.steps, p.rule.canonical(suspect.want), {suspect.got[0], suspect.got[1]},
        u16(suspect.unwritten), u16(verdict.is_referred ? BUCKETS : bucket),
    };
}

// One thread's share of a tile's sums.
struct Share {
    u64 checksum = 0;
    u64 digest = 0;
    u64 failing_digest = 0;
    double max_rel = 0;
    u32 seen = 0;
    u32 referred = 0;
    u32 differing = 0;
    u32 failing = 0;
    u32 uneven = 0;
    u32 above = 0;
    u32 below = 0;

    // Gives the distance of the result from the reference's, or 0 where that is not finite.
    JUDGE_INLINE double count(u64 input, const Judged& judged, u32 want_bits) {
        differing += 1;
        failing += judged.verdict.fails();
        uneven += judged.is_uneven;
        digest += digest_term(input, judged.results);
        if (judged.verdict.fails()) failing_digest += mix(~input);
        if (judged.verdict.of_class == Unwritten || !To::is_finite(judged.got) || !To::is_finite(want_bits)) return 0;

        const double got = To::decode(judged.got);
        const double want = To::decode(want_bits);
        const double distance = fabs(got - want);
        above += fabs(got) > fabs(want);
        below += fabs(got) < fabs(want);
        // A product is cheaper than a quotient, and rules most records out.
        if (want != 0 && distance >= max_rel * fabs(want) * 0.999999) max_rel = fmax(max_rel, distance / fabs(want));
        return distance;
    }

    JUDGE_INLINE void flush(TileSums& sums) const {
        add_to(sums.seen, seen);
        add_to(sums.checksum, checksum);
        add_to(sums.referred, referred);
        add_to(sums.differing, differing);
        add_to(sums.failing, failing);
        add_to(sums.uneven, uneven);
        add_to(sums.digest, digest);
        add_to(sums.failing_digest, failing_digest);
        add_to(sums.above, above);
        add_to(sums.below, below);
        const u64 greatest = warp_max(bits_of(max_rel));
        if (own_lane() == 0) raise_to(sums.max_rel_bits, greatest);
    }
};

JUDGE_INLINE void tally(const TallyParams& p) {
    const u32 piece = own_warp();
    const u32 tile = p.piece_counts ? piece / PIECES_PER_TILE : 0;
    if ((p.tiles >> tile & 1) == 0) return;
    const u32 start = piece * PIECE_INPUTS;
    const u32 count = min(PIECE_INPUTS, p.piece_counts ? p.piece_counts[piece] : max(u32(p.gapless_count), start) - start);
    if (count == 0) return;

    Share share;
    Groups groups;
#pragma unroll 1
    for (u32 done = 0; done < count; done += WARP) {
        // A thread that is past the end judges the last suspect again, and counts nothing.
        const bool is_present = done + own_lane() < count;
        const Suspect suspect = p.list.read(start + min(done + own_lane(), count - 1), IS_WIDE);
        const u64 input = p.first_inputs[tile] + suspect.offset;
        const Operands x = operands_of(input);
        const Judged judged = judge(p.rule, x, suspect);
        offer(p, is_present, input, suspect, judged);
        if (!p.counters) continue;

        if (is_present) {
            share.seen += 1;
            share.checksum += suspect.checksum();
            share.referred += judged.verdict.is_referred;
        }
        const bool differs = is_present && judged.verdict.of_class != Match && !judged.verdict.is_referred;
        const double distance = differs ? share.count(input, judged, suspect.want) : 0;
        groups.add(*p.counters, differs, x, judged.verdict, distance);
    }
    if (!p.counters) return;
    groups.flush(*p.counters);
    share.flush(p.sums[tile]);
}

}  // namespace ulpsweep_judge
