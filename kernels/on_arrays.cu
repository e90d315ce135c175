// Evaluates one expression on arrays that the host has filled.
#include "ulpsweep/launch.cuh"

#define ULPSWEEP_FUNCTION __device__ __forceinline__
#include "ulpsweep/subject.h"
#include "ulpsweep/subject_element.h"

// This has a twin in src/subject/cuda/on_arrays.rs.
struct ulpsweep_arrays {
    unsigned long long length;
    void* addresses[16];
};

ULPSWEEP_KERNEL(ulpsweep_sweep, ulpsweep_arrays) {
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < p.length) ulpsweep_element(p.addresses, at);
}
