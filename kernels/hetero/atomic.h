#pragma once
#include <cuda/atomic>

#include "hetero/tickets.h"

namespace hetero {

// Too large to be lock-free. Every word follows from the first, so a torn value shows.
struct Large {
    u64 words[4];

    BOTH friend bool operator==(const Large& x, const Large& y) {
        return x.words[0] == y.words[0] && x.words[1] == y.words[1] && x.words[2] == y.words[2] &&
               x.words[3] == y.words[3];
    }
};

}  // namespace hetero

template <>
ULPSWEEP_INLINE hetero::Large from_bits(Bits bits) {
    return {{bits, ~bits, bits * 3, bits + 7}};
}

template <>
ULPSWEEP_INLINE Bits to_bits(hetero::Large value) {
    constexpr Bits TORN = 0x7047704770477047;
    return value == from_bits<hetero::Large>(value.words[0]) ? value.words[0] : TORN;
}

namespace hetero {

// A weak exchange may fail for no reason, and then leaves `expected` as it was.
template <class A, class T>
BOTH bool exchange_weakly(A& atom, T& expected, T desired) {
    for (const u64 asked = to_bits(expected); !atom.compare_exchange_weak(expected, desired);)
        if (to_bits(expected) != asked) return false;
    return true;
}

template <class T, class A>
BOTH u64 next_ticket(A& atom) {
    if constexpr (cuda::std::is_arithmetic_v<T>) {
        return u64(atom.fetch_add(T(1)));
    } else {
        T seen = atom.load();
        while (!atom.compare_exchange_weak(seen, from_bits<T>(to_bits(seen) + 1))) {}
        return to_bits(seen);
    }
}

template <class T, class A>
BOTH u64 apply_atomic(A& atom, const Call& c) {
    T a = from_bits<T>(c.a);
    const T b = from_bits<T>(c.b);
    if constexpr (cuda::std::is_integral_v<T>) {
        if (Verb(c.verb) == Verb::fetch_and) return to_bits<T>(atom.fetch_and(a));
        if (Verb(c.verb) == Verb::fetch_or) return to_bits<T>(atom.fetch_or(a));
        if (Verb(c.verb) == Verb::fetch_xor) return to_bits<T>(atom.fetch_xor(a));
    }
    if constexpr (cuda::std::is_arithmetic_v<T>) {
        if (Verb(c.verb) == Verb::fetch_add) return to_bits<T>(atom.fetch_add(a));
        if (Verb(c.verb) == Verb::fetch_sub) return to_bits<T>(atom.fetch_sub(a));
        if (Verb(c.verb) == Verb::fetch_min) return to_bits<T>(atom.fetch_min(a));
        if (Verb(c.verb) == Verb::fetch_max) return to_bits<T>(atom.fetch_max(a));
    }
    switch (Verb(c.verb)) {
        case Verb::is_lock_free: return atom.is_lock_free();
        case Verb::load: return to_bits<T>(atom.load());
        case Verb::store: return atom.store(a), 0;
        case Verb::exchange: return to_bits<T>(atom.exchange(a));
        case Verb::compare_exchange_strong: return atom.compare_exchange_strong(a, b) ? 1 : to_bits(a);
        case Verb::compare_exchange_weak: return exchange_weakly(atom, a, b) ? 1 : to_bits(a);
        case Verb::wait: return atom.wait(a, cuda::std::memory_order_acquire), c.stage->message;
        case Verb::notify: return atom.store(a, cuda::std::memory_order_release), atom.notify_all(), 0;
        case Verb::ticket:
        case Verb::tickets: return take_tickets(c, [&] { return next_ticket<T>(atom); });
        default: return NO_SUCH_VERB;
    }
}

template <class T>
struct Atomic {
    cuda::atomic<T, cuda::thread_scope_system> atom;

    BOTH Atomic(const Call& c) : atom(from_bits<T>(c.a)) {}
    BOTH u64 apply(const Call& c) { return apply_atomic<T>(atom, c); }
};

// The reference is itself shared: one side makes it, and the other follows it.
template <class T>
struct AtomicRef {
    static constexpr u64 NEIGHBOUR = 0x3c3c3c3c3c3c3c3c;
    alignas(8) T cells[4];
    cuda::atomic_ref<T, cuda::thread_scope_system> atom;

    BOTH AtomicRef(const Call& c) : atom(cells[1]) {
        for (u32 i = 0; i < 4; ++i) cells[i] = from_bits<T>(i == 1 ? c.a : NEIGHBOUR);
    }

    BOTH u64 apply(const Call& c) {
        if (Verb(c.verb) != Verb::changed_neighbours) return apply_atomic<T>(atom, c);
        u64 changed = 0;
        for (u32 i = 0; i < 4; ++i) changed += i != 1 && to_bits(cells[i]) != to_bits(from_bits<T>(NEIGHBOUR));
        return changed;
    }
};

}  // namespace hetero
