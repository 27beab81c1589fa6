// Allocates pinned memory. Each block starts with its own size, which is needed to free it.
#include "halfnn/memory.hpp"

#include <new>

#include "c/arguments.hpp"

using namespace halfnn;
using namespace halfnn::c;

namespace {

/// A block's size is stored in a header of this many bytes, so that the caller's part is aligned as
/// the block is.
constexpr std::size_t alignment = 256;

}  // namespace

halfnn_status halfnn_pinned_alloc(size_t bytes, void** memory) {
  return produce(memory, [&] {
    if (bytes > PTRDIFF_MAX - alignment) throw std::bad_alloc();
    const std::size_t size = alignment + bytes;
    auto* block = static_cast<std::byte*>(pinned_memory()->allocate(size, alignment));
    std::memcpy(block, &size, sizeof size);
    return block + alignment;
  });
}

void halfnn_pinned_free(void* memory) {
  if (memory == nullptr) return;
  std::byte* block = static_cast<std::byte*>(memory) - alignment;
  std::size_t size = 0;
  std::memcpy(&size, block, sizeof size);
  pinned_memory()->deallocate(block, size, alignment);
}
