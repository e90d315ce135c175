// A device algorithm in CUB's manner, for items of ULPSWEEP_SIZE bytes: a dispatch and a kernel.
#include <cub/util_temporary_storage.cuh>

#include "ulpsweep/agents.cuh"
#include "ulpsweep/launch.cuh"

namespace ulpsweep_vsmem {

using T = Item<ULPSWEEP_SIZE>;
using Chosen = Choice<ULPSWEEP_SIZE>;
using Helper = Chosen::Helper;
using Agent = Helper::agent_t;

// These four structs are mirrored in src/modules/vsmem/trial.rs.
struct Answer {
    size_t status, storage_bytes, blocks, threads;
    void* slices;
    size_t slices_bytes;
};

struct Question {
    Answer* answer;
    void* storage;
    size_t storage_bytes, count;
};

struct BlockReport {
    Decision decision;
    unsigned blocks, threads, in_shared, staged_sum;
    const void* storage;
};

struct Params {
    const T* in;
    T* out;
    cub::detail::vsmem_t vsmem;
    BlockReport* reports;
    size_t count;
};

// What CUB does on the host before a launch. NVRTC makes no host code, so one thread runs it.
ULPSWEEP_KERNEL(ulpsweep_dispatch, Question) {
    using Launched = Helper::agent_policy_t;
    const size_t blocks = (p.count + Launched::tile - 1) / Launched::tile;
    const size_t sizes[] = {blocks * Helper::vsmem_per_block};
    void* slices[] = {nullptr};
    size_t storage_bytes = p.storage_bytes;
#if CCCL_VERSION >= 3002000
    const size_t status = cub::detail::alias_temporaries(p.storage, storage_bytes, slices, sizes);
#else
    const size_t status = cub::detail::AliasTemporaries(p.storage, storage_bytes, slices, sizes);
#endif
    *p.answer = {status, storage_bytes, blocks, Launched::threads, slices[0], sizes[0]};
}

// The bound admits either policy, so that a launch with the wrong one is reported and not refused.
ULPSWEEP_KERNEL(ulpsweep_tiles, Params, __launch_bounds__(DEFAULT_THREADS)) {
    constexpr Decision decision = Chosen::decision();
    __shared__ Helper::static_temp_storage_t shared;
    cub::detail::vsmem_t vsmem = p.vsmem;
    Agent::TempStorage& storage = Helper::get_temp_storage(shared, vsmem);

    BlockReport& report = p.reports[blockIdx.x];
    if (threadIdx.x == 0) report = {decision, gridDim.x, blockDim.x, __isShared(&storage), 0, &storage};
    const size_t first = size_t(blockIdx.x) * decision.tile;
    if (blockDim.x != decision.threads || first >= p.count) return;
    const int count = min(p.count - first, size_t(decision.tile));

    Agent::run(storage, p.in + first, p.out + first, count);

    // Both algorithms leave the tile's items at the start of their storage. Their sum shows that the
    // slice was worked in, which nothing can show once it is discarded.
    if (decision.slice_bytes > 0) {
        __syncthreads();
        const unsigned char* staged = reinterpret_cast<const unsigned char*>(&storage);
        unsigned sum = 0;
        for (unsigned i = threadIdx.x; i < count * sizeof(T); i += blockDim.x) sum += staged[i];
        atomicAdd(&report.staged_sum, sum);
    }
    Helper::discard_temp_storage(storage);
}

}  // namespace ulpsweep_vsmem
