// The tests' oracle: NumPy's rules as plain loops in double, sharing no code with the library.
//
// The functions are spelled like weft's and found by argument-dependent lookup, so one generic lambda gives both the
// statement under test and its expected value.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace ref {

using Sizes = std::vector<std::int64_t>;
using Values = std::vector<double>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline std::int64_t count(const Sizes& sizes) {
  std::int64_t product = 1;
  for (const auto size : sizes) product *= size;
  return product;
}

/// Row-major values with a shape. A number converts to one of rank 0.
struct Array {
  Sizes sizes;
  Values values;

  Array(double scalar) : values{scalar} {}
  // Not inlined: GCC 13 would warn, wrongly, about copying a shape of one size.
  // NOLINTNEXTLINE(modernize-pass-by-value)
  [[gnu::noinline]] Array(const Sizes& shape, double value) : sizes(shape), values(count(sizes), value) {}

  int rank() const { return static_cast<int>(sizes.size()); }
  int axis(int position) const { return position < 0 ? position + rank() : position; }
  std::int64_t size(int position) const { return sizes[axis(position)]; }
};

/// The strides of packed `sizes` when broadcast to `rank` axes.
inline Sizes strides_of(const Sizes& sizes, std::size_t rank) {
  Sizes strides(rank, 0);
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= sizes.size(); ++back) {
    const auto size = sizes[sizes.size() - back];
    strides[rank - back] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return strides;
}

/// Calls `visit(position, offset)` for each element of `sizes`, in row-major order.
template <class Visit>
void walk(const Sizes& sizes, const Sizes& strides, Visit visit) {
  const auto total = count(sizes);
  const auto columns = sizes.empty() ? 1 : sizes.back();
  const auto step = sizes.empty() ? 0 : strides.back();
  Sizes index(sizes.size(), 0);
  std::int64_t row = 0;
  for (std::int64_t position = 0; position < total; position += columns) {
    for (std::int64_t column = 0; column < columns; ++column) visit(position + column, row + column * step);
    for (int axis = static_cast<int>(sizes.size()) - 2; axis >= 0; --axis) {
      row += strides[axis];
      if (++index[axis] < sizes[axis]) break;
      row -= strides[axis] * sizes[axis];
      index[axis] = 0;
    }
  }
}

inline Array gather(const Array& x, const Sizes& sizes, const Sizes& strides, std::int64_t start = 0) {
  Array out(sizes, 0);
  walk(sizes, strides, [&](auto position, auto offset) { out.values[position] = x.values[start + offset]; });
  return out;
}

inline Array broadcast(const Array& x, const Sizes& sizes) {
  return gather(x, sizes, strides_of(x.sizes, sizes.size()));
}

template <class Function>
Array map(Array x, Function function) {
  for (auto& value : x.values) value = function(value);
  return x;
}

template <class Function>
Array zip(Array a, const Array& b, Function function) {
  Sizes sizes = a.sizes;
  if (b.rank() > a.rank()) sizes.insert(sizes.begin(), b.rank() - a.rank(), 1);
  for (int back = 1; back <= b.rank(); ++back) {
    if (b.size(-back) != 1) sizes[sizes.size() - back] = b.size(-back);
  }
  if (sizes != a.sizes) a = broadcast(a, sizes);
  walk(sizes, strides_of(b.sizes, sizes.size()),
       [&](auto position, auto offset) { a.values[position] = function(a.values[position], b.values[offset]); });
  return a;
}

inline Array operator+(Array a, const Array& b) {
  return zip(std::move(a), b, [](double x, double y) { return x + y; });
}
inline Array operator-(Array a, const Array& b) {
  return zip(std::move(a), b, [](double x, double y) { return x - y; });
}
inline Array operator*(Array a, const Array& b) {
  return zip(std::move(a), b, [](double x, double y) { return x * y; });
}
inline Array operator/(Array a, const Array& b) {
  return zip(std::move(a), b, [](double x, double y) { return x / y; });
}
inline Array exp(Array a) {
  return map(std::move(a), [](double x) { return std::exp(x); });
}
inline Array log(Array a) {
  return map(std::move(a), [](double x) { return std::log(x); });
}
inline Array sqrt(Array a) {
  return map(std::move(a), [](double x) { return std::sqrt(x); });
}
inline Array rsqrt(Array a) {
  return map(std::move(a), [](double x) { return 1 / std::sqrt(x); });
}
inline Array square(Array a) {
  return map(std::move(a), [](double x) { return x * x; });
}

