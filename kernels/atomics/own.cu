// The value sweep and the contention checks of the user's own atomic. src/modules/atomics/own/code.rs writes
// own_constants.h, which has ULPSWEEP_FORMAT, ULPSWEEP_NANS, LANES, NO_OLD_VALUE and in_range(a, b).
//
// Our code is in a namespace and comes first, so that the user's names and macros cannot disturb it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "ulpsweep/launch.cuh"

namespace ulpsweep_own {

#include "ulpsweep/bits.h"
#include "ulpsweep/own_constants.h"

template <bool, class Yes, class No> struct Either { using type = Yes; };
template <class Yes, class No> struct Either<false, Yes, No> { using type = No; };

// The bits of what the atomic works on.
using Cell = Either<LANES == 2, unsigned, unsigned short>::type;

// Runs the user's atomic. Gives the bits of its value, or NO_OLD_VALUE if it has none.
__device__ __forceinline__ Bits run(Cell* cell, Cell operand);

namespace values {

#include "ulpsweep/values.cuh"

using Format = ULPSWEEP_FORMAT;

// An old value that has been through a float may be another NaN.
__device__ bool is_same(unsigned got, unsigned want) {
    return got == want || (is_nan<Format>(got) && is_nan<Format>(want));
}

struct Atomic {
    static constexpr bool is_packed = LANES == 2;
    static constexpr Nans nans = Nans::ULPSWEEP_NANS;

    static __device__ bool takes(unsigned a, unsigned b) { return in_range(a, b); }

    static __device__ __forceinline__ Fault apply(unsigned* word, unsigned half, unsigned before, unsigned operands) {
        const unsigned first = is_packed ? 0 : half;
        const Bits old = run(reinterpret_cast<Cell*>(word) + first, operands >> 16 * first);
        bool is_right = true;
        for (unsigned lane = 0; lane < LANES; lane++) is_right &= is_same(half_of(old, lane), half_of(before, first + lane));
        return is_right || old == NO_OLD_VALUE ? None : WrongOld;
    }
};

ULPSWEEP_KERNEL(ulpsweep_values, Params) { sweep<Atomic, Format>(p); }

}  // namespace values

namespace contention {

#include "ulpsweep/contention.cuh"

// The host takes each lane for a cell of its own, since not even CUDA's packed atomics change both at once.
template <class T, Scope scope>
struct Api {
    static constexpr bool has_scope = scope == Scope::Device;

    static __device__ __forceinline__ void step(Cell* cell, unsigned step, const Params& p) {
        const unsigned steps = p.sharers * p.rounds;
        const unsigned first = step / steps * LANES * steps + step % steps;
        Bits operands = 0;
        for (unsigned lane = 0; lane < LANES; lane++) operands |= p.operands[first + lane * steps] << 16 * lane;
        const Bits old = run(cell, operands);
        for (unsigned lane = 0; lane < LANES; lane++)
            p.returned[first + lane * steps] = old == NO_OLD_VALUE ? old : old >> 16 * lane & 0xffff;
    }
};

ULPSWEEP_KERNEL(ulpsweep_contend, Params) { contend<Op::Own, Cell>(p); }

}  // namespace contention

using Scalar = values::Format::Scalar;
using Operand = Either<LANES == 2, values::Format::Pair, Scalar>::type;

// A value of the cell's size is taken as its bits, and one in a wider float is rounded.
template <class Value>
__device__ __forceinline__ Bits bits_of(Value value) {
    static_assert(sizeof value == sizeof(Cell), "the value of --atomic must be the old one; if it is not, cast it to void");
    return ulpsweep_own::to_bits(value);
}
__device__ __forceinline__ Bits rounded(float value) { return ulpsweep_own::to_bits(Scalar(value)); }
#if ULPSWEEP_PACKED
__device__ __forceinline__ Bits bits_of(float2 value) { return rounded(value.y) << 16 | rounded(value.x); }
#else
__device__ __forceinline__ Bits bits_of(float value) { return rounded(value); }
__device__ __forceinline__ Bits bits_of(double value) { return rounded(value); }
#endif

template <class Value> constexpr bool is_void = false;
template <> constexpr bool is_void<void> = true;

template <class Call>
__device__ __forceinline__ Bits value_of(Call call) {
    if constexpr (is_void<decltype(call())>) return call(), NO_OLD_VALUE;
    else return ulpsweep_own::bits_of(call());
}

}  // namespace ulpsweep_own

#undef SCENARIO
#include "ulpsweep/subject_includes.h"

__device__ __forceinline__ auto ulpsweep_atomic(ulpsweep_own::Operand* p, ulpsweep_own::Operand b) {
    using T [[maybe_unused]] = ulpsweep_own::Operand;
#include "ulpsweep/subject_expression.h"
}

__device__ __forceinline__ ulpsweep_own::Bits ulpsweep_own::run(Cell* p, Cell b) {
    return ulpsweep_own::value_of([=] { return ulpsweep_atomic(reinterpret_cast<Operand*>(p), from_bits<Operand>(b)); });
}
