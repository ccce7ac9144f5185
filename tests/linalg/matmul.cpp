// Products of every layout and type. Coarse values make the sums exact in any order.
#include <sys/mman.h>
#include <unistd.h>

#include "linalg/reference.hpp"
#include "support/faults.hpp"

namespace test::linalg_matmul {
namespace {

using Matrix = Tensor<Device, 2>;

struct Dimensions {
  std::int64_t m, k, n;
};

/// On the GPU, a long inner axis sends a `float` product to cuBLASLt.
constexpr std::int64_t long_axis = 1032;

DEVICE_TEST("matmul: known products") {
  Matrix x = {{1, 2}, {3, 4}};
  Matrix y = upload<2>(Array({2, 2}, not_a_number));
  const Matrix identity = {{1, 0}, {0, 1}};
  CHECK(cost_of([&] { y = matmul(x, identity); }) == one_kernel);
  CHECK(holds(y, {1, 2, 3, 4}));
  x = matmul(x, x);
  CHECK(holds(x, {7, 10, 15, 22}));
}

DEVICE_TEST("matmul: float has full precision, unless TF32 is asked for") {
  for (const std::int64_t n : {std::int64_t{64}, long_axis}) {
    const Matrix a = upload<2>(Array({n, n}, 2049));
    Array ones({n, n}, 0);
    for (std::int64_t i = 0; i < n; ++i) ones.values[i * n + i] = 1;
    const Matrix identity = upload<2>(ones);
    {
      const TensorCoreScope scope;
      CHECK(matches(matmul(a, identity), Array({n, n}, 2049), {0, 1}));
      if (on_gpu && n == long_axis && std::abs(values_of(matmul(a, identity))[0] - 2049) != 1)
        WARN("this GPU did not use TF32");
    }
    CHECK(matches(matmul(a, identity), Array({n, n}, 2049)));
  }
}

template <class T>
void check_every_layout(std::initializer_list<Dimensions> cases) {
  for (const auto [m, k, n] : cases) {
    const Array a = coarse({m, k}, 1), b = coarse({k, n}, 2), want = ref::matmul(a, b);
    for (int turn = 0; const Layout left : all_layouts) {
      for (const Layout right : all_layouts) {
        const Layout out = all_layouts[turn++ % 10 % all_layouts.size()];
        INFO(m << " x " << k << " x " << n << ": " << name_of(left) << " by " << name_of(right) << " to "
               << name_of(out));
        Placed<2, T> x(a, left), y(b, right), z(Array({m, n}, not_a_number), out);
        z.view() = matmul(x.view(), y.view());
        REQUIRE(z.contains(ref::map(want, [](double value) { return static_cast<double>(static_cast<T>(value)); })));
      }
    }
  }
}

DEVICE_TEST("matmul: every mix of layouts, with sizes of 0 and 1") {
  check_every_layout<float>({{5, 7, 3},
                             {1, 7, 3},
                             {5, 1, 3},
                             {5, 7, 1},
                             {1, 7, 1},
                             {1, 1, 3},
                             {5, 1, 1},
                             {1, 1, 1},
                             {0, 7, 3},
                             {5, 0, 3},
                             {5, 7, 0},
                             {33, 300, 18},
                             {17, 513, 32},
                             {8, long_axis, 24},
                             {1, long_axis, 9},
                             {9, long_axis, 1},
                             {1, long_axis, 1}});
  check_every_layout<f16>({{5, 7, 3}, {16, 64, 24}, {1, 16, 8}, {8, 16, 1}, {5, 1, 3}, {1, 1, 1}, {5, 0, 3}});
}

DEVICE_TEST("matmul: transposed and sliced factors are not copied") {
  const Matrix a = upload<2>(coarse({long_axis + 2, 12}, 1)), b = upload<2>(coarse({9, long_axis}, 2));
  Matrix c(Shape{9, 30});
  const auto left = transpose(slice<1>(slice<0>(a, 2), 1, 8));
  CHECK(cost_of([&] { transpose(slice<1>(c, 3, 10)) = matmul(left, transpose(b)); }) == one_kernel);
  CHECK(mentions(explain(matmul(left, transpose(b))), "1 kernel, 0 temporaries"));
  CHECK(mentions(explain(matmul(flip<1>(left), transpose(b))), "2 kernels, 1 temporary"));
}

DEVICE_TEST("matmul: batches broadcast") {
  const std::vector<std::pair<Sizes, Sizes>> batches{{{2, 3}, {2, 3}}, {{2, 3}, {1, 1}}, {{1, 1}, {2, 3}},
                                                     {{4, 1}, {1, 3}}, {{2, 3}, {2, 1}}, {{2, 3}, {1, 3}},
                                                     {{0, 3}, {1, 3}}};
  for (const auto& [left, right] : batches) {
    for (const auto [m, k, n] :
         {Dimensions{3, 5, 4}, {1, 5, 4}, {3, long_axis, 4}, {1, long_axis, 4}, {4, long_axis, 1}}) {
      const Array a = coarse({left[0], left[1], m, k}, 1), b = coarse({right[0], right[1], k, n}, 2);
      const Array want = ref::matmul(a, b);
      for (const Layout layout : all_layouts) {
        for (const int odd_one : {0, 1, 2}) {
          INFO(text_of(a.sizes) << " by " << text_of(b.sizes) << "; array " << odd_one << " is " << name_of(layout));
          const auto of = [&](int array) { return array == odd_one ? layout : Layout::packed; };
          Placed<4> x(a, of(0)), y(b, of(1)), z(want.sizes, of(2));
          z.view() = matmul(x.view(), y.view());
          REQUIRE(z.contains(want));
        }
      }
    }
  }
  const Array a = coarse({70001, 1, 2, 3}, 1), b = coarse({70001, 1, 3, 2}, 2);
  CHECK(matches(matmul(upload<4>(a), upload<4>(b)), ref::matmul(a, b)));
}

DEVICE_TEST("matmul: attention's heads need no copies") {
  for (const std::int64_t length : {std::int64_t{7}, long_axis}) {
    const Array weights = coarse({2, 3, 5, length}, 1), values = coarse({2, length, 3, 8}, 2);
    const auto p = upload<4>(weights), v = upload<4>(values);
    Tensor<Device, 4> y(Shape{2, 5, 3, 8});
    CHECK(cost_of([&] { y = permute<0, 2, 1, 3>(matmul(p, permute<0, 2, 1, 3>(v))); }).temporaries == 0);
    CHECK(matches(y, ref::permute<0, 2, 1, 3>(ref::matmul(weights, ref::permute<0, 2, 1, 3>(values)))));
  }
}

DEVICE_TEST("matmul: vectors") {
  const Matrix a = {{1, 2, 3}, {4, 5, 6}};
  const Tensor<Device, 1> u = {1, -1}, v = {1, 0, 2};
  CHECK(matches(matmul(a, v), array_of({7, 16})));
  CHECK(matches(matmul(u, a), array_of({-3, -3, -3})));
  CHECK(matches(matmul(v, flip<0>(v)), Array(4)));
  const auto stack = upload<3>(counting({2, 2, 3}));
  CHECK(matches(matmul(u, stack), Array({2, 3}, -3)));
  CHECK(matmul(stack, v).shape() == Shape{2, 2});
  CHECK(holds(matmul(stack, v), {4, 13, 22, 31}));
}

DEVICE_TEST("matmul: 16-bit factors are summed in float, and rounded once") {
  // 4097 terms of 32 overflow f16, and stall a sum in either type.
  const Array a({8, 4097}, 4), b({4097, 8}, 8);
  Matrix wide(Shape{8, 8});
  wide = matmul(upload<2, bf16>(a), upload<2, bf16>(b));
  CHECK(matches(wide, Array({8, 8}, 131104)));
  const auto difference = matmul(upload<2, f16>(a), upload<2, f16>(b)) - 131100;
  CHECK(has_type<f16>(difference));
  CHECK(matches(difference, Array({8, 8}, 4)));
}

DEVICE_TEST("matmul: double, complex and mixed factors") {
  const Array a = fine({6, 40}, 1), b = fine({40, 5}, 2);
  const auto mixed = matmul(upload<2>(a), upload<2, double>(b));
  CHECK(has_type<double>(mixed));
  CHECK(matches(mixed, ref::matmul(a, b), {0, 1e-12}));

  const auto check = [&]<class Z>(Z i) {
    const Tensor<Device, 2, Z> z = {{i, Z(2)}, {Z(1, 1), Z(0)}};
    Tensor<Device, 2, Z> y = matmul(z, transpose(z));
    CHECK(to_vector(y) == std::vector<Z>{Z(3), Z(-1, 1), Z(-1, 1), Z(0, 2)});
    y[0] = matmul(z[1], z);
    CHECK(to_vector(y[0]) == std::vector<Z>{Z(-1, 1), Z(2, 2)});
  };
  check(c64(0, 1));
  check(c128(0, 1));
}

#ifndef __CUDACC__
TEST_CASE("matmul: a complex vector may end at an inaccessible page") {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const pages = mmap(nullptr, 2 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mprotect(pages, page_bytes, PROT_READ | PROT_WRITE) == 0);
  auto* const end = reinterpret_cast<c128*>(static_cast<std::byte*>(pages) + page_bytes);
  for (std::int64_t k = 9; k <= 12; ++k) {
    for (std::int64_t n = 9; n <= 12; ++n) {
      Tensor<cpu, 2, c128> b(Shape{k, n});
      std::fill_n(b.data(), k * n, c128(0, 1));
      std::fill_n(end - k, k, c128(2));
      const std::vector<c128> expected(n, c128(0, 2 * static_cast<double>(k)));
      CHECK(to_vector(matmul(view<cpu>(end - k, Shape{k}), b)) == expected);
    }
  }
  munmap(pages, 2 * page_bytes);
}
#endif

DEVICE_TEST("matmul: static extents pass through") {
  constexpr auto batch = dim<struct Batch>;
  const Shaped<Device, float, batch, 3> x(Shape{5, 3});
  const Shaped<Device, float, 3, 2> w;
  CHECK(std::same_as<decltype(eval(matmul(x, w))), Shaped<Device, float, batch, 2>>);
}

DEVICE_TEST("matmul: errors name the user's line") {
  const Matrix a(Shape{2, 3});
  const auto inner = require_throws_here<ShapeError>([&] { static_cast<void>(matmul(a, a)); });
  CHECK(message_of(inner) == "matmul: shapes (2, 3) and (2, 3) do not fit: the inner sizes are 3 and 2");
  const Tensor<Device, 4> b(Shape{1, 2, 3, 3}), c(Shape{1, 4, 3, 3});
  CHECK(mentions(require_throws_here<ShapeError>([&] { static_cast<void>(matmul(b, c)); }).what(), "do not broadcast"));
  const auto endless = broadcast_to(a[0][0], Shape{std::int64_t{1} << 31});
  require_throws_here<ShapeError>([&] { static_cast<void>(matmul(endless, endless)); });
  Matrix y(Shape{3, 3});
  require_throws_here<ShapeError>([&] { y = matmul(a, transpose(a)); });
}

DEVICE_TEST("matmul: mshadow's dot and BatchGEMM") {
  const Array a = coarse({1, 3, 5, 4}, 1), b = coarse({1, 3, 5, 2}, 2), c = coarse({1, 3, 4, 2}, 3);
  const auto x = upload<4>(a), y = upload<4>(b);
  auto z = upload<4>(c);
  const Array product = ref::matmul(ref::permute<0, 1, 3, 2>(a), b);
  CHECK(cost_of([&] { z = 2 * matmul(transpose(x), y) + 0.5 * z; }) == one_kernel);
  CHECK(matches(z, 2 * product + 0.5 * c));
  CHECK(holds(matmul(transpose(x[0][0]), y[0][0]), ref::slice<1>(product, 0, 1).values));
}

}  // namespace
}  // namespace test::linalg_matmul
