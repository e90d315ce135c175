// Applies one atomic to a cell that holds `a`, with the operand `b`, in four places: each half of a word,
// in global and in shared memory.
//
// The result is what the cell then holds. If anything else is amiss, it is an error code that cannot match the
// reference. src/modules/atomics/values.rs turns that code into a message.
//
// An `Atomic` has `is_packed` and `nans`. `takes(a, b)` says whether it may be given these, and
// `apply(word, half, before, operands)` runs it. `before` and `operands` are 32-bit words that hold `a` and `b` in
// the given half.
#pragma once

#include "ulpsweep/bits.h"
#include "ulpsweep/launch.cuh"

// The atomic returned a wrong old value, changed the other half, differed between the four places, or retried too often.
enum Fault : unsigned { None, WrongOld, Neighbour, Uneven, GaveUp };
// This says which NaN operands make the right result a NaN.
enum class Nans { AsInSums, Both, Either };

struct F16 {
    using Scalar = __half;
    using Pair = __half2;
    static constexpr unsigned infinity = 0x7c00;
};

struct Bf16 {
    using Scalar = __nv_bfloat16;
    using Pair = __nv_bfloat162;
    static constexpr unsigned infinity = 0x7f80;
};

// These are the first fields of `Params` in kernels/numeric.cu. An atomic that needs the range has it compiled in.
struct Params {
    unsigned short* out;
    unsigned long long first;
    unsigned count;
    unsigned unused;
};

constexpr unsigned BLOCK_THREADS = 256;

template <class F>
__device__ bool is_nan(unsigned bits) {
    return (bits & 0x7fff) > F::infinity;
}

// This reads only the operands, so that the choice of an error code does not depend on the code under test.
template <Nans nans, class F>
__device__ bool gives_nan(unsigned a, unsigned b) {
    if (nans == Nans::Both) return is_nan<F>(a) && is_nan<F>(b);
    const bool infinities_cancel = (a ^ b) == 0x8000 && (a & 0x7fff) == F::infinity;
    return is_nan<F>(a) || is_nan<F>(b) || (nans == Nans::AsInSums && infinities_cancel);
}

__device__ unsigned join(unsigned own, unsigned other, unsigned half) {
    return half == 0 ? other << 16 | own : own << 16 | other;
}

__device__ unsigned half_of(unsigned word, unsigned half) { return word >> 16 * half & 0xffff; }

struct Trial {
    unsigned result;
    Fault fault;
};

template <class Atomic>
__device__ __forceinline__ Trial try_at(unsigned* word, unsigned half, unsigned a, unsigned b) {
    // Over a sweep the neighbour takes every value, so an atomic that adds zero to it is caught at -0.
    unsigned neighbour = a ^ 0xa5c3, other_operand = b ^ 0x396e;
    if (Atomic::is_packed) {
        // The other lane's operands must be in the range too. They differ from this lane's whenever `a ^ 1` or `b ^ 1`
        // is in the range, so that an atomic that swaps its lanes is caught.
        if (!Atomic::takes(neighbour, b)) neighbour = Atomic::takes(a ^ 1, b) ? a ^ 1 : a;
        if (!Atomic::takes(a, other_operand)) other_operand = Atomic::takes(a, b ^ 1) ? b ^ 1 : b;
    }
    const unsigned before = join(a, neighbour, half);
    *static_cast<volatile unsigned*>(word) = before;
    // The intrinsics take no volatile pointer, so only this keeps the compiler from moving them.
    asm volatile("" ::: "memory");
    Fault fault = Atomic::apply(word, half, before, join(b, other_operand, half));
    asm volatile("" ::: "memory");
    const unsigned after = *static_cast<volatile unsigned*>(word);
    if (!Atomic::is_packed && half_of(after, 1 - half) != neighbour) fault = Neighbour;
    return {half_of(after, half), fault};
}

template <class Atomic, class F>
__device__ __forceinline__ unsigned short evaluate(unsigned* global, unsigned* shared, unsigned input) {
    const unsigned a = input >> 16, b = input & 0xffff;
    if (!Atomic::takes(a, b)) return 0;
    unsigned result = 0, marker = 0;
#pragma unroll
    for (unsigned place = 0; place < 4; place++) {
        Trial trial = try_at<Atomic>(place < 2 ? global : shared, place % 2, a, b);
        if (place == 0) result = trial.result;
        const bool agrees = trial.result == result || (is_nan<F>(trial.result) && is_nan<F>(result));
        if (trial.fault == None && !agrees) trial.fault = Uneven;
        if (marker == 0 && trial.fault != None) marker = ULPSWEEP_MARKER | trial.fault << 2 | place;
    }
    if (marker == 0) return result;
    return gives_nan<Atomic::nans, F>(a, b) ? marker : marker | F::infinity;
}

// A thread takes two inputs, and so owns a whole word of the output, which serves as its global cell first.
// After an odd count, that word ends one result past the count, which is still inside the buffer.
template <class Atomic, class F>
__device__ __forceinline__ void sweep(const Params& p) {
    __shared__ unsigned shared_words[BLOCK_THREADS];
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (2 * thread >= p.count) return;
    unsigned* const word = reinterpret_cast<unsigned*>(p.out) + thread;
    const unsigned input = p.first + 2 * thread;
    const unsigned low = evaluate<Atomic, F>(word, shared_words + threadIdx.x, input);
    *word = evaluate<Atomic, F>(word, shared_words + threadIdx.x, input + 1) << 16 | low;
}
