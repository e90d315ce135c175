// The screen of a formula, which has no digests. It has three stages.
//
// `clear_runs` encloses each run of inputs as a whole, and clears those that have one result. `screen` encloses every other
// value quickly. It lists the suspects, and the *open* inputs, whose enclosures decide nothing. `settle` encloses those
// more tightly, and leaves to the CPU what is undecided even then. The first and the last are one kernel, so that their
// enclosures are compiled once.
#pragma once
#include "ulpsweep/judge/certificate.cuh"
#include "ulpsweep/judge/formula/op.cuh"

namespace ulpsweep_judge {

static_assert(RUN * WARP == PIECE_INPUTS, "each thread takes one run of its piece");
// After the first stage, the count of a piece has a bit for each run that is not cleared. After the second it holds the open inputs from this bit up. They fill the piece's list from its end.
constexpr u32 OPEN_SHIFT = 16;

// Whether every lane has plainly the right result.
JUDGE_INLINE bool is_clear(const ScreenParams& p, const Suspect& suspect, Expected expected) {
    const bool takes_any_zero = p.zero_any && expected.is_some_zero && (expected.is_decided || IS_GRADIENT);
    bool is_right = true;
#pragma unroll
    for (u32 lane = 0; lane < LANES; ++lane) {
        const u32 got = suspect.got[lane];
        const bool is_same = expected.is_decided && To::canonical(got) == expected.bits;
        is_right &= got != POISON && (is_same || expected.is_free || (takes_any_zero && To::is_zero(got)));
    }
    return is_right;
}

// What the CPU is to check: a result and its input. The greatest of a tile is kept, and the key makes that a random one.
JUDGE_INLINE u64 spot_check(u32 key, u32 offset, Expected expected) { return u64((key | 1) * TILE_INPUTS | offset) << 32 | expected.bits; }

// What a warp has found in its piece. The counts are each thread's own, but for `listed`.
struct Sifted {
    u32 listed;
    u32 suspects = 0;
    u32 swept = 0;
    u32 poisoned = 0;
    u32 unconstrained = 0;
    u32 undecided = 0;
    u64 checksum = 0;
    // The screen adds the checksum of each open input, and `settle` takes it away. So the seal holds only if just those
    // inputs are settled that were left open.
    u64 open_checksum = 0;

    JUDGE_INLINE void list(const ScreenParams& p, bool is_suspect, const Suspect& suspect) {
        const u32 votes = votes_for(is_suspect);
        if (is_suspect) {
            p.list.write(own_warp() * PIECE_INPUTS + listed + votes_before(votes), suspect, IS_WIDE);
            checksum += suspect.checksum();
            suspects += 1;
        }
        listed += __popc(votes);
    }

    JUDGE_INLINE void certify(Certificate& certificate) const {
        const u64 unjudged = u64(undecided) << 32 | unconstrained;
        const u64 counts = swept * SWEPT_WEIGHT + suspects * SUSPECT_WEIGHT + poisoned * POISONED_WEIGHT + unjudged * UNJUDGED_WEIGHT;
        add_to(certificate.seal, counts + open_checksum);
        add_to(certificate.suspects, suspects);
        add_to(certificate.poisoned, poisoned);
        add_to(certificate.unconstrained, unconstrained);
        add_to(certificate.checksum, checksum);
    }
};

// One warp's piece of a tile.
struct Piece {
    const ScreenParams& p;
    u32 tile = own_warp() / PIECES_PER_TILE;
    u32 offset = own_warp() % PIECES_PER_TILE * PIECE_INPUTS;
    // Only the last operand changes within a piece, and the compiler can see that.
    u64 first = (p.first_inputs[tile] & ~u64(TILE_INPUTS - 1)) | offset;
    // The place of the input that the CPU checks. It is beyond the piece in all but one of a tile.
    u32 checked = mix(p.seed + p.first_inputs[tile]) % TILE_INPUTS - offset;

