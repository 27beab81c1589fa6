#include "halfnn/datasets/format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <locale>

#include "base/fail.hpp"

namespace halfnn::datasets {
namespace {

/// The names of the formats, in the order of Format. Each name is also a file extension.
constexpr std::array<std::string_view, 18> format_names = {
    "hdf5", "npy", "bvecs", "fvecs",   "ivecs", "u8bin",       "i8bin",   "f16bin", "fbin",
    "ibin", "csv", "tsv",   "bf16bin", "npz",   "safetensors", "parquet", "arrow",  "jsonl"};

std::optional<Format> find_format(std::string_view given) {
  std::string name = lower_case(given);
  if (name.starts_with('.')) name.erase(0, 1);
  if (name == "h5" || name == "hdf" || name == "he5") return Format::hdf5;
  if (name == "feather" || name == "arrows" || name == "ipc") return Format::arrow;
  if (name == "ndjson") return Format::jsonl;
  const auto at = std::ranges::find(format_names, name) - format_names.begin();
  if (at == std::ssize(format_names)) return std::nullopt;
  return static_cast<Format>(at);
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string own(text);
  for (char& letter : own) letter = std::tolower(letter, std::locale::classic());
  return own;
}

std::string_view name_of(Format format) {
  return format_names.at(static_cast<std::size_t>(format));
}

Format parse_format(std::string_view name) {
  if (const auto format = find_format(name)) return *format;
  refuse("the format '{}' is not supported; choose one of: {}", name,
         fmt::join(format_names, ", "));
}

std::optional<Type> fixed_type(Format format) {
  switch (format) {
    case Format::bvecs:
    case Format::u8bin: return Type::u8;
    case Format::i8bin: return Type::i8;
    case Format::f16bin: return Type::f16;
    case Format::bf16bin: return Type::bf16;
    case Format::fvecs:
    case Format::fbin: return Type::f32;
    case Format::ivecs:
    case Format::ibin: return Type::i32;
    default: return std::nullopt;
  }
}

Format format_by_name(const std::filesystem::path& file, std::optional<Format> otherwise) {
  if (const auto format = find_format(file.extension().string())) return *format;
  if (otherwise) return *otherwise;
  refuse("the name of {} does not tell its format; give --format as one of: {}", file.string(),
         fmt::join(format_names, ", "));
}

std::vector<std::string> tables_in(const std::filesystem::path& folder) try {
  std::vector<std::string> files;
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) return files;
  for (std::filesystem::recursive_directory_iterator at(folder), end; at != end; ++at) {
    const auto format = find_format(at->path().extension().string());
    if (at->path().filename().string().find_first_of("._") == 0) {
      at.disable_recursion_pending();
    } else if (format && is_table(*format) && !at->is_directory()) {
      files.push_back(at->path().string());
    }
  }
  std::ranges::sort(files, [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
} catch (const std::filesystem::filesystem_error& error) {
  refuse("cannot read the folder {}: {}", folder.string(), error.code().message());
}

Location Location::parse(const std::string& text) {
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return {text, {}};
  std::size_t colon = text.rfind(":/");
  for (std::size_t at = 0; colon == text.npos && (at = text.find(':', at + 1)) != text.npos;) {
    const std::string file = text.substr(0, at);
    if (std::filesystem::is_regular_file(file, ignored) || !tables_in(file).empty()) colon = at;
  }
  if (colon == text.npos) return {text, {}};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

}  // namespace halfnn::datasets
