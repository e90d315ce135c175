// Checks all 2^48 inputs of fma, whose results are too many to store. So the subject and its check are fused into one
// kernel: this file is appended to numeric.cu, and inlines the subject from there. A launch takes one `a`, some `b` and
// every `c`, and lists the suspects, whose results differ from the reference. A `lane` is one half of a packed subject.
//
// The user's headers come before it, and suspects.cuh before those. So it keeps clear of names that are often macros.

namespace ulpsweep_judge {

using ulpsweep_numeric::Bits;

constexpr unsigned SUBJECT_LANES = 1 + ULPSWEEP_PACKED;
// A thread holds this many values of `c`. With more, the compiler would make the operands anew for each `b`.
constexpr unsigned HELD = 16 / SUBJECT_LANES;
constexpr unsigned C_PARTS = 65536 / 256 / HELD;

// These have twins of the same names in src/gpu_judge/wire.rs.
struct FusedSums {
    u64 compared;
    // The count goes on past the list's capacity, though no more are stored.
    u64 suspects;
    u64 checksum;
};

struct FusedParams {
    SuspectList list;
    FusedSums* sums;
    u32 capacity;
    u32 a;
    u32 first_b;
    u32 end_b;
    // How many values of `b` one block takes.
    u64 b_per_block;
};

// The instructions are spelled out, so that no compiler flag can change them.
ULPSWEEP_FUNCTION float widen(Bits bits, __half*) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
ULPSWEEP_FUNCTION float widen(Bits bits, __nv_bfloat16*) { return __uint_as_float(unsigned(bits) << 16); }
ULPSWEEP_FUNCTION unsigned narrow(float low, float high, __half*) {
    return ulpsweep_cast<unsigned>(__floats2half2_rn(low, high));
}
ULPSWEEP_FUNCTION unsigned narrow(float low, float high, __nv_bfloat16*) {
    return ulpsweep_cast<unsigned>(__floats2bfloat162_rn(low, high));
}
constexpr ULPSWEEP_SCALAR* format = nullptr;

// Two neighbouring results, each rounded down and up to f32. The true ones lie between.
struct Bracket {
    float down[2], up[2];

    ULPSWEEP_FUNCTION Bracket(Bits a, Bits b, Bits c) {
        const float x = widen(a, format), y = widen(b, format);
        for (int i = 0; i < 2; ++i) {
            asm("fma.rm.f32 %0, %1, %2, %3;" : "=f"(down[i]) : "f"(x), "f"(y), "f"(widen(c + i, format)));
            asm("fma.rp.f32 %0, %1, %2, %3;" : "=f"(up[i]) : "f"(x), "f"(y), "f"(widen(c + i, format)));
        }
    }

    // Where these two agree, they are the right results. Nearly always they do.
    ULPSWEEP_FUNCTION unsigned low() const { return narrow(down[0], down[1], format); }
    ULPSWEEP_FUNCTION unsigned high() const { return narrow(up[0], up[1], format); }

