#include "halfnn/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace halfnn {
namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path_, error), error);
  if (error) fail(error.value());
  struct stat earlier {};
  const bool replaces = ::stat(target_.c_str(), &earlier) == 0;
  if (!target_.has_filename() || (replaces && !S_ISREG(earlier.st_mode))) {
    engine::fail(ErrorCode::io, "cannot write {}: it is not a regular file", path_.string());
  }
  if (replaces && ::access(target_.c_str(), W_OK) != 0) fail(errno);

  std::random_device random;
  temporary_ =
      target_.parent_path() / engine::format_text(".halfnn-{:08x}{:08x}.tmp", random(), random());
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(errno);
  if (replaces) ::fchmod(descriptor_, earlier.st_mode & 0777U);
}

OutputFile::~OutputFile() {
  ::close(descriptor_);
  if (!committed_) ::unlink(temporary_.c_str());
}

void OutputFile::write_at(std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail(errno);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void OutputFile::commit() {
  if (::fsync(descriptor_) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  committed_ = true;
  // Syncing the folder makes the rename durable. The new file is already in place, so a failure
  // here is not reported.
  const int folder = ::open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

void OutputFile::fail(int error) const {
  engine::fail(ErrorCode::io, "cannot write {}: {}", path_.string(),
               std::generic_category().message(error));
}

}  // namespace halfnn
