// Evaluates one expression on a run of consecutive inputs.
//
// The host defines ULPSWEEP_SCALAR and ULPSWEEP_PAIR (the format's types), ULPSWEEP_OPERAND (the type
// that the expression sees), ULPSWEEP_ARITY, ULPSWEEP_PREDICATE and ULPSWEEP_PACKED, and supplies the
// two subject headers.
#include "ulpsweep/launch.cuh"
#include "ulpsweep/subject_includes.h"

#if ULPSWEEP_PACKED
using ulpsweep_result = ULPSWEEP_PAIR;
#elif ULPSWEEP_PREDICATE
using ulpsweep_result = bool;
#else
using ulpsweep_result = ULPSWEEP_SCALAR;
#endif

__device__ __forceinline__ ulpsweep_result ulpsweep_subject(ULPSWEEP_OPERAND a
#if ULPSWEEP_ARITY > 1
                                                            , ULPSWEEP_OPERAND b
#endif
) {
    using T [[maybe_unused]] = ULPSWEEP_OPERAND;
#include "ulpsweep/subject_expression.h"
}

namespace ulpsweep_numeric {

struct Params {
    unsigned short* out;  // `count` results for each lane
    unsigned long long first;
    unsigned count;
    unsigned unused;
};

template <class To, class From>
__device__ To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From), "the sizes must agree");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// The other lane gets a fixed scramble of the operand, so a result does not depend on how a sweep is
// cut up. The lane is known only at run time, so the compiler cannot drop either half of the op.
__device__ ULPSWEEP_OPERAND operand(unsigned short bits, unsigned lane, unsigned short scramble) {
#if ULPSWEEP_PACKED
    const unsigned other = bits ^ scramble;
    return reinterpret<ULPSWEEP_PAIR>(lane == 0 ? other << 16 | bits : unsigned(bits) << 16 | other);
#else
    return reinterpret<ULPSWEEP_SCALAR>(bits);
#endif
}

__device__ unsigned short result_bits(ulpsweep_result result, unsigned lane) {
#if ULPSWEEP_PACKED
    const unsigned short bits = reinterpret<unsigned>(result) >> 16 * lane;
    // Packed predicates answer 1.0 for true.
    return ULPSWEEP_PREDICATE && bits == reinterpret<unsigned short>(ULPSWEEP_SCALAR(1.0f)) ? 1 : bits;
#elif ULPSWEEP_PREDICATE
    return result;
#else
    return reinterpret<unsigned short>(result);
#endif
}

}  // namespace ulpsweep_numeric

ULPSWEEP_KERNEL(ulpsweep_sweep, ulpsweep_numeric::Params) {
    using ulpsweep_numeric::operand;
    const unsigned place = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned lane = ULPSWEEP_PACKED && place >= p.count;
    const unsigned index = place - lane * p.count;
    if (index >= p.count) return;
    const unsigned long long input = p.first + index;
#if ULPSWEEP_ARITY == 1
    const auto result = ulpsweep_subject(operand(input, lane, 0xa5c3));
#else
    const auto result = ulpsweep_subject(operand(input >> 16, lane, 0xa5c3), operand(input, lane, 0x396e));
#endif
    p.out[place] = ulpsweep_numeric::result_bits(result, lane);
}
