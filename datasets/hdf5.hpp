// Owns HDF5's handles, and turns its failures into exceptions.
#pragma once

#include <hdf5.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace halfnn::datasets::hdf5 {

/// Call before anything else of HDF5's.
void start();

/// Throws Error as "`doing`: the cause that HDF5 recorded".
[[noreturn]] void fail(std::string_view doing);

template <class Status>
Status check(Status status, std::string_view doing) {
  if (status < 0) fail(doing);
  return status;
}

/// A file, dataset, space, type, attribute or property list.
class Handle {
 public:
  Handle(hid_t id, std::string_view doing) : id_(check(id, doing)) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  hid_t get() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

template <class T>
hid_t native_type() {
  if constexpr (std::is_same_v<T, float>) {
    return H5T_NATIVE_FLOAT;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return H5T_NATIVE_INT64;
  } else if constexpr (std::is_same_v<T, std::int8_t>) {
    return H5T_NATIVE_INT8;
  } else {
    static_assert(std::is_same_v<T, std::uint8_t>);
    return H5T_NATIVE_UINT8;
  }
}

/// The spaces for moving `values` values, as whole rows from `first` on, to or from a matrix.
struct RowSpaces {
  Handle memory;
  Handle file;
};
RowSpaces select_rows(hid_t dataset, std::int64_t first, std::size_t values,
                      std::string_view doing);

}  // namespace halfnn::datasets::hdf5
