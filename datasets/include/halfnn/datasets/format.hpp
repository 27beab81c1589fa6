// The formats of vector files, and how to tell a file's format. docs/formats.md describes each one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "halfnn/datasets/type.hpp"

namespace halfnn::datasets {

enum class Format : std::uint8_t {
  hdf5,
  npy,
  bvecs,
  fvecs,
  ivecs,
  u8bin,
  i8bin,
  f16bin,
  fbin,
  ibin,
  csv,
  tsv,
  bf16bin,
  npz,
  safetensors,
  parquet,
  arrow,
  jsonl
};

constexpr bool is_text(Format format) { return format == Format::csv || format == Format::tsv; }

/// Whether a file of the format is a set of named arrays, and nothing more.
constexpr bool is_bundle(Format format) {
  return format == Format::npz || format == Format::safetensors;
}

/// Whether the format is one of the tables that Apache Arrow reads.
constexpr bool is_table(Format format) {
  return format == Format::parquet || format == Format::arrow || format == Format::jsonl;
}

/// Turns ASCII letters to lower case and leaves all other characters alone, whatever the locale.
HALFNN_DATASETS_API std::string lower_case(std::string_view text);

HALFNN_DATASETS_API std::string_view name_of(Format format);
HALFNN_DATASETS_API Format parse_format(std::string_view name);

/// The one type that a format holds, or nothing if the format can hold any type.
HALFNN_DATASETS_API std::optional<Type> fixed_type(Format format);

/// The format that the file's extension names, in any letter case, or else `otherwise`. Throws if
/// neither gives a format.
HALFNN_DATASETS_API Format format_by_name(const std::filesystem::path& file,
                                          std::optional<Format> otherwise = {});

/// The Parquet, Arrow and JSON Lines files at any depth in a folder, with part-9 before part-10.
/// Names that start with a dot or an underscore are passed over. It is empty for any other path.
HALFNN_DATASETS_API std::vector<std::string> tables_in(const std::filesystem::path& folder);

/// `FILE`, `FILE:name` to pick a column or an array, or `FILE:/group/name` to pick an HDF5 dataset.
struct HALFNN_DATASETS_API Location {
  std::filesystem::path file;
  std::string dataset;  ///< Empty if no dataset was picked.

  /// Splits the text at its last `:/`, or else at a colon that follows the name of an existing
  /// file or of a folder of tables. Text that names an existing file as a whole is not split.
  static Location parse(const std::string& text);
};

}  // namespace halfnn::datasets
