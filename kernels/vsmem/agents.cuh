// The block algorithms, and CUB's choice of a policy and of a kind of memory for each.
#pragma once

#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_store.cuh>
#include <cub/util_vsmem.cuh>

namespace ulpsweep_vsmem {

template <int Size>
struct Item {
    unsigned char bytes[Size];
};

template <int Threads, int Items, bool Fallback>
struct Policy {
    static constexpr int threads = Threads, items = Items, tile = Threads * Items;
    static constexpr bool fallback = Fallback;
};

// Copies a tile through two transposes, which do not share storage.
template <class P, class T>
struct Copy {
    using Load = cub::BlockLoad<T, P::threads, P::items, cub::BLOCK_LOAD_TRANSPOSE>;
    using Store = cub::BlockStore<T, P::threads, P::items, cub::BLOCK_STORE_TRANSPOSE>;
    struct TempStorage {
        typename Load::TempStorage load;
        typename Store::TempStorage store;
    };

    static __device__ void run(TempStorage& storage, const T* in, T* out, int count) {
        T items[P::items];
        if (count == P::tile) {
            Load(storage.load).Load(in, items);
            Store(storage.store).Store(out, items);
        } else {
            Load(storage.load).Load(in, items, count);
            Store(storage.store).Store(out, items, count);
        }
    }
};

// Sorts a tile by the first byte of each item. Ties are common, so a sort that is not stable shows.
template <class P, class T>
struct Sort {
    using MergeSort = cub::BlockMergeSort<T, P::threads, P::items>;
    using TempStorage = typename MergeSort::TempStorage;

    static __device__ void run(TempStorage& storage, const T* in, T* out, int count) {
        T last = {{0xff}}, items[P::items];
        cub::LoadDirectBlocked(threadIdx.x, in, items, count, last);
        const auto before = [](const T& a, const T& b) { return a.bytes[0] < b.bytes[0]; };
        MergeSort(storage).StableSort(items, before, count, last);
        cub::StoreDirectBlocked(threadIdx.x, out, items, count);
    }
};

constexpr int DEFAULT_THREADS = 256, FALLBACK_THREADS = 64;

// `Decision` in src/modules/vsmem/model.rs.
struct Decision {
    unsigned fallback, threads, tile, storage_bytes, shared_bytes, slice_bytes;
};

template <int Size>
struct Choice {
    static constexpr int items = Size > 68 ? 1 : Size < 4 ? 17 : 68 / Size;
    using Default = Policy<DEFAULT_THREADS, items, false>;
    using Fallback = Policy<FALLBACK_THREADS, items, true>;
    using Helper = cub::detail::vsmem_helper_fallback_policy_t<Default, Fallback, ULPSWEEP_AGENT, Item<Size>>;

    static __host__ __device__ constexpr Decision decision() {
        using Chosen = typename Helper::agent_policy_t;
        using Shared = typename Helper::static_temp_storage_t;
        return {Chosen::fallback,
                Chosen::threads,
                Chosen::tile,
                sizeof(typename Helper::agent_t::TempStorage),
                cuda::std::is_same_v<Shared, cub::NullType> ? 0 : sizeof(Shared),
                Helper::vsmem_per_block};
    }
};

}  // namespace ulpsweep_vsmem
