#include "tables/module.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/fail.hpp"

namespace halfnn::datasets {
namespace {

/// The module lies beside this library. The path is found at once, since the loader may have been
/// given a relative one and the program may change its folder.
const std::filesystem::path module_path = [] {
  Dl_info own{};
  ::dladdr(reinterpret_cast<const void*>(&arrow_module), &own);
  std::error_code ignored;
  return std::filesystem::absolute(own.dli_fname, ignored).replace_filename("libhalfnn_arrow.so");
}();

}  // namespace

const ArrowModule& arrow_module(const std::string& file) {
  std::error_code ignored;
  if (!std::filesystem::exists(module_path, ignored)) {
    refuse(
        "{} needs Apache Arrow's C++ library, and this halfnn was built without it; build halfnn "
        "with 'tools/dev build', or use npy, npz or HDF5",
        file);
  }
  // The module is never unloaded, since Arrow keeps threads of its own.
  void* library = ::dlopen(module_path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* found = library == nullptr ? nullptr : ::dlsym(library, "halfnn_arrow_module");
  if (found == nullptr)
    refuse("{} needs Apache Arrow's C++ library, which cannot be loaded: {}", file, ::dlerror());
  return *static_cast<const ArrowModule*>(found);
}

}  // namespace halfnn::datasets
