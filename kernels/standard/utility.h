// What device code uses of <algorithm>, <array>, <bit> and <utility>. NVRTC has `move`, `forward` and `initializer_list`.
#pragma once

#include "ulpsweep/standard/limits.h"

namespace std {

// Each comparison is the standard's, which decides what becomes of a NaN and of a zero's sign.
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }

template <class T>
constexpr const T& clamp(const T& value, const T& low, const T& high) {
    return std::min(std::max(value, low), high);
}

template <class T>
constexpr T min(initializer_list<T> values) {
    T least = *values.begin();
    for (const T& value : values) least = std::min(least, value);
    return least;
}

template <class T>
constexpr T max(initializer_list<T> values) {
    T greatest = *values.begin();
    for (const T& value : values) greatest = std::max(greatest, value);
    return greatest;
}

template <class T>
constexpr void swap(T& a, T& b) {
    T first = static_cast<T&&>(a);
    a = static_cast<T&&>(b);
    b = static_cast<T&&>(first);
}

template <class To, class From>
To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From), "the sizes must agree");
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

template <class First, class Second>
struct pair {
    First first{};
    Second second{};
    pair() = default;
    constexpr pair(const First& first, const Second& second) : first(first), second(second) {}
};

template <class First, class Second>
constexpr pair<First, Second> make_pair(First first, Second second) {
    return {first, second};
}

template <class T, size_t count>
struct array {
    using value_type = T;
    T elements[count];
    constexpr size_t size() const { return count; }
    constexpr T& operator[](size_t index) { return elements[index]; }
    constexpr const T& operator[](size_t index) const { return elements[index]; }
    constexpr T* data() { return elements; }
    constexpr const T* data() const { return elements; }
    constexpr T* begin() { return elements; }
    constexpr const T* begin() const { return elements; }
    constexpr T* end() { return elements + count; }
    constexpr const T* end() const { return elements + count; }
};

}  // namespace std
