// Joins destinations and expressions into one statement's tree and tables.
#pragma once

#include "weft/expr/map.hpp"
#include "weft/plan/link.hpp"
#include "weft/plan/pairwise.hpp"

namespace weft::detail {

template <class E>
void append_tables(const E& e, const Source**& sources, Word*& words) {
  for (const Source& source : e.sources) *sources++ = &source;
  for (const Word word : e.words) *words++ = word;
}

/// The tree `N`, giving values that elements of type `T` hold.
template <class T, class N>
using Stores =
    std::conditional_t<std::same_as<typename N::Type, Computed<T>>, N, Node<Map<math::Cast<T>>, Computed<T>, N>>;

/// Whether an operand may share memory with a destination. None can if the destination has just been allocated.
enum class Aliasing : char { possible, none };

/// One destination, and the expression that it takes.
template <class T, int Rank, class E, Aliasing A = Aliasing::possible>
struct Write {
  using Tree = Node<Store<T, Rank>, Computed<T>, Stores<T, typename E::Tree>>;
  static constexpr Aliasing aliasing = A;

  const Source* destination;
  Shape<Rank> shape;
  const E* value;
  bool is_new = true;  ///< whether the destination has no elements to lose

  void append_to(const Source**& sources, Word*& words) const {
    words = copy_reversed(shape, words);
    append_tables(*value, sources, words);
    *sources++ = destination;
  }
};

/// A shared node as a child of the statement's root.
template <class N, bool IsReduction = Is<N, Role::reduction>>
struct Defined : std::type_identity<N> {};
template <class N>
struct Defined<N, false> : std::type_identity<Node<Define, typename N::Type, N>> {};

template <class Definitions, class Stores>
struct RootOf;
template <bool Ambiguous, class... Ds, class... Stores>
struct RootOf<Let<Ambiguous, Ds...>, Node<Kind<>, bool, Stores...>> {
  using type = Place<Node<Outputs<Ambiguous>, bool, typename Defined<typename Ds::Tree>::type..., Stores...>>;
};

/// The tables point into the expressions, and own nothing.
template <class... Writes>
class Tables {
  using Flat = Flattened<Node<Kind<>, bool, typename Writes::Tree...>>;

 public:
  using Root = RootOf<typename Flat::Merged, typename Flat::Tree>::type;

  explicit Tables(const Writes&... writes)
      : program_{slot_infos<Root>, guard_infos<Root>,          sources_.data(), words_.data(), Root::words,
                 Root::slots - 1,  find_pairwise_infos<Root>()} {
    const Source** sources = sources_.data() + (Root::slots - Flat::Tree::slots);
    Word* words = words_.data() + (Root::words - Flat::Tree::words);
    (writes.append_to(sources, words), ...);
    if constexpr (Flat::Merged::count > 0) link_shared_nodes(program_, buffers_);
  }
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  [[nodiscard]] Program& program() { return program_; }

 private:
  std::array<const Source*, Root::slots> sources_;
  std::array<Word, Root::words + 1> words_;
  Program program_;
  std::conditional_t<(Flat::Merged::count > 0), ProgramBuffers, List<>> buffers_;
};

/// Calls `f` with the program that would write the expression `e` to new memory.
template <class E>
auto with_program(const E& e, auto f) {
  using T = E::value_type;
  const Source destination{{}, 0, Layout::contiguous(e.sizes, sizeof(T))};
  Tables tables(Write<T, E::rank, E>{&destination, e.sizes, &e});
  return f(tables.program());
}

}  // namespace weft::detail