    // Elsewhere the result is rounded to odd, after which a second rounding does no harm. Of two zeros, the upper is right.
    ULPSWEEP_FUNCTION float odd(int i) const { return __float_as_uint(down[i]) & 1 ? down[i] : up[i]; }
    ULPSWEEP_FUNCTION unsigned right() const { return low() == high() ? low() : narrow(odd(0), odd(1), format); }
};

// One lane of each of two results, in the form that takes the fewest instructions.
ULPSWEEP_FUNCTION unsigned paired(unsigned low, unsigned high, unsigned lane) {
    return __byte_perm(low, high, lane == 0 ? 0x5410 : 0x7632);
}
ULPSWEEP_FUNCTION unsigned paired(Bits low, Bits high, unsigned) {
    unsigned both;
    asm("mov.b32 %0, {%1, %2};" : "=r"(both) : "h"(low), "h"(high));
    return both;
}

ULPSWEEP_FUNCTION bool is_nan(Bits bits) { return (bits & 0x7fff) > Bits(narrow(__uint_as_float(0x7f800000), 0, format)); }

// Lists the suspects among one thread's results. Every thread of the warp calls it. Gives their checksum.
ULPSWEEP_FUNCTION u64 list_suspects(const FusedParams& p, Bits b, Bits first_c, const unsigned (&got)[SUBJECT_LANES][HELD / 2]) {
    unsigned want[HELD / 2];
    unsigned marks = 0;
#pragma unroll
    for (unsigned i = 0; i < HELD / 2; ++i) {
        want[i] = Bracket(p.a, b, first_c + 2 * i).right();
        if (got[0][i] == want[i] && got[SUBJECT_LANES - 1][i] == want[i]) continue;
#pragma unroll
        for (unsigned half = 0; half < 2; ++half) {
            const Bits right = want[i] >> 16 * half;
            const auto differs = [&](Bits bits) { return bits != right && !(is_nan(bits) && is_nan(right)); };
            marks |= (differs(got[0][i] >> 16 * half) || differs(got[SUBJECT_LANES - 1][i] >> 16 * half)) << (2 * i + half);
        }
    }
    if (votes_for(marks != 0) == 0) return 0;

    u64 place = claim_places(p.sums->suspects, __popc(marks));
    u64 checksum = 0;
#pragma unroll
    for (unsigned i = 0; i < HELD; ++i) {
        if ((marks >> i & 1) == 0 || place >= p.capacity) continue;
        const auto own = [&](unsigned pair) { return pair >> i % 2 * 16 & 0xffff; };
        const Suspect suspect{u32(b) << 16 | (first_c + i), own(want[i / 2]), {own(got[0][i / 2]), SUBJECT_LANES > 1 ? own(got[SUBJECT_LANES - 1][i / 2]) : 0}};
        p.list.write(place++, suspect);
        checksum += suspect.checksum();
    }
    return checksum;
}

// `subject(a, b, c, lane)` gives the results for two neighbouring values of `c`.
template <class Subject>
ULPSWEEP_FUNCTION void screen(const FusedParams& p, Subject subject) {
    const unsigned first_b = p.first_b + blockIdx.x / C_PARTS * unsigned(p.b_per_block);
    const unsigned end_b = min(p.end_b, first_b + unsigned(p.b_per_block));
    const Bits a = p.a;
    const Bits first_c = (blockIdx.x % C_PARTS * 256 + threadIdx.x) * HELD;
    // Two neighbours share a register, so that the compiler can turn a scalar subject into packed instructions. The
    // shuffle changes nothing, but it keeps the compiler from packing them anew for each `b`.
    unsigned neighbours[HELD / 2];
#pragma unroll
    for (unsigned i = 0; i < HELD / 2; ++i) {
        neighbours[i] = from_lane(paired(Bits(first_c + 2 * i), Bits(first_c + 2 * i + 1), 0), own_lane());
    }
    unsigned compared = 0;
    u64 checksum = 0;
#pragma unroll 1
    for (unsigned b = first_b; b < end_b; ++b, compared += HELD) {
        unsigned got[SUBJECT_LANES][HELD / 2];
        unsigned differences = 0;
#pragma unroll
        for (unsigned i = 0; i < HELD / 2; ++i) {
            const Bracket bracket(a, b, first_c + 2 * i);
#pragma unroll
            for (unsigned lane = 0; lane < SUBJECT_LANES; ++lane) {
                got[lane][i] = subject(a, b, ulpsweep_cast<ushort2>(neighbours[i]), lane);
                differences |= (got[lane][i] ^ bracket.low()) | (got[lane][i] ^ bracket.high());
            }
        }
        if (any_votes_for(differences != 0)) checksum += list_suspects(p, b, first_c, got);
    }
    add_to(p.sums->checksum, checksum);
    // Each thread adds its own count, so the total falls short if the subject ends a thread early.
    atomicAdd(&p.sums->compared, u64(compared));
}

}  // namespace ulpsweep_judge

ULPSWEEP_KERNEL(ulpsweep_fused_subject, ulpsweep_judge::FusedParams, __launch_bounds__(256, 2)) {
    using ulpsweep_judge::Bits;
    ulpsweep_judge::screen(p, [](Bits a, Bits b, ushort2 c, unsigned lane) {
        return ulpsweep_judge::paired(ulpsweep_numeric::all_lanes(a, b, c.x, lane),
                                      ulpsweep_numeric::all_lanes(a, b, c.y, lane), lane);
    });
}

// A subject with one wrong result for each `b`, where c is b, and in one lane only.
ULPSWEEP_KERNEL(ulpsweep_fused_planted, ulpsweep_judge::FusedParams, __launch_bounds__(256, 2)) {
    using ulpsweep_judge::Bits;
    ulpsweep_judge::screen(p, [](Bits a, Bits b, ushort2 neighbours, unsigned lane) {
        const Bits c = neighbours.x;
        const unsigned right = ulpsweep_judge::Bracket(a, b, c).right(), shift = b % 2 * 16;
        const unsigned fault = ulpsweep_judge::is_nan(right >> shift) ? 0x4000 : 1;
        return c / 2 == b / 2 && lane == (b >> 1 & ULPSWEEP_PACKED) ? right ^ fault << shift : right;
    });
}

// The reference as a subject, so that its results can be compared with the CPU's.
ULPSWEEP_KERNEL(ulpsweep_fused_reference, ulpsweep_numeric::Params) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= p.count) return;
    const unsigned long long input = p.first + index;
    const unsigned short right = ulpsweep_judge::Bracket(input >> 32, input >> 16, input & ~1).right() >> input % 2 * 16;
    p.out[index] = right;
    if (ULPSWEEP_PACKED) p.second_lane[index] = right;
}
