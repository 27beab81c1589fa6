// What is common to choosing a matrix in any file that names several.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "halfnn/datasets/reader.hpp"

namespace halfnn::datasets {

/// The names under which benchmarks keep a matrix of this role, with the likeliest first.
std::vector<std::string> usual_names(Role role);

/// Returns the only one of `all`, if nothing was `picked`. Otherwise the error lists them.
const MatrixInfo& only_matrix(const std::vector<MatrixInfo>& all, std::string_view file,
                              std::string_view picked, std::string_view usual);

}  // namespace halfnn::datasets
