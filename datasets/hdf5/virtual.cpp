#include "hdf5/virtual.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.hpp"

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

/// A name in a mapping has `%%` for a percent sign. This returns nothing if it has a `%b`, which
/// makes it a pattern for a numbered series.
std::optional<std::string> plain_name(std::string name) {
  for (std::size_t at = name.find('%'); at != name.npos; at = name.find('%', at + 1)) {
    if (name.compare(at, 2, "%%") != 0) return std::nullopt;
    name.erase(at, 1);
  }
  return name;
}

/// Opens another file as HDF5 will, with the properties of the view's own.
Handle open_like(const Handle& own, const fs::path& source, const std::string& view_name) {
  const std::string doing = "cannot read " + view_name;
  const Handle access(H5Fget_access_plist(own.get()), doing);
  const hid_t opened = H5Fopen(source.c_str(), H5F_ACC_RDONLY, access.get());
  if (opened >= 0) return {opened, doing};
  refuse(
      "{} is a view of {}, which cannot be opened: {}; if it is in use, close it or set "
      "HDF5_USE_FILE_LOCKING=FALSE",
      view_name, source.string(), last_failure());
}

/// Adds the sources of a view to `held`, and those of any that are views themselves.
void add_sources(hid_t dataset, hid_t layout, int depth, Description& about,
                 std::vector<Handle>& held) {
  constexpr int deepest = 8;
  if (depth == deepest) refuse("{} is a view of itself, or of too many views in a row", about.name);
  const std::string doing = "cannot read " + about.name;
  const fs::path file = file_of(dataset, doing);
  const std::vector<fs::path> folders = source_folders(dataset, file, doing);
  const std::int64_t values =
      check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset), doing).get()), doing);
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
    const auto plain_file = plain_name(name);
    const auto plain_inner = plain_name(inner);
    if (!plain_file || !plain_inner || !checked.emplace(name, inner).second) continue;
    const fs::path source = name == "." ? file : find_source(*plain_file, folders);
    if (source.empty()) {
      refuse("{} is a view of {}, which is missing; put that file beside it", about.name,
             *plain_file);
    }
    Handle own_file(H5Iget_file_id(dataset), doing);
    const Handle holder =
        name == "." ? std::move(own_file) : open_like(own_file, source, about.name);
    const hid_t own_source = H5Dopen2(holder.get(), plain_inner->c_str(), H5P_DEFAULT);
    if (own_source < 0) {
      refuse("{} is a view of the dataset {}, which {} lacks", about.name, *plain_inner,
             source.string());
    }
    held.emplace_back(own_source, doing);
    const Handle own_layout(H5Dget_create_plist(own_source), doing);
    if (H5Pget_layout(own_layout.get()) == H5D_VIRTUAL)
      add_sources(own_source, own_layout.get(), depth + 1, about, held);
  }
  if (mapped == values) return;
  about.warnings.push_back(
      fmt::format("{}: only {} of {} {} values have a source; the rest read as its fill value",
                  about.name, mapped, depth == 0 ? "its" : "an inner view's", values));
}

}  // namespace

std::vector<Handle> hold_sources(hid_t dataset, hid_t layout, Description& about) {
  std::vector<Handle> held;
  add_sources(dataset, layout, 0, about, held);
  return held;
}

}  // namespace halfnn::datasets::hdf5
