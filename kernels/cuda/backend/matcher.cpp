// The GPU's work on the rows that match some conditions.
#include "cuda/backend/parts.hpp"
#include "cuda/plan/bit_plan.hpp"
#include "cuda/runtime/parcel.hpp"
#include "cuda/search/run_search.hpp"
#include "cuda/where/runs.hpp"

namespace halfnn::kernels::gpu {
namespace {

class CudaMatcher final : public Matcher {
 public:
  explicit CudaMatcher(Context& context) : context_(context) {}

  MatchCosts match_costs(const Lists& lists) const override {
    return gpu::match_costs(lists, context_.gpu());
  }

  bool search_runs(const SearchTask& task, std::span<const Run> runs) override {
    if (task.lists.encoding.is_coded() || task.k > most_run_k) return false;
    const DeviceScope scope(context_.ordinal());
    const Range range("search");
    gpu::search_runs(task, runs, *context_.lease_for_search(), context_.gpu_for(task));
    return true;
  }

  Buffer lend(std::int64_t bytes) override {
    const DeviceScope scope(context_.ordinal());
    const std::shared_ptr<Workspace> workspace = lent_.lease();
    return {workspace,
            workspace->carve([&](Carver& carver) { return carver.take<std::byte>(bytes); })};
  }

  void gather_runs(const Lists& from, const Conditions& conditions, std::span<const Run> runs,
                   std::span<List> to) override {
    const std::vector<Run> pieces = cut_runs(runs, context_.gpu());
    std::vector<int> sizes(to.size());
    as_part_of_a_search("gather", [&](Workspace& workspace, Chain chain) {
      const auto [own, own_runs, table, own_sizes] = workspace.carve([&](Carver& carver) {
        return std::tuple{DeviceConditions(carver, conditions, std::ssize(to)),
                          carver.take<Run>(std::ssize(pieces)), carver.take<List>(std::ssize(to)),
                          carver.take<int>(std::ssize(to))};
      });
      Parcel parcel;
      own.pack(parcel, conditions, std::ssize(to));
      parcel.add(own_runs, pieces.data(), std::ssize(pieces));
      parcel.add(table, to.data(), std::ssize(to));
      parcel.add(own_sizes, sizes.data(), std::ssize(to));
      parcel.send(workspace.parcels(), chain);
      gpu::gather_runs(from, own.view(conditions), {own_runs, pieces.size()}, table, own_sizes,
                       chain);
      copy(sizes.data(), own_sizes, std::ssize(sizes), chain.stream);
    });
    for (std::size_t i = 0; i < to.size(); ++i) to[i].size = sizes[i];
  }

  void survey(const Lists& lists, const Conditions& conditions, std::span<const std::int32_t> near,
              int each, int most_each, std::span<Surveyed> found) override {
    const std::int64_t queries = std::ssize(near) / each;
    as_part_of_a_search("survey", [&](Workspace& workspace, Chain chain) {
      const auto [own, own_near, own_found] = workspace.carve([&](Carver& carver) {
        return std::tuple{DeviceConditions(carver, conditions, queries),
                          carver.take<std::int32_t>(std::ssize(near)),
                          carver.take<Surveyed>(std::ssize(found))};
      });
      Parcel parcel;
      own.pack(parcel, conditions, queries);
      parcel.add(own_near, near.data(), std::ssize(near));
      parcel.send(workspace.parcels(), chain);
      survey_lists(lists, own.view(conditions), own_near, each, most_each,
                   {own_found, found.size()}, chain);
      copy(found.data(), own_found, std::ssize(found), chain.stream);
    });
  }

  void take_pieces(const std::byte* from, std::span<const std::int64_t> numbers, std::int64_t bytes,
                   std::byte* to) override {
    as_part_of_a_search("reorder", [&](Workspace& workspace, Chain chain) {
      auto* own = workspace.carve(
          [&](Carver& carver) { return carver.take<std::int64_t>(std::ssize(numbers)); });
      Parcel parcel;
      parcel.add(own, numbers.data(), std::ssize(numbers));
      parcel.send(workspace.parcels(), chain);
      gpu::take_pieces(from, {own, numbers.size()}, bytes, to, chain);
    });
  }

 private:
  template <class Operation>
  void as_part_of_a_search(const char* name, const Operation& operation) {
    const Range range(name);
    const DeviceScope scope(context_.ordinal());
    const auto workspace = context_.lease_for_search();
    operation(*workspace, Chain{workspace->stream(), context_.gpu().can.dependent_launch});
    wait(workspace->stream());
  }

  Context& context_;
  WorkspacePool lent_{context_.ordinal(), 2, false, context_.gpu().overrides.on_overrun};
};

}  // namespace

std::unique_ptr<Matcher> make_matcher(Context& context) {
  return std::make_unique<CudaMatcher>(context);
}

}  // namespace halfnn::kernels::gpu
