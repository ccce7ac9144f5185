// Loading and saving, on files that are built here byte by byte. peers.py adds files from the real packages.
#include <weft/npz.hpp>

#include <thread>

#include "io/fixtures.hpp"

namespace test {
namespace {

/// Whether a one-element file of `From` loads as `To`, which must keep its value.
template <class To, class From>
bool loads(const TemporaryDirectory& directory, const std::string& type, From value) {
  const fs::path path = directory.write_file(make_npy(type, "()", bytes_of({value})));
  try {
    const To loaded = item(load_npy<Device, 0, To>(path));
    CHECK(static_cast<double>(loaded) == static_cast<double>(value));
    return true;
  } catch (const FileError& error) {
    CHECK(mentions(error.what(), "element 0 of the array would change"));
    return false;
  }
}

DEVICE_TEST("io: .npy headers as Python may write them, in either order of axes and of bytes") {
  const TemporaryDirectory directory;
  const std::string columns = bytes_of<float>({1, 4, 2, 5, 3, 6});
  for (const char* header : {"{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3), }   \n",
                             R"({"shape":(2L,3L,),"fortran_order":True,"descr":"=f4"})"}) {
    const auto x = load_npy<Device, 2>(directory.write_file(make_npy(header, columns)));
    CHECK(x.shape() == Shape{2, 3});
    CHECK(holds(x, {1, 2, 3, 4, 5, 6}));
  }
  const std::string big_endian = make_npy(">i2", "(2,)", "\1\2\xff\xfe");
  CHECK(holds(load_npy<Device, 1, std::int32_t>(directory.write_file(big_endian)), {258, -2}));
  CHECK(holds(load_npy<Device, 1, std::int32_t>(directory.write_file(big_endian + big_endian)), {258, -2}));
  CHECK(holds(load_npy<Device, 1, bool>(directory.write_file(make_npy("|b1", "(3,)", "\0\1\7"s))), {0, 1, 1}));
}

DEVICE_TEST("io: floating types round to each other, and no other value may change") {
  const TemporaryDirectory directory;
  CHECK(item(load_npy<Device, 0>(directory.write_file(make_npy("<f8", "()", bytes_of({0.1}))))) == 0.1F);
  CHECK(loads<std::int32_t>(directory, "<i8", std::int64_t{INT32_MIN}));
  CHECK(!loads<std::int32_t>(directory, "<i8", std::int64_t{INT32_MAX} + 1));
  CHECK(!loads<std::int64_t>(directory, "<u8", UINT64_MAX));
  CHECK(loads<double>(directory, "<u8", std::uint64_t{1} << 63));
  CHECK(loads<double>(directory, "<u8", UINT64_MAX << 11));
  CHECK(loads<bf16>(directory, "<u8", UINT64_MAX << 56));
  CHECK(!loads<double>(directory, "<u8", UINT64_MAX));
  CHECK(loads<std::int64_t>(directory, "<f8", -0x1p63));
  CHECK(!loads<std::int64_t>(directory, "<f8", 0x1p63));
  CHECK(!loads<std::int32_t>(directory, "<f4", 1.5F));
  CHECK(!loads<std::int32_t>(directory, "<f8", not_a_number));
  CHECK(loads<float>(directory, "<i4", 1 << 24));
  CHECK(!loads<float>(directory, "<i4", (1 << 24) + 1));
  CHECK(!loads<float>(directory, "<i8", INT64_MAX));
  CHECK(loads<bool>(directory, "<i4", 1));
  CHECK(!loads<bool>(directory, "<i4", 2));

  const fs::path path = directory.write_file(make_npy("<c8", "(2,)", bytes_of<float>({1, 0, 2, 3})));
  check_refused([&] { std::ignore = load_npy<Device, 1>(path); }, path, "element 1 of the array would change");
  CHECK(to_vector(load_npy<Device, 1, c128>(path))[1].imag() == 3);
}

DEVICE_TEST("io: a bad .npy file is named with its cause, before its array is allocated") {
  const TemporaryDirectory directory;
  const std::string good = make_npy("<f4", "(2,)", bytes_of<float>({1, 2}));
  const std::pair<std::string, const char*> cases[] = {
      {"1.5,2.5\n", "does not start as a .npy file"},
      {"\x93NUMPY\4\0\0\0"s, "version is 4.0"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "4294967295 bytes, and the limit is 1048576"},
      {good + "x", "1 bytes more than shape (2) needs"},
      {make_npy("<f4", "(1000000000000,)", ""), "needs 4000000000000 bytes, but 0 are left"},
      {make_npy("<f4", "(4294967296, 4294967296)", ""), "too many elements"},
      {make_npy("<f4", "(-1,)", ""), "negative size"},
      {make_npy("<f4", "(99999999999999999999,)", ""), "expected a size"},
      {make_npy("<f4", "((2,),)", ""), "expected a size"},
      {make_npy("<f4", "(0, 2)", ""), "shape (0, 2), but rank 1"},
      {make_npy("|O", "(1,)", "a pickle"), "type |O, which weft does not support"},
      {make_npy("<f16", "(0,)", ""), "type <f16"},
      {make_npy("{'descr': [('a', '<f4')]}"), "structured"},
      {make_npy("{'descr': '<f4', 'shape': (0,)}"), "fortran_order"},
      {make_npy("{'shape': (0,), 'shape': (0,)}"), "once each"},
  };
  for (const auto& bad : cases) {
    const fs::path path = directory.write_file(bad.first);
    check_refused([&] { std::ignore = load_npy<Device, 1>(path); }, path, bad.second);
  }
  for (std::size_t kept = 0; kept < good.size(); ++kept) {
    const fs::path path = directory.write_file(good.substr(0, kept));
    check_refused([&] { std::ignore = load_npy<Device, 1>(path); }, path, kept < 6 ? "does not start" : "truncated");
  }
  check_refused([&] { std::ignore = load_npy<Device, 1>(directory.path); }, directory.path, "not a regular file");
  check_refused([&] { std::ignore = load_npy<Device, 1>(directory.path / "no"); }, directory.path, "No such file");
}

DEVICE_TEST("io: safetensors may be unaligned, and may hold types that weft lacks") {
  const TemporaryDirectory directory;
  const std::string floats = bytes_of<float>({1.5, -2});
  const std::string unaligned = make_safetensors("{" + make_entry("x", "[2]", "[0,8]") + "}", floats);
  REQUIRE(unaligned.find(floats) == 62);
  CHECK(holds(Safetensors(directory.write_file(unaligned)).get<Device, 1>("x"), {1.5, -2}));

  const std::string header = "{" + make_entry("z", "[2]", "[1,9]") + "," + make_entry("a", "[]", "[0,1]", "F4") + "}";
  const fs::path path = directory.write_file(make_safetensors(header, "a" + floats));
  const Safetensors file(path);
  CHECK(file.names() == std::vector{"a"s, "z"s});
  CHECK(file.sizes("z") == Sizes{2});
  CHECK((file.contains("a") && !file.contains("b")));
  CHECK(holds(file.get<Device, 1>("z"), {1.5, -2}));
  check_refused([&] { std::ignore = file.get<Device, 0>("a"); }, path, "tensor \"a\" has type F4");
  check_refused([&] { std::ignore = file.sizes("b"); }, path, "no tensor named \"b\"");
  fs::resize_file(path, fs::file_size(path) - 1);
  check_refused([&] { std::ignore = file.get<Device, 1>("z"); }, path, "truncated since it was opened");
}

TEST_CASE("io: a bad safetensors file is refused when it is opened") {
  const TemporaryDirectory directory;
  const auto with = [](const std::string& entries, int bytes) {
    return make_safetensors("{" + entries + "}", std::string(bytes, 0));
  };
  const std::string a = make_entry("a", "[1]", "[0,4]");
  std::string many_axes = "[1";
  for (int axis = 0; axis < 1000; ++axis) many_axes += ",1";
  const std::pair<std::string, const char*> cases[] = {
      {with(make_entry("a", "[4,4]", "[0,4]"), 4), "shape (4, 4) needs 64 bytes, but its data_offsets are (0, 4)"},
      {with(a, 3), "truncated"},
      {with(a, 5), "1 bytes after its last tensor"},
      {with(a + "," + make_entry("b", "[1]", "[2,6]"), 6), "overlap or leave a gap at byte 4"},
      {with(make_entry("a", "[1]", "[4,8]"), 8), "overlap or leave a gap at byte 0"},
      {with(a + "," + a, 4), "the key \"a\" twice"},
      {with(make_entry("a", "[1],\"shape\":[1]", "[0,4]"), 4), "the key \"shape\" twice"},
      {with(make_entry("a", "[-1]", "[0,4]"), 4), "not all sizes"},
      {with(make_entry("a", "[1.0]", "[0,4]"), 4), "not all sizes"},
      {with(make_entry("a", "[4294967296,4294967296]", "[0,0]"), 0), "too many elements"},
      {with(make_entry("a", many_axes + "]", "[0,4]"), 4), "more than 64 axes"},
      {with(make_entry("a", std::string(100000, '['), "[0,4]"), 4), "nested"},
      {with(make_entry("a", "[1]", "[0]"), 4), "data_offsets are (0)"},
      {with(R"("a":{})", 0), "dtype"},
      {with(R"("a":1)", 0), "malformed"},
      {with(R"("__metadata__":{"step":1})", 0), "must be string"},
      {with("\"\xff\":{}", 0), "UTF-8"},
      {make_safetensors("[]"), "does not start as a .safetensors file"},
      {"version https", "the limit is 100000000"},
      {bytes_of<std::uint64_t>({99'000'000}) + "{}", "truncated"},
      {"", "truncated"},
  };
  for (const auto& bad : cases) {
    const fs::path path = directory.write_file(bad.first);
    check_refused([&] { Safetensors{path}; }, path, bad.second);
  }
}

DEVICE_TEST("io: tensors, views and expressions are saved") {
  const TemporaryDirectory directory;
  const fs::path path = directory.path / "x";
  const Tensor<Device, 2> x = {{1, 2, 3}, {4, 5, 6}};
  save_npy(path, x[1]);
  CHECK(holds(load_npy<Device, 1>(path), {4, 5, 6}));

  save_safetensors(path, {{"x", x}, {"t", transpose(x)}}, {{"step", "7"}});
  const Safetensors file(path);
  save_safetensors(path, {});  // an open file keeps what it had
  CHECK(holds(file.get<Device, 2>("x"), {1, 2, 3, 4, 5, 6}));
  CHECK(holds(file.get<Device, 2>("t"), {1, 4, 2, 5, 3, 6}));
  CHECK(file.metadata() == Safetensors::Metadata{{"step", "7"}});
  CHECK(Safetensors(path).names().empty());
}

DEVICE_TEST("io: a failed save leaves the old file whole, and nothing beside it") {
  const TemporaryDirectory directory;
  const fs::path path = directory.write_file("old");
  const Tensor<Device, 1> x(Shape{10000});
  const Tensor<Device, 1, c128> z(Shape{1});
  check_refused([&] { save_safetensors(path, {{"x", x}, {"x", x}}); }, path, "given twice");
  check_refused([&] { save_safetensors(path, {{"__metadata__", x}}); }, path, "reserved");
  check_refused([&] { save_safetensors(path, {{"\xff", x}}); }, path, "not UTF-8");
  check_refused([&] { save_safetensors(path, {{"z", z}}); }, path, "complex128, which the format does not have");
  check_refused([&] { save_npy(directory.path / "no" / "x", x); }, directory.path, "No such file");
  check_refused([&] { save_npy(directory.path, x); }, directory.path, "not a regular file");

  Tensor<Device, 1> checked(x.shape());
  CHECK_THROWS_AS(deferred([&] {
                    checked = check(x, x > 0, "not positive");
                    save_npy(path, checked);
                  }),
                  CheckError);

  check_refused([&] { FileSizeLimit{}, save_npy(path, x); }, path, "File too large");

  CHECK(printed(std::ifstream(path).rdbuf()) == "old");
  CHECK(std::distance(fs::directory_iterator(directory.path), {}) == 1);
}

DEVICE_TEST("io: saving follows a link, and keeps a file's permissions") {
  const TemporaryDirectory directory;
  const fs::path path = directory.write_file("old"), link = directory.path / "latest";
  fs::create_symlink(path.filename(), link);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  save_npy(link, Tensor<Device, 1>{7});
  CHECK(fs::is_symlink(link));
  CHECK(holds(load_npy<Device, 1>(path), {7}));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

DEVICE_TEST("io: .npy arrays load from a pipe one after another, while the writer keeps it open") {
  const Pipe pipe;
  pipe.write(make_npy("<f4", "(2,)", bytes_of<float>({1, 2})));
  pipe.write(
      make_npy("{'descr': '<i2', 'fortran_order': True, 'shape': (2, 2)}", bytes_of<std::int16_t>({1, 3, 2, 4})));
  CHECK(holds(load_npy<Device, 1>(pipe.get_path()), {1, 2}));
  CHECK(holds(load_npy<Device, 2>(pipe.get_path()), {1, 2, 3, 4}));

  // This exceeds the pipe's capacity.
  const std::jthread writer([&] { pipe.write(make_npy("|u1", "(300000,)", std::string(299999, 1) + '\2')); });
  Values expected(300000, 1);
  expected.back() = 2;
  CHECK(holds(load_npy<Device, 1>(pipe.get_path()), expected));
}

DEVICE_TEST("io: a pipe that ends early is refused before its array is allocated") {
  Pipe pipe;
  pipe.write(make_npy("<f4", "(1000000000000,)", "1234"));
  pipe.close_write_end();
  const fs::path path = pipe.get_path();
  check_refused([&] { std::ignore = load_npy<Device, 1>(path); }, path, "needs 4000000000000 bytes, but 4 are left");
}

TEST_CASE("io: a file of another format is identified") {
  const TemporaryDirectory directory;
  const fs::path path =
      directory.write_file("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 548105171\n");
  check_refused([&] { std::ignore = load_npy<cpu, 1>(path); }, path, "Git LFS pointer");
  check_refused([&] { Safetensors{path}; }, path, "Git LFS pointer");
  check_refused([&] { Npz{path}; }, path, "Git LFS pointer");

  const Tensor<cpu, 1> x = {1, 2};
  for (const auto& tensors : {std::vector<NamedTensor>{}, std::vector<NamedTensor>{{"x", x}}}) {
    save_npz(path, tensors);
    check_refused([&] { std::ignore = load_npy<cpu, 1>(path); }, path, "with Npz, from <weft/npz.hpp>");
    check_refused([&] { Safetensors{path}; }, path, "with Npz, from <weft/npz.hpp>");
  }
  save_npy(path, x);
  check_refused([&] { Safetensors{path}; }, path, "with load_npy");
  check_refused([&] { Npz{path}; }, path, "with load_npy");
  save_safetensors(path, {{"x", x}});
  check_refused([&] { std::ignore = load_npy<cpu, 1>(path); }, path, "with Safetensors");
  check_refused([&] { Npz{path}; }, path, "with Safetensors");

  // The length of this header is the character '{', with which an index starts.
  CHECK(Safetensors(directory.write_file(make_safetensors("{}" + std::string('{' - 2, ' ')))).names().empty());
}

DEVICE_TEST("io: 8-bit floats load as wider types") {
  const TemporaryDirectory directory;
  const std::string header =
      "{" + make_entry("e4m3", "[3]", "[0,3]", "F8_E4M3") + "," + make_entry("e5m2", "[3]", "[3,6]", "F8_E5M2") + "}";
  const fs::path path = directory.write_file(make_safetensors(header, "\x01\xb8\x7e\x01\x7b\xfc"));
  const Safetensors file(path);
  CHECK(holds(file.get<Device, 1, f16>("e4m3"), {0x1p-9, -1, 448}));
  CHECK(holds(file.get<Device, 1, bf16>("e5m2"), {0x1p-16, 57344, -inf}));
  check_refused([&] { std::ignore = file.get<Device, 1, std::int32_t>("e4m3"); }, path, "from float8 to int32");
  directory.write_file(make_safetensors("{" + make_entry("x", "[3]", "[0,2]", "F8_E4M3") + "}", "ab"));
  check_refused([&] { Safetensors{path}; }, path, "needs 3 bytes");
}

DEVICE_TEST("safetensors: an index opens its shards, also through the links of a Hugging Face cache") {
  const TemporaryDirectory directory;
  const fs::path snapshot = directory.path / "snapshots" / "main";
  fs::create_directories(snapshot / "more");
  fs::create_directory(directory.path / "blobs");
  const Tensor<Device, 1> x = {1, 2};
  save_safetensors(directory.path / "blobs/1", {{"a", x}, {"c", 3 * x}, {"unlisted", x}});
  save_safetensors(snapshot / "more/2.safetensors", {{"a", -x}, {"b", 2 * x}});
  directory.write_file(R"(
    {"metadata": {"total_size": 24, "format": "pt"},
     "weight_map": {"a": "1.safetensors", "b": "more/2.safetensors", "c": "./1.safetensors"}})",
                       "blobs/0");
  fs::create_symlink("../../blobs/0", snapshot / "model.safetensors.index.json");
  fs::create_symlink("../../blobs/1", snapshot / "1.safetensors");

  const Safetensors file(snapshot / "model.safetensors.index.json");
  CHECK(file.names() == std::vector{"a"s, "b"s, "c"s});
  CHECK(file.sizes("b") == Sizes{2});
  CHECK(holds(file.get<Device, 1>("a"), {1, 2}));
  CHECK(holds(file.get<Device, 1>("b"), {2, 4}));
  CHECK(holds(file.get<Device, 1>("c"), {3, 6}));
  CHECK(file.metadata() == Safetensors::Metadata{{"format", "pt"}, {"total_size", "24"}});
}

TEST_CASE("safetensors: a bad index, or a shard name that leaves its directory, is refused") {
  const TemporaryDirectory directory;
  const Tensor<cpu, 1> x = {1, 2};
  fs::create_directory(directory.path / "model");
  fs::create_directory_symlink("..", directory.path / "model/parent");
  save_safetensors(directory.path / "outside", {{"x", x}});
  save_safetensors(directory.path / "model/shard", {{"y", x}});
  directory.write_file("version https://git-lfs.github.com/spec/v1\n", "model/pointer");
  const auto make_index = [](const std::string& shard) { return R"({"weight_map": {"x": ")" + shard + "\"}}"; };
  const std::pair<std::string, const char*> cases[] = {
      {make_index("../outside"), "not a path inside"},
      {make_index("./a/../../outside"), "not a path inside"},
      {make_index(directory.path / "outside"), "not a path inside"},
      {make_index("parent/outside"), "not a path inside"},
      {make_index("shard\\u0000"), "not a path inside"},
      {make_index(""), "not a path inside"},
      {make_index("."), "not a regular file"},
      {make_index("missing"), "missing\": No such file"},
      {make_index("pointer"), "pointer\": it is a Git LFS pointer"},
      {make_index("index"), "it is a JSON file"},
      {make_index("shard"), "which has no such tensor"},
      {R"({"weight_map": {"x": 1}})", "not a file name"},
      {R"({"weight_map": []})", "no \"weight_map\" object"},
      {R"({"n_layer": 12})", "no \"weight_map\" object"},
      {R"({"weight_map": {)", "malformed"},
      {R"({"metadata": )" + std::string(100000, '['), "more than 256 objects and arrays"},
  };
  for (const auto& bad : cases) {
    const fs::path path = directory.write_file(bad.first, "model/index");
    check_refused([&] { Safetensors{path}; }, path.parent_path(), bad.second);
  }
}

/// Loads each array in a directory as `T`, and saves it again under the directory "out".
template <class T>
void pass_on(const fs::path& directory) {
  const auto by_rank = [&](const std::string& name, auto action) {
    name.starts_with("scalar") ? action(Shape<0>{}) : action(Shape<3>{});
  };
  for (const fs::path& path : fs::directory_iterator(directory / "npy")) {
    by_rank(path.filename(), [&]<int Rank>(Shape<Rank>) {
      save_npy(directory / "out" / path.filename(), load_npy<Device, Rank, T>(path));
    });
  }
  const auto load_all = [&](const auto& file) {
    std::vector<NamedTensor> tensors;
    for (const std::string& name : file.names())
      by_rank(name,
              [&]<int Rank>(Shape<Rank>) { tensors.emplace_back(name, file.template get<Device, Rank, T>(name)); });
    return tensors;
  };
  for (const fs::path& path : fs::directory_iterator(directory / "npz")) {
    const Npz file(path);
    const auto save = path.stem() == "compressed" ? save_npz_compressed : save_npz;
    save(directory / "out" / path.filename(), load_all(file), file.metadata(), std::source_location::current());
  }
  for (const char* name : {"all.safetensors", "float8.safetensors", "sharded.safetensors.index.json"}) {
    if (!fs::exists(directory / name)) continue;
    const Safetensors file(directory / name);
    save_safetensors(directory / "out" / name, load_all(file), file.metadata());
  }
}

DEVICE_TEST("safetensors: a list never mixes old and new values") {
  const TemporaryDirectory directory;
  const std::string path = directory.path / "checkpoint.safetensors";
  Tensor<Device, 2> w = {{1, 2}, {3, 4}};
  const std::vector<NamedTensor> shared = {{"w", w}, {"t", transpose(w)}};
  const std::vector<NamedTensor> copied = {{"w", eval(w)}, {"t", transpose(w)}};
  const std::vector<NamedTensor> first_row = {{"row", w[0]}}, second_row = {{"row", w[1]}};
  w[1] += 100;
  const auto error = require_throws_here<Error>([&] { save_safetensors(path, shared); });
  CHECK(mentions(error.what(), "tensor \"w\" was written at"));
  require_throws_here<Error>([&] { save_safetensors(path, second_row); });
  CHECK(fs::is_empty(directory.path));

  save_safetensors(path, first_row);
  CHECK(holds(Safetensors(path).get<Device, 1>("row"), {1, 2}));
  w += 100;
  require_throws_here<Error>([&] { save_safetensors(path, first_row); });
  save_safetensors(std::string_view(path), copied);
  const Safetensors file(*fs::directory_iterator(directory.path));
  CHECK(holds(file.get<Device, 2>("w"), {1, 2, 3, 4}));
  CHECK(holds(file.get<Device, 2>("t"), {1, 3, 2, 4}));
}

// peers.py runs this in a directory of its files, and checks what it writes.
DEVICE_TEST("peers", "[.]") {
  pass_on<bool>("bool");
  pass_on<std::int8_t>("int8");
  pass_on<std::uint8_t>("uint8");
  pass_on<std::int32_t>("int32");
  pass_on<std::int64_t>("int64");
  pass_on<f16>("float16");
  pass_on<bf16>("bfloat16");
  pass_on<float>("float32");
  pass_on<double>("float64");
  pass_on<c64>("complex64");
  pass_on<c128>("complex128");
  SUCCEED();
}

}  // namespace
}  // namespace test
