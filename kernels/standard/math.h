// <cmath> and <cfloat>. The functions are NVRTC's own, so the code is what nvcc makes of the same call.
#pragma once

#include "ulpsweep/standard/integers.h"

namespace ulpsweep_standard {

// NVRTC has no other way to spell these as constants, and warns of the division by zero. It folds 0 / 0 to a NaN whose
// sign is set, and C's NAN has none.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 39, 222
constexpr float infinity = 1.0f / 0.0f;
constexpr float not_a_number = -(0.0f / 0.0f);
#pragma nv_diagnostic pop

template <class T> constexpr bool is_float = false;
template <> constexpr bool is_float<float> = true;
template <> constexpr bool is_float<double> = true;

template <bool> struct Only {};
template <> struct Only<true> { using type = int; };

// C++ computes in double where the arguments are numbers, and are not all of one floating type.
template <class A, class B, class C> constexpr bool is_uniform = false;
template <class A> constexpr bool is_uniform<A, A, A> = is_float<A>;
template <class T> constexpr bool is_number = is_integer<T> || is_float<T>;
template <class A, class B = A, class C = A>
using IfMixed = typename Only<is_number<A> && is_number<B> && is_number<C> && !is_uniform<A, B, C>>::type;

}  // namespace ulpsweep_standard

#define INFINITY (+::ulpsweep_standard::infinity)
#define NAN (+::ulpsweep_standard::not_a_number)
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_EPSILON 1.1920928955078125e-7f
#define FLT_TRUE_MIN 1.4012984643248171e-45f
#define FLT_MIN 1.1754943508222875e-38f
#define FLT_MAX 3.4028234663852886e+38f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_EPSILON 2.2204460492503131e-16
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4

template <class T, typename ulpsweep_standard::Only<ulpsweep_standard::is_float<T>>::type = 0>
int fpclassify(T x) {
    const T least_normal = sizeof(T) == sizeof(float) ? FLT_MIN : DBL_MIN;
    if (isnan(x)) return FP_NAN;
    if (isinf(x)) return FP_INFINITE;
    return x == 0 ? FP_ZERO : fabs(x) < least_normal ? FP_SUBNORMAL : FP_NORMAL;
}

template <class T, typename ulpsweep_standard::Only<ulpsweep_standard::is_float<T>>::type = 0>
bool isnormal(T x) {
    return fpclassify(x) == FP_NORMAL;
}

// Each of these puts a function into `std`. Those with a count give it the overload for mixed arguments.
#define ULPSWEEP_IN_STD(name) namespace std { using ::name; }
#define ULPSWEEP_AS_IT_IS(name) ULPSWEEP_IN_STD(name) ULPSWEEP_IN_STD(name##f)
#define ULPSWEEP_MIXED(name)                              \
    template <class A, ulpsweep_standard::IfMixed<A> = 0> \
    auto name(A a) { return name(double(a)); }
#define ULPSWEEP_TEST(name) ULPSWEEP_MIXED(name) ULPSWEEP_IN_STD(name)
#define ULPSWEEP_1(name) ULPSWEEP_MIXED(name) ULPSWEEP_AS_IT_IS(name)
#define ULPSWEEP_2(name)                                              \
    template <class A, class B, ulpsweep_standard::IfMixed<A, B> = 0> \
    double name(A a, B b) { return name(double(a), double(b)); }      \
    ULPSWEEP_AS_IT_IS(name)

ULPSWEEP_1(exp) ULPSWEEP_1(exp2) ULPSWEEP_1(expm1) ULPSWEEP_1(sqrt) ULPSWEEP_1(cbrt) ULPSWEEP_1(fabs)
ULPSWEEP_1(log) ULPSWEEP_1(log2) ULPSWEEP_1(log10) ULPSWEEP_1(log1p) ULPSWEEP_1(logb) ULPSWEEP_1(ilogb)
ULPSWEEP_1(sin) ULPSWEEP_1(cos) ULPSWEEP_1(tan) ULPSWEEP_1(asin) ULPSWEEP_1(acos) ULPSWEEP_1(atan)
ULPSWEEP_1(sinh) ULPSWEEP_1(cosh) ULPSWEEP_1(tanh) ULPSWEEP_1(asinh) ULPSWEEP_1(acosh) ULPSWEEP_1(atanh)
ULPSWEEP_1(erf) ULPSWEEP_1(erfc) ULPSWEEP_1(tgamma) ULPSWEEP_1(lgamma)
ULPSWEEP_1(ceil) ULPSWEEP_1(floor) ULPSWEEP_1(trunc) ULPSWEEP_1(round) ULPSWEEP_1(rint) ULPSWEEP_1(nearbyint)
ULPSWEEP_1(lround) ULPSWEEP_1(llround) ULPSWEEP_1(lrint) ULPSWEEP_1(llrint)
ULPSWEEP_2(atan2) ULPSWEEP_2(hypot) ULPSWEEP_2(fmod) ULPSWEEP_2(remainder)
ULPSWEEP_2(fmin) ULPSWEEP_2(fmax) ULPSWEEP_2(fdim) ULPSWEEP_2(copysign) ULPSWEEP_2(nextafter)
ULPSWEEP_TEST(isnan) ULPSWEEP_TEST(isinf) ULPSWEEP_TEST(isfinite) ULPSWEEP_TEST(signbit)

template <class A, class B, class C, ulpsweep_standard::IfMixed<A, B, C> = 0>
double fma(A a, B b, C c) {
    return fma(double(a), double(b), double(c));
}

// NVRTC's `pow` of an int multiplies in the operand's type, where the standard's computes in double. So `std` leaves that out.
namespace ulpsweep_standard {
template <class A, class B, IfMixed<A, B> = 0> double pow(A a, B b) { return ::pow(double(a), double(b)); }
}
using ulpsweep_standard::pow;
namespace std {
using ::powf;
using ulpsweep_standard::pow;
template <int = 0> float pow(float a, float b) { return ::pow(a, b); }
template <int = 0> double pow(double a, double b) { return ::pow(a, b); }
}  // namespace std

ULPSWEEP_AS_IT_IS(fma) ULPSWEEP_AS_IT_IS(frexp) ULPSWEEP_AS_IT_IS(ldexp) ULPSWEEP_AS_IT_IS(modf)
ULPSWEEP_AS_IT_IS(scalbn) ULPSWEEP_AS_IT_IS(scalbln) ULPSWEEP_AS_IT_IS(remquo) ULPSWEEP_AS_IT_IS(nan)
ULPSWEEP_IN_STD(abs) ULPSWEEP_IN_STD(labs) ULPSWEEP_IN_STD(llabs) ULPSWEEP_IN_STD(fpclassify) ULPSWEEP_IN_STD(isnormal)

#undef ULPSWEEP_IN_STD
#undef ULPSWEEP_AS_IT_IS
#undef ULPSWEEP_MIXED
#undef ULPSWEEP_TEST
#undef ULPSWEEP_1
#undef ULPSWEEP_2
