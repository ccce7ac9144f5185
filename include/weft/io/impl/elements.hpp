// Moves elements between a file and a tensor, directly or a chunk at a time, so that they are not in memory twice.
#pragma once

#include <algorithm>
#include <cstring>

#include "weft/io/elements.hpp"
#include "weft/io/file.hpp"
#include "weft/io/named_tensor.hpp"

namespace weft::detail::io {

/// Elements in a chunk: enough to hide a call's cost, and few enough to stay in cache.
inline constexpr int64_t chunk_size = 1 << 17;

/// NumPy's limit on axes.
inline constexpr int max_stored_rank = 64;

inline const Input& get_file(const Stored& array) { return static_cast<const Input&>(*array.file); }

template <class Map>
std::vector<std::string> list_keys(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

/// Throws `FileError` if the shape of `array` is invalid.
inline int64_t count_bytes(const Stored& array, const Where& where) {
  if (!well_formed(array.sizes, 0)) {
    get_file(array).fail(where, array.label, " has shape ", describe(array.sizes),
                         ", with a negative size or too many elements");
  }
  int64_t bytes = array.type.bytes;
  for (const int64_t size : array.sizes) bytes *= size;
  return bytes;
}

/// Throws if a statement has written to the elements of `tensor` since it was constructed.
inline void check_unchanged(const char* operation, const NamedTensor& tensor, const Where& where) {
  const Contiguous& elements = tensor.elements;
  if (elements.bytes == 0) return;
  const int64_t numel[]{elements.bytes / elements.type.bytes};
  const Region region(Layout::contiguous(numel, elements.type.bytes, elements.source.layout.origin), numel,
                      elements.type.bytes);
  const Storage& storage = *elements.source.storage;
  const auto writer = storage.find_writer(elements.source.version, region);
  // The write log may lose a partial write, but any write to a storage changes a tensor that covers all of it.
  if (writer || (elements.bytes == storage.bytes() && storage.version() != elements.source.version)) {
    throw Error(where,
                text(operation, ": tensor \"", tensor.name, "\" was written", writer ? text(" at ", *writer, ",") : "",
                     " after it was listed; list eval(t) for the old values, or list it again for the new"));
  }
}

/// Presents the bytes of an array as consecutive chunks of host memory. An array on the CPU is not copied.
class HostChunks {
 public:
  HostChunks(const Contiguous& array, const Where& where) : array_(&array), where_(where) { before_host_read(where); }

  /// Returns up to `max_bytes`, which are valid until the next call, or an empty span after the last chunk.
  std::span<const std::byte> read_next(int64_t max_bytes) {
    const std::byte* from = pointer_to(array_->source.layout.origin + offset_);
    const int64_t bytes = std::min(max_bytes, array_->bytes - offset_);
    offset_ += bytes;
    if (bytes > 0 && array_->device_memory != nullptr) {
      buffer_.resize(bytes);
      array_->device_memory->download(buffer_.data(), *array_->source.storage, from, bytes, where_);
      from = buffer_.data();
    }
    return {from, static_cast<std::size_t>(bytes)};
  }

 private:
  const Contiguous* array_;
  Where where_;
  int64_t offset_ = 0;
  std::vector<std::byte> buffer_;
};

inline void write_elements(const Contiguous& array, const Output& file, const Where& where) {
  HostChunks chunks(array, where);
  const int64_t max_bytes = array.device_memory == nullptr ? array.bytes : chunk_size * array.type.bytes;
  for (auto chunk = chunks.read_next(max_bytes); !chunk.empty(); chunk = chunks.read_next(max_bytes))
    file.write(chunk.data(), std::ssize(chunk), where);
}

/// Copies `count` elements of `Bytes` each, which are `stride` elements apart, to contiguous memory.
template <int64_t Bytes>
void gather_elements(std::byte* to, const std::byte* from, int64_t count, int64_t stride) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * Bytes, from + i * stride * Bytes, Bytes);
}

/// Reads one array as elements of `type`.
class Reader {
 public:
  Reader(const Stored& array, Dtype type, Converter converter, const Where& where)
      : array_(&array), type_(type), converter_(converter), where_(where) {}

  /// Reads `count` elements from flat index `first` on, in the file's order.
  void read(std::byte* to, int64_t first, int64_t count) {
    const Input& file = get_file(*array_);
    const auto [kind, bytes] = array_->type;
    const bool as_stored = array_->type == type_ && !array_->big_endian && kind != Dtype::boolean;
    if (as_stored) return file.read(to, array_->offset + first * bytes, count * bytes, where_);

    for (int64_t done = 0; done < count; done += chunk_size) {
      const int64_t n = std::min(chunk_size, count - done);
      raw_.resize(n * bytes);
      file.read(raw_.data(), array_->offset + (first + done) * bytes, n * bytes, where_);
      const int part = kind == Dtype::complex ? bytes / 2 : bytes;
      for (auto at = raw_.begin(); array_->big_endian && at != raw_.end(); at += part) std::reverse(at, at + part);
      const void* decoded = array_->float8_format ? decode_float8_chunk() : raw_.data();
      if (const int64_t converted = converter_(decoded, to + done * type_.bytes, n); converted < n) {
        file.fail(where_, "element ", first + done + converted, " of ", array_->label, " would change from ",
                  array_->type, " to ", type_, ": load it as a type that holds it, then cast");
      }
    }
  }

