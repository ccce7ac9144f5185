// Random numbers as lazy expressions. A value depends on the seed, the draw and its own position alone.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/random/rejection.hpp"
#include "weft/random/sequence.hpp"
#include "weft/weft.hpp"

namespace weft {

/// Each call makes a new draw, whose values are then fixed. Copies share their count of draws.
template <detail::DeviceTag Device>
class Rng {
  using Where = detail::Where;
  using ThisBuild = detail::ThisBuild;

 public:
  explicit Rng(std::uint64_t seed) : sequence_(new detail::Sequence(seed)) {}
  Rng(const Rng&) = default;  // so that there is no empty, moved-from state
  Rng& operator=(const Rng&) = default;
  ~Rng() = default;

  [[nodiscard]] RngState get_state() const { return sequence_->get_state(); }

  /// The draws that follow, from this generator and its copies, are those that followed `get_state`.
  void set_state(const RngState& state) { sequence_->set_state(state); }

  /// Integers of which every bit is random.
  template <detail::OneOf<std::int32_t, std::int64_t> T = std::int32_t, int Rank, class Build = ThisBuild>
  auto bits(const Shape<Rank>& shape, Where where = Where::current()) const {
    return sequence_->template draw<Device, T, Build>(shape, where);
  }

  /// From `low` up to, and never, `high`.
  template <detail::Floating T = float, int Rank, class Build = ThisBuild>
  auto uniform(const Shape<Rank>& shape, double low = 0, double high = 1, Where where = Where::current()) const {
    const auto first = static_cast<detail::Computed<T>>(static_cast<T>(low));
    const auto end = static_cast<detail::Computed<T>>(static_cast<T>(high));
    require(first < end && detail::math::is_finite(end - first),
            "uniform: low must be below high, and their difference finite", where);
    return detail::uniform_from<T>(bits<detail::BitsFor<T>, Rank, Build>(shape, where), low, high);
  }

  /// With mean 0 and deviation 1.
  template <detail::Floating T = float, int Rank, class Build = ThisBuild>
  auto normal(const Shape<Rank>& shape, Where where = Where::current()) const {
    if constexpr (std::same_as<T, double>) {  // Box and Muller's method
      auto radius = sqrt(exponential<T, Rank, Build>(shape, 0.5, where));
      return std::move(radius) * cos(uniform<T, Rank, Build>(shape, 0, M_PI, where));
    } else {
      return detail::normal_from<T>(bits<std::int32_t, Rank, Build>(shape, where));
    }
  }

  template <detail::Floating T = float, int Rank, class Build = ThisBuild>
  auto normal(const Shape<Rank>& shape, double mean, double deviation = 1, Where where = Where::current()) const {
    require(is_finite_as<T>(mean) && is_finite_as<T>(deviation) && deviation >= 0,
            "normal: mean and stddev must be finite in the element type, and stddev must not be negative", where);
    return detail::stored_as<T>(normal<detail::Computed<T>, Rank, Build>(shape, where) * deviation + mean);
  }

  /// True with probability `p`, which is rounded to a multiple of 2^-31.
  template <Element T = bool, int Rank, class Build = ThisBuild>
  auto bernoulli(const Shape<Rank>& shape, double p, Where where = Where::current()) const {
    require(p >= 0 && p <= 1, "bernoulli: p must be from 0 to 1", where);
    const auto last = static_cast<std::int32_t>(std::rint(p * 0x1p31) - 1);
    return detail::stored_as<T>((bits<std::int32_t, Rank, Build>(shape, where) & INT32_MAX) <= last);
  }

  /// From `low` up to, and never, `high`. `long double` holds signed and unsigned 64-bit bounds exactly.
  template <detail::Integer T = std::int64_t, int Rank, class Build = ThisBuild>
  auto integers(const Shape<Rank>& shape, long double low, long double high, Where where = Where::current()) const {
    require(
        low < high && low >= detail::math::lowest<T> && high - 1 <= detail::math::highest<T> && high - low < 0x1p64L,
        "integers: low must be below high, and the element type must hold the range, of fewer than 2^64 values", where);
    const auto first = static_cast<std::int64_t>(low);
    const auto count = static_cast<std::uint64_t>(high - low);
    require(first == low && low + count == high, "integers: low and high must be integers", where);
    return detail::stored_as<T>(
        sample<std::int64_t, Build>(detail::math::Between{{}, first, count, -count % count}, shape, where));
  }

