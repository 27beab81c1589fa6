// What an HDF5 file holds.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hdf5/library.hpp"

namespace halfnn::datasets::hdf5 {

class Catalog {
 public:
  explicit Catalog(const std::filesystem::path& path);

  /// Nothing unless `dataset` is an array of numbers, of one or two dimensions.
  std::optional<MatrixInfo> matrix(const std::string& dataset) const;
  std::vector<MatrixInfo> matrices() const;
  bool holds(const std::string& object) const;
  std::optional<std::string> metric() const;

  /// As the constructor of Reader chooses. The error lists the choices.
  MatrixInfo choose(const std::string& picked, const ReadOptions& options) const;

  /// The dataset keeps the file open.
  Handle open(const std::string& dataset) const;

 private:
  /// As `matrix`. If there is something else at that name, `instead` says what.
  std::optional<MatrixInfo> examine(const std::string& dataset, std::string& instead) const;
  std::vector<std::string> links() const;
  std::string choices(const std::vector<MatrixInfo>& all) const;

  Turn turn_;
  std::string name_;
  std::string doing_;
  Handle file_;
};

}  // namespace halfnn::datasets::hdf5
