// Code that tells which target it was built for.
#include <cstdint>
#include <cuda_fp16.h>

// A negation that needs the instructions of sm_90a or sm_100a. For any other target, it forgets to negate.
__device__ __half negate_if_specific(__half x) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
    // Whole warps must run this instruction together, so it stands where no input reaches it.
    if (gridDim.z == 7) asm volatile("wgmma.fence.sync.aligned;");
    return __ushort_as_half(__half_as_ushort(x) ^ 0x8000);
#elif defined(__CUDA_ARCH_SPECIFIC__) || defined(__CUDA_ARCH_FEAT_SM100_ALL) || defined(__CUDA_ARCH_FEAT_SM120_ALL)
    return __ushort_as_half(__half_as_ushort(x) ^ 0x8000);
#else
    return x;
#endif
}

__global__ void negate(__half* out, const __half* a, int64_t n) {
    const int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (i < n) out[i] = negate_if_specific(a[i]);
}
