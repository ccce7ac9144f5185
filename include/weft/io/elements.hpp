// The type-erased interface through which tensors are loaded and saved.
#pragma once

#include <string>
#include <vector>

#include "weft/io/convert.hpp"
#include "weft/io/float8.hpp"
#include "weft/io/path.hpp"

namespace weft::detail::io {

/// An array in an open file.
struct Stored {
  Ref<Counted> file;      ///< an `Input`
  std::string label;      ///< for messages
  std::string type_name;  ///< in the format's own words
  Dtype type;             ///< of no bytes if it is unknown
  std::vector<int64_t> sizes;
  int64_t offset = 0;
  bool big_endian = false;
  bool column_major = false;
  const Float8Format* float8_format = nullptr;  ///< set if the elements are 8-bit floats, which decode to `float`
};

/// Contiguous elements of any device, rank and type.
struct Contiguous {
  template <class Device, int Rank, class T>
  Contiguous(const Window<Device, Rank, T>& window, const Where& where)
      : type(dtype_of<T>),
        sizes(window.shape.begin(), window.shape.end()),
        bytes(window.numel() * int64_t{sizeof(T)}),
        source(window.source),
        device_memory(std::same_as<Device, cpu> ? nullptr : &memory_of(Device{}, where)) {
    if (source.storage) source.version = source.storage->version();
  }

  Dtype type;
  std::vector<int64_t> sizes;
  int64_t bytes;
  Source source;                ///< with the storage's version at construction
  const Memory* device_memory;  ///< null on the CPU
};

/// Throws `FileError` if `converter` is null, or `array` does not have this `rank`.
void check_loadable(const Stored& array, int rank, Converter converter, const Where& where);

/// Reads `array`, which must lie within its file, into `destination`, which has its shape.
void read_elements(const Stored& array, const Contiguous& destination, Converter converter, const Where& where);

template <class Device, int Rank, class T>
Tensor<Device, Rank, T> load(const Stored& array, const Where& where) {
  const Converter converter = FileTypes::find_converter<T>(array.float8_format ? dtype_of<float> : array.type);
  check_loadable(array, Rank, converter, where);
  Tensor<Device, Rank, T> result(shape_at<Rank>(array.sizes.data()), uninitialized, where);
  read_elements(array, {window_of(result), where}, converter, where);
  return result;
}

}  // namespace weft::detail::io

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/io/impl/elements.hpp"
#endif
