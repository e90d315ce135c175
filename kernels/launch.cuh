// Declares kernels so that every launch mode can start them.
#pragma once

// Begins a kernel that takes one struct, named `p`, by value. Attributes such as __launch_bounds__
// may follow the struct's type.
//
//     ULPSWEEP_KERNEL(copy, CopyParams) { p.out[threadIdx.x] = p.in[threadIdx.x]; }
#define ULPSWEEP_KERNEL(name, Params, ...)                        \
    extern "C" __global__ void __VA_ARGS__ name(const Params p);  \
    ULPSWEEP_PARENT(name, Params)                                 \
    extern "C" __global__ void __VA_ARGS__ name(const Params p)

#ifdef ULPSWEEP_DEVICE_LAUNCH
// A parent does not end before its child does. A launch that is refused must not pass in silence.
#define ULPSWEEP_PARENT(name, Params)                                                             \
    extern "C" __global__ void name##_parent(const Params p, unsigned blocks, unsigned threads) { \
        name<<<blocks, threads>>>(p);                                                             \
        if (cudaGetLastError() != cudaSuccess) __trap();                                          \
    }
#else
#define ULPSWEEP_PARENT(name, Params)
#endif
