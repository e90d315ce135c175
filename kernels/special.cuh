// The built-in subject's special functions and gated units. Those whose textbook formulas cancel or underflow in
// float work in double.
#pragma once

namespace ulpsweep {

constexpr double PI = 3.14159265358979323846;
constexpr double LN_2 = 0.69314718055994530942;
constexpr double LN_10 = 2.30258509299404568402;
constexpr double SQRT_2 = 1.41421356237309504880;

// Rounds to float, but keeps below the point at which f16 or bf16 overflows if the value does.
__device__ inline float narrowed(double value) {
    const float rounded = float(value);
    const bool overflows = fabsf(rounded) == 65520.0f || fabsf(rounded) == 0x1.ffp127f;
    return overflows && fabs(value) < fabsf(rounded) ? nextafterf(rounded, 0.0f) : rounded;
}

__device__ inline float exp2m1(double x) { return narrowed(expm1(x * LN_2)); }
__device__ inline float exp10m1(double x) { return narrowed(expm1(x * LN_10)); }
__device__ inline float logit(double x) { return float(log(x / (1 - x))); }

// Each zero takes the sign that C23 gives it, whatever sign `sinpi` and `cospi` gave theirs.
__device__ inline float tanpi(float x) {
    const float sine = sinpif(x);
    return (sine == 0 ? copysignf(0.0f, x) : sine) / (cospif(x) + 0.0f);
}

__device__ inline float sinc(double x) {
    if (x == rint(x)) return x == 0 ? 1.0f : 0.0f;
    return float(sinpi(x) / (PI * x));
}

// Adding zero makes it +0 at one half.
__device__ inline float ndtri(float x) { return normcdfinvf(x) + 0.0f; }

__device__ inline float log_ndtr(double x) {
    return narrowed(x < 0 ? log(erfcx(-x / SQRT_2) / 2) - x * x / 2 : log1p(-erfc(x / SQRT_2) / 2));
}

// Reflects a negative argument, shifts a small one up, and sums the asymptotic series.
__device__ inline float digamma(double x) {
    double shifts = 0;
    if (x < 0) {
        if (x == rint(x)) return nanf("");
        shifts = PI * cospi(x) / sinpi(x);
        x = 1 - x;
    }
    for (; x < 16; x += 1) shifts += 1 / x;
    const double step = 1 / (x * x);
    const double series = step * (1.0 / 12 - step * (1.0 / 120 - step * (1.0 / 252 - step * (1.0 / 240 - step / 132))));
    return narrowed(log(x) - 0.5 / x - series - shifts);
}

// It overflows float before 100.
__device__ inline float i0(double x) { return narrowed(cyl_bessel_i0(fabs(x) > 100 ? 100.0 : x)); }

// A gate that reached 0 would make a NaN of an infinite `b`, and one that reached 1 would let a tie overflow.
__device__ inline float gated_unit(double a, double gate, double b) {
    const double factor = isinf(a) && a < 0 ? -0.0 : a * fmin(fmax(gate, 1e-200), 1 - 1e-15);
    return narrowed(factor * b);
}

__device__ inline float swiglu(double a, double b) { return gated_unit(a, 1 / (1 + exp(-a)), b); }
__device__ inline float geglu(double a, double b) { return gated_unit(a, normcdf(a), b); }
__device__ inline float xlogy(double a, double b) { return a == 0 && !isnan(b) ? 0.0f : narrowed(a * log(b)); }

__device__ inline float compound(double a, double b) {
    return a == 0 || (b == 0 && !(a < -1)) ? 1.0f : narrowed(exp(b * log1p(a)));
}

}  // namespace ulpsweep
