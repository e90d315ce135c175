// The value sweeps of CUDA's own half atomics.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "ulpsweep/values.cuh"

enum class Form { Add, PackedAdd, Min, Max };

template <Form form, class F>
struct Intrinsic {
    static constexpr bool is_packed = form == Form::PackedAdd;
    static constexpr Nans nans = form == Form::Min || form == Form::Max ? Nans::Both : Nans::AsInSums;

    static __device__ bool takes(unsigned, unsigned) { return true; }

    static __device__ __forceinline__ Fault apply(unsigned* word, unsigned half, unsigned before, unsigned operands) {
        using T = typename F::Scalar;
        const unsigned a = half_of(before, half), b = half_of(operands, half);
        if constexpr (form == Form::PackedAdd) {
            using Pair = typename F::Pair;
            return to_bits(atomicAdd(reinterpret_cast<Pair*>(word), from_bits<Pair>(operands))) == before ? None : WrongOld;
        } else if constexpr (form == Form::Add) {
            return to_bits(atomicAdd(reinterpret_cast<T*>(word) + half, from_bits<T>(b))) == a ? None : WrongOld;
        } else {
            // No other thread is here, so a wrong guess must fail and tell the truth, and the next must succeed.
            unsigned short guess = b;
            Fault fault = GaveUp;
            for (unsigned tries = 0; tries < 2 && fault == GaveUp; tries++) {
                const T x = from_bits<T>(guess), y = from_bits<T>(b);
                const unsigned short chosen = to_bits(form == Form::Min ? __hmin(x, y) : __hmax(x, y));
                const unsigned short old = atomicCAS(reinterpret_cast<unsigned short*>(word) + half, guess, chosen);
                fault = old != a ? WrongOld : old == guess ? None : GaveUp;
                guess = old;
            }
            return fault;
        }
    }
};

#define SCENARIO(form, F) \
    ULPSWEEP_KERNEL(values_##form##_##F, Params) { sweep<Intrinsic<Form::form, F>, F>(p); }
#include "ulpsweep/scenarios.h"
