// The first kernel. It predicts every result of some tiles, or reads another subject's. It lists the suspects, and makes each
// tile's certificate.
#pragma once
#include "ulpsweep/judge/certificate.cuh"
#include "ulpsweep/judge/op.cuh"

namespace ulpsweep_judge {

// A thread takes this many consecutive inputs at a time.
constexpr u32 GROUP = 8;

constexpr u32 CELLS_PER_WORD = sizeof(u32) / sizeof(Cell);
constexpr u32 GROUP_WORDS = GROUP / CELLS_PER_WORD;
// A product with this has a value in each cell of a word.
constexpr u32 EACH_CELL = IS_WIDE ? 1 : 0x10001;

// The results of one group of inputs.
struct alignas(16) Cells {
    u32 words[GROUP_WORDS];

    JUDGE_INLINE u32 at(u32 i) const { return Cell(words[i / CELLS_PER_WORD] >> i % CELLS_PER_WORD * 16); }
    JUDGE_INLINE void flip(u32 i, u32 bits) { words[i / CELLS_PER_WORD] ^= bits << i % CELLS_PER_WORD * 16; }

    JUDGE_INLINE bool operator==(const Cells& other) const {
        u32 differences = 0;
        for (u32 i = 0; i < GROUP_WORDS; ++i) differences |= words[i] ^ other.words[i];
        return differences == 0;
    }

    JUDGE_INLINE bool has_poison() const {
        bool has_any = false;
        for (u32 i = 0; i < GROUP; ++i) has_any |= at(i) == POISON;
        return has_any;
    }

    // Replaces each quiet NaN by the canonical one. The poison is not quiet, and so stays as it is.
    JUDGE_INLINE Cells with_one_quiet_nan() const {
        if (!To::has_several_nans) return *this;
        Cells replaced = *this;
        for (u32& word : replaced.words) {
            // The sum carries into the place of the sign just where the magnitude is that of a quiet NaN.
            const u32 sums = (word & To::magnitude_mask * EACH_CELL) + (To::sign_bit - To::nan) * EACH_CELL;
            const u32 nans = (sums >> (To::bits - 1) & EACH_CELL) * Cell(~0u);
            word = (word & ~nans) | (To::nan * EACH_CELL & nans);
        }
        return replaced;
    }

    // `of_tile` in src/gpu_judge/digests.rs hashes two words at a time.
    JUDGE_INLINE u64 digest(u32 offset) const {
        u64 sum = 0;
#pragma unroll
        for (u32 pair = 0; pair < GROUP_WORDS / 2; ++pair) {
            sum += digest_term(offset / (2 * CELLS_PER_WORD) + pair, u64(words[2 * pair + 1]) << 32 | words[2 * pair]);
        }
        return sum;
    }
};

// In most binades, a function of one f32 gives one result throughout a piece, or the next result for each next input.
struct Trend {
    bool holds = false;
    u32 first_result;
    u32 slope;

    // Each thread of the warp tries one input. They are even and odd in turn, and include both ends.
    static JUDGE_INLINE Trend of(u64 piece_first) {
        if (ARITY > 1 || !IS_WIDE || IS_AGAINST) return {};
        const u32 at = own_lane() * (PIECE_INPUTS / (WARP - 1)) + own_lane() % 2;
        const u32 own = Op::predict(operands_of(piece_first | at));
        const u32 first_result = from_lane(own, 0);
        const u32 slope = from_lane(own, WARP - 1) != first_result;
        return {votes_for(own != first_result + slope * at) == 0, first_result, slope};
    }

