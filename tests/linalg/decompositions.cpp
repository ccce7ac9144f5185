// Residuals, orthogonality and errors of the decompositions, at sizes that reach weft's routines and the libraries.
#include "linalg/host_matrices.hpp"
#include "support/deferred_update.hpp"
#include "support/faults.hpp"

namespace test::linalg_decompositions {
namespace {

using namespace host_matrices;

using Matrix = Tensor<Device, 2, double>;
using Results = std::vector<HostMatrices>;

/// The operations on one element type, from and to the host, so that each check is compiled once for all types.
struct Operations {
  bool is_complex;
  double epsilon;
  double extreme_scale;  ///< its square overflows
  Results (*slogdet)(const HostMatrices&);
  HostMatrices (*cholesky)(const HostMatrices&, CholeskyOptions);
  HostMatrices (*solve_triangular)(const HostMatrices&, const HostMatrices&, SolveTriangularOptions);
  Results (*qr)(const HostMatrices&, QrOptions);
  Results (*eigh)(const HostMatrices&);             ///< followed by the result of `eigvalsh`
  Results (*svd)(const HostMatrices&, SvdOptions);  ///< followed by the result of `svdvals`
  HostMatrices (*lstsq)(const HostMatrices&, const HostMatrices&);
  HostMatrices (*pinv)(const HostMatrices&);
  Sizes (*matrix_rank)(const HostMatrices&);
  HostMatrices (*matrix_power)(const HostMatrices&, int);
};

template <class T>
Operations make_operations() {
  constexpr bool is_single = std::same_as<detail::PartOf<T>, float>;
  return {
      detail::Complex<T>,
      is_single ? 0x1p-23 : 0x1p-52,
      is_single ? 0x1p110 : 0x1p1000,
      [](const HostMatrices& a) {
        const auto result = slogdet(upload_matrices<T>(a));
        return Results{download_matrices(result.sign), download_matrices(result.logabsdet)};
      },
      [](const HostMatrices& a, CholeskyOptions options) {
        return download_matrices(cholesky(upload_matrices<T>(a), options));
      },
      [](const HostMatrices& a, const HostMatrices& b, SolveTriangularOptions options) {
        return download_matrices(solve_triangular(upload_matrices<T>(a), upload_matrices<T>(b), options));
      },
      [](const HostMatrices& a, QrOptions options) {
        const auto result = qr(upload_matrices<T>(a), options);
        return Results{download_matrices(result.Q), download_matrices(result.R)};
      },
      [](const HostMatrices& a) {
        const auto input = upload_matrices<T>(a);
        const auto result = eigh(input);
        return Results{download_matrices(result.eigenvalues), download_matrices(result.eigenvectors),
                       download_matrices(eigvalsh(input))};
      },
      [](const HostMatrices& a, SvdOptions options) {
        const auto input = upload_matrices<T>(a);
        const auto result = svd(input, options);
        return Results{download_matrices(result.U), download_matrices(result.S), download_matrices(result.Vh),
                       download_matrices(svdvals(input))};
      },
      [](const HostMatrices& a, const HostMatrices& b) {
        return download_matrices(lstsq(upload_matrices<T>(a), upload_matrices<T>(b)));
      },
      [](const HostMatrices& a) { return download_matrices(pinv(upload_matrices<T>(a))); },
      [](const HostMatrices& a) { return to_vector(matrix_rank(upload_matrices<T>(a))); },
      [](const HostMatrices& a, int exponent) {
        return download_matrices(matrix_power(upload_matrices<T>(a), exponent));
      },
  };
}

/// One element type and one shape.
struct Case : Operations {
  std::int64_t count, m, n;

  /// The bound on errors relative to the largest element, which grows with the size as a backward error does.
  [[nodiscard]] double get_tolerance() const {
    return 8 * epsilon * static_cast<double>(std::max({m, n, std::int64_t{2}}));
  }

  [[nodiscard]] HostMatrices make_random(std::int64_t row_count, std::int64_t column_count, int seed = 1) const {
    return make_random_matrices({count, row_count, column_count}, is_complex, seed);
  }

