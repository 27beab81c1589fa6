#include "bundles/zip.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace halfnn::datasets {
namespace {

class Unzipper {
 public:
  explicit Unzipper(const File& archive)
      : name_(archive.name()), zip_(unzOpen64(name_.c_str()), unzClose) {
    if (!zip_) refuse("{} is truncated or damaged: it has no directory of its arrays", name_);
  }

  unzFile get() const { return zip_.get(); }

  void check(int status, std::string_view member) const {
    if (status < 0) refuse("{} is damaged: {} cannot be unpacked", name_, member);
  }

  /// Reads the next bytes of the open member, which must have that many left.
  std::string read(std::int64_t count, std::string_view member) const {
    std::string bytes(count, '\0');
    if (count > 0 && unzReadCurrentFile(get(), bytes.data(), count) != count) check(-1, member);
    return bytes;
  }

 private:
  std::string name_;
  std::unique_ptr<void, int (*)(unzFile)> zip_;
};

}  // namespace

std::vector<ZipMember> list_zip(const File& archive) {
  constexpr std::uint64_t best_ratio = 1032;  // Deflate can shrink nothing by more than this.
  constexpr std::int64_t start_bytes = 4096;
  const Unzipper zip(archive);
  std::vector<ZipMember> members;
  for (int status = unzGoToFirstFile(zip.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip.get())) {
    unz_file_info64 info{};
    std::array<char, 1024> name{};
    zip.check(status, "its directory");
    zip.check(unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size() - 1, nullptr, 0,
                                      nullptr, 0),
              "its directory");
    ZipMember& member = members.emplace_back();
    member.name = name.data();
    member.entry = unzGetOffset64(zip.get());
    const bool stored = info.compression_method == 0;
    if ((!stored && info.compression_method != Z_DEFLATED) || (info.flag & 1U) != 0)
      refuse("{}: {} is encrypted, or compressed in a way that numpy does not use", archive.name(),
             member.name);
    zip.check(unzOpenCurrentFile(zip.get()), member.name);
    const std::uint64_t offset = unzGetCurrentFileZStreamPos64(zip.get());
    const std::uint64_t room = archive.size() - std::min<std::uint64_t>(offset, archive.size());
    if (info.compressed_size > room ||
        info.uncompressed_size > info.compressed_size * (stored ? 1 : best_ratio)) {
      refuse("{} is damaged: {} claims {} bytes", archive.name(), member.name,
             info.uncompressed_size);
    }
    member.size = info.uncompressed_size;
    if (stored) member.offset = offset;
    member.start = zip.read(std::min(member.size, start_bytes), member.name);
    zip.check(unzCloseCurrentFile(zip.get()), member.name);
  }
  return members;
}

std::shared_ptr<const File> unpack_member(const File& archive, const ZipMember& member) {
  constexpr std::int64_t step = 1 << 20;
  const Unzipper zip(archive);
  zip.check(unzSetOffset64(zip.get(), member.entry), member.name);
  zip.check(unzOpenCurrentFile(zip.get()), member.name);
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) refuse("cannot unpack {}: TMPDIR names no folder", archive.name());
  const auto scratch = std::make_shared<File>(
      File::Scratch{folder, fmt::format("an unpacked copy of {} in {}, which TMPDIR sets",
                                        archive.name(), folder.string())});
  for (std::int64_t done = 0; done < member.size; done += step) {
    const std::string bytes = zip.read(std::min(step, member.size - done), member.name);
    scratch->write_at(done, std::as_bytes(std::span(bytes)));
  }
  zip.check(unzCloseCurrentFile(zip.get()), member.name);
  return scratch;
}

}  // namespace halfnn::datasets
