// Evaluates one expression on a run of consecutive inputs.
#include "ulpsweep/launch.cuh"

#define ULPSWEEP_FUNCTION __device__ __forceinline__
#include "ulpsweep/subject.h"

namespace ulpsweep_numeric {

struct Params {
    unsigned short* out;  // `count` results for each lane
    unsigned long long first;
    unsigned count;
    unsigned unused;
};

// The other lane gets a fixed scramble of the operand, so a result does not depend on how a sweep is
// cut up. The lane is known only at run time, so the compiler cannot drop either half of the op.
__device__ ULPSWEEP_OPERAND operand(unsigned short bits, unsigned lane, unsigned short scramble) {
#if ULPSWEEP_PACKED
    const unsigned other = bits ^ scramble;
    return ulpsweep_cast<ULPSWEEP_OPERAND>(lane == 0 ? other << 16 | bits : unsigned(bits) << 16 | other);
#else
    return ulpsweep_cast<ULPSWEEP_SCALAR>(bits);
#endif
}

__device__ unsigned short result_bits(ULPSWEEP_RESULT result, unsigned lane) {
#if ULPSWEEP_PACKED
    const unsigned short bits = ulpsweep_cast<unsigned>(result) >> 16 * lane;
    // Packed predicates answer 1.0 for true.
    return ULPSWEEP_PREDICATE && bits == ulpsweep_bits(ULPSWEEP_SCALAR(1.0f)) ? 1 : bits;
#else
    return ulpsweep_bits(result);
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
