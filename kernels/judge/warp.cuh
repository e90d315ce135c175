// What only a GPU can do: its conversions of f16 and bf16, and sums and maxima over the 32 threads of a warp. Every thread of
// the warp must make each call of those. A test replaces this file, to run the rule on the host.
#pragma once

#define JUDGE_INLINE __device__ __forceinline__
// This is for large functions that are rarely called, or that are called from several places.
#define JUDGE_OUTLINE __device__ __noinline__

namespace ulpsweep_judge {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

JUDGE_INLINE float from_f16(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// From sm_80 on, the conversions of pairs are quicker than those of single values. The upper half is 0.
JUDGE_INLINE u32 to_f16(float value) {
#if __CUDA_ARCH__ >= 800
    u32 bits;
    asm("cvt.rn.f16x2.f32 %0, 0f00000000, %1;" : "=r"(bits) : "f"(value));
#else
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#endif
    return bits;
}

// The value must not be a NaN.
JUDGE_INLINE u32 to_bf16(float value) {
    u32 bits = __float_as_uint(value);
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16x2.f32 %0, 0f00000000, %1;" : "=r"(bits) : "f"(value));
    return bits;
#else
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

constexpr u32 WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

JUDGE_INLINE u32 own_lane() { return threadIdx.x % WARP; }
JUDGE_INLINE u32 own_warp() { return (blockIdx.x * blockDim.x + threadIdx.x) / WARP; }

// Gives a bit for each thread that votes yes.
JUDGE_INLINE u32 votes_for(bool vote) { return __ballot_sync(WHOLE_WARP, vote); }
JUDGE_INLINE bool any_votes_for(bool vote) { return __any_sync(WHOLE_WARP, vote); }

// Counts the threads of a ballot that come before this one.
JUDGE_INLINE u32 votes_before(u32 votes) { return __popc(votes & ((1u << own_lane()) - 1)); }

template <class T>
JUDGE_INLINE T from_lane(T value, u32 lane) {
    return __shfl_sync(WHOLE_WARP, value, lane);
}

JUDGE_INLINE u64 warp_sum(u64 value) {
    for (u32 distance = 1; distance < WARP; distance *= 2) value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

// Takes `count` places at the end of a list for each thread, and gives the first of this thread's.
JUDGE_INLINE u64 claim_places(u64& length, u32 count) {
    u32 so_far = count;
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const u32 earlier = __shfl_up_sync(WHOLE_WARP, so_far, distance);
        if (own_lane() >= distance) so_far += earlier;
    }
    const u64 start = own_lane() == WARP - 1 ? atomicAdd(&length, u64(so_far)) : 0;
    return from_lane(start, WARP - 1) + so_far - count;
}

JUDGE_INLINE u32 warp_max(u32 value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, value);
#else
    for (u32 distance = 1; distance < WARP; distance *= 2) value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
#endif
}

JUDGE_INLINE u64 warp_max(u64 value) {
    const u32 high = warp_max(u32(value >> 32));
    const u32 low = warp_max(u32(value >> 32) == high ? u32(value) : 0u);
    return u64(high) << 32 | low;
}

// Adds the values of all threads to a total in memory.
JUDGE_INLINE void add_to(u64& total, u64 value) {
    if (votes_for(value != 0) == 0) return;
    const u64 sum = warp_sum(value);
    if (own_lane() == 0) atomicAdd(&total, sum);
}

// Raises a maximum in memory. Most values are no record, and a read is cheaper than an atomic.
template <class T>
JUDGE_INLINE void raise_to(T& greatest, T value) {
    if (value > greatest) atomicMax(&greatest, value);
}

}  // namespace ulpsweep_judge
