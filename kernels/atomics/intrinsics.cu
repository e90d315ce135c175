// Contention through atomicAdd and its kin, which are all relaxed.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "ulpsweep/contention.cuh"

using F16 = __half;
using Bf16 = __nv_bfloat16;

#define IN_SCOPE(function, ...)                                                    \
    if constexpr (scope == Scope::Block) return function##_block(__VA_ARGS__);     \
    else if constexpr (scope == Scope::System) return function##_system(__VA_ARGS__); \
    else return function(__VA_ARGS__)

template <class T, Scope scope>
struct Api {
    static constexpr bool has_scope = scope == Scope::Device || (scope != Scope::Thread && sizeof(T) > 2);

    template <Op op>
    static __device__ __forceinline__ T apply(T* cell, Bits operand, Order) {
        const T value = from_bits<T>(operand);
        if constexpr (op == Op::Add) { IN_SCOPE(atomicAdd, cell, value); }
        else if constexpr (op == Op::Sub) { IN_SCOPE(atomicSub, cell, value); }
        else if constexpr (op == Op::And) { IN_SCOPE(atomicAnd, cell, value); }
        else if constexpr (op == Op::Or) { IN_SCOPE(atomicOr, cell, value); }
        else if constexpr (op == Op::Xor) { IN_SCOPE(atomicXor, cell, value); }
        else if constexpr (op == Op::Min) { IN_SCOPE(atomicMin, cell, value); }
        else if constexpr (op == Op::Max) { IN_SCOPE(atomicMax, cell, value); }
        else if constexpr (op == Op::Inc) { IN_SCOPE(atomicInc, cell, value); }
        else if constexpr (op == Op::Dec) { IN_SCOPE(atomicDec, cell, value); }
        else {
            static_assert(op == Op::Exchange, "no intrinsic does this");
            IN_SCOPE(atomicExch, cell, value);
        }
    }

    static __device__ __forceinline__ T old_of_swap(T* cell, T expected, T desired) {
        IN_SCOPE(atomicCAS, cell, expected, desired);
    }

    template <Op>
    static __device__ __forceinline__ bool swap(T* cell, T& expected, T desired, Order) {
        const T guess = expected;
        expected = old_of_swap(cell, guess, desired);
        return expected == guess;
    }
};

#include "ulpsweep/scenarios.h"
