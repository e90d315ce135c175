// <cstdint> and <climits>.
//
// The 64-bit types are `long long`, as libcu++ and cooperative groups declare them under NVRTC. With nvcc they are `long`.
#pragma once

#define ULPSWEEP_INTEGER_NAMES(name, Signed)   \
    using name = signed Signed;                \
    using u##name = unsigned Signed;           \
    namespace std {                            \
    using ::name;                              \
    using ::u##name;                           \
    }
ULPSWEEP_INTEGER_NAMES(int8_t, char)
ULPSWEEP_INTEGER_NAMES(int16_t, short)
ULPSWEEP_INTEGER_NAMES(int32_t, int)
ULPSWEEP_INTEGER_NAMES(int64_t, long long)
ULPSWEEP_INTEGER_NAMES(int_least8_t, char)
ULPSWEEP_INTEGER_NAMES(int_least16_t, short)
ULPSWEEP_INTEGER_NAMES(int_least32_t, int)
ULPSWEEP_INTEGER_NAMES(int_least64_t, long long)
ULPSWEEP_INTEGER_NAMES(intptr_t, long long)
ULPSWEEP_INTEGER_NAMES(intmax_t, long long)
#undef ULPSWEEP_INTEGER_NAMES

using uint = unsigned;
using ushort = unsigned short;

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xffffffffffffffffUL
#define LLONG_MAX 0x7fffffffffffffffLL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 0xffffffffffffffffULL
#define SIZE_MAX ULONG_MAX

#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX

#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL

// Calls a macro with each of the language's integer types but bool.
#define ULPSWEEP_EACH_INTEGER(each)                                                                           \
    each(char) each(signed char) each(unsigned char) each(short) each(unsigned short) each(int) each(unsigned) \
    each(long) each(unsigned long) each(long long) each(unsigned long long)

namespace ulpsweep_standard {

template <class T> constexpr bool is_integer = false;
#define ULPSWEEP_IS_INTEGER(T) template <> constexpr bool is_integer<T> = true;
ULPSWEEP_EACH_INTEGER(ULPSWEEP_IS_INTEGER)
ULPSWEEP_IS_INTEGER(bool)
#undef ULPSWEEP_IS_INTEGER

}  // namespace ulpsweep_standard
