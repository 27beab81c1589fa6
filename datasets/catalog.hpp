// What an HDF5 file holds.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "datasets/matrix_file.hpp"
#include "hdf5.hpp"

namespace halfnn::datasets {

class Catalog {
 public:
  explicit Catalog(const std::filesystem::path& path);

  /// Nothing unless `dataset` is a two-dimensional dataset of numbers.
  std::optional<MatrixInfo> matrix(const std::string& dataset) const;
  std::vector<MatrixInfo> matrices() const;
  std::optional<std::string> metric() const;

  /// As the constructor of MatrixFile chooses. The error lists the choices.
  MatrixInfo choose(const std::string& picked, Role role) const;

  /// The dataset keeps the file open.
  hdf5::Handle open(const std::string& dataset) const;

 private:
  std::string name_;
  std::string doing_;
  hdf5::Handle file_;
};

}  // namespace halfnn::datasets
