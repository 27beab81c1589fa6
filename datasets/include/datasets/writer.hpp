// Writes matrices to an HDF5 file, block by block.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace halfnn::datasets {

/// T is uint8_t, float or int64_t.
class Writer {
 public:
  /// Errors call the file `name`, since `path` may be a temporary one.
  Writer(const std::filesystem::path& path, std::string name);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  /// Sets the `distance` attribute.
  void set_metric(const std::string& metric);

  template <class T>
  void create(const std::string& dataset, std::int64_t rows, std::int64_t columns);

  /// Writes whole rows of a created matrix, from row `first` on.
  template <class T>
  void write(const std::string& dataset, std::int64_t first, std::span<const T> values);

  /// The file is complete only once this has returned.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halfnn::datasets
