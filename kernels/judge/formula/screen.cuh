// The screen of a formula, which has no digests. It is two kernels.
//
// The first encloses every value quickly. It lists the suspects, and the *open* inputs, whose enclosures decide nothing.
// The second encloses those tightly, and leaves to the CPU what is undecided even then.
#pragma once
#include "ulpsweep/judge/certificate.cuh"
#include "ulpsweep/judge/formula/op.cuh"

namespace ulpsweep_judge {

static_assert(RUN * WARP == PIECE_INPUTS, "each thread takes one run of its piece");
// Between the kernels, the count of a piece holds its open inputs from this bit up. They fill the piece's list from its end.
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
        add_to(certificate.seal, swept * SWEPT_WEIGHT + suspects * SUSPECT_WEIGHT + poisoned * POISONED_WEIGHT + unjudged * UNJUDGED_WEIGHT);
        add_to(certificate.suspects, suspects);
        add_to(certificate.poisoned, poisoned);
        add_to(certificate.unconstrained, unconstrained);
        add_to(certificate.checksum, checksum);
    }
};

JUDGE_INLINE void screen(const ScreenParams& p) {
    const u32 piece = own_warp();
    const u32 tile = piece / PIECES_PER_TILE;
    const u32 piece_offset = piece % PIECES_PER_TILE * PIECE_INPUTS;
    // Only the last operand changes within a piece, and the compiler can see that.
    const u64 piece_first = (p.first_inputs[tile] & ~u64(TILE_INPUTS - 1)) | piece_offset;
    const u32 checked_offset = mix(p.seed + p.first_inputs[tile]) % TILE_INPUTS;
    const Cell* const results = p.results + piece * PIECE_INPUTS;

    const auto formula = with_first_operands<Formula, Quick>(operands_of(piece_first));
    const Expected of_run = Expected::of(formula.at(last_operands_from(piece_first | own_lane() * RUN)));
    const u32 decided_runs = votes_for(of_run.is_decided);
    const u32 free_runs = votes_for(of_run.is_free);
    Sifted own{0};
    u32 open = 0;
#pragma unroll 1
    for (u32 at = own_lane(); at < PIECE_INPUTS; at += WARP) {
        Suspect suspect{piece_offset | at};
        for (u32 lane = 0; lane < LANES; ++lane) suspect.got[lane] = results[lane * BATCH_INPUTS + at];
        const Operands x = operands_of(piece_first | (at & (PIECE_INPUTS - 1)));
        const u32 run = at / RUN;
        const u32 bits = from_lane(of_run.bits, run);
        Expected expected{{bits, true, To::is_zero(bits)}, (free_runs >> run & 1) != 0};
        if ((decided_runs >> run & 1) == 0) expected = Expected::of(formula.at(last_operand<Quick>(x)));

        const bool is_swept = !p.is_ranged || p.range.contains(x.a(), x.b(), x.c());
        const bool is_doubtful = is_swept && !is_clear(p, suspect, expected);
        const bool is_open = is_doubtful && !expected.is_decided;
        own.swept += is_swept && !is_open;
        own.unconstrained += is_swept && expected.is_free;
        if (suspect.offset == checked_offset && expected.is_decided) p.certificates[tile].spot_checks[0] = spot_check(0, suspect.offset, expected);
        if (!any_votes_for(is_doubtful)) continue;

        suspect.want = expected.bits;
        for (u32 lane = 0; lane < LANES; ++lane) {
            if (!is_doubtful || suspect.got[lane] != POISON) continue;
            own.poisoned += 1;
            suspect.unwritten |= (p.again && p.again[lane * BATCH_INPUTS + piece * PIECE_INPUTS + at] != POISON) << lane;
        }
        own.list(p, is_doubtful && !is_open, suspect);
        const u32 open_votes = votes_for(is_open);
        if (is_open) p.list.write((piece + 1) * PIECE_INPUTS - 1 - open - votes_before(open_votes), suspect, IS_WIDE);
        open += __popc(open_votes);
    }
    if (own_lane() == 0) p.piece_counts[piece] = open << OPEN_SHIFT | own.listed;
    own.certify(p.certificates[tile]);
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
    const auto formula = with_first_operands<Formula, Enclosure>(operands_of(tile_first | piece % PIECES_PER_TILE * PIECE_INPUTS));
    Sifted own{min(counts % (1 << OPEN_SHIFT), PIECE_INPUTS - open)};
    u64 checked = 0;
#pragma unroll 1
    for (u32 done = 0; done < open; done += WARP) {
        // A thread that is past the end settles the last input again, and counts nothing.
        const bool is_present = done + own_lane() < open;
        Suspect suspect = p.list.read((piece + 1) * PIECE_INPUTS - open + min(done + own_lane(), open - 1), IS_WIDE);
        const Expected expected = Expected::of(formula.at(last_operand<Enclosure>(operands_of(tile_first | suspect.offset))));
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
