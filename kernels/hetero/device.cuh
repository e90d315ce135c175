// The device's way in. One launch makes all the device's steps up to a fence, a block for each, so that they
// run together whether or not the driver would overlap two kernels.
#pragma once
#include "hetero/step.h"
#include "ulpsweep/launch.cuh"

namespace hetero {

// In pinned memory. Each word has one writer, so none needs atomics between host and device.
struct Task {
    Call call;
    volatile u64 go;
    volatile u64 gave_up;
    struct {
        volatile u64 entered, result, done;
    } lanes[MAX_RANKS];
};

struct Params {
    Task* tasks;
    u64 limit_ns;
};

constexpr u32 WARP = 32;

static_assert(sizeof(Task) == TASK_BYTES, "src/modules/hetero/fixture.rs mirrors it");
static_assert(MAX_RANKS < WARP, "a step's threads are lanes of one warp");

__device__ inline u64 now_ns() {
    u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// The library's waits take no time limit, and only a trap can end a thread from outside.
__device__ inline void watch(Task& task, const volatile u32& finished, u64 limit_ns) {
    // Time for which another process had the GPU does not count.
    constexpr u64 LONGEST_TICK_NS = 10'000'000;
    for (u64 spent = 0, then = now_ns(); finished < WARP;) {
        __nanosleep(1000);
        const u64 now = now_ns();
        spent += min(now - then, LONGEST_TICK_NS);
        then = now;
        if (spent > limit_ns) {
            task.gave_up = 1;
            __threadfence_system();
            __trap();
        }
    }
}

// The first warp works, and one thread of the second watches it.
template <class Object>
__device__ void run(const Params& p) {
    __shared__ u32 finished;
    Task& task = p.tasks[blockIdx.x];
    const u32 thread = threadIdx.x;
    if (thread == 0) finished = 0;
    __syncthreads();
    if (thread == WARP) watch(task, finished, p.limit_ns);
    if (thread >= WARP) return;
    if (thread < task.call.threads) {
        const Call call = task.call;
        while (!task.go) __nanosleep(1000);
        task.lanes[thread].entered = 1;
        __threadfence_system();
        task.lanes[thread].result = perform<Object>(call, thread);
        __threadfence_system();
        task.lanes[thread].done = 1;
        __threadfence_system();
    }
    atomicAdd(&finished, 1);
}

}  // namespace hetero

extern "C" {
__managed__ hetero::Stage hetero_variable;
}

#define HETERO_OBJECT(name, ...) ULPSWEEP_KERNEL(name, Params) { run<__VA_ARGS__>(p); }
