#include "support/remote.hpp"

#include <sys/mman.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/input.hpp"
#include "kernels/cpu.hpp"
#include "support/forwarding.hpp"

namespace halfnn::testing {
namespace {

/// The address space of the remote memory, which is readable only while someone has it open.
class Arena {
 public:
  static constexpr std::int64_t capacity = std::int64_t{8} << 30;

  /// The arena is never destroyed, since buffers may outlive any back end.
  static Arena& only() {
    static auto* const arena = new Arena;
    return *arena;
  }

  bool holds(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base_) <
           capacity;
  }

  /// Takes the first gap that is large enough, so that the range to protect stays short.
  kernels::Buffer allocate(std::int64_t bytes) {
    bytes = kernels::round_up(std::max<std::int64_t>(bytes, 1), 256);
    const std::lock_guard lock(mutex_);
    std::int64_t start = 0;
    for (const auto& [first, end] : blocks_) {
      if (first - start >= bytes) break;
      start = end;
    }
    if (bytes > capacity - start) throw kernels::OutOfDeviceMemory("out of remote memory");
    blocks_[start] = start + bytes;
    protect();
    return {base_ + start, [this, start](std::byte* /*block*/) {
              const std::lock_guard freeing(mutex_);
              blocks_.erase(start);
            }};
  }

  /// The memory stays open for as long as any of the results lives.
  std::shared_ptr<void> open() {
    const std::lock_guard lock(mutex_);
    if (openers_++ == 0) protect();
    return {nullptr, [this](void* /*none*/) {
              const std::lock_guard closing(mutex_);
              if (--openers_ == 0) protect();
            }};
  }

 private:
  /// A batcher takes all of a huge page to be of one kind, so the arena has a margin on each side.
  Arena() {
    constexpr std::int64_t margin = 2 << 20;
    void* mapped = mmap(nullptr, capacity + 2 * margin, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    base_ = static_cast<std::byte*>(mapped) + margin;
  }

  /// Makes every block readable if anyone has the arena open, and otherwise none.
  void protect() {
    const std::int64_t end = blocks_.empty() ? 0 : blocks_.rbegin()->second;
    if (openers_ == 0) {
      mprotect(base_, std::exchange(readable_, 0), PROT_NONE);
    } else if (end > readable_) {
      mprotect(base_, readable_ = end, PROT_READ | PROT_WRITE);
    }
  }

  std::byte* base_;
  std::mutex mutex_;
  std::map<std::int64_t, std::int64_t> blocks_;  ///< The end of each block, by its start.
  std::int64_t readable_ = 0;
  int openers_ = 0;
};

class RemoteBackend final : public ForwardingBackend, private kernels::DeviceMemory {
 public:
  explicit RemoteBackend(int threads) : ForwardingBackend(kernels::make_cpu_backend(threads)) {}

  std::string name() const override { return "remote"; }

 private:
  std::shared_ptr<void> enter() override { return Arena::only().open(); }

  std::optional<std::int64_t> free_bytes() override { return Arena::capacity; }
  bool on_host() const override { return false; }
  DeviceMemory* locate(const void* buffer) override {
    return Arena::only().holds(buffer) ? this : nullptr;
  }

  kernels::Buffer allocate(std::int64_t bytes, std::string_view /*purpose*/) override {
    return Arena::only().allocate(bytes);
  }

  void gather(std::span<const std::byte* const> from, std::int64_t bytes, std::byte* to) override {
    ForwardingBackend::gather(from, bytes, to);
  }

  void upload(kernels::Matrix from, kernels::Rows to) override {
    const auto open = enter();
    from.device = nullptr;
    engine::OwnedMatrix converted(to.element, from.count, from.dim);
    ForwardingBackend::upload(engine::convert(from, converted, 1), to);
  }

  std::int64_t first_misfit(kernels::Matrix rows, kernels::Element element, bool exactly) override {
    const auto open = enter();
    const auto fits = [&](float value) {
      return kernels::visit(element, [&]<class T>(T) {
        using Traits = kernels::Traits<T>;
        return Traits::accepts(value) &&
               (!exactly || Traits::widen(Traits::narrow(value)) == value);
      });
    };
    return kernels::visit(rows.element, [&]<class T>(T) {
      const std::span values(static_cast<const T*>(rows.data), rows.count * rows.dim);
      return (std::ranges::find_if_not(values, fits, kernels::Traits<T>::widen) - values.begin()) /
             rows.dim;
    });
  }

  std::int64_t take_distinct(kernels::Matrix from, std::span<const std::int64_t> numbers,
                             kernels::Rows to) override {
    const engine::OwnedMatrix chosen = engine::gather(from, numbers, to.element, 1);
    std::set<std::string> seen;
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
      const kernels::Matrix row = chosen.matrix().slice(i, 1);
      if (!seen.emplace(static_cast<const char*>(row.data), row.row_bytes()).second) continue;
      ForwardingBackend::upload(row, to.slice(std::ssize(seen) - 1, 1));
    }
    return std::ssize(seen);
  }
};

}  // namespace

std::shared_ptr<kernels::Backend> make_remote_backend(int threads) {
  return std::make_shared<RemoteBackend>(threads);
}

}  // namespace halfnn::testing
