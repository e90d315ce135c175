// The operands that a sweep or a waiver covers. `Axes` in src/gpu_judge/wire.rs fills it in.
#pragma once

struct ulpsweep_range {
    // Each operand has up to two runs of bit patterns. A run that is not used begins after it ends.
    struct {
        unsigned long long first, last;
    } runs[3][2];

    template <class Bits>
    __device__ __forceinline__ bool holds(int operand, Bits bits) const {
        const auto& own = runs[operand];
        return (bits >= Bits(own[0].first) && bits <= Bits(own[0].last)) ||
               (bits >= Bits(own[1].first) && bits <= Bits(own[1].last));
    }

    template <class Bits>
    __device__ __forceinline__ bool contains(Bits a, Bits b, Bits c) const {
        return holds(0, a) && holds(1, b) && holds(2, c);
    }
};
