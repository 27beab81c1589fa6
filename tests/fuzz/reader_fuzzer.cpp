// Any bytes in one format are either read, as vectors and as truth, or refused with an Error.
#include <array>
#include <halfnn/datasets.hpp>

#include "input_file.hpp"

namespace halfnn::datasets {
namespace {

void read_all(const std::string& path, const ReadOptions& options) try {
  const Reader reader(path, options);
  // A matrix with no rows or no columns may claim any number of the other.
  if (reader.rows() == 0 || reader.columns() == 0) return;
  // A sparse matrix may be far larger than its file.
  if (reader.rows() * reader.columns() > 1 << 20) return;
  constexpr std::array types = {Type::u8, Type::i64, Type::f16, Type::f32};
  reader.first_that_holds(types);
  reader.read<std::int32_t>(reader.rows() / 2, 1, Loss::any);
  reader.labels(0, reader.rows());
  load_vectors(reader);
  for (const std::int64_t queries : {reader.rows(), reader.rows() / 2}) {
    try {
      TruthReader(path, queries, 1, options).read(0, queries);
    } catch (const Error&) {
    }
  }
} catch (const Error&) {
}

}  // namespace
}  // namespace halfnn::datasets

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace halfnn::datasets;
  // Such a file goes to HDF5's own parser, which leaks memory on damaged ones.
  if (std::string_view(reinterpret_cast<const char*>(data), size).find("\x89HDF") !=
      std::string_view::npos)
    return 0;
  const std::string path = halfnn::testing::file_holding({data, size});
  const Format format = parse_format(HALFNN_FUZZ_FORMAT);
  read_all(path, {.format = format, .threads = 1});
  read_all(path, {.format = format,
                  .transpose = true,
                  .header = true,
                  .skip_columns = 1,
                  .threads = 1,
                  .opaque_is_bf16 = true});
  if (is_text(format)) read_all(path, {.format = format, .threads = 1, .columns = "2:,^3"});
  return 0;
}
