// What both sides share: the memory that holds an object, and how one thread makes one call on it.
// NVRTC compiles this for the device, and the system's C++ compiler for the host.
#pragma once

#include "ulpsweep/bits.h"

#ifdef __CUDACC_RTC__
#define BOTH __device__
#else
#define BOTH
#include <new>
#include <time.h>
#endif

// Made from the Rust side: `enum class Verb`, MAX_RANKS and the sizes in bytes.
#include "hetero/verbs.h"

namespace hetero {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

// No step wants this answer.
constexpr u64 NO_SUCH_VERB = 0xbadbadbadbadbad0;

// The memory under test. Nothing but the object is atomic, so the rest is only as safe as the object makes it.
struct Stage {
    u64 alive;  // `Tracked` values constructed, less those destroyed
    u64 message;
    u64 counter;
    volatile u64 bursts_ended;  // by the host, in `take_tickets`
    u64 unused[4];
    u32 marks[MAX_RANKS];
    alignas(64) u8 object[OBJECT_BYTES];
};

struct Call {
    Stage* stage;
    u64 verb, a, b;
    u64 message;  // unless it is 0, the step's first thread writes it to the stage before the call
    u64 rank;     // this thread's number among the `ranks` threads of all steps up to the fence
    u64 ranks;
    u64 threads;  // of this step
};

static_assert(sizeof(Stage) == STAGE_BYTES && sizeof(Call) == CALL_BYTES, "src/modules/hetero/fixture.rs mirrors these");

// Shows whether its destructor ran, even after its own bytes are dead.
class Tracked {
    Stage* stage;

public:
    u64 value;

    BOTH Tracked(Stage* stage, u64 value) : stage(stage), value(value) { ++stage->alive; }
    BOTH Tracked(const Tracked& other) : Tracked(other.stage, other.value) {}
    Tracked& operator=(const Tracked&) = default;
    BOTH ~Tracked() { --stage->alive; }
};

BOTH inline void nap() {
#ifdef __CUDACC_RTC__
    __nanosleep(10'000);
#else
    const timespec time{0, 10'000};
    nanosleep(&time, nullptr);
#endif
}

// `Object` has a constructor from a `Call`, and `u64 apply(const Call&)`.
template <class Object>
BOTH u64 perform(Call c, u32 thread) {
    struct Held {
        Object object;
        Tracked witness;
        BOTH Held(const Call& c) : object(c), witness(c.stage, 0) {}
    };
    static_assert(sizeof(Held) <= OBJECT_BYTES && alignof(Held) <= 64, "the object does not fit on the stage");
    Held* const held = reinterpret_cast<Held*>(c.stage->object);

    if (thread == 0 && c.message != 0) c.stage->message = c.message;
    c.rank += thread;
    switch (Verb(c.verb)) {
        case Verb::size: return sizeof(Object);
        case Verb::alignment: return alignof(Object);
        case Verb::footprint: return sizeof(Held);
        case Verb::construct: return new (held) Held(c), 0;
        case Verb::destroy: return held->~Held(), 0;
        case Verb::alive: return c.stage->alive;
        case Verb::counter: return c.stage->counter;
        default: return held->object.apply(c);
    }
}

}  // namespace hetero
