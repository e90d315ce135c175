// Has threads take tickets at once. src/modules/hetero/tickets.rs judges their answers.
#pragma once
#include "hetero/step.h"

namespace hetero {

// Only the low 16 bits count, since the narrowest counter wraps there.
BOTH inline u32 spread(u16 ticket) {
    const u64 product = ticket * 0x9e3779b97f4a7c15;
    return u32((product ^ product >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

struct Tickets {
    u32 digest = 0;
    u32 overtaken = 0;  // how often another thread came between two of this one's tickets in a burst
    u16 next = 0;

    BOTH void add(u64 ticket, bool first) {
        overtaken += !first && u16(ticket) != next;
        next = u16(ticket + 1);
        digest += spread(next) - spread(u16(ticket));
    }
};

#ifdef __CUDACC_RTC__
// For a thread that waits for a lock.
constexpr u32 TRIES_PER_NAP = 1;

// Lanes that begin together collide at every ticket, so a few are enough.
template <class Take>
__device__ void take_burst(const Call& c, u32, Tickets& tickets, Take take) {
    constexpr u32 EACH = 16;
    __syncwarp((1u << c.threads) - 1);
    for (u32 i = 0; i < EACH; ++i) tickets.add(take(), i == 0);
}
#else
// A host thread that slept at once would leave the lock to its holder.
constexpr u32 TRIES_PER_NAP = 256;

inline double now_seconds() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

// No fixed count makes threads overlap on a busy machine. So they go on until one has been overtaken `c.b`
// times, or the time is up; all bursts together end well before the device gives up.
template <class Take>
void take_burst(const Call& c, u32 burst, Tickets& tickets, Take take) {
    constexpr double PATIENCE_SECONDS = 1.5;
    constexpr u32 CLOCK_EVERY = 1024;
    const double deadline = now_seconds() + PATIENCE_SECONDS;
    const u64 enough = tickets.overtaken + c.b;
    for (u64 i = 0; i == 0 || (tickets.overtaken < enough && c.stage->bursts_ended < burst); ++i) {
        tickets.add(take(), i == 0);
        if (i % CLOCK_EVERY == 0 && now_seconds() > deadline) break;
    }
    c.stage->bursts_ended = burst;
}
#endif

// `ticket` takes one and answers with it. `tickets` takes `c.a` bursts, and answers with the digest above the
// count of overtakings. All threads meet before each burst: else the host would be done before the device began.
template <class Take>
BOTH u64 take_tickets(const Call& c, Take take) {
    if (Verb(c.verb) == Verb::ticket) return take();
    volatile u32* const marks = c.stage->marks;
    Tickets tickets;
    for (u32 burst = 1; burst <= c.a; ++burst) {
        marks[c.rank] = burst;
        // A host that spun here would keep taking a managed page from the device that it waits for.
        for (u32 other = 0; other < c.ranks; ++other)
            while (marks[other] < burst) nap();
        take_burst(c, burst, tickets, take);
    }
    return u64(tickets.digest) << 32 | tickets.overtaken;
}

}  // namespace hetero
