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

#if !defined(ULPSWEEP_CUDA_TYPES) && (defined(CCCL_VERSION) || defined(_LIBCUDACXX_CUDA_API_VERSION))
#error "libcu++ would take these types for floats, so it needs CUDA's own"
#endif

using ulpsweep_array = const ulpsweep_raw<ULPSWEEP_SCALAR>*;

extern "C" void ulpsweep_batch(ULPSWEEP_TAKEN(ulpsweep_array a, ulpsweep_array b, ulpsweep_array c),
                               ulpsweep_unsigned<ULPSWEEP_RESULT_BITS / 8>::type* out, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const auto operand = [i](ulpsweep_array array) { return ulpsweep_cast<ULPSWEEP_SCALAR>(array[i]); };
        out[i] = ulpsweep_bits(ulpsweep_subject(ULPSWEEP_TAKEN(operand(a), operand(b), operand(c))));
    }
}
