// Interactions between all pairs of one set of particles.
#include <array>
#include <vector>

#include "../distance.hpp"
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::particles_cases {
namespace {

using namespace weft;

void run_nbody(Context& context) {
  constexpr double softening = 0.01;
  const auto p = context.make_input(context.get_shape<2>());
  const auto m = context.make_input(Shape{p.size(0), 1}, {0.5F, 1.5F});
  Tensor<Device, 2> y(p.shape(), uninitialized);
  context.expect(y, [&](int64_t i, int64_t k) {
    return host::sum(p.size(0), [&](int64_t j) {
      const double squared_distance = compute_squared_distance(context, p, i, p, j) + softening;
      return context.at(m, j, 0) * (context.at(p, j, k) - context.at(p, i, k)) /
             (squared_distance * std::sqrt(squared_distance));
    });
  });
  context.measure([&] {
    const auto d = p - unsqueeze<1>(p);
    const auto r = rsqrt(sum<2>(square(d), keepdims) + softening);
    y = sum<1>(d * (m * r * square(r)));
  });
}

/// The total energy, with a soft core so that the closest pair of random positions does not dominate it.
void run_lennard_jones(Context& context) {
  constexpr double softening = 0.25;
  const auto p = context.make_input(context.get_shape<2>(), {0, 24});
  const int64_t particle_count = p.size(0);
  Tensor<Device, 0> energy(Shape<0>{});
  context.expect(energy, [&] {
    std::vector<std::array<double, 3>> positions(particle_count);
    for (int64_t i = 0; i < particle_count; ++i)
      positions[i] = {context.at(p, i, 0), context.at(p, i, 1), context.at(p, i, 2)};
    return host::sum(particle_count, [&](int64_t i) {
      return host::sum(i, [&](int64_t j) {
        const double r2 =
            softening + host::sum(3, [&](int64_t k) { return host::square(positions[i][k] - positions[j][k]); });
        const double r6 = r2 * r2 * r2;
        return 4 * (1 - r6) / (r6 * r6);
      });
    });
  });
  context.measure([&] {
    const auto index = arange<Device>(particle_count);
    const auto inverse_r2 = 1 / (sum<2>(square(unsqueeze<1>(p) - p)) + softening);
    const auto inverse_r6 = inverse_r2 * square(inverse_r2);
    energy = 2 * sum(where(unsqueeze<1>(index) != index, square(inverse_r6) - inverse_r6, 0));
  });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"nbody", {{16384, 3}, run_nbody}},
    {"lennard_jones", {{12000, 3}, run_lennard_jones}},
});

}  // namespace
}  // namespace bench::formulas::particles_cases
