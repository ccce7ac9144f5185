// Inside `deferred` nothing waits, and the first fault is held until the host looks.
#include <future>
#include <stdexcept>

#include "support/faults.hpp"

namespace test::tensor_deferred {
namespace {

using Vector = Tensor<Device, 1>;
using Indices = Tensor<Device, 1, std::int64_t>;

/// The fixture of every test here.
struct Lookups : OnDevice {
  Vector x = {10, 20, 30};
  Indices good = {2, 1, 0};
  Indices bad_last = {0, 1, 3};
  Indices bad_first = {-1, 1, 2};
  Vector y{Shape{3}};
  Vector z{Shape{3}};
  std::string line;

  /// Checks that no fault is left over, and that statements wait again.
  void check_clean() {
    CHECK(cost_of([&] { y = take(x, good); }) == one_checked_kernel);
    CHECK_NOTHROW(deferred([&] { z = take(x, good); }));
    CHECK_NOTHROW(synchronize());
    CHECK(holds(z, {30, 20, 10}));
  }
};

TEST_CASE_METHOD(Lookups, "deferred statements wait only at the end") {
  Cost inside{};
  const auto statements = [&] {
    for (int i = 0; i < 5000; ++i) {
      y = take(x, good);
      z += take(x, good);
      scatter_add(z, good, x);
    }
  };
  const auto whole = cost_of([&] { deferred([&] { inside = cost_of(statements); }); });
  CHECK(inside.waits == 0);
  CHECK(whole.waits == one_wait);
  CHECK(holds(z, {300'000, 200'000, 100'000}));
}

TEST_CASE_METHOD(Lookups, "a deferred fault is thrown at the end with its own line and text") {
  bool finished = false;
  const auto body = [&] {
    y = take(x, bad_last), line = this_line();
    finished = true;
  };
  const auto error = require_throws_from<IndexError>(line, [&] { deferred(body); });
  CHECK(finished);
  CHECK(reports(error, 3, 3, 2));
  CHECK(message_of(error) == "take: index 3 at position 2 is out of range for axis 0 of size 3");
  check_clean();
}

TEST_CASE_METHOD(Lookups, "the first deferred fault is the earliest statement's") {
  for (const int others : {0, 5000}) {
    const auto body = [&] {
      for (int i = 0; i < others; ++i) y = take(x, good);
      y = take(x, bad_last), line = this_line();
      for (int i = 0; i < others; ++i) y = take(x, good);
      y = take(x, bad_first);
      z = check(x, x > 10, "too small");
    };
    CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(body); }), 3, 3, 2));
    check_clean();
  }
}

TEST_CASE_METHOD(Lookups, "a deferred fault outlives its indices") {
  const auto body = [&] {
    y = take(x, Indices{0, 77, 1}), line = this_line();
    const Indices reuser = {0, 0, 0};
  };
  CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(body); }), 77, 3, 1));

  const auto overwritten = [&] {
    y = take(x, bad_last), line = this_line();
    bad_last = good;
  };
  CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(overwritten); }), 3, 3, 2));
}

TEST_CASE_METHOD(Lookups, "a deferred fault is thrown once at the next host read") {
  std::function<void()> read;
  SECTION("item") {
    read = [&] { static_cast<void>(item(x[0])); };
  }
  SECTION("to_vector") {
    read = [&] { static_cast<void>(to_vector(y)); };
  }
  SECTION("printing") {
    read = [&] { static_cast<void>(printed(y)); };
  }
  SECTION("synchronize") {
    read = [] { synchronize(); };
  }
  deferred([&] {
    y = take(x, bad_last), line = this_line();
    CHECK(reports(require_throws_from<IndexError>(line, read), 3, 3, 2));
    CHECK_NOTHROW(read());
    CHECK(cost_of([&] { y = take(x, bad_first), line = this_line(); }).waits == 0);
    CHECK(reports(require_throws_from<IndexError>(line, read), -1, 3, 0));
  });
  check_clean();
}

TEST_CASE_METHOD(Lookups, "statements after a deferred fault run with zero for the faulting elements") {
  Vector checked = x;
  Indices quotient = good;
  y = x;
  const auto body = [&] {
    y = take(x, bad_last), line = this_line();
    z = y + x;
    checked = check(x, x > 10, "too small");
    quotient = bad_last / good;
  };
  require_throws_from<IndexError>(line, [&] { deferred(body); });
  CHECK(holds(y, {10, 20, 0}));
  CHECK(holds(z, {20, 40, 30}));
  CHECK(holds(checked, {0, 20, 30}));
  CHECK(holds(quotient, {0, 1, 0}));
}

TEST_CASE_METHOD(Lookups, "of deferred updates only those that fault are left out") {
  const auto body = [&] {
    y += take(x, good);
    y += take(x, bad_last), line = this_line();
    y += take(x, good);
    y += take(x, bad_first);
    scatter_add(z, bad_last, x);
    scatter_add(z, good, x);
    scatter(z, bad_first, x);
  };
  require_throws_from<IndexError>(line, [&] { deferred(body); });
  CHECK(holds(y, {60, 40, 20}));
  CHECK(holds(z, {30, 20, 10}));
}

TEST_CASE_METHOD(Lookups, "deferred nests") {
  deferred([&] {
    deferred([&] { y = take(x, good); });
    CHECK(cost_of([&] { z = take(x, good); }).waits == 0);
  });

  const auto inner_only = [&] { deferred([&] { y = take(x, bad_last), line = this_line(); }); };
  CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(inner_only); }), 3, 3, 2));

  const auto outer_first = [&] {
    y = take(x, bad_last), line = this_line();
    deferred([&] { z = take(x, bad_first); });
  };
  CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(outer_first); }), 3, 3, 2));
  check_clean();
}

TEST_CASE_METHOD(Lookups, "an exception passes through deferred and leaves no fault behind") {
  const auto body = [&] {
    y = take(x, bad_last);
    throw std::logic_error("the user's own");
  };
  CHECK_THROWS_AS(deferred(body), std::logic_error);
  check_clean();
}

TEST_CASE_METHOD(Lookups, "errors that the host finds are not deferred") {
  const Indices two = {0, 1};
  deferred([&] { require_throws_here<ShapeError>([&] { y = take(x, two); }); });
  check_clean();
}

TEST_CASE_METHOD(Lookups, "deferred and its fault belong to one thread") {
  const auto other_thread = [&] {
    z = take(x, good);
    synchronize();
    try {
      z = take(x, bad_first);
    } catch (const IndexError& error) {
      return error.index() == -1;
    }
    return false;
  };
  const auto body = [&] {
    y = take(x, bad_last), line = this_line();
    CHECK(std::async(std::launch::async, other_thread).get());
  };
  CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(body); }), 3, 3, 2));
}

}  // namespace
}  // namespace test::tensor_deferred