    JUDGE_INLINE Cells group(u32 at) const {
        Cells want{};
        for (u32 i = 0; i < GROUP; ++i) want.flip(i, first_result + slope * (at + i));
        return want;
    }
};
static_assert((WARP - 1) * (PIECE_INPUTS / (WARP - 1)) + 1 == PIECE_INPUTS - 1, "the last thread must try the last input");

JUDGE_INLINE Cells predict_group(u64 first) {
    Cells want{};
    // Rounding is monotonic, so where the ends of a conversion's group agree, so do all between them.
    if (ARITY == 1 && !IS_WIDE) {
        const u32 low = Op::predict(operands_of(first));
        if (low == Op::predict(operands_of(first | (GROUP - 1)))) {
            for (u32& word : want.words) word = low * EACH_CELL;
            return want;
        }
    }
#pragma unroll
    for (u32 i = 0; i < GROUP; ++i) want.flip(i, Op::predict(operands_of(first | i)));
    return want;
}

// What a thread has found in its share of a piece.
struct Screened {
    u64 digest = 0;
    u64 checksum = 0;
    u32 swept = 0;
    u32 poisoned = 0;
    // This one is the whole warp's.
    u32 suspects = 0;
};

JUDGE_INLINE Cells cells_at(const Cell* results, u32 lane, u32 place) {
    return *reinterpret_cast<const Cells*>(results + lane * BATCH_INPUTS + place);
}

JUDGE_INLINE bool counts_nan_bits(const ScreenParams& p) { return IS_AGAINST && p.nan_bits; }
JUDGE_INLINE Cells comparable(const ScreenParams& p, Cells cells) { return counts_nan_bits(p) ? cells : cells.with_one_quiet_nan(); }

// Gives a bit for each input of a group that is in range. A function of one operand is given only whole tiles.
JUDGE_INLINE u32 swept_in_group(const ScreenParams& p, u64 first) {
    if (ARITY == 1 || !p.is_ranged) return (1 << GROUP) - 1;
    const Operands x = operands_of(first);
    if (!p.range.holds(0, x.a()) || (ARITY == 3 && !p.range.holds(1, x.b()))) return 0;
    u32 swept = 0;
    for (u32 i = 0; i < GROUP; ++i) swept |= p.range.holds(ARITY - 1, operands_of(first | i).bits[ARITY - 1]) << i;
    return swept;
}

struct Group {
    // Where it is in the batch.
    u32 place;
    u32 swept;
    Cells got[LANES];
    Cells want;
};

// Gives a bit for each result of a lane that was never written.
JUDGE_INLINE u32 unwritten_in(const ScreenParams& p, const Group& group, u32 lane) {
    if (!p.again) return 0;
    const Cells again = cells_at(p.again, lane, group.place);
    u32 unwritten = 0;
#pragma unroll
    for (u32 i = 0; i < GROUP; ++i) unwritten |= (group.got[lane].at(i) == POISON && again.at(i) != POISON) << i;
    return unwritten;
}

// Lists the suspects of a group, and sets the cells that stand for each of its lanes in the digest.
JUDGE_INLINE void sift(const ScreenParams& p, const Group& group, Cells (&shown)[LANES], Screened& own) {
    for (Cells& cells : shown) cells = group.want;
    u32 unwritten[LANES];
    for (u32 lane = 0; lane < LANES; ++lane) unwritten[lane] = unwritten_in(p, group, lane);
#pragma unroll
    for (u32 i = 0; i < GROUP; ++i) {
        Suspect suspect{(group.place % TILE_INPUTS) | i, group.want.at(i)};
        bool is_poisoned = IS_AGAINST && suspect.want == POISON;
        u32 differences[LANES];
#pragma unroll
        for (u32 lane = 0; lane < LANES; ++lane) {
            suspect.got[lane] = group.got[lane].at(i);
            suspect.unwritten |= (unwritten[lane] >> i & 1) << lane;
            is_poisoned |= suspect.got[lane] == POISON;
            differences[lane] = (counts_nan_bits(p) ? suspect.got[lane] : To::canonical(suspect.got[lane])) ^ suspect.want;
        }
        const bool is_swept = group.swept >> i & 1;
        const bool is_suspect = is_swept & (is_poisoned | ((differences[0] | differences[LANES - 1]) != 0));
        for (u32 lane = 0; lane < LANES; ++lane) shown[lane].flip(i, is_swept & !is_suspect ? differences[lane] : 0);
        own.poisoned += is_swept & is_poisoned;

        const u32 votes = votes_for(is_suspect);
        if (is_suspect) {
            p.list.write(own_warp() * PIECE_INPUTS + own.suspects + votes_before(votes), suspect, IS_WIDE);
            own.checksum += suspect.checksum();
        }
        own.suspects += __popc(votes);
    }
}

JUDGE_INLINE void screen(const ScreenParams& p) {
    const u32 piece = own_warp();
    const u32 tile = piece / PIECES_PER_TILE;
    // Only the last operand changes within a piece, and the compiler can see that.
    const u64 piece_first = (p.first_inputs[tile] & ~u64(TILE_INPUTS - 1)) | piece % PIECES_PER_TILE * PIECE_INPUTS;
    const Trend trend = Trend::of(piece_first);
    Screened own;
#pragma unroll 1
    for (u32 at = own_lane() * GROUP; at < PIECE_INPUTS; at += WARP * GROUP) {
        const u32 place = piece * PIECE_INPUTS + at;
        const u64 first = piece_first | (at & (PIECE_INPUTS - GROUP));
        Group group{place, swept_in_group(p, first)};
        for (u32 lane = 0; lane < LANES; ++lane) group.got[lane] = cells_at(p.results, lane, place);
        group.want = IS_AGAINST ? comparable(p, cells_at(p.against, 0, place)) : trend.holds ? trend.group(at) : predict_group(first);

        // No prediction is the poison, so results that equal theirs were written. Another subject's may be.
        Cells shown[LANES];
        for (u32 lane = 0; lane < LANES; ++lane) shown[lane] = group.swept == 0 ? group.want : comparable(p, group.got[lane]);
        const bool is_plain = shown[0] == group.want && shown[LANES - 1] == group.want && !(IS_AGAINST && group.want.has_poison());
        if (votes_for(!is_plain) != 0) sift(p, group, shown, own);
        // One digest serves both lanes, and is spoiled if they are not the same.
        if (!IS_AGAINST) own.digest += shown[0].digest(place % TILE_INPUTS) + !(shown[LANES - 1] == shown[0]);
        own.swept += __popc(group.swept);
    }

    Certificate& certificate = p.certificates[tile];
    const u64 suspects = own_lane() == 0 ? own.suspects : 0;
    if (own_lane() == 0) p.piece_counts[piece] = own.suspects;
    add_to(certificate.seal, own.digest + own.swept * SWEPT_WEIGHT + suspects * SUSPECT_WEIGHT + own.poisoned * POISONED_WEIGHT);
    add_to(certificate.suspects, suspects);
    add_to(certificate.poisoned, own.poisoned);
    add_to(certificate.checksum, own.checksum);
}

}  // namespace ulpsweep_judge
