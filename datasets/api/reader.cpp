#include "halfnn/datasets/reader.hpp"

#include <algorithm>

#include "api/open.hpp"
#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "base/source.hpp"

namespace halfnn::datasets {
namespace {

SourcePointer open_one(const std::string& location, const ReadOptions& options) {
  SourcePointer source = open_source(location, options);
  if (source->info.flat && options.role == Role::rows && !options.transpose) {
    refuse("{} is one-dimensional; rows need a matrix, or --transpose if each value is a vector",
           source->name);
  }
  // A single query that is stored in one dimension has no second axis to swap.
  if (options.transpose && !(source->info.flat && options.role == Role::queries)) {
    source = transpose(source);
  }
  return keep_bands(source);
}

std::vector<std::string> with_folders_listed(std::span<const std::string> locations) {
  std::vector<std::string> all;
  for (const std::string& location : locations) {
    const Location parsed = Location::parse(location);
    const std::vector<std::string> files = tables_in(parsed.file);
    if (files.empty()) all.push_back(location);
    for (const std::string& file : files) {
      if (format_by_name(file) != format_by_name(files.front())) {
        refuse("{} holds tables of several formats, such as {} and {}; name the files to read",
               location, files.front(), file);
      }
      all.push_back(parsed.dataset.empty() ? file : file + ":" + parsed.dataset);
    }
  }
  return all;
}

void require_rows(const Source& source, std::int64_t first, std::int64_t count) {
  if (first >= 0 && count >= 0 && count <= source.info.rows - first) return;
  refuse("{} has {} rows, so {} from row {} on cannot be read", source.name, source.info.rows,
         count, first);
}

/// Reads some rows in the source's own type.
Values fetch(const Source& source, std::int64_t first, std::int64_t count,
             std::vector<std::byte>& buffer) {
  buffer.resize(count * source.row_bytes());
  if (!buffer.empty()) source.read({first, count, 0, source.info.columns}, buffer.data());
  return {buffer.data(), source.info.type, count * source.info.columns,
          is_text(source.format) || source.format == Format::jsonl};
}

}  // namespace

Reader::Reader(const std::string& location, const ReadOptions& options)
    : Reader(std::span(&location, 1), options) {}

Reader::Reader(std::span<const std::string> locations, const ReadOptions& options) {
  const std::vector<std::string> all = with_folders_listed(locations);
  source_ = join_shards(all.size(), [=](std::size_t i) { return open_one(all[i], options); });
}

const std::string& Reader::name() const { return source_->name; }
Format Reader::format() const { return source_->format; }
const MatrixInfo& Reader::info() const { return source_->info; }
const std::optional<std::string>& Reader::metric() const { return source_->metric; }
const std::vector<std::string>& Reader::warnings() const { return source_->warnings; }
const std::vector<std::string>& Reader::notes() const { return source_->notes; }
const std::vector<std::string>& Reader::header() const { return source_->header; }

std::string Reader::place_of(std::int64_t row) const {
  return source_->place_of(std::max<std::int64_t>(row, 0));
}

std::vector<std::string> Reader::labels(std::int64_t first, std::int64_t count) const {
  require_rows(*source_, first, count);
  return count == 0 ? std::vector<std::string>() : source_->labels(first, count);
}

std::int64_t Reader::block_rows() const {
  constexpr std::int64_t block_bytes = std::int64_t{16} << 20;
  const std::int64_t rows = block_bytes / std::max<std::int64_t>(1, source_->row_bytes());
  return std::max<std::int64_t>(
      1, rows > source_->chunk_rows ? rows - rows % source_->chunk_rows : rows);
}

void Reader::read(std::int64_t first, std::int64_t count, Type type, void* to, Loss loss) const {
  require_rows(*source_, first, count);
  if (count == 0 || columns() == 0) return;
  if (loss == Loss::none && !source_->rounded.empty()) throw ValueLost(source_->rounded);
  auto* next = static_cast<std::byte*>(to);
  if (type == info().type) return source_->read({first, count, 0, columns()}, next);

  std::vector<std::byte> buffer;
  for (std::int64_t row = first; row < first + count; row += block_rows()) {
    const Values values = fetch(*source_, row, std::min(block_rows(), first + count - row), buffer);
    if (const auto at = convert(values, type, next, loss)) {
      std::string value;
      append_text(value, values.data + *at * size_of(values.type), values.type);
      throw ValueLost(fmt::format("{} holds {} in column {}, which {} cannot hold",
                                  place_of(row + *at / columns()), value, *at % columns(),
                                  name_of(type)));
    }
    next += values.count * size_of(type);
  }
}

std::optional<Type> Reader::first_that_holds(std::span<const Type> types) const {
  std::vector<Type> left(types.begin(), types.end());
  std::vector<std::byte> buffer;
  std::vector<std::byte> converted;
  for (std::int64_t row = 0; row < rows() && !left.empty(); row += block_rows()) {
    const Values values = fetch(*source_, row, std::min(block_rows(), rows() - row), buffer);
    std::erase_if(left, [&](Type type) {
      converted.resize(values.count * size_of(type));
      return convert(values, type, converted.data(), Loss::none).has_value();
    });
  }
  return left.empty() ? std::nullopt : std::optional(left.front());
}

std::optional<Reader> Reader::distances() const {
  const SourcePointer found = source_->distances ? source_->distances() : nullptr;
  if (!found || found->info.rows != rows() || found->info.columns != columns()) return std::nullopt;
  return Reader(keep_bands(found));
}

Reader Reader::transposed() const { return Reader(keep_bands(transpose(source_))); }

Reader Reader::packed() const { return info().booleans ? Reader(pack_bits(source_)) : *this; }

}  // namespace halfnn::datasets
