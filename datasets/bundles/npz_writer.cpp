#include <minizip/zip.h>

#include <algorithm>

#include "base/fail.hpp"
#include "bundles/bundles.hpp"
#include "flat/flat.hpp"

namespace halfnn::datasets {
namespace {

/// A zip archive takes one member at a time, so each array waits in a scratch file until `close`.
class NpzWriter final : public Writer {
 public:
  explicit NpzWriter(Destination destination) : destination_(std::move(destination)) {}

  int add(const std::string& dataset, Type type, std::int64_t /*rows*/,
          std::int64_t columns) override {
    const File::Scratch scratch{destination_.path.parent_path(), destination_.name};
    Array array;
    array.info.dataset = dataset.substr(dataset.starts_with('/') ? 1 : 0);
    array.info.columns = columns;
    array.info.type = type;
    array.values = std::make_unique<File>(scratch);
    arrays_.push_back(std::move(array));
    return static_cast<int>(arrays_.size()) - 1;
  }

  int add_growing(const std::string& dataset, Type type) override {
    const int number = add(dataset, type, 0, 1);
    arrays_.back().info.flat = true;
    return number;
  }

  void write(int number, const void* values, std::int64_t count) override {
    Array& array = arrays_.at(number);
    const std::int64_t before = array.bytes();
    array.info.rows += count;
    array.values->write_at(before, {static_cast<const std::byte*>(values),
                                    static_cast<std::size_t>(array.bytes() - before)});
  }

  void close() override {
    const auto finish = [](zipFile zip) { return zipClose(zip, nullptr); };
    std::unique_ptr<void, decltype(finish)> zip(
        zipOpen64(destination_.path.c_str(), APPEND_STATUS_CREATE));
    check(zip ? ZIP_OK : ZIP_ERRNO);
    for (const Array& array : arrays_) copy(array, zip.get());
    check(finish(zip.release()));
  }

 private:
  struct Array {
    MatrixInfo info;  ///< Its `rows` counts those written so far.
    std::unique_ptr<File> values;

    std::int64_t bytes() const { return info.rows * info.columns * size_of(info.type); }
  };

  void check(int status) const {
    if (status != ZIP_OK)
      refuse("cannot write {}: {}", destination_.name, std::generic_category().message(errno));
  }

  void copy(const Array& array, zipFile zip) const {
    const MatrixInfo& info = array.info;
    zip_fileinfo dated{};
    dated.tmz_date.tm_mday = 1;
    check(zipOpenNewFileInZip64(zip, (info.dataset + ".npy").c_str(), &dated, nullptr, 0, nullptr,
                                0, nullptr, /*method=*/0, /*level=*/0, /*zip64=*/1));
    const std::string header = npy_header_for(
        info.type, info.rows, info.flat ? std::nullopt : std::optional(info.columns));
    check(zipWriteInFileInZip(zip, header.data(), header.size()));
    std::vector<std::byte> block;
    for (std::int64_t done = 0; done < array.bytes(); done += std::ssize(block)) {
      block.resize(std::min<std::int64_t>(1 << 20, array.bytes() - done));
      array.values->read_at(done, block);
      check(zipWriteInFileInZip(zip, block.data(), block.size()));
    }
    check(zipCloseFileInZip(zip));
  }

  Destination destination_;
  std::vector<Array> arrays_;
};

}  // namespace

std::unique_ptr<Writer> make_npz_writer(const Destination& destination) {
  return std::make_unique<NpzWriter>(destination);
}

}  // namespace halfnn::datasets
