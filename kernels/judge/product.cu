// Sums up the verdicts on the blocks of a grid, as `Summary::add` in src/sweep/products/blocks.rs does. One block of threads
// takes each. The structs have twins in src/gpu_judge/product_wire.rs.
#include "ulpsweep/judge/product_rule.cuh"
#include "ulpsweep/launch.cuh"

using namespace ulpsweep_judge;

struct Block {
    u32 first_row, rows, first_column, columns;
};

struct BlockSums {
    u64 judged, unconstrained, digest, failing_digest, above, below;
    // The bits of a double that is not negative are ordered as it is.
    u64 max_rel;
    // Its sorts are these entries of the list. Those past the end of the list are not written.
    u32 first_sort, sorts;
};

// A block's differences of one class and one bucket of steps. All of it starts as zeros, and only grows.
struct SortSums {
    u64 max_abs, most_steps, most_ulp;
    u32 count;
    // For rows and then for columns: the complement of the first, and the last.
    u32 span[2][2];
    // These three are filled in as it is listed.
    u32 sort, got_of_most_steps, got_of_most_ulp;
};

struct ProductParams {
    ProductRule rule;
    const Cell* results;
    const Factor* left;
    const Factor* right;
    const Block* blocks;
    BlockSums* block_sums;
    SortSums* sort_sums;
    u32* listed_sorts;
    u64 first_input, columns;
};

// `StepBucket::of` in Rust.
JUDGE_INLINE u32 bucket_of(long long steps) { return steps <= 15 ? steps + 1 : 44 - __clz(u32(steps)); }

// A thread keeps the sums of its latest sort to itself, and adds them to the block's when the sort changes.
JUDGE_INLINE void hand_over(SortSums& own, SortSums* all) {
    if (own.count == 0) return;
    SortSums& shared = all[own.sort];
    atomicAdd(&shared.count, own.count);
    raise_to(shared.max_abs, own.max_abs);
    raise_to(shared.most_steps, own.most_steps);
    raise_to(shared.most_ulp, own.most_ulp);
#pragma unroll
    for (u32 at = 0; at < 4; ++at) raise_to(shared.span[at / 2][at % 2], own.span[at / 2][at % 2]);
    own = {};
}

ULPSWEEP_KERNEL(ulpsweep_judge_product, __grid_constant__ ProductParams, __launch_bounds__(BLOCK_SIDE)) {
    __shared__ SortSums sorts[CLASSES * STEP_BUCKETS];
    __shared__ BlockSums total;
    __shared__ u32 listed;
    for (u32 sort = threadIdx.x; sort < CLASSES * STEP_BUCKETS; sort += BLOCK_SIDE) sorts[sort] = {};
    if (threadIdx.x == 0) total = {}, listed = 0;
    __syncthreads();

    const Block block = p.blocks[blockIdx.x];
    const auto index_of = [&](u32 row, u32 column) { return (block.first_row + row) * p.columns + block.first_column + column; };
    // Each thread keeps to one column. A narrow block has several threads in each.
    const u32 width_bits = 32 - __clz(block.columns - 1);
    const u32 column = threadIdx.x & ((1 << width_bits) - 1);
    const Factor right = p.right[block.first_column + min(column, block.columns - 1)];
    BlockSums sums{};
    SortSums own{};
    for (u32 row = threadIdx.x >> width_bits; row < block.rows && column < block.columns; row += BLOCK_SIDE >> width_bits) {
        const u64 index = index_of(row, column);
        const Element element = judge_element(p.rule, p.left[block.first_row + row], right, p.results[index]);
        sums.judged += 1, sums.unconstrained += element.is_unconstrained;
        if (element.of_class == Match) continue;

        sums.digest += digest_term(p.first_input + index, u64(element.want) << 32 ^ element.got);
        if (element.of_class != Within) sums.failing_digest += mix(~(p.first_input + index));
        const u32 sort = element.of_class * STEP_BUCKETS + bucket_of(element.steps);
        if (sort != own.sort) hand_over(own, sorts);
        own.sort = sort, own.count += 1;
        const double got = To::decode(element.got), want = To::decode(element.want), distance = fabs(got - want);
        if (distance < infinite()) {
            sums.above += fabs(got) > fabs(want), sums.below += fabs(got) < fabs(want);
            if (want != 0) sums.max_rel = max(sums.max_rel, bits_of(distance / fabs(want)));
            own.max_abs = max(own.max_abs, bits_of(distance));
        }
        const u32 place = ~(row * BLOCK_SIDE + column);
        own.most_steps = max(own.most_steps, u64(max(element.steps, 0ll)) << 32 | place);
        own.most_ulp = max(own.most_ulp, bits_of(element.ulp) >> 32 << 32 | place);
        own.span[0][0] = max(own.span[0][0], ~row), own.span[0][1] = row;
        own.span[1][0] = ~column, own.span[1][1] = column;
    }
    hand_over(own, sorts);
    add_to(total.judged, sums.judged), add_to(total.unconstrained, sums.unconstrained);
    add_to(total.digest, sums.digest), add_to(total.failing_digest, sums.failing_digest);
    add_to(total.above, sums.above), add_to(total.below, sums.below);
    raise_to(total.max_rel, sums.max_rel);
    __syncthreads();

    for (u32 sort = threadIdx.x; sort < CLASSES * STEP_BUCKETS; sort += BLOCK_SIDE) {
        if (sorts[sort].count != 0) atomicAdd(&total.sorts, 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        total.first_sort = total.sorts == 0 ? 0 : atomicAdd(p.listed_sorts, total.sorts);
        p.block_sums[blockIdx.x] = total;
    }
    __syncthreads();
    const auto result_of = [&](u64 rank) { return p.results[index_of(~u32(rank) / BLOCK_SIDE, ~u32(rank) % BLOCK_SIDE)]; };
    for (u32 sort = threadIdx.x; sort < CLASSES * STEP_BUCKETS; sort += BLOCK_SIDE) {
        SortSums entry = sorts[sort];
        if (entry.count == 0) continue;
        entry.sort = sort, entry.got_of_most_steps = result_of(entry.most_steps), entry.got_of_most_ulp = result_of(entry.most_ulp);
        const u32 place = total.first_sort + atomicAdd(&listed, 1);
        if (place < MOST_SORTS) p.sort_sums[place] = entry;
    }
}
