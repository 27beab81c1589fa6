#include "datasets/matrix_file.hpp"

#include <algorithm>
#include <array>

#include "catalog.hpp"

namespace halfnn::datasets {

struct MatrixFile::Handles {
  hdf5::Handle dataset;
};

Location Location::parse(const std::string& text) {
  const std::size_t colon = text.rfind(":/");
  std::error_code ignored;
  if (colon == std::string::npos || std::filesystem::exists(text, ignored)) return {text, {}};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

MatrixFile::MatrixFile(const Location& location, Role role) : file_(location.file) {
  const Catalog catalog(file_);
  info_ = catalog.choose(location.dataset, role);
  name_ = file_.string() + ":" + info_.dataset;
  metric_ = catalog.metric();
  handles_ = std::make_shared<const Handles>(Handles{catalog.open(info_.dataset)});
}

std::int64_t MatrixFile::block_rows() const {
  constexpr std::int64_t block_values = std::int64_t{1} << 22;
  const std::int64_t wanted = block_values / std::max<std::int64_t>(1, columns());
  const hdf5::Handle layout(H5Dget_create_plist(handles_->dataset.get()), "cannot read " + name_);
  std::array<hsize_t, 2> chunk = {1, 1};
  if (H5Pget_layout(layout.get()) == H5D_CHUNKED) H5Pget_chunk(layout.get(), 2, chunk.data());
  const auto chunk_rows = static_cast<std::int64_t>(chunk[0]);
  return std::max<std::int64_t>(1, wanted / chunk_rows) * chunk_rows;
}

template <class T>
void MatrixFile::read_as(std::int64_t first, std::span<T> to) const {
  if (to.empty()) return;
  const std::string doing = "cannot read " + name_;
  const hid_t dataset = handles_->dataset.get();
  const hdf5::RowSpaces spaces = hdf5::select_rows(dataset, first, to.size(), doing);
  hdf5::check(H5Dread(dataset, hdf5::native_type<T>(), spaces.memory.get(), spaces.file.get(),
                      H5P_DEFAULT, to.data()),
              doing);
}

void MatrixFile::read(std::int64_t first, std::span<std::uint8_t> to) const { read_as(first, to); }
void MatrixFile::read(std::int64_t first, std::span<std::int8_t> to) const { read_as(first, to); }
void MatrixFile::read(std::int64_t first, std::span<float> to) const { read_as(first, to); }
void MatrixFile::read(std::int64_t first, std::span<std::int64_t> to) const { read_as(first, to); }

std::optional<MatrixFile> MatrixFile::sibling(const std::string& leaf) const {
  const std::string dataset = info_.dataset.substr(0, info_.dataset.rfind('/') + 1) + leaf;
  if (!Catalog(file_).matrix(dataset)) return std::nullopt;
  return MatrixFile({file_, dataset}, Role::rows);
}

}  // namespace halfnn::datasets
