// Large batches of tiny matrices. Coarse values make the sums exact in any order.
#include "linalg/reference.hpp"

// A host-only build has no definitions of the GPU's schedule, whose index arithmetic one case runs on the CPU.
#ifndef __CUDACC__
#include <weft/linalg/impl/tiny_gemm_gpu.hpp>
#endif
#include <weft/linalg/tiny_gemm_gpu.hpp>

namespace test::linalg_tiny_gemm {
namespace {

struct Case {
  Sizes a, b;
};

/// Every panel width, partial tiles, vectors, broadcast operands, batch axes that do not merge, and tall and wide
/// matrices.
std::vector<Case> get_cases() {
  std::vector<Case> cases{{{1, 700, 3, 3}, {1, 1, 3, 3}},   {{1, 1, 4, 3}, {1, 700, 3, 2}},
                          {{1, 1, 16, 16}, {1, 70, 16, 1}}, {{70, 1, 2, 3}, {1, 3, 3, 2}},
                          {{3, 1, 4, 4}, {3, 130, 4, 1}},   {{6, 1, 2, 5}, {1, 7, 5, 3}},
                          {{2, 1, 301, 8}, {1, 2, 8, 8}},   {{1, 2, 3, 4}, {1, 2, 4, 701}}};
  for (const Sizes& sizes : {Sizes{451, 3, 3, 3},
                             {2051, 1, 1, 1},
                             {259, 4, 4, 1},
                             {67, 1, 7, 5},
                             {301, 2, 2, 2},
                             {35, 8, 8, 8},
                             {33, 16, 16, 16},
                             {34, 12, 11, 15},
                             {33, 5, 1, 31},
                             {130, 1, 16, 1}})
    cases.push_back({{1, sizes[0], sizes[1], sizes[2]}, {1, sizes[0], sizes[2], sizes[3]}});
  return cases;
}

/// Calls `multiply(c, a, b)` for each case, with each layout in each of the three arrays.
template <class T, class Where>
void check_cases(const auto& multiply) {
  for (const Case& sizes : get_cases()) {
    const Array a = coarse(sizes.a, 1), b = coarse(sizes.b, 2);
    const Array expected = ref::map(ref::matmul(a, b), [](double x) { return static_cast<double>(static_cast<T>(x)); });
    for (std::size_t index = 0; index <= all_layouts.size(); ++index) {
      const auto get_layout = [&](std::size_t shift) {
        return index == all_layouts.size() ? Layout::packed : all_layouts[(index + shift) % all_layouts.size()];
      };
      CAPTURE(sizes.a, sizes.b, index);
      Placed<4, T, Where> x(a, get_layout(0)), y(b, get_layout(2)), z(expected.sizes, get_layout(5));
      multiply(z.view(), x.view(), y.view());
      REQUIRE(z.contains(expected));
    }
  }
}

DEVICE_TEST("tiny matrices: every shape and layout") {
  const auto multiply = [](auto&& c, const auto& a, const auto& b) { c = matmul(a, b); };
  check_cases<float, Device>(multiply);
  check_cases<f16, Device>(multiply);
  check_cases<double, Device>(multiply);
}

/// Runs the GPU kernel's phases for each block and thread, on a shared memory of the exact size that starts as NaN.
template <class T>
void emulate_gpu_kernel(const View<cpu, 4, T>& c, const View<cpu, 4, T>& a, const View<cpu, 4, T>& b) {
  namespace detail = weft::detail;
  const auto get_layout = [](const auto& view) { return view.expr().sources[0].layout; };
  detail::Gemm gemm(detail::all_axes(c.shape()), a.shape()[-1], {get_layout(a), get_layout(b)}, sizeof(T),
                    {{{}, 0, get_layout(c)}, sizeof(T)});
  gemm.addresses[detail::Gemm::a] = get_layout(a).origin;
  gemm.addresses[detail::Gemm::b] = get_layout(b).origin;
  const auto tiny = detail::TinyGemm::try_create(gemm, detail::TinyGemm::ColumnTiling::enabled);
  if (!tiny) throw std::logic_error("the kernel does not accept the case");
  const detail::cuda::tiny::Kernel<T> kernel(*tiny);
  const int block_size = kernel.schedule.block_size;
  REQUIRE(block_size <= detail::cuda::tiny::max_block_size);
  REQUIRE(kernel.schedule.shared_element_count * sizeof(detail::Computed<T>) <= 48 << 10);
  for (unsigned block = 0; block < kernel.schedule.block_count; ++block) {
    std::vector<detail::Computed<T>> shared(kernel.schedule.shared_element_count, NAN);
    const auto tile = kernel.locate_tile(block);
    for (int thread = 0; thread < block_size; ++thread) kernel.stage_operands(tile, thread, shared.data());
    for (int thread = 0; thread < block_size; ++thread) kernel.compute_outputs(tile, thread, shared.data());
  }
}

#ifndef __CUDACC__
TEST_CASE("tiny matrices: the GPU kernel's index arithmetic, run on the host") {
  check_cases<f16, cpu>(emulate_gpu_kernel<f16>);
  check_cases<double, cpu>(emulate_gpu_kernel<double>);
}
#endif

DEVICE_TEST("tiny matrices: scalar factors, updates and any addend are one kernel") {
  for (const Case& sizes : {Case{{1, 99, 3, 4}, {1, 99, 4, 7}}, Case{{1, 1, 99, 3}, {1, 1, 3, 3}}}) {
    const Array a = coarse(sizes.a, 1), b = coarse(sizes.b, 2), product = ref::matmul(a, b);
    const Array c = coarse(product.sizes, 3), addend = coarse({1, sizes.a[1], 1, sizes.b[3]}, 4);
    const auto x = upload<4>(a), y = upload<4>(b), bias = upload<4>(addend);
    for (const Layout layout : {Layout::packed, Layout::flipped_last}) {
      Placed<4> z(c, layout);
      CHECK(cost_of([&] { z.view() -= 0.5 * matmul(x, y); }) == one_kernel);
      CHECK(z.contains(c - 0.5 * product));
      CHECK(cost_of([&] { z.view() = matmul(x, y) + bias; }) == one_kernel);
      CHECK(z.contains(product + addend));
    }
  }
}

DEVICE_TEST("tiny matrices: 16-bit operands are summed in float") {
  const Tensor<Device, 3, bf16> a = upload<3, bf16>(Array({40, 2, 3}, 129)), b = upload<3, bf16>(Array({40, 3, 2}, 3));
  Tensor<Device, 3> c(Shape{40, 2, 2});
  c = matmul(a, b);
  CHECK(matches(c, Array({40, 2, 2}, 1161)));
}

template <class Z>
void check_complex_products() {
  for (const std::int64_t n : {3, 15}) {
    const Sizes a_sizes{37, 2, 5}, b_sizes{37, 5, n};
    const auto upload_complex = [](const Array& re, const Array& im) {
      Tensor<cpu, 3, Z> host(to_shape<3>(re.sizes));
      for (std::int64_t i = 0; i < host.numel(); ++i) host.data()[i] = Z(c128(re.values[i], im.values[i]));
      return Tensor<Device, 3, Z>(weft::to<Device>(host));
    };
    const Array a_re = coarse(a_sizes, 1), a_im = coarse(a_sizes, 2), b_re = coarse(b_sizes, 3),
                b_im = coarse(b_sizes, 4);
    const Array re = ref::matmul(a_re, b_re) - ref::matmul(a_im, b_im);
    const Array im = ref::matmul(a_re, b_im) + ref::matmul(a_im, b_re);
    const auto a = upload_complex(a_re, a_im), b = upload_complex(b_re, b_im);
    Tensor<Device, 3, Z> c = matmul(a, b);
    CHECK((to_vector(c) == to_vector(upload_complex(re, im))));
    c += Z(0, 1) * matmul(a, b);
    CHECK((to_vector(c) == to_vector(upload_complex(re - im, im + re))));
  }
}

DEVICE_TEST("tiny matrices: complex operands") {
  check_complex_products<c64>();
  check_complex_products<c128>();
}

}  // namespace
}  // namespace test::linalg_tiny_gemm
