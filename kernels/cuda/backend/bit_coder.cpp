// Makes bit codes on a GPU, and leads from them to their rows.
#include <tuple>

#include "cuda/backend/parts.hpp"
#include "cuda/bits/codes.hpp"
#include "cuda/bits/second_lists.hpp"
#include "cuda/plan/bit_plan.hpp"
#include "cuda/search/bit_search.hpp"

namespace halfnn::kernels::gpu {
namespace {

class CudaBitCoder final : public BitCoder {
 public:
  explicit CudaBitCoder(Context& context) : context_(context) {}

  ScanCosts costs(const Lists& originals, const BitCode& code) const override {
    return scan_costs(originals, code, context_.gpu());
  }

  void encode(Rows rows, std::span<const std::int32_t> labels, std::span<const std::int64_t> homes,
              Lists lists, Rows codes) override {
    context_.run("encode", [&](Workspace& workspace, cudaStream_t stream) {
      const auto [device_labels, device_homes] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::int32_t>(rows.count),
                          homes.empty() ? nullptr : carver.take<std::int64_t>(rows.count)};
      });
      copy(device_labels, labels.data(), rows.count, stream);
      copy(device_homes, homes.data(), std::ssize(homes), stream);
      encode_bits(rows, device_labels, device_homes, lists, codes, stream);
    });
  }

  void relink(Lists codes, std::span<const std::int32_t> numbers) override {
    context_.run("relink", [&](Workspace& workspace, cudaStream_t stream) {
      gpu::relink(codes, carried(workspace, numbers), static_cast<int>(numbers.size()), stream);
    });
  }

  void find_homes(Lists codes, std::span<std::int64_t> addresses, int depth, int most) override {
    context_.run("homes", [&](Workspace& workspace, cudaStream_t stream) {
      int* slots = workspace.carve(
          [&](Carver& carver) { return carver.take<int>(2 * std::ssize(addresses)); });
      gpu::find_homes(codes, addresses.data(), std::ssize(addresses) / depth, depth, most, slots,
                      stream);
    });
  }

  bool search_and_rerank(const SearchTask& task, const Reranking& reranking) override {
    if (!finishes_in_one_kernel(task, reranking.depth)) return false;
    const DeviceScope scope(context_.ordinal());
    const Range range("search");
    search_bits(task, &reranking, *context_.lease_for_search(), context_.pool(),
                context_.gpu_for(task));
    return true;
  }

 private:
  Context& context_;
};

}  // namespace

std::unique_ptr<BitCoder> make_bit_coder(Context& context) {
  return std::make_unique<CudaBitCoder>(context);
}

}  // namespace halfnn::kernels::gpu
