// Lists of types.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/core/config.hpp"

namespace weft::detail {

template <class T>
using Plain = std::remove_cvref_t<T>;

template <class... Ts>
struct List {
  static constexpr int size = sizeof...(Ts);

  template <class... Us>
  List<Ts..., Us...> operator+(List<Us...>) const {
    return {};
  }
};

template <class... Lists>
struct JoinOf {
  using type = decltype((List<>{} + ... + Lists{}));
};

template <class... Lists>
using Join = JoinOf<Lists...>::type;

template <bool Keep, class T>
using Only = std::conditional_t<Keep, List<T>, List<>>;

template <int I, class L>
struct NthOf;
template <class T, class... Ts>
struct NthOf<0, List<T, Ts...>> : std::type_identity<T> {};
template <int I, class T, class... Ts>
struct NthOf<I, List<T, Ts...>> : NthOf<I - 1, List<Ts...>> {};

template <int I, class L>
using Nth = NthOf<I, L>::type;

/// Where `T` first stands in a list.
template <class T, class... Ts>
consteval int index_in(List<Ts...>) {
  int index = 0;
  static_cast<void>(((std::same_as<T, Ts> || (++index, false)) || ...));
  return index;
}

/// The sum of the first `count` values.
template <int... Values>
consteval int sum_before(std::size_t count) {
  int sum = 0;
  [[maybe_unused]] std::size_t i = 0;
  ((sum += i++ < count ? Values : 0), ...);
  return sum;
}

template <int... Values>
inline constexpr int largest = [] {
  int result = 0;
  ((result = Values > result ? Values : result), ...);
  return result;
}();

}  // namespace weft::detail
