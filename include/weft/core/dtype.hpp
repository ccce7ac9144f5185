// Element types as run-time values, for data that comes from outside the program.
#pragma once

#include "weft/core/element.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail {

struct Dtype {
  /// Numbered as in DLPack.
  enum Kind : std::uint8_t { integer = 0, natural = 1, real = 2, brain = 4, complex = 5, boolean = 6 };

  Kind kind = real;
  int bytes = 0;

  bool operator==(const Dtype&) const = default;

  /// NumPy's name for it.
  friend void append(std::string& out, const Dtype& type) {
    constexpr const char* kinds[] = {"int", "uint", "float", "opaque", "bfloat", "complex"};
    out += type.kind == boolean && type.bytes == 1 ? "bool"
           : type.kind < boolean                   ? text(kinds[type.kind], 8 * type.bytes)
                                                   : text("type code ", int{type.kind});
  }
};

template <class T>
inline constexpr int parts_of = Complex<T> ? 2 : 1;

template <class T>
inline constexpr Dtype dtype_of{std::same_as<T, bool>   ? Dtype::boolean
                                : std::same_as<T, bf16> ? Dtype::brain
                                : Complex<T>            ? Dtype::complex
                                : !std::integral<T>     ? Dtype::real
                                : std::is_signed_v<T>   ? Dtype::integer
                                                        : Dtype::natural,
                                sizeof(T)};

/// `sizes` as a shape, once their number is known to be right.
template <int Rank>
Shape<Rank> shape_at(const int64_t* sizes) {
  Shape<Rank> shape;
  for (int axis = 0; axis != Rank; ++axis) shape[axis] = sizes[axis];
  return shape;
}

}  // namespace weft::detail
