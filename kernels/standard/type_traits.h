// The common part of <type_traits>.
#pragma once

#include "ulpsweep/standard/prelude.h"

namespace std {

template <class T, T constant>
struct integral_constant {
    using value_type = T;
    using type = integral_constant;
    static constexpr T value = constant;
    constexpr operator T() const { return constant; }
    constexpr T operator()() const { return constant; }
};
template <bool value> using bool_constant = integral_constant<bool, value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class T> T&& declval() noexcept;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool test, class T = void> using enable_if_t = typename enable_if<test, T>::type;

template <bool, class Yes, class No> struct conditional { using type = Yes; };
template <class Yes, class No> struct conditional<false, Yes, No> { using type = No; };
template <bool test, class Yes, class No> using conditional_t = typename conditional<test, Yes, No>::type;

// Declares a trait that gives `Result` for a type of the form `Pattern`, and leaves any other alone.
#define ULPSWEEP_CHANGE(name, Pattern, Result)                           \
    template <class T> struct name { using type = T; };                  \
    template <class T> struct name<Pattern> { using type = Result; };    \
    template <class T> using name##_t = typename name<T>::type;
ULPSWEEP_CHANGE(remove_const, const T, T)
ULPSWEEP_CHANGE(remove_volatile, volatile T, T)
ULPSWEEP_CHANGE(remove_reference, T&, T)
ULPSWEEP_CHANGE(remove_pointer, T*, T)
#undef ULPSWEEP_CHANGE
template <class T> struct remove_reference<T&&> { using type = T; };
template <class T> struct remove_pointer<T* const> { using type = T; };

template <class T> struct remove_cv : remove_const<remove_volatile_t<T>> {};
template <class T> using remove_cv_t = typename remove_cv<T>::type;
template <class T> struct remove_cvref : remove_cv<remove_reference_t<T>> {};
template <class T> using remove_cvref_t = typename remove_cvref<T>::type;

// An argument that is passed by value decays.
template <class T> T ulpsweep_by_value(T);
template <class T> struct decay { using type = decltype(ulpsweep_by_value(declval<T>())); };
template <> struct decay<void> { using type = void; };
template <class T> using decay_t = typename decay<T>::type;

template <class...> struct common_type;
template <class... T> using common_type_t = typename common_type<T...>::type;
template <class T> struct common_type<T> : decay<T> {};
template <class A, class B, class... Rest>
struct common_type<A, B, Rest...> : common_type<decltype(true ? declval<A>() : declval<B>()), Rest...> {};

#define ULPSWEEP_RELATION(name, ...)                                         \
    template <class A, class B> struct name : bool_constant<__VA_ARGS__> {}; \
    template <class A, class B> constexpr bool name##_v = name<A, B>::value;
ULPSWEEP_RELATION(is_same, false)
template <class T> struct is_same<T, T> : true_type {};
ULPSWEEP_RELATION(is_base_of, __is_base_of(A, B))
ULPSWEEP_RELATION(is_convertible, __is_convertible_to(A, B))
#undef ULPSWEEP_RELATION

#define ULPSWEEP_TEST(name, ...)                                    \
    template <class T> struct name : bool_constant<__VA_ARGS__> {}; \
    template <class T> constexpr bool name##_v = name<T>::value;
ULPSWEEP_TEST(is_void, is_same_v<remove_cv_t<T>, void>)
ULPSWEEP_TEST(is_const, !is_same_v<remove_const_t<T>, T>)
ULPSWEEP_TEST(is_reference, !is_same_v<remove_reference_t<T>, T>)
ULPSWEEP_TEST(is_pointer, !is_same_v<remove_pointer_t<remove_cv_t<T>>, remove_cv_t<T>>)
ULPSWEEP_TEST(is_integral, ulpsweep_standard::is_integer<remove_cv_t<T>>)
ULPSWEEP_TEST(is_floating_point, ulpsweep_standard::is_float<remove_cv_t<T>>)
ULPSWEEP_TEST(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
ULPSWEEP_TEST(is_signed, conditional_t<is_arithmetic_v<T>, T, unsigned>(-1) < 0)
ULPSWEEP_TEST(is_unsigned, is_arithmetic_v<T> && !is_signed_v<T>)
ULPSWEEP_TEST(is_class, __is_class(T))
ULPSWEEP_TEST(is_enum, __is_enum(T))
ULPSWEEP_TEST(is_empty, __is_empty(T))
ULPSWEEP_TEST(is_standard_layout, __is_standard_layout(T))
ULPSWEEP_TEST(is_trivially_copyable, __is_trivially_copyable(T))
#undef ULPSWEEP_TEST

template <class T> struct make_signed;
template <class T> struct make_unsigned;
#define ULPSWEEP_SIGNS(T)                                                         \
    template <> struct make_signed<signed T> { using type = signed T; };          \
    template <> struct make_signed<unsigned T> { using type = signed T; };        \
    template <> struct make_unsigned<signed T> { using type = unsigned T; };      \
    template <> struct make_unsigned<unsigned T> { using type = unsigned T; };
ULPSWEEP_SIGNS(char) ULPSWEEP_SIGNS(short) ULPSWEEP_SIGNS(int) ULPSWEEP_SIGNS(long) ULPSWEEP_SIGNS(long long)
#undef ULPSWEEP_SIGNS
template <class T> using make_signed_t = typename make_signed<T>::type;
template <class T> using make_unsigned_t = typename make_unsigned<T>::type;

template <class T> struct underlying_type { using type = __underlying_type(T); };
template <class T> using underlying_type_t = typename underlying_type<T>::type;

}  // namespace std
