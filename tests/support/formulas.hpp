// The formulas that must fuse, written out as a user would. Each takes tensors or reference arrays.
#pragma once

#include "support/test.hpp"

namespace test {

template <int Axis>
struct SoftmaxByHand {
  template <class X>
  auto operator()(const X& x) const {
    const auto e = exp(x - max<Axis>(x, keepdims));
    return e / sum<Axis>(e, keepdims);
  }
};

/// The epsilon is large so that a short row of nearly equal values does not magnify the rounding of its mean.
template <class X, class W>
auto layer_norm_by_hand(const X& x, const W& weight, const W& bias) {
  const auto centred = x - mean<-1>(x, keepdims);
  return centred * rsqrt(mean<-1>(square(centred), keepdims) + 0.25) * weight + bias;
}

auto standardize(const auto& x) {
  const auto centred = x - mean<-1>(x, keepdims);
  return centred * rsqrt(mean<-1>(square(centred), keepdims) + 0.25);
}

/// The slots of a statement that stores `e`, which its code and its parameters grow with.
int count_slots(const auto& e) {
  return detail::with_program(e, [](const detail::Program& program) { return program.size(); });
}

template <class X>
auto share_of_row_plus(const X& x, const X& z) {
  return x / sum<-1>(x, keepdims) + z;
}

template <class X>
auto adam_momentum(const X& m, const X& gradient) {
  return 0.9 * m + 0.1 * gradient;
}

template <class X>
auto adam_variance(const X& v, const X& gradient) {
  return 0.999 * v + 0.001 * square(gradient);
}

template <class X>
auto adam_parameter(const X& p, const X& m, const X& v, const X& gradient) {
  return p - 0.01 * adam_momentum(m, gradient) / (sqrt(adam_variance(v, gradient)) + 1e-8);
}

/// An optimiser's state on the device, beside the reference's copy of it.
class Adam {
 public:
  explicit Adam(const Sizes& sizes)
      : want_m_(fine(sizes, 1)),
        want_v_(fine(sizes, 2) + 5),
        want_p_(fine(sizes, 3)),
        host_gradient_(fine(sizes, 4)),
        m_(upload<2>(want_m_)),
        v_(upload<2>(want_v_)),
        p_(upload<2>(want_p_)),
        gradient_(upload<2>(host_gradient_)) {}

  /// A template, so that only the files that call it compile its statement.
  template <class Matrix = Tensor<Device, 2>>
  void step() {
    const Matrix& g = gradient_;
    bundle(m_, v_, p_) = bundle(adam_momentum(m_, g), adam_variance(v_, g), adam_parameter(p_, m_, v_, g));
  }

  void step_reference() {
    want_p_ = adam_parameter(want_p_, want_m_, want_v_, host_gradient_);
    want_m_ = adam_momentum(want_m_, host_gradient_);
    want_v_ = adam_variance(want_v_, host_gradient_);
  }

  void check_state() const {
    CHECK(matches(m_, want_m_, {1e-6, 1e-6}));
    CHECK(matches(v_, want_v_, {1e-6, 1e-6}));
    CHECK(matches(p_, want_p_, {1e-6, 1e-6}));
  }

 private:
  Array want_m_, want_v_, want_p_, host_gradient_;
  Tensor<Device, 2> m_, v_, p_, gradient_;
};

}  // namespace test
