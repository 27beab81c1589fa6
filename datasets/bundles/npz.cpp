// An npz file is a zip archive of npy files. SciPy saves a sparse matrix as five of them.
#include <algorithm>
#include <array>
#include <mutex>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "base/opaque.hpp"
#include "base/sparse.hpp"
#include "bundles/bundles.hpp"
#include "bundles/zip.hpp"
#include "flat/flat.hpp"

namespace halfnn::datasets {
namespace {

/// Opens an array at its first read, since one that is compressed must then be unpacked whole.
class LazyArray final : public Source {
 public:
  LazyArray(Description about, std::function<SourcePointer()> unpack)
      : Source(std::move(about)), unpack_(std::move(unpack)) {}

  void read(const Window& window, std::byte* to) const override {
    {
      const std::lock_guard lock(mutex_);
      if (!unpacked_) unpacked_ = unpack_();
    }
    unpacked_->read(window, to);
  }

 private:
  std::function<SourcePointer()> unpack_;
  mutable std::mutex mutex_;
  mutable SourcePointer unpacked_;
};

NamedArray array_in(const std::shared_ptr<const File>& file, const ZipMember& member,
                    const ReadOptions& options) {
  const std::string key = member.name.substr(0, member.name.rfind(".npy"));
  const std::string name = file->name() + ":" + key;
  NpyHeader header;
  try {
    header = read_npy_header(member.start, member.size, name);
  } catch (const Error& error) {
    return {{key}, error.what()};  // An array of words or of objects may lie beside the vectors.
  }
  header.info.dataset = key;
  require_size(name, header.info, member.size - header.placement.offset);
  header.placement.offset += member.offset.value_or(0);
  NamedArray array{header.info};
  if (header.fortran_order) std::swap(array.info.rows, array.info.columns);
  array.open = [=](Description about) {
    about.info = header.info;
    check_opaque(name, about.info, options);
    const auto open = [=] {
      return make_plain_source(member.offset ? file : unpack_member(*file, member), about,
                               header.placement, options.threads);
    };
    // Distances are opened the right way round, and a transposed source would turn them again.
    if (header.fortran_order && about.distances)
      about.distances = [own = about.distances] { return transpose(own()); };
    const SourcePointer stored = std::make_shared<LazyArray>(about, open);
    return header.fortran_order ? transpose(stored) : stored;
  };
  return array;
}

/// `form` is the npy file that holds the name of the matrix's format, such as "csr".
NamedArray sparse_matrix(const std::vector<NamedArray>& arrays, std::string form,
                         const std::string& file) {
  const auto part = [&](std::string_view key) {
    Description about;
    about.name = fmt::format("{}:{}", file, key);
    for (const NamedArray& array : arrays) {
      if (array.info.dataset == key && array.fault.empty()) return array.open(about);
    }
    refuse("{} is a sparse matrix that lacks a readable array '{}'", file, key);
  };
  std::erase(form, '\0');  // The name may have four bytes for each letter.
  if (!form.ends_with("csr") && !form.ends_with("csc"))
    refuse("{} is a sparse matrix that is neither CSR nor CSC; save it with tocsr()", file);
  const SparseParts parts{part("indptr"), part("indices"), part("data"),
                          form.ends_with("csr") ? Compression::rows : Compression::columns};
  const SourcePointer lengths = part("shape");
  std::array<std::int64_t, 2> stored{};
  std::array<std::int64_t, 2> shape = {-1, -1};
  if (lengths->info.flat && lengths->info.columns == 2) {
    lengths->read({0, 1, 0, 2}, reinterpret_cast<std::byte*>(stored.data()));
    convert({reinterpret_cast<const std::byte*>(stored.data()), lengths->info.type, 2}, Type::i64,
            reinterpret_cast<std::byte*>(shape.data()), Loss::any);
  }
  // No bytes in the file bound the shape, and a whole row must fit in memory once it is dense.
  if (shape[0] < 0 || shape[1] < 0 || shape[0] > std::int64_t{1} << 32 || shape[1] > 1 << 24)
    refuse("{} is a sparse matrix whose shape is damaged, or too large to make dense", file);
  const MatrixInfo info{.rows = shape[0],
                        .columns = shape[1],
                        .type = parts.values->info.type,
                        .booleans = parts.values->info.booleans};
  return {info, "", [=](Description about) {
            about.info = info;
            return densify(std::move(about), parts);
          }};
}

}  // namespace

std::vector<NamedArray> list_npz(const std::shared_ptr<const File>& file,
                                 const ReadOptions& options) {
  const std::vector<ZipMember> members = list_zip(*file);
  std::vector<NamedArray> arrays;
  for (const ZipMember& member : members) {
    if (member.start.starts_with(npy_magic)) arrays.push_back(array_in(file, member, options));
  }
  const auto find = [&](const char* name) {
    return std::ranges::find(members, name, &ZipMember::name);
  };
  for (const char* name : {"format.npy", "shape.npy", "data.npy"}) {
    if (find(name) == members.end()) return arrays;
  }
  return {sparse_matrix(arrays, find("format.npy")->start, file->name())};
}

}  // namespace halfnn::datasets
