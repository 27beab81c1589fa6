#include "frontend/files/index_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "frontend/common/console.hpp"

namespace halfnn::cli {
namespace {

bool still_names(const std::string& name, int descriptor) {
  struct stat named {};
  struct stat held {};
  return ::stat(name.c_str(), &named) == 0 && ::fstat(descriptor, &held) == 0 &&
         named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

}  // namespace

IndexLock::IndexLock(const std::string& name) {
  // The lock's previous holder may have renamed a new file into place. If so, lock the new file.
  for (bool told = false;; ::close(descriptor_)) {
    std::error_code error;
    path_ = std::filesystem::canonical(name, error);
    if (error) throw std::system_error(error, "cannot read " + name);
    descriptor_ = ::open(path_.c_str(), O_RDWR | O_CLOEXEC);  // NFS locks only a writable file.
    if (descriptor_ < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + name);
    }
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK && !std::exchange(told, true)) {
        log_info("waiting for another command to finish changing " + name);
      }
      if (::flock(descriptor_, LOCK_EX) != 0) {
        error.assign(errno, std::generic_category());
        ::close(descriptor_);
        throw std::system_error(error, "cannot lock " + name);
      }
    }
    if (still_names(name, descriptor_)) return;
  }
}

IndexLock::~IndexLock() { ::close(descriptor_); }

}  // namespace halfnn::cli
