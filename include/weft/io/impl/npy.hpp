// Parses and writes .npy headers.
#pragma once

#include <charconv>

#include "weft/io/impl/elements.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/signature.hpp"

namespace weft::detail::io {

inline constexpr std::string_view npy_kinds = "iuf  cb";  ///< the letter for each `Dtype::Kind`
inline constexpr int64_t npy_header_limit = 1 << 20;

/// Parses a header: a Python dictionary of a type, a truth value and a tuple.
class NpyHeader {
 public:
  NpyHeader(const Input& file, std::string_view text, const Where& where) : file_(&file), rest_(text), where_(where) {}

  Stored parse() {
    Stored array;
    array.label = "the array";
    std::vector<std::string_view> keys{"descr", "fortran_order", "shape"};
    list("{", "}", [&] {
      const std::string_view key = quoted();
      require(std::erase(keys, key) == 1 && take(":"), "descr, fortran_order and shape, once each");
      if (key == "descr") {
        if (take("[")) file_->fail(where_, "the array has a structured type, which weft does not support");
        set_type(array, quoted());
      } else if (key == "shape") {
        list("(", ")", [&] {
          require(std::ssize(array.sizes) < max_stored_rank, "at most 64 axes");
          array.sizes.push_back(number());
        });
      } else {
        array.column_major = take("True");
        require(array.column_major || take("False"), "True or False");
      }
    });
    require(keys.empty(), "descr, fortran_order and shape");
    require(take("") && rest_.empty(), "nothing after the dictionary");
    return array;
  }

 private:
  /// From a description such as "<f4".
  static void set_type(Stored& array, std::string_view name) {
    array.type_name = name;
    array.big_endian = name.starts_with('>');
    name.remove_prefix(std::min(name.find_first_not_of("<>|="), name.size()));
    for (const Dtype::Kind kind : {Dtype::integer, Dtype::natural, Dtype::real, Dtype::complex, Dtype::boolean}) {
      for (int bytes = 1; bytes <= 16; bytes *= 2) {
        if (name == npy_kinds[kind] + std::to_string(bytes)) array.type = {kind, bytes};
      }
    }
  }

  void require(bool found, std::string_view what) const {
    if (!found) file_->fail(where_, "its header is malformed: expected ", what, " before `", rest_.substr(0, 20), "`");
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void list(std::string_view open, std::string_view close, auto item) {
    require(take(open), open);
    while (!take(close)) {
      item();
      if (!take(",")) return require(take(close), close);
    }
  }

  std::string_view quoted() {
    const std::size_t end = take("'") ? rest_.find('\'') : take("\"") ? rest_.find('"') : std::string_view::npos;
    require(end != std::string_view::npos, "a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  int64_t number() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    require(error == std::errc{}, "a size");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // from Python 2
    return value;
  }

  const Input* file_;
  std::string_view rest_;
  Where where_;
};

inline bool npy_starts_at(const Input& file, int64_t offset, const Where& where) {
  return file.read_string(offset, npy_magic.size(), where) == npy_magic;
}

/// Parses the header of `file`, and checks it against the size. NumPy can save several arrays to one file, and loads
/// the first; `allow_more_arrays` accepts that.
inline Stored parse_npy(Input& file, bool allow_more_arrays, const Where& where) {
  if (!npy_starts_at(file, 0, where)) {
    refuse_other_format(file, FileFormat::npy, where);
    file.fail(where, "it does not start as a .npy file does");
  }
  std::uint8_t version[2];
  file.expect(6, 2, "the version", where);
  file.read(version, 6, 2, where);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    file.fail(where, "its version is ", +version[0], ".", +version[1], ", and weft reads 1.0, 2.0 and 3.0");

  const int width = version[0] == 1 ? 2 : 4;
  const std::string header = file.header(8, width, npy_header_limit, where);
  Stored array = NpyHeader(file, header, where).parse();
  array.file = Ref<Counted>(&file);
  array.offset = 8 + width + std::ssize(header);
  const int64_t bytes = count_bytes(array, where);
  file.expect(array.offset, bytes, "shape " + describe(array.sizes), where);
  const int64_t end = array.offset + bytes;
  if (array.type.bytes > 0 && end < file.size() && !(allow_more_arrays && npy_starts_at(file, end, where)))
    file.fail(where, "it has ", file.size() - end, " bytes more than shape ", describe(array.sizes), " needs");
  return array;
}

/// Returns the bytes that precede the elements in a version 1.0 file.
inline std::string format_npy_header(Dtype type, Sizes sizes) {
  std::string shape = describe(sizes);
  if (sizes.size() == 1) shape.insert(shape.size() - 1, ",");
  std::string header = text("{'descr': '", type.bytes == 1 ? "|" : "<", npy_kinds.substr(type.kind, 1), type.bytes,
                            "', 'fortran_order': False, 'shape': ", shape, ", }");
  header.append(63 - (10 + header.size()) % 64, ' ').push_back('\n');  // so that the data is aligned to 64 bytes
  const std::string version_and_length{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return text(npy_magic, version_and_length, header);
}

WEFT_DEFINITION Stored open_npy(const std::string& path, const Where& where) {
  const Ref file(new FileInput(path, where, /*allow_pipe=*/true));
  return parse_npy(*file, /*allow_more_arrays=*/true, where);
}

WEFT_DEFINITION void write_npy(const std::string& path, const Contiguous& array, const Where& where) {
  const std::string header = format_npy_header(array.type, array.sizes);
  Output file(path, where);
  file.write(header.data(), std::ssize(header), where);
  write_elements(array, file, where);
  file.commit(where);
}

}  // namespace weft::detail::io