  [[nodiscard]] HostMatrices make_low_rank(std::int64_t rank) const {
    return make_random(m, rank, 2) * make_random(rank, n, 3);
  }

  /// Hermitian, with a condition number below 20.
  [[nodiscard]] HostMatrices make_positive_definite() const {
    const HostMatrices a = make_random(n, n);
    return a * compute_adjoint(a) + make_identity_matrices(count, n) * (4 * static_cast<double>(n));
  }

  /// Full-rank, rank-deficient, zero, constant, and with columns of very different scales.
  [[nodiscard]] Results make_inputs() const {
    const HostMatrices a = make_random(m, n);
    const auto get_graded = [&](auto index, auto row, auto column) {
      return a(index, row, column) * std::ldexp(1.0, static_cast<int>(-column % 5 * 25));
    };
    return {a, make_low_rank(std::min(m, n) / 2), a * 0, generate_matrices(a.get_shape(), [](auto...) { return 1.0; }),
            generate_matrices(a.get_shape(), get_graded)};
  }

  [[nodiscard]] Values get_scales() const { return {1, extreme_scale, 1 / extreme_scale}; }
};

/// Up to 64 elements reach weft's routines, as do 20 matrices of 12 x 12 on the GPU. Above 25 rows LAPACK divides and
/// conquers, and above 32 a matrix has several tiles.
const std::vector<Sizes> square_shapes{{0, 3, 3}, {2, 0, 0}, {3, 1, 1},    {40, 2, 2}, {5, 3, 3},
                                       {3, 8, 8}, {3, 9, 9}, {20, 12, 12}, {1, 35, 35}};
const std::vector<Sizes> oblong_shapes{{2, 3, 0}, {2, 0, 3},  {0, 70, 2}, {3, 1, 5},   {3, 5, 1},  {4, 7, 3},
                                       {4, 3, 7}, {2, 70, 2}, {2, 1, 70}, {2, 18, 11}, {2, 11, 14}};

void for_each_case(const std::vector<Sizes>& shapes, const std::function<void(const Case&)>& check) {
  for (const Operations& operations :
       {make_operations<float>(), make_operations<double>(), make_operations<c64>(), make_operations<c128>()}) {
    for (const Sizes& shape : shapes) {
      CAPTURE(operations.is_complex, operations.epsilon, shape);
      check({operations, shape[0], shape[1], shape[2]});
    }
  }
}

/// The rows of `values` on the diagonals of matrices of the given size.
HostMatrices make_diagonal(const HostMatrices& values, std::int64_t row_count, std::int64_t column_count) {
  return generate_matrices({values.count, row_count, column_count}, [&](auto index, auto row, auto column) {
    return row == column ? values(index, 0, row) : 0;
  });
}

/// Whether each row of `values` ascends.
bool is_ascending(const HostMatrices& values) {
  for (std::int64_t index = 0; index < values.count; ++index) {
    if (!std::ranges::is_sorted(values[index].values, {}, [](auto value) { return value.real(); })) return false;
  }
  return true;
}

bool is_lower_triangular(const HostMatrices& a) { return a.values == fill_upper_triangle(a, 0).values; }

DEVICE_TEST("slogdet: matches the determinant of a product of triangles, beyond the range of det") {
  for_each_case(square_shapes, [](const Case& c) {
    // The diagonal of `lower` is 2 or 2i, and the last two rows of the product are swapped.
    const std::complex<double> phase = c.is_complex ? std::complex<double>(0, 1) : -1;
    const HostMatrices noise = c.make_random(c.n, c.n) * (1.0 / 32);
    const HostMatrices lower = generate_matrices(noise.get_shape(), [&](auto index, auto row, auto column) {
      return row == column ? 2.0 * phase : row > column ? noise(index, row, column) : 0;
    });
    const HostMatrices product = lower * compute_adjoint(lower) * lower;
    const HostMatrices a = generate_matrices(noise.get_shape(), [&](auto index, auto row, auto column) {
      return product(index, c.n > 1 && row >= c.n - 2 ? 2 * c.n - 3 - row : row, column);
    });
    const auto sign = std::pow(phase, static_cast<int>(c.n)) * (c.n > 1 ? -1.0 : 1.0);
    for (const double scale : c.get_scales()) {
      const Results result = c.slogdet(a * scale);
      const double logarithm = static_cast<double>(c.n) * std::log(8 * scale);
      CHECK(get_max_error(result[0], generate_matrices({c.count, 1, 1}, [&](auto...) { return sign; })) <=
            c.get_tolerance());
      CHECK(get_max_error(result[1], generate_matrices({c.count, 1, 1}, [&](auto...) { return logarithm; })) <=
            c.get_tolerance() * std::abs(logarithm));
    }
  });
  const auto [sign, logabsdet] = slogdet(Matrix{{1, 2}, {2, 4}});
  CHECK(item(sign) == 0);
  CHECK(item(logabsdet) == -inf);
}

DEVICE_TEST("cholesky: the factor rebuilds the matrix from one triangle") {
  for_each_case(square_shapes, [](const Case& c) {
    const HostMatrices a = c.make_positive_definite();
    for (const double scale : c.get_scales()) {
      const HostMatrices triangle = fill_upper_triangle(a * scale, not_a_number);
      for (const HostMatrices& factor :
           {c.cholesky(triangle, {}), compute_adjoint(c.cholesky(compute_adjoint(triangle), {.upper = true}))}) {
        CHECK(is_lower_triangular(factor));
        CHECK(get_max_error(factor * compute_adjoint(factor) * (1 / scale), a) <=
              c.get_tolerance() * get_max_modulus(a));
      }
    }
  });
  CHECK(holds(cholesky(Matrix{{0x1p1000, 0}, {0, 0x1p-1000}}), {0x1p500, 0, 0, 0x1p-500}));
}

DEVICE_TEST("cholesky: names the first matrix that is not positive definite") {
  for (const std::int64_t n : {3, 40}) {
    HostMatrices host = make_identity_matrices(5, n);
    host(2, 1, 1) = 0, host(3, 0, 0) = -1;
    const auto a = upload_matrices<double>(host);
    const auto error = require_throws_here<NotPositiveDefiniteError>([&] { cholesky(a); });
    CHECK(error.batch() == 2);
    CHECK(error.info() == 2);
    CHECK(message_of(error) == "cholesky: matrix 2 of 5 is not positive definite: leading minor 2 of " +
                                   std::to_string(n) + " is not positive");
    require_throws_here<NotPositiveDefiniteError>([&] { deferred([&] { cholesky(a); }); });

    // Element (2, 0) of the factor overflows, and its product with the zero above it is NaN.
    host = make_identity_matrices(1, n);
    host(0, 0, 0) = 1e-300, host(0, 2, 0) = 1e300;
    CHECK(require_throws_here<NotPositiveDefiniteError>([&] { cholesky(upload_matrices<double>(host)); }).info() == 3);
  }
}

DEVICE_TEST("solve_triangular: reads one triangle, with or without its diagonal") {
  std::vector<Sizes> shapes = square_shapes;
  if (on_gpu) shapes.push_back({1, 70, 70});  // cuSOLVER
  for_each_case(shapes, [](const Case& c) {
    const HostMatrices x = c.make_random(c.n, 3, 2), identity = make_identity_matrices(c.count, c.n);
    const HostMatrices noise = c.make_random(c.n, c.n) * (1.0 / 64);
    for (const bool unit_diagonal : {false, true}) {
      const auto make_triangle = [&](double unit, double zero) {
        return generate_matrices(noise.get_shape(), [&](auto index, auto row, auto column) {
          const auto value = noise(index, row, column);
          return row > column ? value : row < column ? zero : unit_diagonal ? unit : value + 2.0;
        });
      };
      const HostMatrices lower = make_triangle(1, 0), stored = make_triangle(not_a_number, not_a_number);
      CHECK(get_max_error(c.solve_triangular(stored, lower * x, {.lower = true, .unit_diagonal = unit_diagonal}), x) <=
            c.get_tolerance() * get_max_modulus(x));
      CHECK(get_max_error(c.solve_triangular(compute_adjoint(stored), compute_adjoint(lower) * x,
                                             {.unit_diagonal = unit_diagonal}),
                          x) <= c.get_tolerance() * get_max_modulus(x));
    }
    for (const double scale : c.get_scales())
      CHECK(c.solve_triangular(identity * scale, x * scale, {}).values == x.values);
  });
}

DEVICE_TEST("solve_triangular: names the first zero on a diagonal") {
  HostMatrices host = make_identity_matrices(3, 5);
  host(1, 1, 1) = host(1, 2, 2) = host(2, 0, 0) = 0;
  const auto a = upload_matrices<double>(host);
  for (const bool lower : {false, true}) {
    const auto error = require_throws_here<SingularError>([&] { solve_triangular(a, a, {.lower = lower}); });
    CHECK(message_of(error) == "solve_triangular: matrix 1 of 3 is singular: pivot 2 of 5 is zero");
  }
}

void check_qr(const Case& c) {
  for (const HostMatrices& a : c.make_inputs()) {
    for (const double scale : c.get_scales()) {
      const QrMode mode = scale > 1 ? QrMode::complete : QrMode::reduced;
      const Results result = c.qr(a * scale, {.mode = mode});
      const HostMatrices &q = result[0], &r = result[1];
      CHECK(q.column_count == (mode == QrMode::complete ? c.m : std::min(c.m, c.n)));
      CHECK(is_lower_triangular(compute_adjoint(r)));
      CHECK(get_orthogonality_error(q) <= c.get_tolerance());
      CHECK(get_max_error(q * (r * (1 / scale)), a) <= c.get_tolerance() * get_max_modulus(a));
    }
  }
}

DEVICE_TEST("qr: orthonormal columns times a triangle rebuild the matrix") {
  for_each_case(square_shapes, check_qr);
  for_each_case(oblong_shapes, check_qr);
  const Matrix a = {{3, 0}, {4, 5}};
  CHECK(holds(qr(a).R, {-5, -4, 0, 3}, {1e-15}));  // LAPACK's signs
  CHECK(cost_of([&] { qr(a); }).waits == 0);
}

DEVICE_TEST("eigh: orthonormal eigenvectors and ascending eigenvalues, from the lower triangle") {
  for_each_case(square_shapes, [](const Case& c) {
    for (const HostMatrices& input : c.make_inputs()) {
      const HostMatrices a = input + compute_adjoint(input);
      const double tolerance = c.get_tolerance() * get_max_modulus(a);
      for (const double scale : c.get_scales()) {
        const Results result = c.eigh(fill_upper_triangle(a * scale, not_a_number));
        const HostMatrices values = result[0] * (1 / scale), &vectors = result[1];
        CHECK(is_ascending(values));
        CHECK(get_orthogonality_error(vectors) <= c.get_tolerance());
        CHECK(get_max_error(a * vectors, vectors * make_diagonal(values, c.n, c.n)) <= tolerance);
        CHECK(get_max_error(result[2] * (1 / scale), values) <= c.get_tolerance() * get_max_modulus(values));
      }
    }
  });
}

void check_svd(const Case& c) {
  for (const HostMatrices& a : c.make_inputs()) {
    for (const double scale : c.get_scales()) {
      const bool full_matrices = scale > 1;
      const Results result = c.svd(a * scale, {.full_matrices = full_matrices});
      const HostMatrices &u = result[0], values = result[1] * (1 / scale), &vh = result[2];
      CHECK(u.column_count == (full_matrices ? c.m : std::min(c.m, c.n)));
      CHECK(vh.row_count == (full_matrices ? c.n : std::min(c.m, c.n)));
      CHECK(is_ascending(values * -1));
      CHECK(std::ranges::all_of(values.values, [](auto value) { return value.real() >= 0; }));
      CHECK(get_orthogonality_error(u) <= c.get_tolerance());
      CHECK(get_orthogonality_error(compute_adjoint(vh)) <= c.get_tolerance());
      const double tolerance = c.get_tolerance() * get_max_modulus(values);
      CHECK(get_max_error(u * make_diagonal(values, u.column_count, vh.row_count) * vh, a) <= tolerance);
      CHECK(get_max_error(result[3] * (1 / scale), values) <= tolerance);
    }
  }
}

DEVICE_TEST("svd: orthonormal vectors and descending values rebuild the matrix") {
  for_each_case(square_shapes, check_svd);
  for_each_case(oblong_shapes, check_svd);
  CHECK(holds(svdvals(Matrix{{0x1p-600, 0}, {0, -1}}), {1, 0x1p-600}));
  CHECK(holds(svdvals(Matrix{{0, 0x1p-1074}, {0x1p-1072, 0}}), {0x1p-1072, 0x1p-1074}));
}

void check_pseudoinverse(const Case& c) {
  for (const std::int64_t rank : {std::int64_t{0}, std::min(c.m, c.n) / 2, std::min(c.m, c.n)}) {
    CAPTURE(rank);
    // The identities make both factors well conditioned.
    const auto make_factor = [&](std::int64_t size, int seed) {
      const HostMatrices noise = c.make_random(size, rank, seed);
      return generate_matrices(noise.get_shape(), [&](auto index, auto row, auto column) {
        return noise(index, row, column) / 64.0 + (row == column ? 1.0 : 0.0);
      });
    };
    const HostMatrices a = make_factor(c.m, 1) * compute_adjoint(make_factor(c.n, 2)), b = c.make_random(c.m, 2, 3);
    for (const double scale : c.get_scales()) {
      CHECK(c.matrix_rank(a * scale) == Sizes(c.count, rank));
      // The four Moore-Penrose conditions define the pseudo-inverse.
      const HostMatrices p = c.pinv(a * scale) * scale, ap = a * p, pa = p * a;
      CHECK(get_max_error(ap * a, a) <= c.get_tolerance() * get_max_modulus(a));
      CHECK(get_max_error(pa * p, p) <= c.get_tolerance() * get_max_modulus(p));
      CHECK(get_max_error(ap, compute_adjoint(ap)) <= c.get_tolerance());
      CHECK(get_max_error(pa, compute_adjoint(pa)) <= c.get_tolerance());
      CHECK(get_max_error(c.lstsq(a * scale, b * scale), p * b) <= c.get_tolerance() * get_max_modulus(b));
    }
  }
}

DEVICE_TEST("pinv, lstsq and matrix_rank: matrices of every rank") {
  for_each_case(square_shapes, check_pseudoinverse);
  for_each_case(oblong_shapes, check_pseudoinverse);
}

/// The largest error in the coefficients of a polynomial that is fitted to its own samples on [0, 1].
double compute_fit_error(const Operations& operations, std::int64_t sample_count, std::int64_t degree) {
  const HostMatrices powers = generate_matrices({1, sample_count, degree + 1}, [&](auto, auto row, auto column) {
    return std::pow(static_cast<double>(row) / static_cast<double>(sample_count - 1), column);
  });
  const HostMatrices coefficients = make_random_matrices({1, degree + 1, 1}, false);
  return get_max_error(operations.lstsq(powers, powers * coefficients), coefficients);
}

DEVICE_TEST("lstsq: polynomial fits whose normal equations are singular") {
  CHECK(compute_fit_error(make_operations<double>(), 50, 13) <= 1e-4);
  // The condition number is 3900, so a tolerance of 20,000 epsilons would discard two singular values.
  CHECK(compute_fit_error(make_operations<float>(), 20000, 5) <= 2e-2);
}

DEVICE_TEST("pinv, lstsq and matrix_rank: rtol") {
  const Matrix a = {{4, 0}, {0, 1}};
  CHECK(item(matrix_rank(a, {.rtol = 0.2})) == 2);
  CHECK(item(matrix_rank(a, {.rtol = 0.25})) == 1);
  CHECK(holds(pinv(a, {.rtol = 0.5}), {0.25, 0, 0, 0}));
  CHECK(holds(lstsq(a, a, {.rtol = 0.5}), {1, 0, 0, 0}));
  CHECK(message_of(require_throws_here<Error>([&] { pinv(a, {.rtol = -1}); })) ==
        "pinv: rtol must not be negative or NaN");
  const Matrix subnormal = {{0x1p-1060, 0}, {0, 0x1p-1062}};  // its pseudo-inverse overflows
  CHECK(holds(lstsq(subnormal, subnormal), {1, 0, 0, 1}));
}

DEVICE_TEST("matrix_power: matches repeated multiplication") {
  for_each_case({{0, 3, 3}, {2, 0, 0}, {40, 2, 2}, {2, 14, 14}}, [](const Case& c) {
    const HostMatrices identity = make_identity_matrices(c.count, c.n);
    const HostMatrices a = c.make_random(c.n, c.n) * (1.0 / 256) + identity;
    HostMatrices expected = identity;
    for (int exponent = 0; exponent <= 7; ++exponent, expected = expected * a) {
      CAPTURE(exponent);
      CHECK(get_max_error(c.matrix_power(a, exponent), expected) <= exponent * c.get_tolerance());
      CHECK(get_max_error(c.matrix_power(a, -exponent) * expected, identity) <= exponent * c.get_tolerance());
    }
  });
  const Matrix rotation = {{0, -1}, {1, 0}}, zero(Shape{2, 2});
  CHECK(holds(matrix_power(rotation, INT64_MIN), {1, 0, 0, 1}));
  CHECK(holds(matrix_power(rotation, INT64_MAX), {0, 1, -1, 0}));
  CHECK(cost_of([&] { matrix_power(zero, std::int64_t{5}); }).waits == 0);
  CHECK(message_of(require_throws_here<SingularError>([&] { matrix_power(zero, std::int64_t{-2}); })) ==
        "matrix_power: matrix 0 of 1 is singular: pivot 1 of 2 is zero");
}

DEVICE_TEST("decompositions: a NaN or infinite element makes every result of its matrix NaN, and no other") {
  for_each_case({{3, 3, 3}, {3, 35, 35}}, [](const Case& c) {
    const HostMatrices finite = c.make_positive_definite(), b(c.count, c.n, 2);
    const auto compute_all = [&](const HostMatrices& a) {
      Results results{c.cholesky(a, {}), c.solve_triangular(a, b, {.lower = true}), c.pinv(a), c.lstsq(a, b)};
      for (const Results& parts : {c.qr(a, {}), c.eigh(a), c.svd(a, {})})
        results.insert(results.end(), parts.begin(), parts.end());
      return results;
    };
    const Results expected = compute_all(finite);
    for (const double value : {not_a_number, -inf}) {
      HostMatrices a = finite;
      a(1, c.n - 1, 1) = c.is_complex ? std::complex<double>(1, value) : value;
      Results actual = compute_all(a);
      for (std::size_t i = 0; i < actual.size(); ++i) {
        CAPTURE(value, i);
        CHECK(std::ranges::all_of(actual[i][1].values, [](auto element) { return std::isnan(element.real()); }));
        for (const int index : {0, 2}) {
          CHECK(get_max_error(actual[i][index], expected[i][index]) <=
                c.get_tolerance() * get_max_modulus(expected[i][index]));
        }
      }
      if (!std::isnan(value)) continue;
      for (const HostMatrices& part : c.slogdet(a))
        CHECK((std::isnan(get_max_modulus(part[1])) && std::isfinite(get_max_modulus(part[0] + part[2]))));
    }
  });
  const Tensor<Device, 3, double> a = {{{1, 2}}, {{inf, 2}}};
  const auto error = require_throws_here<LinalgError>([&] { matrix_rank(a); });
  CHECK(message_of(error) == "matrix_rank: matrix 1 of 2 has an element that is NaN or infinite");
  CHECK(error.batch() == 1);
}

DEVICE_TEST("decompositions: a routine's failure to converge is a ConvergenceError") {
  const Tensor<Device, 1, std::int32_t> info = {0, 7, 1};
  const auto check = [&](std::source_location here = std::source_location::current()) {
    detail::linalg::check_info<detail::ThisBuild>("svd", detail::linalg::Failure::not_converged, window_of(info), 9,
                                                  here);
  };
  const auto error = require_throws_here<ConvergenceError>([&] { check(); });
  CHECK(message_of(error) == "svd: matrix 1 of 3 did not converge");
  CHECK(error.info() == 7);
}

DEVICE_TEST("decompositions: expressions, views, vectors and batch axes that broadcast") {
  const Matrix a = {{2, 0}, {1, 4}};
  CHECK(holds(cholesky(matmul(a, transpose(a))), {2, 0, 1, 4}));
  CHECK(holds(solve_triangular(transpose(a), a[1]), {0, 1}));

  const Tensor<Device, 4, double> batch = {{{{2, 0}, {1, 4}}}, {{{1, 0}, {0, 2}}}};
  const Tensor<Device, 1> vector = {2, 9};
  Array expected({2, 1, 2}, 0);
  expected.values = {1, 2, 2, 4.5};
  CHECK(matches(solve_triangular(batch, vector, {.lower = true}), expected));
  CHECK(matches(lstsq(batch, vector), expected, {1e-14}));
  const Tensor<Device, 3, double> sides = {{{2}, {9}}, {{4}, {2}}};
  expected = Array({2, 2, 2, 1}, 0);
  expected.values = {1, 2, 2, 0, 2, 4.5, 4, 1};
  CHECK(matches(lstsq(batch, sides), expected, {0, 1e-14}));
}

DEVICE_TEST("decompositions: wrong shapes") {
  const Matrix a(Shape{3, 2}), square(Shape{2, 2});
  CHECK(message_of(require_throws_here<ShapeError>([&] { eigvalsh(a); })) ==
        "eigvalsh: the matrices of shape (3, 2) are not square");
  require_throws_here<ShapeError>([&] { slogdet(a); });
  require_throws_here<ShapeError>([&] { cholesky(a); });
  require_throws_here<ShapeError>([&] { matrix_power(a, std::int64_t{2}); });
  require_throws_here<ShapeError>([&] { solve_triangular(a, a); });
  CHECK(message_of(require_throws_here<ShapeError>([&] { solve_triangular(square, a); })) ==
        "solve_triangular: shapes (2, 2) and (3, 2) do not fit: the inner sizes are 2 and 3");
  CHECK(message_of(require_throws_here<ShapeError>([&] { lstsq(a, square); })) ==
        "lstsq: shapes (3, 2) and (2, 2) do not fit: the inner sizes are 3 and 2");
}

DEVICE_TEST("decompositions: a failed deferred update leaves its destination unchanged") {
  Matrix a = {{4, 2}, {2, 2}}, w = {{10, 10}, {10, 20}};
  const auto set_failing = [&](bool failing) { a[1][1] = failing ? 0 : 2; };
  check_atomic_update<NotPositiveDefiniteError>(w, set_failing, [&] { w -= cholesky(a); });
  check_atomic_update<SingularError>(w, set_failing, [&] { w = solve_triangular(a, w); });
  check_atomic_update<NotPositiveDefiniteError>(w, set_failing, [&] { w = qr(cholesky(a)).R; });
  check_atomic_update<NotPositiveDefiniteError>(w, set_failing, [&] { w = eigh(cholesky(a)).eigenvectors; });
  check_atomic_update<NotPositiveDefiniteError>(w, set_failing, [&] { w = svd(cholesky(a)).Vh; });
  check_atomic_update<NotPositiveDefiniteError>(w, set_failing, [&] { w = lstsq(cholesky(a), w); });
}

#ifdef __CUDACC__
DEVICE_TEST("decompositions: a capture takes cuSOLVER's Cholesky, and refuses its other routines") {
  const HostMatrices identity = make_identity_matrices(1, 40);
  Tensor<gpu, 3, double> a(Shape{1, 40, 40}), factor(a.shape());
  const Graph graph = capture([&] { factor = cholesky(a); });
  CHECK_THROWS_AS(graph.replay(), NotPositiveDefiniteError);
  a = upload_matrices<double>(identity * 4);
  graph.replay();
  CHECK(download_matrices(factor).values == (identity * 2).values);
  CHECK(message_of(require_throws_here<Error>([&] { static_cast<void>(capture([&] { svd(a); })); })) ==
        "svd: the cuSOLVER call for matrices of more than 64 elements cannot be captured in a graph");
}
#endif

}  // namespace
}  // namespace test::linalg_decompositions
