// Picks out the results of the inputs that were also run in other layouts.
#pragma once
#include "ulpsweep/judge/constants.cuh"

namespace ulpsweep_judge {

struct GatherParams {
    const Cell* results;
    // Each of these is a place in `results`, and is replaced by the result there.
    u32* places;
    u64 count;
};

JUDGE_INLINE void gather(const GatherParams& p) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < p.count) p.places[index] = p.results[p.places[index]];
}

}  // namespace ulpsweep_judge
