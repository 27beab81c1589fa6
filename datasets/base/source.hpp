// What each format's reader provides, and the adapters that work on any of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "halfnn/datasets/reader.hpp"

namespace halfnn::datasets {

/// A rectangle of a matrix, with at least one value in it.
struct Window {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

using SourcePointer = std::shared_ptr<const Source>;

struct Description {
  std::string name;
  Format format = Format::hdf5;
  MatrixInfo info;
  std::optional<std::string> metric;
  std::vector<std::string> warnings;
  std::vector<std::string> header;  ///< The names of the columns of text.
  std::string rounded;  ///< Names a value that even `info.type` does not hold, if there is one.
  /// The rectangle that must be unpacked to get any value in it.
  std::int64_t chunk_rows = 1;
  std::int64_t chunk_columns = 1;
  /// Opens the distances that go with these neighbours. It or its result may be null.
  std::function<SourcePointer()> distances;

  std::int64_t row_bytes() const { return info.columns * size_of(info.type); }
};

class Source : public Description {
 public:
  explicit Source(Description description) : Description(std::move(description)) {}
  virtual ~Source() = default;

  /// Writes the window row by row, in the source's own type and the host's byte order.
  virtual void read(const Window& window, std::byte* to) const = 0;

  /// As Reader's.
  virtual std::string place_of(std::int64_t row) const {
    return name + ": row " + std::to_string(row);
  }
};

SourcePointer transpose(SourcePointer source);

/// Keeps the last band of chunks, so that reads which end inside one do not unpack it again.
SourcePointer keep_bands(SourcePointer source);

/// One matrix of `count` shards. Only one is open at a time, so any number will do.
SourcePointer join_shards(std::size_t count, std::function<SourcePointer(std::size_t)> open);

}  // namespace halfnn::datasets
