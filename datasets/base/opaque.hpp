// Decides whether values of two bytes that have no type may be read as bfloat16.
#pragma once

#include <string_view>

#include "base/fail.hpp"
#include "halfnn/datasets/reader.hpp"

namespace halfnn::datasets {

/// Refuses a matrix of opaque values, unless the caller wants vectors and has said that such values
/// are bfloat16.
inline void check_opaque(std::string_view name, const MatrixInfo& info,
                         const ReadOptions& options) {
  if (!info.opaque) return;
  if (options.role == Role::ids || options.role == Role::truth) {
    refuse("{} holds pairs of bytes with no type, not ids", name);
  }
  if (options.opaque_is_bf16) return;
  refuse(
      "{} holds pairs of bytes with no type, which is how numpy and h5py save bfloat16; give "
      "--bf16 "
      "if that is what they are",
      name);
}

}  // namespace halfnn::datasets
