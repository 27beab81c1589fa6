#include "hdf5.hpp"

#include <array>
#include <cstdio>
#include <system_error>

#include "datasets/error.hpp"

namespace halfnn::datasets::hdf5 {
namespace {

/// Walks from the innermost error out, and stops at the first that says something.
herr_t keep_cause(unsigned /*depth*/, const H5E_error2_t* error, void* cause) {
  // A missing filter first fails as a search for plugins. The caller of that names the filter.
  if (error->maj_num == H5E_PLUGIN || error->desc == nullptr) return 0;
  std::string& text = *static_cast<std::string*>(cause);
  text = error->desc;
  // A failed system call comes with a paragraph of addresses, of which the errno is enough.
  constexpr std::string_view marker = "errno = ";
  if (const std::size_t at = text.find(marker); at != std::string::npos) {
    text = std::generic_category().message(std::stoi(text.substr(at + marker.size())));
  }
  return 1;
}

}  // namespace

void start() {
  // HDF5's exit handler crashes on a file that a full disk kept from closing.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

void fail(std::string_view doing) {
  std::string cause = "HDF5 gave no reason";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_cause, &cause);
  throw Error(std::string(doing) + ": " + cause);
}

RowSpaces select_rows(hid_t dataset, std::int64_t first, std::size_t values,
                      std::string_view doing) {
  Handle file(H5Dget_space(dataset), doing);
  std::array<hsize_t, 2> count{};
  check(H5Sget_simple_extent_dims(file.get(), count.data(), nullptr), doing);
  count[0] = values / count[1];
  const std::array<hsize_t, 2> offset = {static_cast<hsize_t>(first), 0};
  check(H5Sselect_hyperslab(file.get(), H5S_SELECT_SET, offset.data(), nullptr, count.data(),
                            nullptr),
        doing);
  return {Handle(H5Screate_simple(2, count.data(), nullptr), doing), std::move(file)};
}

}  // namespace halfnn::datasets::hdf5
