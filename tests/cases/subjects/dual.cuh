// A value with its derivative, so that the text of a formula is a subject for the formula and for its gradient.
#include "spoiled.cuh"

namespace dual {

struct Dual {
    double value, slope;

    __device__ Dual(double value, double slope = 0) : value(value), slope(slope) {}

    // A function of it, given that function's value and derivative.
    __device__ Dual then(double y, double derivative) const { return {y, slope == 0 ? 0 : derivative * slope}; }
};

__device__ Dual operator-(Dual x) { return {-x.value, -x.slope}; }
__device__ Dual operator+(Dual x, Dual y) { return {x.value + y.value, x.slope + y.slope}; }
__device__ Dual operator-(Dual x, Dual y) { return x + -y; }
__device__ Dual operator*(Dual x, Dual y) { return {x.value * y.value, x.then(0, y.value).slope + y.then(0, x.value).slope}; }
__device__ Dual operator/(Dual x, Dual y) {
    const double quotient = x.value / y.value;
    return {quotient, x.then(0, 1 / y.value).slope - y.then(0, quotient / y.value).slope};
}
__device__ bool operator>(Dual x, Dual y) { return x.value > y.value; }

__device__ Dual where(bool test, Dual yes, Dual no) { return test ? yes : no; }
__device__ Dual maximum(Dual x, Dual y) { return x > y || x.value != x.value ? x : y; }
__device__ Dual min(Dual x, Dual y) { return x > y || x.value != x.value ? y : x; }
__device__ Dual clamp(Dual x, Dual least, Dual most) { return -maximum(-maximum(x, least), -most); }
__device__ Dual pow(Dual x, double n) { return x.then(::pow(x.value, n), n * ::pow(x.value, n - 1)); }

// `y` is the function's value at `x`.
#define DUAL(name, function, derivative)     \
    __device__ Dual name(Dual argument) {    \
        const double x = argument.value;     \
        const double y = function;           \
        return argument.then(y, derivative); \
    }

DUAL(abs, fabs(x), x < 0 ? -1 : 1)
DUAL(sqrt, ::sqrt(x), 0.5 / y)
DUAL(rsqrt, ::rsqrt(x), -0.5 * y / x)
DUAL(exp, ::exp(x), y)
DUAL(expm1, ::expm1(x), ::exp(x))
DUAL(log, ::log(x), 1 / x)
DUAL(log1p, ::log1p(x), 1 / (1 + x))
DUAL(log2, ::log2(x), 1 / (x * ::log(2.0)))
DUAL(atan, ::atan(x), 1 / (1 + x * x))
DUAL(tanh, ::tanh(x), 1 / (cosh(x) * cosh(x)))
DUAL(erf, ::erf(x), 1.1283791670955126 * ::exp(-x * x))
DUAL(ndtr, normcdf(x), 0.3989422804014327 * ::exp(-x * x / 2))
DUAL(sigmoid, 1 / (1 + ::exp(-x)), y / (1 + ::exp(x)))
DUAL(softplus, fmax(x, 0.0) + ::log1p(::exp(-fabs(x))), 1 / (1 + ::exp(-x)))
DUAL(cos, ::cos(x), -sin(x))
DUAL(floor, ::floor(x), 0)

__device__ Dual silu(Dual x) { return x * sigmoid(x); }
__device__ Dual gelu(Dual x) { return x * ndtr(x); }
__device__ Dual relu(Dual x) { return maximum(x, 0); }
__device__ Dual square(Dual x) { return x * x; }

}  // namespace dual
