#include "datasets/writer.hpp"

#include <array>

#include "hdf5.hpp"

namespace halfnn::datasets {

using hdf5::check;
using hdf5::Handle;

struct Writer::State {
  std::string doing;
  Handle file;
};

Writer::Writer(const std::filesystem::path& path, std::string name) {
  hdf5::start();
  const std::string doing = "cannot write " + std::move(name);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), doing);
  // With no sieve buffer, a failed write shows in `write` and not when some handle closes.
  check(H5Pset_sieve_buf_size(access.get(), 0), doing);
  Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.get()), doing);
  state_ = std::make_unique<State>(State{doing, std::move(file)});
}

Writer::~Writer() = default;

void Writer::set_metric(const std::string& metric) {
  const std::string& doing = state_->doing;
  const Handle type(H5Tcopy(H5T_C_S1), doing);
  check(H5Tset_size(type.get(), H5T_VARIABLE), doing);
  check(H5Tset_cset(type.get(), H5T_CSET_UTF8), doing);
  const Handle space(H5Screate(H5S_SCALAR), doing);
  const Handle attribute(
      H5Acreate2(state_->file.get(), "distance", type.get(), space.get(), H5P_DEFAULT, H5P_DEFAULT),
      doing);
  const char* text = metric.c_str();
  check(H5Awrite(attribute.get(), type.get(), static_cast<const void*>(&text)), doing);
}

template <class T>
void Writer::create(const std::string& dataset, std::int64_t rows, std::int64_t columns) {
  const std::array shape = {static_cast<hsize_t>(rows), static_cast<hsize_t>(columns)};
  const Handle space(H5Screate_simple(2, shape.data(), nullptr), state_->doing);
  const Handle created(H5Dcreate2(state_->file.get(), dataset.c_str(), hdf5::native_type<T>(),
                                  space.get(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                       state_->doing);
}

template <class T>
void Writer::write(const std::string& dataset, std::int64_t first, std::span<const T> values) {
  if (values.empty()) return;
  const std::string& doing = state_->doing;
  Handle opened(H5Dopen2(state_->file.get(), dataset.c_str(), H5P_DEFAULT), doing);
  const hdf5::RowSpaces spaces = hdf5::select_rows(opened.get(), first, values.size(), doing);
  check(H5Dwrite(opened.get(), hdf5::native_type<T>(), spaces.memory.get(), spaces.file.get(),
                 H5P_DEFAULT, values.data()),
        doing);
  check(H5Dclose(opened.release()), doing);
}

void Writer::close() {
  check(H5Fflush(state_->file.get(), H5F_SCOPE_LOCAL), state_->doing);
  check(H5Fclose(state_->file.release()), state_->doing);
}

template void Writer::create<std::uint8_t>(const std::string&, std::int64_t, std::int64_t);
template void Writer::create<float>(const std::string&, std::int64_t, std::int64_t);
template void Writer::create<std::int64_t>(const std::string&, std::int64_t, std::int64_t);
template void Writer::write(const std::string&, std::int64_t, std::span<const std::uint8_t>);
template void Writer::write(const std::string&, std::int64_t, std::span<const float>);
template void Writer::write(const std::string&, std::int64_t, std::span<const std::int64_t>);

}  // namespace halfnn::datasets
