// The compile-time errors. Each is keyed on its rule alone, so it is reported once however many nodes break it.
// Functions on the way here return `auto`: nvcc then compiles them at once, and still knows the user's line.
#pragma once

#include "weft/core/config.hpp"

namespace weft {
namespace detail::rule {

// clang-format off
template <bool Ok> auto one_device() { static_assert(Ok, "weft: cpu and gpu operands cannot be mixed; move one with to<Device>() or copy()"); }
template <bool Ok> auto compiled_by_nvcc() { static_assert(Ok, "weft: a gpu statement must be compiled by nvcc; put it in a .cu file"); }
template <bool Ok> auto rank_fits() { static_assert(Ok, "weft: the right side has a higher rank than its destination"); }
template <bool Ok> auto rank_matches() { static_assert(Ok, "weft: the operand does not have the rank that this operation needs"); }
template <bool Ok> auto extents_agree() { static_assert(Ok, "weft: static extents disagree"); }
template <bool Ok> auto axes_in_range() { static_assert(Ok, "weft: an axis is out of range for the operand's rank"); }
template <bool Ok> auto axes_distinct() { static_assert(Ok, "weft: an axis is given twice"); }
template <bool Ok> auto converts() { static_assert(Ok, "weft: this conversion loses information; say so with cast<T>()"); }
template <bool Ok> auto keeps_gradient() { static_assert(Ok, "weft: this would lose the gradient of a Variable; assign to a Variable, or say so with detach()"); }
template <bool Ok> auto writable() { static_assert(Ok, "weft: the destination is read-only"); }
template <bool Ok> auto on_host() { static_assert(Ok, "weft: t(i, j) reads host memory; for a gpu tensor use item(t[i][j]) or to<cpu>(t)"); }
template <bool Ok> auto defined_for_type() { static_assert(Ok, "weft: this operation is not defined for this element type"); }
template <bool Ok> auto integer_indices() { static_assert(Ok, "weft: indices must be integers"); }
template <bool Ok> auto kernel_arguments() { static_assert(Ok, "weft: the arguments do not match the kernel's parameters in number, type, rank, device or constness"); }
template <bool Ok> auto functor_copies() { static_assert(Ok, "weft: a functor must be trivially copyable"); }
template <bool Ok> auto bundles_match() { static_assert(Ok, "weft: a bundle must be assigned a bundle of as many expressions"); }
template <bool Ok> auto view_is_unnamed() { static_assert(Ok, "weft: assigning a view to a named view is ambiguous; use copy(v, w) to write its elements or v.rebind(w)"); }
// clang-format on

}  // namespace detail::rule

/// States that the surrounding code needs at least this architecture: `require_arch<90>();`.
template <int Architecture, class Build = detail::ThisBuild>
WEFT_FN constexpr void require_arch() {
  static_assert(Build::has_cuda && Build::all_at_least(Architecture),
                "weft: this code needs a newer architecture than the file is built for; raise nvcc's -arch");
}

}  // namespace weft
