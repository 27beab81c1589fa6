#include "hdf5/netcdf.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/numbers.hpp"

namespace halfnn::datasets::hdf5 {
namespace {

Type unsigned_form(Type type) {
  if (type == Type::i8) return Type::u8;
  if (type == Type::i16) return Type::u16;
  if (type == Type::i32) return Type::u32;
  return type == Type::i64 ? Type::u64 : type;
}

class Unpacked final : public Source {
 public:
  Unpacked(SourcePointer stored, Packing packing)
      : Source(*stored),
        stored_(std::move(stored)),
        packing_(std::move(packing)),
        packed_type_(packing_.is_unsigned ? unsigned_form(info.type) : info.type) {
    for (double& value : packing_.missing) {
      if (packed_type_ != info.type && value < 0)
        value += std::ldexp(1.0, 8 * static_cast<int>(size_of(info.type)));
      // An attribute in float64 may stand for a value that the dataset holds in float32.
      if (packed_type_ == Type::f32) value = static_cast<float>(value);
    }
    info.type = packing_.is_scaled() ? Type::f64 : packed_type_;
  }

  void read(const Window& window, std::byte* to) const override {
    for_each_part(window, 1 << 20, chunk_rows, [&](const Window& part, std::int64_t done) {
      read_some(part, to + done * window.columns * size_of(info.type));
    });
  }

 private:
  /// `to` has room for the packed values, which are never wider than the unpacked ones.
  void read_some(const Window& window, std::byte* to) const {
    stored_->read(window, to);
    std::vector<double> values(window.rows * window.columns);
    auto* const bytes = reinterpret_cast<std::byte*>(values.data());
    convert({to, packed_type_, std::ssize(values)}, Type::f64, bytes, Loss::any);
    const std::int64_t at = std::ranges::find_first_of(values, packing_.missing) - values.begin();
    if (at < std::ssize(values)) {
      refuse("{} holds {} in column {}, which the file declares to be a missing value",
             place_of(window.row + at / window.columns), values[at],
             window.column + at % window.columns);
    }
    if (!packing_.is_scaled()) return;
    for (double& value : values) value = value * packing_.scale + packing_.offset;
    std::copy_n(bytes, values.size() * sizeof(double), to);
  }

  SourcePointer stored_;
  Packing packing_;
  Type packed_type_;
};

}  // namespace

Packing packing_of(hid_t dataset, std::string_view doing) {
  const auto one_number = [&](const char* name, double otherwise) {
    if (H5Aexists(dataset, name) <= 0) return otherwise;
    const std::vector<double> values = number_attribute(dataset, name, doing);
    if (values.size() == 1 && std::isfinite(values.front())) return values.front();
    refuse("{}: its attribute {} is not one finite number", doing, name);
  };
  Packing packing{one_number("scale_factor", 1), one_number("add_offset", 0),
                  lower_case(text_attribute(dataset, "_Unsigned", doing).value_or("")) == "true",
                  number_attribute(dataset, "missing_value", doing)};
  for (const double value : number_attribute(dataset, "_FillValue", doing))
    packing.missing.push_back(value);
  // NaN equals nothing, and whoever needs numbers refuses it anyway.
  std::erase_if(packing.missing, [](double value) { return std::isnan(value); });
  return packing;
}

SourcePointer unpack(SourcePointer stored, const Packing& packing) {
  if (!packing.is_scaled() && !packing.is_unsigned && packing.missing.empty()) return stored;
  return std::make_shared<Unpacked>(std::move(stored), packing);
}

}  // namespace halfnn::datasets::hdf5
