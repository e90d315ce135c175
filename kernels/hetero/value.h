// Types that hold values. Their elements differ in size and alignment, so that the sides must agree on padding.
#pragma once
#include <cuda/std/tuple>
#include <cuda/std/utility>

// An early libcu++ lacks these two, which must not keep the other types from compiling.
#if __has_include(<cuda/std/optional>)
#include <cuda/std/optional>
#endif
#if __has_include(<cuda/std/variant>)
#include <cuda/std/variant>
#endif

#include "hetero/step.h"

namespace hetero {

BOTH inline u64 number(const Tracked& tracked) { return tracked.value; }
BOTH inline u64 number(double value) { return u64(value); }

// `Kind::make` gives a value from a call's arguments, and `Kind::read` a number that shows all of a value.
template <class Kind>
struct Value {
    typename Kind::Type value;

    BOTH Value(const Call& c) : value(Kind::make(c)) {}

    BOTH u64 apply(const Call& c) {
        switch (Verb(c.verb)) {
            case Verb::load: return Kind::read(value);
            case Verb::store: return value = Kind::make(c), 0;
            case Verb::set: return Kind::set(value, c), 0;
            case Verb::copy: return Kind::read(typename Kind::Type(value));
            case Verb::swap: {
                auto other = Kind::make(c);
                value.swap(other);
                return Kind::read(other);
            }
            default: return NO_SUCH_VERB;
        }
    }
};

// Element i is byte i of `c.a`. `set` changes element `c.a` to `c.b`.
struct Pair {
    using Type = cuda::std::pair<u8, Tracked>;

    BOTH static Type make(const Call& c) { return {u8(c.a), Tracked(c.stage, u8(c.a >> 8))}; }
    BOTH static u64 read(const Type& pair) { return pair.first | number(pair.second) << 8; }
    BOTH static void set(Type& pair, const Call& c) {
        if (c.a == 0) pair.first = u8(c.b);
        if (c.a == 1) pair.second.value = c.b;
    }
};

// As for `Pair`. The empty element is one that compilers may lay out in different ways.
struct Tuple {
    struct Empty {};
    using Type = cuda::std::tuple<u8, Tracked, u16, double, Empty>;

    BOTH static Type make(const Call& c) {
        return Type(u8(c.a), Tracked(c.stage, u8(c.a >> 8)), u16(u8(c.a >> 16)), double(u8(c.a >> 24)), Empty{});
    }
    BOTH static u64 read(const Type& tuple) {
        using cuda::std::get;
        return get<0>(tuple) | number(get<1>(tuple)) << 8 | u64(get<2>(tuple)) << 16 | number(get<3>(tuple)) << 24;
    }
    BOTH static void set(Type& tuple, const Call& c) {
        using cuda::std::get;
        if (c.a == 0) get<0>(tuple) = u8(c.b);
        if (c.a == 1) get<1>(tuple).value = c.b;
        if (c.a == 2) get<2>(tuple) = u16(c.b);
        if (c.a == 3) get<3>(tuple) = double(c.b);
    }
};

#if __has_include(<cuda/std/optional>)
// Empty if `c.a` is 0, and else holding `c.b`. It reads as `c.a << 8 | c.b`.
struct Optional {
    using Type = cuda::std::optional<Tracked>;

    BOTH static Type make(const Call& c) {
        Type made;
        return set(made, c), made;
    }
    BOTH static u64 read(const Type& maybe) { return maybe.has_value() ? 1 << 8 | number(*maybe) : 0; }
    BOTH static void set(Type& maybe, const Call& c) { c.a ? void(maybe.emplace(c.stage, c.b)) : maybe.reset(); }
};
#endif

#if __has_include(<cuda/std/variant>)
// Alternative `c.a`, holding `c.b`. It reads as `c.a << 8 | c.b`.
struct Variant {
    using Type = cuda::std::variant<double, Tracked, u8>;
    struct Number {
        template <class T>
        BOTH u64 operator()(const T& held) const { return number(held); }
    };

    BOTH static Type make(const Call& c) {
        Type made;
        return set(made, c), made;
    }
    BOTH static u64 read(const Type& choice) { return choice.index() << 8 | cuda::std::visit(Number{}, choice); }
    BOTH static void set(Type& choice, const Call& c) {
        if (c.a == 0) choice.emplace<0>(double(c.b));
        if (c.a == 1) choice.emplace<1>(c.stage, c.b);
        if (c.a == 2) choice.emplace<2>(u8(c.b));
    }
};
#endif

}  // namespace hetero
