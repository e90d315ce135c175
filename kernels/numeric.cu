// Evaluates one expression on a run of consecutive inputs.
#include "ulpsweep/launch.cuh"
#include "ulpsweep/numbering.h"
#include "ulpsweep/range.h"

#define ULPSWEEP_FUNCTION __device__ __forceinline__
#include "ulpsweep/subject.h"

namespace ulpsweep_numeric {

using Bits = ulpsweep_raw<ULPSWEEP_SCALAR>;
// What holds one result.
using Cell = ulpsweep_unsigned<(ULPSWEEP_RESULT_BITS > 16 ? 4 : 2)>::type;

// This has a twin in src/subject/cuda/source.rs.
struct Params {
    Cell* out;
    unsigned long long first;
    unsigned count;
    unsigned lanes;
    Cell* second_lane;
    // This is cleared if the lanes ever differ.
    Cell* lanes_agree;
    // If this is set, the subject sees only the inputs in `range`, and the others' results stay as they were.
    unsigned long long is_ranged;
    ulpsweep_range range;
};

template <class Pair, class Half>
ULPSWEEP_FUNCTION Pair joined(Half low, Half high) {
    const struct {
        Half low, high;
    } both{low, high};
    return ulpsweep_cast<Pair>(both);
}
// Arithmetic lets the compiler lift a pair out of the loop in judge/fused_fma.cu.
template <class Pair>
ULPSWEEP_FUNCTION Pair joined(unsigned short low, unsigned short high) {
    unsigned both;
    asm("mad.lo.u32 %0, %1, 65536, %2;" : "=r"(both) : "r"(unsigned(high)), "r"(unsigned(low)));
    return ulpsweep_cast<Pair>(both);
}

// The other lane gets a scramble of the operand alone, so a result does not depend on how a sweep is cut up. Its
// exponent and mantissa always differ. Its sign differs unless the operand has the bit `same_sign`: if every operand's
// sign always differed, a product would have the same sign in both lanes.
ULPSWEEP_FUNCTION ULPSWEEP_OPERAND operand(Bits bits, unsigned lane, unsigned long long scramble, Bits same_sign) {
#if ULPSWEEP_PACKED
    const Bits sign = Bits(1) << (ULPSWEEP_OPERAND_CODE_BITS - 1);
    const Bits other = bits ^ (Bits(scramble * 0x0001000100010001) & (sign - 1)) ^ (bits & same_sign ? 0 : sign);
#endif
#if ULPSWEEP_PACKED && ULPSWEEP_OPERAND_CODE_BITS == 4
    return ulpsweep_cast<ULPSWEEP_OPERAND>(Bits(lane == 0 ? bits | other << 4 : other | bits << 4));
#elif ULPSWEEP_PACKED
    return joined<ULPSWEEP_OPERAND>(lane == 0 ? bits : other, lane == 0 ? other : bits);
#else
    return ulpsweep_cast<ULPSWEEP_SCALAR>(bits);
#endif
}

// The bits of every lane, when the input is in this one.
ULPSWEEP_FUNCTION auto all_lanes(Bits a, Bits b, Bits c, unsigned lane) {
    return ulpsweep_bits(ulpsweep_subject(
        ULPSWEEP_TAKEN(operand(a, lane, 0xa5c3, 0), operand(b, lane, 0x396e, 1), operand(c, lane, 0x5c9b, 2))));
}

ULPSWEEP_FUNCTION Cell evaluate(Bits a, Bits b, Bits c, unsigned lane) {
    const auto all = all_lanes(a, b, c, lane);
#if ULPSWEEP_PACKED && ULPSWEEP_PREDICATE
    // Packed predicates answer in lanes of the operand's type, with 1.0 for true.
    const Bits bits = all >> 8 * sizeof(Bits) * lane;
    if (bits == ulpsweep_cast<Bits>(ULPSWEEP_SCALAR(1.0f))) return 1;
    // Cutting a wider lane down to a cell could turn a wrong answer into 0 or 1.
    return sizeof(Bits) > sizeof(Cell) && bits != 0 ? 2 : bits;
#else
    // Two lanes of fp4 share one byte.
    if (ULPSWEEP_PACKED && sizeof all == 1) return all >> 4 * lane & 15;
    return ulpsweep_unsigned<ULPSWEEP_RESULT_BITS / 8>::type(all >> ULPSWEEP_RESULT_BITS * lane);
#endif
}

// `Function::operands` in Rust.
ULPSWEEP_FUNCTION Bits operand_of(unsigned long long input, int which) {
    return ULPSWEEP_NUMBERING::operand<ULPSWEEP_ARITY, 8 * sizeof(Bits)>(input, which);
}

}  // namespace ulpsweep_numeric

ULPSWEEP_KERNEL(ulpsweep_sweep, ulpsweep_numeric::Params) {
    using namespace ulpsweep_numeric;
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= p.count) return;
    const unsigned long long input = p.first + index;
    const Bits a = operand_of(input, 0), b = operand_of(input, 1), c = operand_of(input, 2);
    if (p.is_ranged && !p.range.contains(a, b, c)) return;
#if ULPSWEEP_PACKED
    // The lane is known only at run time, so the compiler cannot drop either half of the op. Nothing is stored
    // before both are done, so a thread that ends early leaves both unwritten.
    Cell low = 0, high = 0;
#pragma unroll 1
    for (unsigned lane = 0; lane < p.lanes; ++lane) {
        low = high;
        high = ulpsweep_numeric::evaluate(a, b, c, lane);
    }
    if (low != high && p.lanes_agree) *p.lanes_agree = 0;
    p.second_lane[index] = high;
    p.out[index] = low;
#else
    p.out[index] = ulpsweep_numeric::evaluate(a, b, c, 0);
#endif
}