    JUDGE_INLINE Operands operands(u32 at) const { return operands_of(first | (at & (PIECE_INPUTS - 1))); }
    JUDGE_INLINE u32 place(u32 lane, u32 at) const { return lane * BATCH_INPUTS + own_warp() * PIECE_INPUTS + at; }

    JUDGE_INLINE bool sweeps(u32 at) const {
        const Operands x = operands(at);
        return !p.is_ranged || p.range.contains(x.a(), x.b(), x.c());
    }

    JUDGE_INLINE Suspect results(u32 at) const {
        Suspect suspect{offset | at};
        for (u32 lane = 0; lane < LANES; ++lane) suspect.got[lane] = p.results[place(lane, at)];
        return suspect;
    }

    JUDGE_INLINE void offer_for_check(Expected expected) const {
        if (expected.is_decided) p.certificates[tile].spot_checks[0] = spot_check(0, offset | checked, expected);
    }

    // Whether each lane has one result all along the run that begins here.
    JUDGE_INLINE bool has_flat_results(u32 at, const Suspect& of_first) const {
        u32 differences = 0;
        for (u32 lane = 0; lane < LANES; ++lane) {
            const u32 word = of_first.got[lane] * (IS_WIDE ? 1 : 0x10001);
            const uint4* const fours = reinterpret_cast<const uint4*>(p.results + place(lane, at));
#pragma unroll
            for (u32 i = 0; i < RUN * sizeof(Cell) / sizeof(uint4); ++i) {
                const uint4 four = fours[i];
                differences |= (four.x ^ word) | (four.y ^ word) | (four.z ^ word) | (four.w ^ word);
            }
        }
        return differences == 0;
    }
};

JUDGE_INLINE void clear_runs(const ScreenParams& p) {
    const Piece piece{p};
    const u32 at = own_lane() * RUN;
    const Suspect of_first = piece.results(at);
    // A range has no gap between two patterns of one sign.
    bool is_cleared = piece.sweeps(at) && piece.sweeps(at + RUN - 1) && piece.has_flat_results(at, of_first);
    Sifted own{0};
    if (is_cleared) {
        const Wide last = last_operands_from(piece.first | at);
        const Wide wide = wide_at<Formula>(piece.operands(at), last);
        Expected expected = Expected::of(wide);
        // An interval that reaches zero may have cancelled.
        if (!expected.is_decided && last.is_known && wide.least <= 0) expected = Expected::of(tight_at<Formula>(piece.operands(at), last).value);
        is_cleared = is_clear(p, of_first, expected);
        own.swept = is_cleared ? RUN : 0;
        own.unconstrained = is_cleared && expected.is_free ? RUN : 0;
        if (is_cleared && piece.checked / RUN == own_lane()) piece.offer_for_check(expected);
    }
    const u32 runs = votes_for(!is_cleared);
    if (own_lane() == 0) p.piece_counts[own_warp()] = runs;
    own.certify(p.certificates[piece.tile]);
}

// Takes one input of each thread, where some are not plainly right. `open` is the warp's count of open inputs.
JUDGE_INLINE void sift(const Piece& piece, u32 at, Suspect suspect, Expected expected, Sifted& own, u32& open) {
    const ScreenParams& p = piece.p;
    const bool is_swept = piece.sweeps(at);
    const bool is_doubtful = is_swept & !is_clear(p, suspect, expected);
    const bool is_open = is_doubtful & !expected.is_decided;
    own.swept += is_swept & !is_open;
    own.unconstrained += is_swept & expected.is_free;
    if (at == piece.checked) piece.offer_for_check(expected);

    suspect.want = expected.bits;
    for (u32 lane = 0; lane < LANES; ++lane) {
        if (!is_doubtful || suspect.got[lane] != POISON) continue;
        own.poisoned += 1;
        suspect.unwritten |= (p.again && p.again[piece.place(lane, at)] != POISON) << lane;
    }
    own.list(p, is_doubtful & !is_open, suspect);
    const u32 open_votes = votes_for(is_open);
    if (is_open) p.list.write((own_warp() + 1) * PIECE_INPUTS - 1 - open - votes_before(open_votes), suspect, IS_WIDE);
    if (is_open) own.open_checksum += suspect.checksum();
    open += __popc(open_votes);
}

JUDGE_INLINE void screen(const ScreenParams& p) {
    const Piece piece{p};
    u32 runs = from_lane(p.piece_counts[own_warp()], 0);
    if (runs == 0) return;
    const auto formula = with_first_operands<Formula, Quick>(piece.operands(0));
    Sifted own{0};
    u32 open = 0;
    for (; runs != 0; runs &= runs - 1) {
        const u32 start = (__ffs(runs) - 1) * RUN;
#pragma unroll 1
        for (u32 at = start + own_lane(); at < start + RUN; at += WARP) {
            const Suspect suspect = piece.results(at);
            const Quick value = formula.at(last_operand<Quick>(piece.operands(at)));
            const bool is_plain = rounds_to<To>(value, suspect.got[0]) & (suspect.got[0] == suspect.got[LANES - 1]);
            if (any_votes_for(!is_plain | (at == piece.checked) | p.is_ranged)) {
                sift(piece, at, suspect, Expected::of(value).at(piece.operands(at)), own, open);
            } else {
                own.swept += 1;
            }
        }
    }
    if (own_lane() == 0) p.piece_counts[own_warp()] = open << OPEN_SHIFT | own.listed;
    own.certify(p.certificates[piece.tile]);
}

// The open inputs are read from the lowest place up, so no suspect is written over one that is still to be read.
JUDGE_INLINE void settle(const ScreenParams& p) {
    const u32 piece = own_warp();
    const u32 tile = piece / PIECES_PER_TILE;
    Certificate& certificate = p.certificates[tile];
    const u32 counts = from_lane(p.piece_counts[piece], 0);
    const u32 open = min(counts >> OPEN_SHIFT, PIECE_INPUTS);
    // A tile that has too many undecided inputs gets no seal, and goes to the CPU.
    if (open == 0 || any_votes_for(certificate.undecided > MOST_UNDECIDED)) return;

    const u64 tile_first = p.first_inputs[tile];
    Sifted own{min(counts % (1 << OPEN_SHIFT), PIECE_INPUTS - open)};
    u64 checked = 0;
#pragma unroll 1
    for (u32 done = 0; done < open; done += WARP) {
        // A thread that is past the end settles the last input again, and counts nothing.
        const bool is_present = done + own_lane() < open;
        Suspect suspect = p.list.read((piece + 1) * PIECE_INPUTS - open + min(done + own_lane(), open - 1), IS_WIDE);
        if (is_present) own.open_checksum -= suspect.checksum();
        const Operands x = operands_of(tile_first | suspect.offset);
        Expected expected{};
        if (Quick::IS_SINGLE) expected = Expected::of(wide_at<Formula>(x, last_operand<Wide>(x)));
        if (!expected.is_decided) expected = Expected::of(tight_at<Formula>(x, last_operand<Wide>(x)).value);
        expected = expected.at(x);
        suspect.want = expected.bits;
        own.swept += is_present;
        own.unconstrained += is_present && expected.is_free;
        if (expected.is_decided) checked = max(checked, spot_check(mix(p.seed + suspect.offset), suspect.offset, expected));

        const bool is_doubtful = is_present && !is_clear(p, suspect, expected);
        __syncwarp();
        own.list(p, is_doubtful && expected.is_decided, suspect);
        const bool is_undecided = is_doubtful && !expected.is_decided;
        if (!any_votes_for(is_undecided)) continue;
        const u64 place = claim_places(certificate.undecided, is_undecided);
        if (is_undecided && place < MOST_UNDECIDED) p.undecided[tile * MOST_UNDECIDED + place] = suspect;
        own.undecided += is_undecided;
        if (any_votes_for(place > MOST_UNDECIDED)) return;
    }
    checked = warp_max(checked);
    if (own_lane() == 0) {
        p.piece_counts[piece] = own.listed;
        raise_to(certificate.spot_checks[1], checked);
    }
    own.certify(certificate);
}

}  // namespace ulpsweep_judge