  template <detail::Floating T = float, int Rank, class Build = ThisBuild>
  auto exponential(const Shape<Rank>& shape, double rate = 1, Where where = Where::current()) const {
    require(positive(rate) && is_finite_as<T>(1 / rate),
            "exponential: rate must be positive and finite, and 1 / rate finite in the element type", where);
    return detail::stored_as<T>(detail::exponential_from<T>(bits<detail::BitsFor<T>, Rank, Build>(shape, where)) *
                                (1 / rate));
  }

  /// With shape parameter `k` and scale 1.
  template <detail::Floating T = float, int Rank, class Build = ThisBuild>
  auto gamma(const Shape<Rank>& shape, double k, Where where = Where::current()) const {
    require(positive(k), "gamma: k must be positive and finite", where);
    return detail::stored_as<T>(sample<double, Build>(detail::math::Gamma<false>::of(k), shape, where));
  }

  template <detail::Floating T = float, int Rank, class Build = ThisBuild>
  auto beta(const Shape<Rank>& shape, double a, double b, Where where = Where::current()) const {
    require(positive(a) && positive(b), "beta: a and b must be positive and finite", where);
    auto first = sample<double, Build>(detail::math::Gamma<true>::of(a), shape, where);
    return detail::stored_as<T>(
        sigmoid(std::move(first) - sample<double, Build>(detail::math::Gamma<true>::of(b), shape, where)));
  }

  /// Counts that `T` cannot hold saturate. The limit on the rate leaves a `double` enough bits for a count's fraction.
  template <Element T = std::int64_t, int Rank, class Build = ThisBuild>
  auto poisson(const Shape<Rank>& shape, double rate, Where where = Where::current()) const {
    require(rate >= 0 && rate <= 1e12, "poisson: the rate must be from 0 to 1e12", where);
    return detail::stored_as<T>(sample<double, Build>(detail::math::Poisson::of(rate), shape, where));
  }

  // These turn a type that a distribution lacks into one sentence.
  // clang-format off
  template <class T> requires(!detail::OneOf<T, std::int32_t, std::int64_t>) auto bits(const auto&...) const { return refuse<T>(); }
  template <class T> requires(!detail::Integer<T>) auto integers(const auto&...) const { return refuse<T>(); }
  template <class T> requires(!detail::Floating<T>) auto uniform(const auto&...) const { return refuse<T>(); }
  template <class T> requires(!detail::Floating<T>) auto normal(const auto&...) const { return refuse<T>(); }
  template <class T> requires(!detail::Floating<T>) auto exponential(const auto&...) const { return refuse<T>(); }
  template <class T> requires(!detail::Floating<T>) auto gamma(const auto&...) const { return refuse<T>(); }
  template <class T> requires(!detail::Floating<T>) auto beta(const auto&...) const { return refuse<T>(); }
  // clang-format on

 private:
  template <class T>
  static auto refuse() {
    detail::rule::defined_for_type<sizeof(T) == 0>();
    return detail::Invalid{};
  }

  static bool positive(double x) { return x >= 1e-300 && detail::math::is_finite(x); }

  template <class T>
  static bool is_finite_as(double x) {
    return detail::math::is_finite(static_cast<detail::Computed<T>>(static_cast<T>(x)));
  }

  static void require(bool holds, const char* rule, const Where& where) {
    if (!holds) throw Error(where, rule);
  }

  template <class T, class Build, int Rank>
  auto sample(const auto& method, const Shape<Rank>& shape, const Where& where) const {
    return detail::apply<T, std::int64_t>(method, bits<std::int64_t, Rank, Build>(shape, where));
  }

  detail::Ref<detail::Sequence> sequence_;
};

/// Sets each element to 0 with probability `p`, and divides the others by `1 - p`.
template <class Device, Expression X>
auto dropout(const Rng<Device>& rng, X&& x, double p, detail::Where where = detail::Where::current()) {
  if (!(p >= 0 && p <= 1)) throw Error(where, "dropout: p must be from 0 to 1");
  auto is_kept = rng.bernoulli(x.shape(where), 1 - p, where);
  return weft::where(std::move(is_kept), std::forward<X>(x) * (p < 1 ? 1 / (1 - p) : 0), 0);
}

}  // namespace weft

#include "weft/core/epilogue.inc"
