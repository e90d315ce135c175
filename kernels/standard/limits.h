// <limits>. As with nvcc, a type such as __half has no limits of its own, and each of its values is zero.
#pragma once

#include "ulpsweep/standard/type_traits.h"

namespace ulpsweep_standard {

template <class T>
struct NoLimits {
    static constexpr bool is_specialized = false, is_signed = false, is_integer = false, is_exact = false;
    static constexpr bool is_iec559 = false, has_infinity = false, has_quiet_NaN = false;
    static constexpr int radix = 0, digits = 0, digits10 = 0, min_exponent = 0, max_exponent = 0;
    static constexpr T min() noexcept { return T(); }
    static constexpr T max() noexcept { return T(); }
    static constexpr T lowest() noexcept { return T(); }
    static constexpr T epsilon() noexcept { return T(); }
    static constexpr T denorm_min() noexcept { return T(); }
    static constexpr T infinity() noexcept { return T(); }
    static constexpr T quiet_NaN() noexcept { return T(); }
};

template <class T>
struct IntegerLimits : NoLimits<T> {
    static constexpr bool is_specialized = true, is_signed = std::is_signed_v<T>, is_integer = true, is_exact = true;
    static constexpr int radix = 2, digits = std::is_same_v<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
    static constexpr int digits10 = digits * 3 / 10;
    static constexpr T max() noexcept { return T(~0ull >> (64 - digits)); }
    static constexpr T min() noexcept { return is_signed ? T(-max() - 1) : T(); }
    static constexpr T lowest() noexcept { return min(); }
};

}  // namespace ulpsweep_standard

namespace std {

template <class T> struct numeric_limits : ulpsweep_standard::NoLimits<T> {};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
template <class T> struct numeric_limits<volatile T> : numeric_limits<T> {};
template <class T> struct numeric_limits<const volatile T> : numeric_limits<T> {};

#define ULPSWEEP_LIMITS(T) template <> struct numeric_limits<T> : ulpsweep_standard::IntegerLimits<T> {};
ULPSWEEP_EACH_INTEGER(ULPSWEEP_LIMITS)
ULPSWEEP_LIMITS(bool)
#undef ULPSWEEP_LIMITS

#define ULPSWEEP_LIMITS(T, NAME)                                                                             \
    template <>                                                                                              \
    struct numeric_limits<T> {                                                                               \
        static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false; \
        static constexpr bool is_iec559 = true, has_infinity = true, has_quiet_NaN = true;                   \
        static constexpr int radix = 2, digits = NAME##_MANT_DIG, digits10 = NAME##_DIG;                     \
        static constexpr int min_exponent = NAME##_MIN_EXP, max_exponent = NAME##_MAX_EXP;                   \
        static constexpr T min() noexcept { return NAME##_MIN; }                                             \
        static constexpr T max() noexcept { return NAME##_MAX; }                                             \
        static constexpr T lowest() noexcept { return -NAME##_MAX; }                                         \
        static constexpr T epsilon() noexcept { return NAME##_EPSILON; }                                     \
        static constexpr T denorm_min() noexcept { return NAME##_TRUE_MIN; }                                 \
        static constexpr T infinity() noexcept { return ulpsweep_standard::infinity; }                       \
        static constexpr T quiet_NaN() noexcept { return ulpsweep_standard::not_a_number; }                  \
    };
ULPSWEEP_LIMITS(float, FLT)
ULPSWEEP_LIMITS(double, DBL)
#undef ULPSWEEP_LIMITS

}  // namespace std
