#include "cuda/edit/assign.hpp"

#include <algorithm>

#include "cuda/bits/second_lists.hpp"
#include "cuda/edit/centroids.hpp"
#include "cuda/probe/probes.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// Rows are rounded to half in parts of this size.
constexpr std::int64_t most_half_bytes = std::int64_t{64} << 20;

template <class T, class Wanted>
T* room_for(Carver& carver, std::span<Wanted> wanted) {
  return wanted.empty() ? nullptr : carver.take<T>(std::ssize(wanted));
}

struct AssignScratch {
  AssignScratch(Carver& carver, const Rows& rows, const CentroidTable& table, const Assignment& out,
                bool on_tensor_cores)
      : facts(table.frame.metric == Metric::cosine ? carver.take<QueryFacts>(rows.count) : nullptr),
        keys(carver.take<std::uint64_t>(rows.count)),
        census{.labels = carver.take<std::int32_t>(rows.count),
               .sizes = room_for<std::int32_t>(carver, out.sizes),
               .members = room_for<std::uint32_t>(carver, out.members),
               .first_member = out.first_member,
               .reaches = room_for<float>(carver, out.reaches),
               .sums = room_for<std::int64_t>(carver, out.means),
               .means = room_for<float>(carver, out.means)} {
    if (!out.seconds.empty()) {
      shortlist = {carver, Shortlist::queries_within(4 * most_half_bytes, rows.count, table),
                   table};
      nearest = carver.take<std::int32_t>(shortlist.halves.count * BitCode::second_candidates);
      seconds = carver.take<std::int32_t>(rows.count);
    }
    if (!on_tensor_cores) return;
    halves = plain.rows = {nullptr, Element::f16, table.pitch(), rows.dim};
    halves.count = std::min(rows.count, most_half_bytes / halves.stride());
    halves.data = carver.take<std::byte>(halves.bytes());
    plain.rows.data = carver.take<std::byte>(plain.rows.bytes());
    plain.biases = carver.take<float>(table.pitch());
    roundings = carver.take<Rounding>(halves.count);
    standings = carver.take<Standing>(halves.count);
    doubts = {carver.take<int>(1), carver.take<int>(rows.count)};
  }

  QueryFacts* facts;
  std::uint64_t* keys;
  Census census;
  Rows halves;
  PlainCentroids plain;
  Rounding* roundings = nullptr;
  Standing* standings = nullptr;
  Doubts doubts;
  // These three are for second lists.
  Shortlist shortlist;
  std::int32_t* nearest = nullptr;
  std::int32_t* seconds = nullptr;
};

/// Writes the keys of the rows whose nearest centroid the tensor cores can tell for certain.
/// Returns how many rows are left in doubt.
int settle_plain_rows(const Rows& rows, const CentroidTable& table, const AssignScratch& s,
                      int multiprocessors, cudaStream_t stream) {
  fill_bytes(s.doubts.count, 0, 1, stream);
  unpack_centroids(table, s.plain, stream);
  const std::int64_t part = ceil_div(rows.count, ceil_div(rows.count, s.halves.count));
  for (std::int64_t first = 0; first < rows.count; first += part) {
    const Rows halves = s.halves.slice(0, std::min(part, rows.count - first));
    round_rows(rows.slice(first, halves.count), s.facts == nullptr ? nullptr : s.facts + first,
               table.frame, halves, s.roundings, stream);
    find_standings(halves, s.plain, s.standings, multiprocessors, stream);
    judge_standings(s.standings, s.roundings, s.plain, first, halves.count, s.keys, s.doubts,
                    stream);
  }
  int left = 0;
  copy(&left, s.doubts.count, 1, stream);
  wait(stream);
  return left;
}

/// Chooses each row's second list from among its nearest centroids. The labels must be known.
void assign_seconds(const Rows& rows, CentroidTable table, const BitCode& code,
                    const AssignScratch& s, const Gpu& gpu, cudaStream_t stream) {
  // Here the rows take the place of queries, but are framed as rows.
  if (table.frame.metric == Metric::ip) table.frame.metric = Metric::l2;
  table.frame.query_offsets = table.frame.offsets;
  table.biases = nullptr;
  table.rows = code.resident.rows;
  const int count = std::min(BitCode::second_candidates, table.count);
  for (std::int64_t first = 0; first < rows.count; first += s.shortlist.halves.count) {
    const Rows some = rows.slice(first, std::min(s.shortlist.halves.count, rows.count - first));
    shortlist_lists({some.data, some.stride()}, some, table, s.shortlist,
                    {.lists = s.nearest, .probes = {.per_query = count}}, gpu.multiprocessors,
                    {stream});
    choose_seconds(s.shortlist, some.count, table, s.census.labels + first, s.nearest, count,
                   s.seconds + first, stream);
  }
}

}  // namespace

void assign(Rows rows, const CentroidTable& table, const Assignment& out, Workspace& workspace,
            const Gpu& gpu) {
  const bool on_tensor_cores =
      rows.count * table.pitch() * padded_dim(rows.dim) >= gpu.overrides.least_tensor_work;
  const AssignScratch s = workspace.carve(
      [&](Carver& carver) { return AssignScratch(carver, rows, table, out, on_tensor_cores); });
  cudaStream_t stream = workspace.stream();
  const Census& census = s.census;
  copy(census.reaches, out.reaches.data(), std::ssize(out.reaches), stream);
  fill_bytes(census.sizes, 0, std::ssize(out.sizes), stream);
  fill_bytes(census.members, 0xff, std::ssize(out.members), stream);
  fill_bytes(census.sums, 0, std::ssize(out.means), stream);
  if (s.facts != nullptr) {
    compute_facts(rows, {.frame = table.frame}, s.facts, workspace.signals(), stream);
  }

  std::int64_t left = rows.count;
  if (on_tensor_cores) {
    left = settle_plain_rows(rows, table, s, gpu.multiprocessors, stream);
  } else {
    fill_bytes(s.keys, 0xff, rows.count, stream);
  }
  if (left > 0) {
    nearest_centroids(rows, s.facts, s.doubts.rows, left, table, s.keys, gpu.multiprocessors,
                      stream);
  }

  take_census(s.keys, rows, s.facts, table, census, stream);
  if (s.seconds != nullptr) assign_seconds(rows, table, *out.code, s, gpu, stream);
  const auto download = [&](auto span, const void* from) {
    copy_bytes(span.data(), from, std::ssize(std::as_bytes(span)), stream);
  };
  download(out.means, census.means);
  download(out.sizes, census.sizes);
  download(out.members, census.members);
  download(out.reaches, census.reaches);
  download(out.labels, census.labels);
  download(out.seconds, s.seconds);
}

}  // namespace halfnn::kernels::gpu
