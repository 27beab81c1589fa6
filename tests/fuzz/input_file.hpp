// Gives a fuzzer's input a path.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

namespace halfnn::testing {

inline std::string file_holding(std::span<const std::uint8_t> bytes) {
  static const int descriptor = ::memfd_create("input", 0);
  if (::ftruncate(descriptor, 0) != 0 ||
      ::pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    std::abort();
  }
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace halfnn::testing
