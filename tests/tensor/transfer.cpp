// Values to and from the host: to, copy, item, to_vector and printing.
#include <algorithm>

#include "support/layouts.hpp"

namespace test::tensor_transfer {
namespace {

/// The numbers in printed text, in order.
Values numbers_in(std::string text) {
  std::replace_if(text.begin(), text.end(), [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  std::istringstream in(text);
  Values numbers;
  for (std::string word; in >> word;) {
    if (word != "...") numbers.push_back(std::stod(word));
  }
  return numbers;
}

DEVICE_TEST("to gives a new packed tensor from a tensor or view or expression") {
  auto x = upload<2>(counting({2, 3}));
  const auto host = to<cpu>(x);
  const auto turned = to<cpu>(transpose(x));
  const auto computed = to<cpu>(x + 1);
  const auto same_device = to<Device>(x);
  x = x + 1;
  STATIC_CHECK(std::same_as<decltype(host), const Tensor<cpu, 2>>);
  CHECK(host(1, 2) == 5);
  CHECK(matches(turned, transpose(counting({2, 3}))));
  CHECK(turned.stride(0) == 2);
  CHECK(matches(computed, counting({2, 3}) + 1));
  CHECK(matches(same_device, counting({2, 3})));
}

DEVICE_TEST("copy has finished with host memory when it returns") {
  constexpr std::int64_t n = 3'000'001;
  std::vector<float> host(n, 1);
  Tensor<Device, 1> x(Shape{n});
  copy(x, view<cpu>(host.data(), Shape{n}));
  std::fill(host.begin(), host.end(), 2.0F);
  copy(view<cpu>(host.data(), Shape{n}), x);
  CHECK(std::count(host.begin(), host.end(), 1.0F) == n);
}

DEVICE_TEST("copy checks shapes") {
  Tensor<Device, 2> x(Shape{2, 3});
  Tensor<cpu, 2> host(Shape{3, 2});
  require_throws_here<ShapeError>([&] { copy(x, host); });
  require_throws_here<ShapeError>([&] { copy(host, x); });
}

DEVICE_TEST("item gives the one element of any rank") {
  const Tensor<Device, 2, std::int64_t> x = {{1, 9007199254740993}};
  STATIC_CHECK(std::same_as<decltype(item(x)), std::int64_t>);
  CHECK(item(x[0][1]) == 9007199254740993);
  CHECK(item(slice<1>(x, 0, 1) + 1) == 2);
  require_throws_here<ShapeError>([&] { static_cast<void>(item(x)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(item(slice<1>(x, 0, 0))); });
}

DEVICE_TEST("to_vector is row-major whatever the layout") {
  const auto want = counting({3, 4, 5});
  for (const auto layout : all_layouts) {
    CAPTURE(name_of(layout));
    const auto x = Placed<3>(want, layout).cview();
    STATIC_CHECK(std::same_as<decltype(to_vector(x)), std::vector<float>>);
    CHECK(matches(x, want));
  }
}

DEVICE_TEST("printing looks like NumPy") {
  CHECK(printed(vector_of({2})) == "[2]");
  CHECK(printed(vector_of({})) == "[]");
  CHECK(numbers_in(printed(vector_of<std::uint8_t>({65, 0}))) == Values{65, 0});
  CHECK(numbers_in(printed(vector_of<f16>({0.5, -2}))) == Values{0.5, -2});

  const auto text = printed(upload<2>(counting({2, 3}) - 0.5) + 1);
  INFO(text);
  CHECK(text.starts_with("[["));
  CHECK(text.ends_with("]]"));
  CHECK(std::count(text.begin(), text.end(), '\n') == 1);
  CHECK(numbers_in(text) == Values{0.5, 1.5, 2.5, 3.5, 4.5, 5.5});
}

DEVICE_TEST("printing shortens a large tensor to its edges") {
  const auto text = printed(upload<2>(counting({300, 300})));
  INFO(text);
  CHECK(mentions(text, "..."));
  CHECK(text.size() < 2000);
  const auto numbers = numbers_in(text);
  REQUIRE(numbers.size() >= 2);
  CHECK(numbers.front() == 0);
  CHECK(numbers.back() == 89999);
}

}  // namespace
}  // namespace test::tensor_transfer
