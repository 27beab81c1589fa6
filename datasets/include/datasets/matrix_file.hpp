// Finds and reads the matrices of HDF5 files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace halfnn::datasets {

/// `FILE`, or `FILE:/group/name` to pick a dataset.
struct Location {
  std::filesystem::path file;
  std::string dataset;  ///< Empty if none was picked.

  /// A file whose own name holds `:/` is taken whole.
  static Location parse(const std::string& text);
};

/// What a matrix is wanted for, which decides its usual name.
enum class Role : std::uint8_t { rows, queries, truth };

struct MatrixInfo {
  std::string dataset;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::string type;  ///< Such as "u8" or "f32".
};

struct FileInfo {
  std::vector<MatrixInfo> matrices;   ///< Every two-dimensional dataset of numbers.
  std::optional<std::string> metric;  ///< The `distance` attribute.
};

FileInfo describe_file(const std::filesystem::path& file);

/// Whether the file is HDF5. Throws if it cannot be read.
bool is_data_file(const std::filesystem::path& file);

/// One open matrix. HDF5 is not thread-safe, so use all files from one thread at a time.
class MatrixFile {
 public:
  /// With no dataset picked, opens the role's usual one, or else the file's only matrix.
  MatrixFile(const Location& location, Role role);

  /// As `FILE:/group/name`.
  const std::string& name() const { return name_; }
  const MatrixInfo& info() const { return info_; }
  std::int64_t rows() const { return info_.rows; }
  std::int64_t columns() const { return info_.columns; }
  const std::optional<std::string>& metric() const { return metric_; }

  /// Rows to read at a time: some megabytes, and whole chunks, so that each is unpacked once.
  std::int64_t block_rows() const;

  /// Fills `to` with the rows from `first` on. Bytes only of the file's own type, since HDF5
  /// clamps.
  void read(std::int64_t first, std::span<std::uint8_t> to) const;
  void read(std::int64_t first, std::span<std::int8_t> to) const;
  void read(std::int64_t first, std::span<float> to) const;
  void read(std::int64_t first, std::span<std::int64_t> to) const;

  /// The matrix of this name in the same group, if there is one.
  std::optional<MatrixFile> sibling(const std::string& leaf) const;

 private:
  struct Handles;

  template <class T>
  void read_as(std::int64_t first, std::span<T> to) const;

  std::filesystem::path file_;
  std::shared_ptr<const Handles> handles_;
  std::string name_;
  MatrixInfo info_;
  std::optional<std::string> metric_;
};

}  // namespace halfnn::datasets
