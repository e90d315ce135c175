// Compares the subject with a reference on the GPU, for every b and c, and counts the suspects. It follows numeric.cu.

namespace ulpsweep_filter {

using ulpsweep_numeric::Bits;

// A block takes 256 * HELD values of c, and LOOPED values of b.
constexpr unsigned HELD = 16, LOOPED = 4096;

struct Params {
    unsigned long long* totals;  // triples compared, and suspects
    unsigned* suspects;          // for each a and b
    unsigned first_a;
    unsigned unused;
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

    // Elsewhere the odd end stands for all between: no tie of a narrower format is odd. Of two zeros, it is the upper.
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

// `subject(a, b, c, lane)` gives the results for c and c + 1.
template <class Subject>
ULPSWEEP_FUNCTION void filter(const Params& p, Subject subject) {
    constexpr unsigned lanes = 1 + ULPSWEEP_PACKED, c_parts = 65536 / 256 / HELD, b_parts = 65536 / LOOPED;
    const unsigned row = blockIdx.x / (c_parts * b_parts), first_b = blockIdx.x / c_parts % b_parts * LOOPED;
    const Bits a = p.first_a + row, first_c = (blockIdx.x % c_parts * 256 + threadIdx.x) * HELD;
    unsigned compared = 0, all_suspects = 0;
#pragma unroll 1
    for (unsigned b = first_b; b < first_b + LOOPED; ++b, compared += HELD) {
        unsigned got[lanes][HELD / 2], differences = 0;
#pragma unroll
        for (unsigned i = 0; i < HELD / 2; ++i) {
            const Bracket bracket(a, b, first_c + 2 * i);
#pragma unroll
            for (unsigned lane = 0; lane < lanes; ++lane) {
                got[lane][i] = subject(a, b, first_c + 2 * i, lane);
                differences |= (got[lane][i] ^ bracket.low()) | (got[lane][i] ^ bracket.high());
            }
        }
        if (differences == 0) continue;
        unsigned suspects = 0;
#pragma unroll
        for (unsigned i = 0; i < HELD; ++i) {
            const Bits want = Bracket(a, b, first_c + i / 2 * 2).right() >> i % 2 * 16;
            const auto differs = [&](unsigned pair) {
                const Bits bits = pair >> i % 2 * 16;
                return bits != want && !(is_nan(bits) && is_nan(want));
            };
            suspects += differs(got[0][i / 2]) || differs(got[lanes - 1][i / 2]);
        }
        if (suspects != 0) atomicAdd(&p.suspects[row * 65536 + b], suspects);
        all_suspects += suspects;
    }
    if (all_suspects != 0) atomicAdd(&p.totals[1], all_suspects);
    atomicAdd(&p.totals[0], compared);
}

}  // namespace ulpsweep_filter

ULPSWEEP_KERNEL(ulpsweep_filter_subject, ulpsweep_filter::Params, __launch_bounds__(256, 2)) {
    using ulpsweep_filter::Bits;
    ulpsweep_filter::filter(p, [](Bits a, Bits b, Bits c, unsigned lane) {
        return ulpsweep_filter::paired(ulpsweep_numeric::all_lanes(a, b, c, lane),
                                       ulpsweep_numeric::all_lanes(a, b, c + 1, lane), lane);
    });
}

// A subject with one wrong result in each row, where c is b, and in one lane only.
ULPSWEEP_KERNEL(ulpsweep_filter_planted, ulpsweep_filter::Params, __launch_bounds__(256, 2)) {
    using namespace ulpsweep_filter;
    ulpsweep_filter::filter(p, [](Bits a, Bits b, Bits c, unsigned lane) {
        const unsigned right = ulpsweep_filter::Bracket(a, b, c).right(), shift = b % 2 * 16;
        const unsigned fault = ulpsweep_filter::is_nan(right >> shift) ? 0x4000 : 1;
        return c / 2 == b / 2 && lane == (b >> 1 & ULPSWEEP_PACKED) ? right ^ fault << shift : right;
    });
}

// The reference as a subject, for the CPU to check.
ULPSWEEP_KERNEL(ulpsweep_filter_reference, ulpsweep_numeric::Params) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned long long input = p.first + index;
    if (index < p.count) p.out[index] = ulpsweep_filter::Bracket(input >> 32, input >> 16, input & ~1).right() >> input % 2 * 16;
}
