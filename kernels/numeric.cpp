// Evaluates one expression on arrays of raw bits, on the host.
#include <math.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef ULPSWEEP_CUDA_TYPES
// libcu++ offers the host its half overloads only when asked.
#define LIBCUDACXX_ENABLE_HOST_NVFP16
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
// It came with CUDA 12.8, and brings fp6 with it.
#if __has_include(<cuda_fp4.h>)
#include <cuda_fp4.h>
#endif
#else
#include "ulpsweep/host_types.hpp"
#endif

#define ULPSWEEP_FUNCTION static inline
#include "ulpsweep/subject.h"
#include "ulpsweep/subject_element.h"

#if !defined(ULPSWEEP_CUDA_TYPES) && (defined(CCCL_VERSION) || defined(_LIBCUDACXX_CUDA_API_VERSION))
#error "libcu++ would take these types for floats, so it needs CUDA's own"
#endif

extern "C" void ulpsweep_batch(void* const* addresses, size_t count) {
    // The compiler knows that writing a result does not change this copy.
    void* arrays[ULPSWEEP_ARRAYS];
    memcpy(arrays, addresses, sizeof arrays);
    for (size_t at = 0; at < count; ++at) ulpsweep_element(arrays, at);
}
