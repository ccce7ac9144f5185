// Prints an expression in NumPy's layout, with each element formatted as the stream would format it.
#pragma once

#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "weft/tensor/transfer.hpp"

namespace weft {
namespace detail {

/// An output stream and the source location of the `<<` that writes to it.
struct LocatedStream {
  std::ostream* stream;
  Where where;

  template <class Stream>
    requires std::derived_from<std::remove_reference_t<Stream>, std::ostream>
  LocatedStream(Stream&& out, Where where = Where::current())  // NOLINT(bugprone-forwarding-reference-overload)
      : stream(&out), where(where) {}
};

/// Beyond this many elements, a long axis shows only `edge_items` at each end.
inline constexpr int64_t print_limit = 1000;
inline constexpr int64_t edge_items = 3;

inline bool is_elided(int64_t size, bool summarizes) { return summarizes && size > 2 * edge_items; }

/// How each element is padded. The widest element may raise `width`.
struct ElementPadding {
  std::size_t width;
  char fill;
  bool aligns_left;
};

/// Arranges the formatted `elements` that are shown of `shape` in nested brackets.
std::string arrange_elements(const std::vector<std::string>& elements, Sizes shape, bool summarizes,
                             ElementPadding padding);

/// Formats elements with another stream's flags, precision and locale. `Char` is `char`: as a template parameter it
/// spares files that do not print from including <ostream>.
template <class Char>
class ElementFormatter final : std::basic_streambuf<Char> {
  using Stream = std::basic_ostream<Char>;
  using Code = std::char_traits<Char>::int_type;

 public:
  WEFT_COLD explicit ElementFormatter(const Stream& model) : stream_(this) {
    stream_.flags(model.flags() | Stream::boolalpha);
    stream_.precision(model.precision());
    stream_.imbue(model.getloc());
  }

  template <class T>
  WEFT_COLD std::string format(T value) {
    if constexpr (Complex<T>) {
      const std::string imaginary = format(value.im);
      return text(format(value.re), imaginary[0] == '-' || imaginary[0] == '+' ? "" : "+", imaginary, "j");
    } else {
      Computed<T> number = value;
      if constexpr (Floating<T>) {
        if (math::is_nan(number)) number = std::numeric_limits<Computed<T>>::quiet_NaN();  // devices differ in its sign
      }
      stream_ << number;
      return std::exchange(characters_, {});
    }
  }

 private:
  Code overflow(Code character) override {
    characters_ += static_cast<Char>(character);
    return character;
  }

  Stream stream_;
  std::string characters_;
};

/// Fetches and formats only the elements that are shown. Axes before `Axis` have been narrowed already.
template <class Build, int Axis, class E, class Char>
WEFT_COLD void format_elements(const E& e, Remap<E::rank, E::rank> part, bool summarizes, const Where& where,
                               ElementFormatter<Char>& formatter, std::vector<std::string>& elements) {
  bool has_elided_axis = false;
  for (int axis = Axis; axis < E::rank; ++axis) has_elided_axis |= is_elided(part.shape[axis], summarizes);
  if (!has_elided_axis) {
    const auto block = e.template remapped<Unknown<E::rank>>(part);
    for (const typename E::value_type value : to_vector<std::remove_const_t<decltype(block)>, Build>(block, where))
      elements.push_back(formatter.format(value));
  } else if constexpr (Axis < E::rank) {
    const int64_t size = part.shape[Axis];
    part.shape[Axis] = Axis == E::rank - 1 ? edge_items : 1;
    for (int64_t i = 0; i < size; i += part.shape[Axis]) {
      if (i == edge_items && is_elided(size, summarizes)) i = size - edge_items;
      part.axes[Axis].start = i;
      format_elements<Build, Axis + 1>(e, part, summarizes, where, formatter, elements);
    }
  }
}

}  // namespace detail

/// The stream's width, if set, is the minimum width of each element.
template <Expression E, class Build = detail::ThisBuild, class Char = char>
std::ostream& operator<<(const detail::LocatedStream& located, const E& e) {
  if constexpr (detail::Tracked<E>) {
    return located << detach(e);
  } else if constexpr (E::Tree::level > 0 || E::Tree::materializes) {
    return located << eval(e, located.where);  // once, and not for each block that is shown
  } else {
    using Stream = std::basic_ostream<Char>;
    Stream& out = *located.stream;
    const auto whole = detail::unchanged(e, located.where);
    const bool summarizes = whole.shape.numel() > detail::print_limit;
    detail::ElementFormatter<Char> formatter(out);
    std::vector<std::string> elements;
    if constexpr (detail::Valid<E>)
      detail::format_elements<Build, 0>(e, whole, summarizes, located.where, formatter, elements);
    const auto width = out.width(0);
    const detail::ElementPadding padding{width > 0 ? static_cast<std::size_t>(width) : 0, out.fill(),
                                         (out.flags() & Stream::adjustfield) == Stream::left};
    return out << detail::arrange_elements(elements, whole.shape, summarizes, padding);
  }
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/tensor/impl/print.hpp"
#endif
