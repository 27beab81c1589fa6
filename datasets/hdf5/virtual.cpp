#include "hdf5/virtual.hpp"

#include <algorithm>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "hdf5/catalog.hpp"

namespace halfnn::datasets::hdf5 {
namespace {

namespace fs = std::filesystem;

/// The folders in which HDF5 looks for a source, in its order.
std::vector<fs::path> source_folders(hid_t dataset, const fs::path& file, std::string_view doing) {
  const Handle access(H5Dget_access_plist(dataset), doing);
  std::istringstream prefixes(fetch_text(doing, [&](char* text, std::size_t size) {
    return H5Pget_virtual_prefix(access.get(), text, size);
  }));
  std::vector<fs::path> folders;
  for (std::string prefix; std::getline(prefixes, prefix, ':');) folders.emplace_back(prefix);
  std::error_code ignored;
  folders.insert(folders.end(),
                 {file.parent_path(), ".", fs::canonical(file, ignored).parent_path()});
  return folders;
}

/// Finds a source file where HDF5 would find it. Returns an empty path if it is missing.
fs::path find_source(const fs::path& name, const std::vector<fs::path>& folders) {
  std::error_code ignored;
  if (name.is_absolute() && fs::exists(name, ignored)) return name;
  for (const fs::path& folder : folders) {
    fs::path path = folder / (name.is_absolute() ? name.filename() : name);
    if (fs::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace

void check_sources(hid_t dataset, hid_t layout, const fs::path& file, Description& about) {
  const std::string doing = "cannot read " + about.name;
  const std::vector<fs::path> folders = source_folders(dataset, file, doing);
  const std::int64_t values = about.info.rows * about.info.columns;
  std::int64_t mapped = 0;
  std::set<std::pair<std::string, std::string>> checked;
  std::size_t count = 0;
  check(H5Pget_virtual_count(layout, &count), doing);
  for (std::size_t i = 0; i < count; ++i) {
    const hssize_t own =
        H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(layout, i), doing).get());
    // A source that may grow, or a numbered series of them, has no size and need not exist yet.
    mapped = own < 0 ? values : std::min(values, mapped + std::min<std::int64_t>(own, values));
    const std::string name = fetch_text(doing, [&](char* text, std::size_t size) {
      return H5Pget_virtual_filename(layout, i, text, size);
    });
    const std::string inner = fetch_text(doing, [&](char* text, std::size_t size) {
      return H5Pget_virtual_dsetname(layout, i, text, size);
    });
    if ((name + inner).find('%') != std::string::npos) continue;
    if (!checked.emplace(name, inner).second) continue;
    const fs::path source = name == "." ? file : find_source(name, folders);
    if (source.empty()) {
      refuse("{} is a view of {}, which is missing; put that file beside it", about.name, name);
    }
    if (!Catalog(source).holds(inner)) {
      refuse("{} is a view of the dataset {}, which {} lacks", about.name, inner, source.string());
    }
  }
  if (mapped == values) return;
  about.warnings.push_back(
      fmt::format("{}: only {} of its {} values have a source; the rest read as its fill value",
                  about.name, mapped, values));
}

}  // namespace halfnn::datasets::hdf5
