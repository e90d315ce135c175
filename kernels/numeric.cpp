// Evaluates one expression on arrays of raw bits, on the host.
#include <math.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#if __has_include(<cuda_fp16.h>)
// libcu++ offers the host its half overloads only when asked.
#define LIBCUDACXX_ENABLE_HOST_NVFP16
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#else
#include "ulpsweep/host_types.hpp"
#endif

#define ULPSWEEP_FUNCTION static inline
#include "ulpsweep/subject.h"

#if ULPSWEEP_ARITY == 1
extern "C" void ulpsweep_batch(const uint16_t* a, uint16_t* out, size_t count) {
    for (size_t i = 0; i < count; ++i) out[i] = ulpsweep_bits(ulpsweep_subject(ulpsweep_cast<ULPSWEEP_SCALAR>(a[i])));
}
#else
extern "C" void ulpsweep_batch(const uint16_t* a, const uint16_t* b, uint16_t* out, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        out[i] = ulpsweep_bits(ulpsweep_subject(ulpsweep_cast<ULPSWEEP_SCALAR>(a[i]), ulpsweep_cast<ULPSWEEP_SCALAR>(b[i])));
    }
}
#endif
