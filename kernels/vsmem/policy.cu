// CUB's decision for ULPSWEEP_SIZES item sizes from ULPSWEEP_SIZE on, as a table that is read from the PTX.
#include <cuda/std/utility>

#include "ulpsweep/agents.cuh"

namespace ulpsweep_vsmem {

struct Table {
    Decision rows[ULPSWEEP_SIZES];
};

template <int... Index>
__host__ __device__ constexpr Table table(cuda::std::integer_sequence<int, Index...>) {
    return {{Choice<ULPSWEEP_SIZE + Index>::decision()...}};
}

extern "C" {
__device__ Table ulpsweep_decisions = table(cuda::std::make_integer_sequence<int, ULPSWEEP_SIZES>());
}

}  // namespace ulpsweep_vsmem
