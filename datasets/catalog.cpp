#include "catalog.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "datasets/error.hpp"

namespace halfnn::datasets {
namespace {

using hdf5::check;
using hdf5::Handle;

Handle open_file(const std::filesystem::path& path, std::string_view doing) {
  if (!is_data_file(path)) throw Error(fmt::format("{} is not an HDF5 file", path.string()));
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), doing};
}

/// Empty for anything but plain numbers.
std::string name_of_type(hid_t type) {
  const H5T_class_t family = H5Tget_class(type);
  if (family != H5T_INTEGER && family != H5T_FLOAT) return {};
  const char integer = H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
  return fmt::format("{}{}", family == H5T_FLOAT ? 'f' : integer, 8 * H5Tget_size(type));
}

const char* usual_name(Role role) {
  constexpr std::array names = {"/train", "/test", "/neighbors"};
  return names.at(static_cast<std::size_t>(role));
}

}  // namespace

bool is_data_file(const std::filesystem::path& file) {
  const std::string doing = "cannot read " + file.string();
  if (::access(file.c_str(), R_OK) != 0) {
    throw Error(doing + ": " + std::generic_category().message(errno));
  }
  if (!std::filesystem::is_regular_file(file)) throw Error(doing + ": it is not a regular file");
  hdf5::start();
  return check(H5Fis_hdf5(file.c_str()), doing) > 0;
}

FileInfo describe_file(const std::filesystem::path& file) {
  const Catalog catalog(file);
  return {catalog.matrices(), catalog.metric()};
}

Catalog::Catalog(const std::filesystem::path& path)
    : name_(path.string()), doing_("cannot read " + name_), file_(open_file(path, doing_)) {}

Handle Catalog::open(const std::string& dataset) const {
  return {H5Dopen2(file_.get(), dataset.c_str(), H5P_DEFAULT), doing_};
}

std::optional<MatrixInfo> Catalog::matrix(const std::string& dataset) const {
  const hid_t id = H5Dopen2(file_.get(), dataset.c_str(), H5P_DEFAULT);
  if (id < 0) return std::nullopt;
  const Handle opened(id, doing_);
  const Handle space(H5Dget_space(id), doing_);
  const std::string type = name_of_type(Handle(H5Dget_type(id), doing_).get());
  if (type.empty() || H5Sget_simple_extent_ndims(space.get()) != 2) return std::nullopt;
  std::array<hsize_t, 2> shape{};
  check(H5Sget_simple_extent_dims(space.get(), shape.data(), nullptr), doing_);
  return MatrixInfo{dataset, static_cast<std::int64_t>(shape[0]),
                    static_cast<std::int64_t>(shape[1]), type};
}

std::vector<MatrixInfo> Catalog::matrices() const {
  std::vector<std::string> links;
  const auto keep = [](hid_t /*group*/, const char* link, const H5L_info_t* /*info*/, void* to) {
    static_cast<std::vector<std::string>*>(to)->push_back(std::string("/") + link);
    return herr_t{0};
  };
  check(H5Lvisit(file_.get(), H5_INDEX_NAME, H5_ITER_INC, keep, &links), doing_);
  std::vector<MatrixInfo> found;
  for (const std::string& link : links) {
    if (const auto info = matrix(link)) found.push_back(*info);
  }
  return found;
}

std::optional<std::string> Catalog::metric() const {
  if (H5Aexists(file_.get(), "distance") <= 0) return std::nullopt;
  const Handle attribute(H5Aopen(file_.get(), "distance", H5P_DEFAULT), doing_);
  const Handle type(H5Aget_type(attribute.get()), doing_);
  const Handle space(H5Aget_space(attribute.get()), doing_);
  if (H5Tget_class(type.get()) != H5T_STRING || H5Sget_simple_extent_npoints(space.get()) != 1) {
    return std::nullopt;
  }
  if (H5Tis_variable_str(type.get()) > 0) {
    char* text = nullptr;
    check(H5Aread(attribute.get(), type.get(), static_cast<void*>(&text)), doing_);
    const std::unique_ptr<char, herr_t (*)(void*)> owned(text, H5free_memory);
    return text == nullptr ? "" : text;
  }
  std::string text(H5Tget_size(type.get()), '\0');
  check(H5Aread(attribute.get(), type.get(), text.data()), doing_);
  return text.substr(0, text.find_first_of(std::string_view(" \0", 2)));
}

MatrixInfo Catalog::choose(const std::string& picked, Role role) const {
  if (const auto info = matrix(picked.empty() ? usual_name(role) : picked)) return *info;
  const std::vector<MatrixInfo> all = matrices();
  if (all.empty()) throw Error(name_ + " holds no matrix: no two-dimensional dataset of numbers");
  if (all.size() == 1 && picked.empty()) return all.front();

  std::string message =
      picked.empty() ? fmt::format("{} holds several matrices, none named {}; choose one:", name_,
                                   usual_name(role))
                     : fmt::format("{} has no matrix at {}; choose one:", name_, picked);
  constexpr std::size_t most_listed = 12;
  for (std::size_t i = 0; i < std::min(all.size(), most_listed); ++i) {
    message += fmt::format("{} {}:{} ({} x {} {})", i == 0 ? "" : ",", name_, all[i].dataset,
                           all[i].rows, all[i].columns, all[i].type);
  }
  if (all.size() > most_listed) message += fmt::format(" and {} more", all.size() - most_listed);
  throw Error(message);
}

}  // namespace halfnn::datasets
