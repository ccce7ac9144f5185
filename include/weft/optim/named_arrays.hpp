// Named tensors of any rank and type, which are saved and loaded together.
#pragma once

#include "weft/autograd/accumulate.hpp"
#include "weft/io/safetensors.hpp"

namespace weft::detail {

/// A tensor without its rank and element type.
struct NamedArray {
  std::string name;
  Ref<Storage> storage;
  std::vector<int64_t> sizes;
  NamedTensor (*describe)(const NamedArray&, const Where&);
  Ref<Storage> (*read)(const Safetensors&, const NamedArray&, const Where&);

  /// `elements` must be the whole of its storage, in order.
  template <class Device, int Rank, class T>
  static NamedArray of(std::string name, const Window<Device, Rank, T>& elements) {
    const auto describe = [](const NamedArray& array, const Where& where) {
      return NamedTensor(array.name, view_storage<Device, T>(array.storage, shape_at<Rank>(array.sizes.data())), where);
    };
    const auto read = [](const Safetensors& file, const NamedArray& array, const Where& where) {
      const auto tensor = file.get<Device, Rank, T>(array.name, where);
      return window_of(tensor).source.storage;
    };
    return {std::move(name), elements.source.storage, {elements.shape.begin(), elements.shape.end()}, describe, read};
  }
};

inline void save_arrays(const io::PathArgument& path, std::span<const NamedArray> arrays, const Where& where) {
  std::vector<NamedTensor> tensors;
  for (const NamedArray& array : arrays) tensors.push_back(array.describe(array, where));
  save_safetensors(path, std::move(tensors), {}, where);
}

/// Reads every array before it overwrites any, so a bad file changes nothing.
inline void load_arrays(const io::PathArgument& path, std::span<const NamedArray> arrays, const Memory& memory,
                        const Where& where) {
  const Safetensors file(path, where);
  std::vector<Ref<Storage>> loaded;
  for (const NamedArray& array : arrays) {
    if (const std::vector<int64_t> sizes = file.sizes(array.name, where); sizes != array.sizes) {
      throw FileError(where, text(path.name, ": \"", array.name, "\" has shape ", describe(sizes), ", but ",
                                  describe(array.sizes), " is expected"));
    }
    loaded.push_back(array.read(file, array, where));
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    memory.copy(*arrays[i].storage, *loaded[i], where);
    arrays[i].storage->record_whole_write(where);
  }
}

}  // namespace weft::detail
