#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/fail.hpp"

namespace halfnn::datasets {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(const std::filesystem::path& path)
    : name_(path.string()), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) refuse("cannot read {}: {}", name_, last_error());
  struct stat status {};
  ::fstat(descriptor_, &status);
  size_ = status.st_size;
  if (S_ISREG(status.st_mode) && size_ > 0) return;
  ::close(descriptor_);
  if (S_ISDIR(status.st_mode))
    refuse("cannot read {}: it is a folder; name the files in it", name_);
  if (S_ISFIFO(status.st_mode)) {
    refuse("cannot read {}: it is a pipe; save it as a file, since it is read more than once",
           name_);
  }
  refuse("cannot read {}: it is {}", name_,
         S_ISREG(status.st_mode) ? "empty" : "not a regular file");
}

File::File(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)),
      descriptor_(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) refuse("cannot write {}: {}", name_, last_error());
}

File::File(const Scratch& scratch) : name_(scratch.name) {
  std::string path = scratch.folder / ".halfnn-XXXXXX";
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) refuse("cannot write {}: {}", name_, last_error());
  ::unlink(path.c_str());
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::read_at(std::int64_t offset, std::span<std::byte> to) const {
  for (std::size_t done = 0; done < to.size();) {
    const ssize_t got = ::pread(descriptor_, &to[done], to.size() - done, offset + done);
    if (got == 0) refuse("{} is truncated: it ends at byte {}", name_, offset + done);
    if (got < 0 && errno != EINTR) refuse("cannot read {}: {}", name_, last_error());
    done += std::max<ssize_t>(got, 0);
  }
}

std::string File::text_at(std::int64_t offset, std::int64_t most) const {
  std::string text(std::clamp<std::int64_t>(size_ - offset, 0, most), '\0');
  read_at(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void File::write_at(std::int64_t offset, std::span<const std::byte> from) {
  for (std::size_t done = 0; done < from.size();) {
    const ssize_t put = ::pwrite(descriptor_, &from[done], from.size() - done, offset + done);
    if (put < 0 && errno != EINTR) refuse("cannot write {}: {}", name_, last_error());
    done += std::max<ssize_t>(put, 0);
  }
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0)
    refuse("cannot write {}: {}", name_, last_error());
}

}  // namespace halfnn::datasets
