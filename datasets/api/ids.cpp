#include "halfnn/datasets/ids.hpp"

#include <algorithm>
#include <limits>

#include "api/open.hpp"
#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "text/text.hpp"

namespace halfnn::datasets {
namespace {

/// Above the value returned, two different whole numbers can round to the same value of `type`.
std::int64_t largest_exact(Type type) {
  switch (type) {
    case Type::bf16: return (1 << 8) - 1;
    case Type::f16: return (1 << 11) - 1;
    case Type::f32: return (1 << 24) - 1;
    case Type::f64: return largest_exact_in_double;
    default: return std::numeric_limits<std::int64_t>::max();
  }
}

IdList read_array_ids(const Reader& reader) {
  if (reader.rows() != 1 && reader.columns() != 1) {
    refuse("{} is {} x {}; ids need an array of one dimension, or of one column", reader.name(),
           reader.rows(), reader.columns());
  }
  const Type type = reader.type();
  const std::int64_t count = reader.rows() * reader.columns();
  std::vector<std::byte> stored(count * size_of(type));
  reader.read(0, reader.rows(), type, stored.data());

  IdList list{reader.name(), std::vector<std::int64_t>(count), {}, reader.warnings()};
  const auto refuse_at = [&](std::int64_t at, std::string_view why) {
    std::string value;
    append_text(value, &stored[at * size_of(type)], type);
    refuse("{}: {} holds {}, {}", list.name, list.place_of(at), value, why);
  };
  const auto lost = convert({stored.data(), type, count}, Type::i64,
                            reinterpret_cast<std::byte*>(list.ids.data()), Loss::none);
  for (std::int64_t i = 0; i < count; ++i) {
    if (i == lost || list.ids[i] < 0) refuse_at(i, not_an_id);
    if (list.ids[i] <= largest_exact(type)) continue;
    refuse_at(i, fmt::format("which {} may have rounded; save the ids as int64", name_of(type)));
  }
  return list;
}

}  // namespace

std::string IdList::place_of(std::int64_t i) const {
  return lines.empty() ? fmt::format("row {}", i) : fmt::format("line {}", lines.at(i));
}

IdList read_ids(const std::string& location) {
  const Location parsed = Location::parse(location);
  std::error_code ignored;
  if (parsed.dataset.empty() && std::filesystem::file_size(parsed.file, ignored) == 0) {
    return {location, {}};
  }
  const ReadOptions options{.role = Role::ids, .format = Format::csv};
  const File file(parsed.file);
  if (parsed.dataset.empty() && is_text(format_of(file, options))) return read_text_ids(file);
  return read_array_ids(Reader(location, options));
}

}  // namespace halfnn::datasets