  /// Reads a column-major array into row-major memory, by tiles that are long in the file and wide in memory.
  void read_transposed(std::byte* to, int64_t numel) {
    constexpr std::array gather_by_log_bytes{gather_elements<1>, gather_elements<2>, gather_elements<4>,
                                             gather_elements<8>, gather_elements<16>};
    const auto gather = gather_by_log_bytes[std::countr_zero(static_cast<unsigned>(type_.bytes))];
    const Sizes sizes = array_->sizes;
    const int64_t bytes = type_.bytes;
    const PerAxis strides = Layout::contiguous(sizes, bytes).strides;
    const int64_t columns = sizes.back(), rows = numel / columns;
    const int64_t height = std::min<int64_t>(rows, 2000);  // not a power of two, whose columns would share cache sets
    const Ref<Storage> buffer = memory_of(cpu{}, where_).allocate(std::min(chunk_size, numel) * bytes, where_);
    auto* tile = static_cast<std::byte*>(buffer->data());
    for (int64_t column = 0; column < columns; column += chunk_size / height) {
      const int64_t width = std::min(chunk_size / height, columns - column);
      for (int64_t top = 0; top < rows; top += height) {
        const int64_t n = std::min(height, rows - top);
        if (n == rows) read(tile, column * rows, width * rows);
        for (int64_t j = 0; n < rows && j < width; ++j) read(tile + j * n * bytes, (column + j) * rows + top, n);
        for (int64_t i = 0; i < n; ++i) {
          std::byte* row = to + column * bytes;
          for (int64_t axis = 0, rest = top + i; rest > 0; rest /= sizes[axis++])
            row += rest % sizes[axis] * strides[sizes.size() - 1 - axis];
          gather(row, tile + i * bytes, width, n);
        }
      }
    }
  }

 private:
  /// Decodes `raw_` to `float`, through a table of all 256 values.
  const void* decode_float8_chunk() {
    for (auto bits = static_cast<int>(float8_table_.size()); bits < 256; ++bits)
      float8_table_.push_back(array_->float8_format->decode(bits));
    decoded_.resize(raw_.size());
    std::ranges::transform(raw_, decoded_.begin(),
                           [&](std::byte bits) { return float8_table_[std::to_integer<int>(bits)]; });
    return decoded_.data();
  }

  const Stored* array_;
  Dtype type_;
  Converter converter_;
  Where where_;
  std::vector<std::byte> raw_;
  std::vector<float> float8_table_, decoded_;
};

WEFT_DEFINITION void check_loadable(const Stored& array, int rank, Converter converter, const Where& where) {
  const Input& file = get_file(array);
  if (converter == nullptr)
    file.fail(where, array.label, " has type ", array.type_name, ", which weft does not support");
  if (std::ssize(array.sizes) != rank)
    file.fail(where, array.label, " has shape ", describe(array.sizes), ", but rank ", rank, " was asked for");
}

WEFT_DEFINITION void read_elements(const Stored& array, const Contiguous& destination, Converter converter,
                                   const Where& where) {
  const int64_t bytes = destination.type.bytes, numel = destination.bytes / bytes;
  if (numel == 0) return;
  Reader reader(array, destination.type, converter, where);
  const bool transposed = array.column_major && array.sizes.size() > 1;
  const auto read_chunk = [&](std::byte* to, int64_t first, int64_t count) {
    transposed ? reader.read_transposed(to, count) : reader.read(to, first, count);
  };
  std::byte* to = pointer_to(destination.source.layout.origin);
  if (destination.device_memory == nullptr) return read_chunk(to, 0, numel);

  const int64_t buffer_size = transposed ? numel : std::min(chunk_size, numel);
  const Ref<Storage> buffer = memory_of(cpu{}, where).allocate(buffer_size * bytes, where);
  for (int64_t first = 0; first < numel; first += buffer_size) {
    const int64_t count = std::min(buffer_size, numel - first);
    read_chunk(static_cast<std::byte*>(buffer->data()), first, count);
    destination.device_memory->upload(*destination.source.storage, to + first * bytes, buffer->data(), count * bytes,
                                      where);
  }
}

}  // namespace weft::detail::io
