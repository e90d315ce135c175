// Moves values to and from their bits, which is how the host sees every type.
#pragma once

using Bits = unsigned long long;

template <class T>
__device__ __forceinline__ T from_bits(Bits bits) {
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T>
__device__ __forceinline__ Bits to_bits(T value) {
    Bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}
