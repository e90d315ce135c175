// Number formats on the GPU. The functions have the names and the meanings of those in src/float/.
#pragma once
#include "ulpsweep/judge/warp.cuh"

namespace ulpsweep_judge {

enum class Direction { Nearest, Zero, Up, Down };

JUDGE_INLINE double double_of(u64 bits) { return __longlong_as_double(bits); }
JUDGE_INLINE u64 bits_of(double value) { return __double_as_longlong(value); }
JUDGE_INLINE double infinite() { return double_of(0x7ffull << 52); }
JUDGE_INLINE double not_a_number() { return double_of(0x7ff8ull << 48); }
JUDGE_INLINE double power_of_two(int exponent) { return double_of(u64(exponent + 1023) << 52); }
JUDGE_INLINE int exponent_of(double value) { return int(bits_of(value) >> 52 & 0x7ff) - 1023; }
JUDGE_INLINE bool is_negative(double value) { return bits_of(value) >> 63; }

JUDGE_INLINE double to_integer(Direction direction, double value) {
    if (direction == Direction::Nearest) return rint(value);
    if (direction == Direction::Zero) return trunc(value);
    return direction == Direction::Up ? ceil(value) : floor(value);
}

// `Row` has the constants of one row of src/float/table.rs, and `Row::Bits` is an unsigned type that holds a pattern.
template <class Row>
struct Format : Row {
    using Bits = typename Row::Bits;
    static constexpr Bits sign_bit = Bits(!Row::is_scale) << (Row::bits - 1);
    static constexpr Bits magnitude_mask = Row::is_scale ? (Bits(1) << (Row::bits - 1) << 1) - 1 : sign_bit - 1;
    static constexpr bool has_several_nans = Row::has_nan && Row::has_negative_zero;

    static JUDGE_INLINE Bits magnitude(Bits bits) { return bits & magnitude_mask; }
    static JUDGE_INLINE bool is_stray(Bits bits) { return 8 > Row::bits && bits > (sign_bit | magnitude_mask); }

    static JUDGE_INLINE bool is_nan(Bits bits) {
        return has_several_nans ? magnitude(bits) > Row::max_number : Row::has_nan && bits == Row::nan;
    }

    static JUDGE_INLINE bool is_zero(Bits bits) {
        return Row::is_float && !Row::is_scale && (bits == 0 || (Row::has_negative_zero && bits == sign_bit));
    }

    static JUDGE_INLINE bool is_finite(Bits bits) {
        return has_several_nans ? magnitude(bits) < Row::infinity : !is_nan(bits) && !is_stray(bits);
    }

    static JUDGE_INLINE bool is_infinite(Bits bits) { return has_several_nans && !is_finite(bits) && !is_nan(bits); }
    static JUDGE_INLINE bool is_signalling(Bits bits) { return is_nan(bits) && (bits & (Row::nan ^ Row::infinity)) == 0; }
    static JUDGE_INLINE Bits canonical(Bits bits) { return is_nan(bits) ? Row::nan : bits; }

    static JUDGE_INLINE bool is_subnormal(Bits bits) {
        return Row::is_float && magnitude(bits) != 0 && magnitude(bits) >> Row::mantissa_bits == 0;
    }

    // The value of an f16, a bf16 or an f32. A NaN may lose its sign.
    static JUDGE_INLINE float widen(Bits bits) {
        if (Row::bits == 32) return __uint_as_float(bits);
        if (Row::mantissa_bits == 7) return __uint_as_float(u32(bits) << 16);
        return from_f16(bits);
    }

    // The nearest f16, bf16 or f32.
    static JUDGE_INLINE Bits narrow(float value) { return value != value ? Row::nan : narrow_number(value); }

    static JUDGE_INLINE Bits narrow_number(float value) {
        if (Row::bits == 32) return __float_as_uint(value);
        return Row::mantissa_bits == 7 ? to_bf16(value) : to_f16(value);
    }

