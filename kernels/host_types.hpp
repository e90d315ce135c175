// Types with CUDA's names, so that a C++ expression gives the same results with and without CUDA's headers.
// They convert exactly to float, and from any number with one rounding. As in CUDA, arithmetic on two
// 16-bit values of one type is done in float and rounded to that type. The program puts small_float.h before this,
// and a type for each format after it.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define __host__
#define __device__
#define __forceinline__ inline

namespace ulpsweep {

template <int mantissa_bits, int min_exponent>
using Half = Small<uint16_t, 16, mantissa_bits, min_exponent, Specials::Ieee>;

#define ULPSWEEP_ARITHMETIC(op)                                                             \
    template <int m, int e>                                                                 \
    Half<m, e> operator op(Half<m, e> x, Half<m, e> y) { return float(x) op float(y); }     \
    template <int m, int e>                                                                 \
    Half<m, e>& operator op##=(Half<m, e>& x, std::common_type_t<Half<m, e>> y) { return x = x op y; }
ULPSWEEP_ARITHMETIC(+)
ULPSWEEP_ARITHMETIC(-)
ULPSWEEP_ARITHMETIC(*)
ULPSWEEP_ARITHMETIC(/)
#undef ULPSWEEP_ARITHMETIC

template <int m, int e>
Half<m, e> operator+(Half<m, e> x) { return x; }

template <int m, int e>
Half<m, e> operator-(Half<m, e> x) {
    x.bits ^= x.sign;
    return x;
}

}  // namespace ulpsweep
