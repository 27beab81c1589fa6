// A safetensors file is the length of a JSON header, the header, and the tensors' bytes.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "bundles/bundles.hpp"
#include "flat/flat.hpp"

namespace halfnn::datasets {
namespace {

/// The format's names of types are ours in capitals.
std::optional<Type> tensor_type(const std::string& dtype) {
  if (dtype == "BOOL") return Type::u8;
  for (std::size_t i = 0; i < std::tuple_size_v<Numbers>; ++i) {
    if (name_of(static_cast<Type>(i)) == lower_case(dtype)) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::vector<std::int64_t> sizes_in(const nlohmann::json& list, const std::string& name) {
  std::vector<std::int64_t> sizes;
  for (const nlohmann::json& size : list.get_ref<const nlohmann::json::array_t&>()) {
    if (!size.is_number_unsigned() || size.get<std::uint64_t>() > std::uint64_t{1} << 48U)
      refuse("{} is damaged: its header has no possible shape or offsets", name);
    sizes.push_back(size.get<std::int64_t>());
  }
  return sizes;
}

/// `start` is where the bytes of the first tensor lie.
NamedArray read_tensor(const std::shared_ptr<const File>& file, const std::string& key,
                       const nlohmann::json& entry, std::int64_t start, int threads) {
  const std::string name = file->name() + ":" + key;
  const std::vector<std::int64_t> shape = sizes_in(entry.at("shape"), name);
  const std::vector<std::int64_t> ends = sizes_in(entry.at("data_offsets"), name);
  if (ends.size() != 2 || ends[1] > file->size() - start)
    refuse("{} is truncated: its header places values past the file's end", name);
  const auto dtype = entry.at("dtype").get<std::string>();
  const std::optional<Type> type = tensor_type(dtype);
  if (!type) {
    return {
        {key},
        fmt::format("{} holds values of the type {}, which halfnn does not read; save it as F16",
                    name, dtype.substr(0, 16))};
  }
  if (shape.empty() || shape.size() > 2) {
    return {{key},
            fmt::format("{} has the shape ({}); reshape it to one vector per row", name,
                        fmt::join(shape, ", "))};
  }
  const bool flat = shape.size() == 1;
  const MatrixInfo info{key, flat ? 1 : shape.front(), shape.back(), *type, flat, dtype == "BOOL"};
  require_size(name, info, ends[1] - ends[0]);
  return {info, "", [=, offset = start + ends[0]](Description about) {
            about.info = info;
            return make_plain_source(file, std::move(about), {offset}, threads);
          }};
}

}  // namespace

std::vector<NamedArray> list_safetensors(const std::shared_ptr<const File>& file, int threads) try {
  constexpr std::int64_t most_header_bytes = 100'000'000;  // The format itself sets this limit.
  std::int64_t length = 0;
  file->read_at(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length < 2 || length > std::min(most_header_bytes, file->size() - 8))
    refuse("{} is truncated, or not safetensors: it claims a header of {} bytes", file->name(),
           length);
  const nlohmann::json header = nlohmann::json::parse(file->text_at(8, length));
  std::vector<NamedArray> arrays;
  for (const auto& [key, entry] : header.get_ref<const nlohmann::json::object_t&>()) {
    if (key != "__metadata__") arrays.push_back(read_tensor(file, key, entry, 8 + length, threads));
  }
  return arrays;
} catch (const nlohmann::json::exception& error) {
  refuse("{} has a damaged header: {:.200}", file->name(), error.what());
}

}  // namespace halfnn::datasets