    static JUDGE_INLINE double decode(Bits bits) {
        if (!Row::is_float) return Row::is_signed ? (long long)(bits ^ sign_bit) - (long long)sign_bit : (long long)bits;
        if (Row::bits == 64) return double_of(bits);
        if (Row::bits == 32) return __uint_as_float(bits);
        if (Row::bits == 16) return widen(bits);
        if (Row::is_scale && !is_nan(bits)) return power_of_two(Row::min_exponent + int(bits));
        const int binade = max(int(magnitude(bits) >> Row::mantissa_bits) - 1, 0);
        const int significand = magnitude(bits) - (Bits(binade) << Row::mantissa_bits);
        const double finite = significand * power_of_two(Row::min_exponent + binade - Row::mantissa_bits);
        const double size = is_finite(bits) ? finite : is_infinite(bits) ? infinite() : double_of(~0ull);
        return bits & sign_bit ? -size : size;
    }

    // This serves float formats of up to 16 bits, and f32 to nearest.
    static JUDGE_INLINE Bits round_by(Direction direction, bool saturate, double value) {
        if (Row::bits == 32) return narrow(float(value));
        if (value != value) return Row::nan;
        if (Row::is_scale) value = fmax(fabs(value), power_of_two(Row::min_exponent));
        const int exponent = min(max(exponent_of(value), Row::min_exponent), Row::max_exponent + 1);
        const double significand = fabs(to_integer(direction, value * power_of_two(Row::mantissa_bits - exponent)));
        const Bits binade_offset = Bits(exponent - Row::min_exponent) << Row::mantissa_bits;
        const Bits size = binade_offset + u32(fmin(significand, 65536.0)) - Row::is_scale;
        const Bits sign = is_negative(value) && (Row::has_negative_zero || size != 0) ? sign_bit : 0;
        if (size < Row::infinity) return sign | size;
        const Direction inward = is_negative(value) ? Direction::Up : Direction::Down;
        const bool is_toward_zero = direction == Direction::Zero || direction == inward;
        if (saturate || !Row::has_nan || (is_toward_zero && fabs(value) < infinite())) return sign | (Row::infinity - 1);
        return canonical(sign | Row::infinity);
    }

    // Whether `Format::open_answers` has these bits for a value. A NaN's sign is given apart, since it may have been lost.
    static JUDGE_INLINE bool is_open_answer(Bits bits, bool saturate, double value, bool has_sign_bit, bool zero_any) {
        if (Row::is_scale && fabs(value) == infinite()) return is_nan(bits) || bits == Row::max_number;
        if (Row::is_scale) return value <= 0 && is_nan(bits);
        if (Row::has_nan && !Row::has_negative_zero) return saturate && fabs(value) == infinite() && is_nan(bits);
        return Row::is_float && !Row::has_nan && value != value && (bits == sign_bit || (bits == 0 && (has_sign_bit || zero_any)));
    }

    static JUDGE_INLINE u32 steps(Bits x, Bits y) {
        if (!Row::is_float && Row::is_signed) return max(x ^ sign_bit, y ^ sign_bit) - min(x ^ sign_bit, y ^ sign_bit);
        return Row::is_float && !is_stray(x | y) && (x ^ y) & sign_bit ? magnitude(x) + magnitude(y) : max(x, y) - min(x, y);
    }

    // How many of the format's steps at `truth` make 1.
    static JUDGE_INLINE double ulps_per_unit(double truth) {
        return power_of_two(Row::mantissa_bits - min(max(exponent_of(truth), Row::min_exponent), Row::max_exponent));
    }

    // A number that two patterns share just when they share a `Binade`. It is under 2^10 for a float of up to 32 bits, and
    // under 2^13 for any.
    static JUDGE_INLINE u32 binade(Bits bits) {
        const u32 sign = (Row::is_float || Row::is_signed) && (bits & sign_bit) != 0;
        if (!Row::is_float) return (32 - __clz(u32(fabs(decode(bits))))) << 1 | sign;
        const u32 field = magnitude(bits) >> Row::mantissa_bits;
        // The subnormals of f64 share one.
        const u32 if_subnormal = Row::bits == 64 ? magnitude(bits) != 0 : 32 - __clz(u32(magnitude(bits)));
        return (field == 0 ? if_subnormal : Row::mantissa_bits + field + is_nan(bits)) << 1 | sign;
    }
};

}  // namespace ulpsweep_judge
