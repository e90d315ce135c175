// Moves values to and from their bits, which is how Rust sees every type. For NVRTC and for the host's compiler.
#pragma once

#ifdef __CUDACC_RTC__
#define ULPSWEEP_INLINE __device__ __forceinline__
#else
#include <string.h>
#define ULPSWEEP_INLINE inline
#endif

using Bits = unsigned long long;

template <class T>
ULPSWEEP_INLINE T from_bits(Bits bits) {
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T>
ULPSWEEP_INLINE Bits to_bits(T value) {
    Bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}