inline Array operator-(Array a) {
  return map(std::move(a), [](double x) { return -x; });
}
inline Array abs(Array a) {
  return map(std::move(a), [](double x) { return std::abs(x); });
}

template <int Axis>
Array unsqueeze(Array x) {
  x.sizes.insert(x.sizes.begin() + Axis, 1);
  return x;
}

template <int... Axes>
Array permute(const Array& x) {
  const auto strides = strides_of(x.sizes, x.sizes.size());
  return gather(x, Sizes{x.size(Axes)...}, Sizes{strides[x.axis(Axes)]...});
}

inline Array transpose(const Array& x) {
  auto sizes = x.sizes;
  auto strides = strides_of(sizes, sizes.size());
  std::swap(sizes[x.axis(-1)], sizes[x.axis(-2)]);
  std::swap(strides[x.axis(-1)], strides[x.axis(-2)]);
  return gather(x, sizes, strides);
}

/// Takes positions in [0, size] only.
template <int Axis>
Array slice(const Array& x, std::int64_t begin, std::int64_t end, std::int64_t step = 1) {
  auto sizes = x.sizes;
  auto strides = strides_of(sizes, sizes.size());
  const auto start = begin * strides[x.axis(Axis)];
  sizes[x.axis(Axis)] = (end - begin + step - 1) / step;
  strides[x.axis(Axis)] *= step;
  return gather(x, sizes, strides, start);
}

template <int Axis>
Array flip(const Array& x) {
  auto strides = strides_of(x.sizes, x.sizes.size());
  const auto start = (x.size(Axis) - 1) * strides[x.axis(Axis)];
  strides[x.axis(Axis)] *= -1;
  return gather(x, x.sizes, strides, start);
}

/// The shape of a reduction's result. No axes means all of them.
template <int... Axes>
Sizes reduced(const Array& x, bool keep) {
  Sizes sizes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool kept = sizeof...(Axes) > 0 && ((x.axis(Axes) != axis) && ...);
    if (kept || keep) sizes.push_back(kept ? x.sizes[axis] : 1);
  }
  return sizes;
}

/// Calls `step(result, value, which)` on each value, in row-major order; `which` is the result's flat position.
template <int... Axes, class Step>
Array fold(const Array& x, bool keep, double identity, Step step) {
  Array out(reduced<Axes...>(x, keep), identity);
  walk(x.sizes, strides_of(reduced<Axes...>(x, true), x.sizes.size()),
       [&](auto position, auto which) { step(out.values[which], x.values[position], which); });
  return out;
}

template <int... Axes, class... Keep>
Array sum(const Array& x, Keep...) {
  return fold<Axes...>(x, sizeof...(Keep) > 0, 0, [](double& total, double value, auto) { total += value; });
}

template <int... Axes, class... Keep>
Array max(const Array& x, Keep...) {
  return fold<Axes...>(x, sizeof...(Keep) > 0, -infinity, [](double& best, double value, auto) {
    if (value > best || std::isnan(value)) best = value;
  });
}

template <int... Axes, class... Keep>
Array min(const Array& x, Keep... keep) {
  return ref::max<Axes...>(x * -1, keep...) * -1;
}

template <int... Axes, class... Keep>
Array mean(const Array& x, Keep... keep) {
  auto total = ref::sum<Axes...>(x, keep...);
  const auto terms = static_cast<double>(x.values.size()) / static_cast<double>(total.values.size());
  return std::move(total) / terms;
}

template <int... Axes, class... Keep>
Array var(const Array& x, Keep... keep) {
  return ref::mean<Axes...>(square(x - ref::mean<Axes...>(x, true)), keep...);
}

/// The plain formula, which in double is good for values up to about 700.
template <int... Axes, class... Keep>
Array logsumexp(const Array& x, Keep... keep) {
  return log(ref::sum<Axes...>(exp(x), keep...));
}

template <int... Axes, class... Keep>
Array argmax(const Array& x, Keep...) {
  Values best(count(reduced<Axes...>(x, true)), -infinity);
  Values seen(best.size(), 0);
  return fold<Axes...>(x, sizeof...(Keep) > 0, 0, [&](double& index, double value, auto which) {
    if (!std::isnan(best[which]) && (value > best[which] || std::isnan(value))) {
      best[which] = value;
      index = seen[which];
    }
    ++seen[which];
  });
}

}  // namespace ref
