// Fills and changes lists and centroid tables on a GPU.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "cuda/backend/parts.hpp"
#include "cuda/edit/assign.hpp"
#include "cuda/edit/centroids.hpp"
#include "cuda/edit/columns.hpp"
#include "cuda/edit/encode.hpp"
#include "cuda/edit/lists.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// Writes PQ codes, for as many rows at a time as their residuals leave room for.
void encode_in_parts(Rows rows, std::span<const std::int32_t> labels, const Lists& lists,
                     Rows codes, Workspace& workspace) {
  const std::int64_t part = rows_per_chore(rows.count, 8 * padded_dim(rows.dim));
  const auto [device_labels, residuals] = workspace.carve([&](Carver& carver) {
    return std::tuple{carver.take<std::int32_t>(rows.count),
                      carver.take<float>(part * padded_dim(rows.dim))};
  });
  copy(device_labels, labels.data(), rows.count, workspace.stream());
  for (std::int64_t first = 0; first < rows.count; first += part) {
    const std::int64_t count = std::min(part, rows.count - first);
    encode_rows(rows.slice(first, count), device_labels + first, lists, residuals,
                codes.slice(first, count), workspace.stream());
  }
}

class CudaEditor final : public Editor {
 public:
  explicit CudaEditor(Context& context) : context_(context) {}

  void pack(std::span<const float> values, CentroidTable table) override {
    context_.run("pack", [&](Workspace& workspace, cudaStream_t stream) {
      pack_centroids(carried(workspace, values), table, stream);
    });
  }

  void assign(Rows rows, CentroidTable centroids, const Assignment& out) override {
    context_.run("assign", [&](Workspace& workspace, cudaStream_t stream) {
      const Columns columns(rows, centroids, context_.pool(), stream);
      gpu::assign(columns.rows(), columns.table(), out, workspace, context_.gpu());
    });
  }

  std::vector<std::int32_t> append(Rows rows, std::span<const std::int32_t> labels, RowIds ids,
                                   Lists lists) override {
    std::vector<std::int32_t> added(lists.count + 1, static_cast<std::int32_t>(rows.count));
    context_.run("append", [&](Workspace& workspace, cudaStream_t stream) {
      const std::int64_t given = ids.given == nullptr ? 0 : rows.count;
      const auto [device_labels, device_ids, order, starts] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::int32_t>(rows.count), carver.take<std::int64_t>(given),
                          carver.take<std::int32_t>(rows.count),
                          carver.take<std::int32_t>(lists.count)};
      });
      copy(device_labels, labels.data(), rows.count, stream);
      copy(device_ids, ids.given, given, stream);
      if (given > 0) ids.given = device_ids;
      append_rows(rows, device_labels, ids, lists.as_scanned(), order, starts,
                  context_.pool().handle(), stream);
      copy(added.data(), starts, lists.count, stream);
    });
    std::adjacent_difference(added.begin(), added.end(), added.begin());
    added.erase(added.begin());
    return added;
  }

  void compute_terms(Lists lists) override {
    if (lists.longest == 0) return;
    context_.run("terms", [&](Workspace&, cudaStream_t stream) {
      gpu::compute_terms(lists.as_scanned(), stream);
    });
  }

  void encode(Rows rows, std::span<const std::int32_t> labels, Lists lists, Rows codes) override {
    context_.run("encode", [&](Workspace& workspace, cudaStream_t stream) {
      lists.encoding.match(
          [](Element) { throw std::logic_error("plain rows have no codes"); },
          [&](const Codebook&) { encode_in_parts(rows, labels, lists, codes, workspace); },
          [&](const Quantizer& quantizer) { quantize(rows, quantizer, codes, nullptr, stream); },
          [](const BitCode&) { throw std::logic_error("bit codes come from the BitCoder"); });
    });
  }

  void move(std::span<const Move> moves, std::int64_t stride) override {
    int longest = 0;
    for (const Move& one : moves) longest = std::max(longest, one.from.size);
    if (longest == 0) return;
    context_.run("move", [&](Workspace& workspace, cudaStream_t stream) {
      move_rows(carried(workspace, moves), static_cast<int>(moves.size()), longest, stride, stream);
    });
  }

  void write_tombstones(std::span<const TombstoneRun> runs) override {
    int longest = 0;
    for (const TombstoneRun& one : runs) longest = std::max(longest, one.count);
    if (longest == 0) return;
    context_.run("tombstones", [&](Workspace& workspace, cudaStream_t stream) {
      gpu::write_tombstones(carried(workspace, runs), static_cast<int>(runs.size()), longest,
                            stream);
    });
  }

  void filter_rows(Lists lists, IdSet allowed, std::span<std::int32_t* const> places,
                   std::span<std::int32_t> counts) override {
    context_.run("filter", [&](Workspace& workspace, cudaStream_t stream) {
      const auto [addresses, tallies] = workspace.carve([&](Carver& carver) {
        return std::tuple{places.empty() ? nullptr : carver.take<std::int32_t*>(lists.count),
                          carver.take<std::int32_t>(lists.count)};
      });
      copy(addresses, places.data(), std::ssize(places), stream);
      fill_bytes(tallies, 0, lists.count, stream);
      if (lists.longest > 0) gpu::filter_rows(lists, allowed, addresses, tallies, stream);
      copy(counts.data(), tallies, lists.count, stream);
    });
  }

 private:
  Context& context_;
};

}  // namespace

std::unique_ptr<Editor> make_editor(Context& context) {
  return std::make_unique<CudaEditor>(context);
}

}  // namespace halfnn::kernels::gpu
