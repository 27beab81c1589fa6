#include "index_file.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "fail.hpp"
#include "ids.hpp"
#include "input.hpp"
#include "log.hpp"
#include "sections.hpp"
#include "staging.hpp"
#include "upkeep_sections.hpp"

namespace halfnn::engine {
namespace {

using namespace std::string_view_literals;

constexpr std::array known_sections = {"META"sv, "FRAM"sv, "SIZE"sv, "CENT"sv, "RECH"sv, "CURV"sv,
                                       "RIDS"sv, "ROWS"sv, "UPDT"sv, "TUNE"sv, "HELD"sv};
constexpr std::int64_t block_bytes = std::int64_t{32} << 20;

/// The META section. Kind, metric and storage are the values of their public enumerators.
struct Meta {
  std::uint32_t kind;
  std::uint32_t metric;
  std::uint32_t storage;
  std::int32_t dim;
  std::int64_t rows;
  std::int64_t next_id;
  std::uint64_t seed;
  std::int32_t lists;
  std::int32_t curves;
};
static_assert(sizeof(Meta) == 48);

/// An index file with all but its rows and ids read and checked.
class StoredIndex {
 public:
  explicit StoredIndex(const std::filesystem::path& path) : file_(path, known_sections) {
    read_meta(path);
    sizes = read_all<std::int32_t>("SIZE", meta.lists);
    if (std::ranges::min(sizes) < 0 ||
        std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}) != meta.rows) {
      file_.fail_corrupt("its list sizes do not add up to its rows");
    }
    // Before anything is sized by the number of rows, the file must prove that long.
    file_.section("ROWS", meta.rows * row_bytes());
    offsets = read_finite("FRAM", meta.dim + 1);
    scale = offsets.back();
    offsets.pop_back();
    if (scale <= 0) file_.fail_corrupt("its scale is not positive");
    upkeep = read_upkeep(file_, settings().kind, meta.rows, meta.dim);
    if (meta.lists == 1) return;
    centroids = read_finite("CENT", std::int64_t{meta.lists} * meta.dim);
    if (settings().metric == Metric::ip) {
      reaches = read_finite("RECH", meta.lists);
      if (std::ranges::min(reaches) < 0) file_.fail_corrupt("a list's reach is negative");
    }
    read_curves();
  }

  Settings settings() const {
    return {static_cast<Kind>(meta.kind), static_cast<Metric>(meta.metric), meta.seed,
            meta.next_id};
  }

  kernels::Element storage() const { return to_kernels(static_cast<Element>(meta.storage)); }
  std::int64_t row_bytes() const { return meta.dim * size_of(storage()); }
  std::int64_t block_rows() const {
    return Staging::block_rows(storage(), meta.rows, meta.dim, block_bytes);
  }

  /// Calls `use(rows, ids, first_row)` for each block. The checksums are checked with the last.
  template <class Use>
  void for_each_block(const Use& use) const {
    auto row_reader = file_.section("ROWS");
    auto id_reader = file_.section("RIDS", meta.rows * std::int64_t{sizeof(std::int64_t)});
    std::vector<std::byte> rows;
    std::vector<std::int64_t> ids;
    for (std::int64_t first = 0; first < meta.rows; first += block_rows()) {
      ids.resize(std::min(block_rows(), meta.rows - first));
      rows.resize(ids.size() * row_bytes());
      row_reader.read(std::span(rows));
      id_reader.read(std::span(ids));
      const auto [least, most] = std::ranges::minmax(ids);
      if (least < 0) file_.fail_corrupt("an id is negative");
      if (!may_be_taken(most, meta.next_id)) file_.fail_corrupt("an id is past the last one given");
      use(kernels::Matrix{rows.data(), storage(), std::ssize(ids), meta.dim}, ids, first);
    }
  }

  Meta meta{};
  std::vector<std::int32_t> sizes;
  float scale = 1;
  std::vector<float> offsets;
  std::vector<float> centroids;
  std::vector<float> reaches;
  std::vector<RecallCurve> curves;
  Upkeep upkeep;

 private:
  template <class T>
  std::vector<T> read_all(std::string_view tag, std::int64_t count) const {
    auto reader = file_.section(tag, count * std::int64_t{sizeof(T)});
    std::vector<T> values(count);
    reader.read(std::span(values));
    return values;
  }

  std::vector<float> read_finite(std::string_view tag, std::int64_t count) const {
    std::vector<float> values = read_all<float>(tag, count);
    if (!std::ranges::all_of(values, kernels::Traits<float>::accepts)) {
      file_.fail_corrupt(fmt::format("its {} section holds a value that is not finite", tag));
    }
    return values;
  }

  void read_meta(const std::filesystem::path& path) {
    meta = read_all<Meta>("META", 1).front();
    if (meta.kind > static_cast<std::uint32_t>(Kind::ivf_flat) ||
        meta.metric > static_cast<std::uint32_t>(Metric::ip) ||
        meta.storage > static_cast<std::uint32_t>(Element::f32)) {
      fail(ErrorCode::newer_index,
           "{} needs a newer halfnn: its kind, metric or storage is unknown to this release",
           path.string());
    }
    const bool sound = meta.kind != 0 && meta.dim >= 1 && meta.dim <= max_dim && meta.rows >= 0 &&
                       meta.rows <= max_rows && meta.lists >= 1 && meta.lists <= max_lists &&
                       meta.next_id >= 0 && meta.curves >= 0 && meta.curves <= max_k;
    if (!sound) file_.fail_corrupt("its shape is impossible");
  }

  void read_curves() {
    const std::int64_t curve_bytes = 8 + std::int64_t{8} * meta.lists;
    auto reader = file_.section("CURV", meta.curves * curve_bytes);
    curves.resize(meta.curves, {0, std::vector<float>(meta.lists), std::vector<float>(meta.lists)});
    for (RecallCurve& curve : curves) {
      reader.read(std::span(&curve.k, 1));
      reader.read(std::span(curve.means));
      reader.read(std::span(curve.errors));
    }
    const bool ascends =
        std::ranges::adjacent_find(curves, std::greater_equal{}, &RecallCurve::k) == curves.end();
    if (!ascends || (!curves.empty() && curves.front().k != 1)) {
      file_.fail_corrupt("its recall curves are out of order");
    }
  }

  SectionFile file_;
};

void write_model(SectionWriter& file, const Snapshot& snapshot) {
  const kernels::Lists& lists = snapshot.lists.view();
  const Meta meta{.kind = static_cast<std::uint32_t>(snapshot.settings.kind),
                  .metric = static_cast<std::uint32_t>(snapshot.settings.metric),
                  .storage = static_cast<std::uint32_t>(to_public(lists.element)),
                  .dim = lists.dim,
                  .rows = snapshot.lists.rows(),
                  .next_id = snapshot.settings.next_id,
                  .seed = snapshot.settings.seed,
                  .lists = lists.count,
                  .curves = static_cast<std::int32_t>(snapshot.curves().size())};
  file.begin("META");
  file.write(std::span(&meta, 1));
  file.begin("FRAM");
  file.write(std::span(snapshot.lists.frame().offsets()));
  file.write(std::span(&lists.frame.scale, 1));
  if (lists.count == 1) return;
  file.begin("CENT");
  file.write(std::span(snapshot.centroids.values()));
  if (snapshot.settings.metric == Metric::ip) {
    file.begin("RECH");
    file.write(std::span(snapshot.centroids.reaches()));
  }
  file.begin("CURV");
  for (const RecallCurve& curve : snapshot.curves()) {
    file.write(std::span(&curve.k, 1));
    file.write(std::span(curve.means));
    file.write(std::span(curve.errors));
  }
}

void write_lists(SectionWriter& file, const ListStore& store, const Progress& progress) {
  const kernels::Lists& lists = store.view();
  const std::vector<std::int32_t> sizes = store.sizes();
  file.begin("SIZE");
  file.write(std::span(sizes));

  file.begin("RIDS");
  store.for_each_block(id_block_rows, [&](std::span<const Place> places) {
    const std::vector<std::int64_t> ids = store.read_ids(places);
    file.write(std::span(ids));
  });

  file.begin("ROWS");
  const std::int64_t most =
      Staging::block_rows(lists.element, store.rows(), lists.dim, block_bytes);
  OwnedMatrix rows(lists.element, most, lists.dim);
  std::int64_t done = 0;
  store.for_each_block(most, [&](std::span<const Place> places) {
    store.read_rows(places, rows.row(0));
    file.write(std::span(rows.row(0), rows.row(std::ssize(places))));
    report(progress, "saving", done += std::ssize(places), store.rows());
  });
}

}  // namespace

void save_snapshot(const Snapshot& snapshot, const std::filesystem::path& path,
                   const Progress& progress) {
  SectionWriter file(path);
  write_model(file, snapshot);
  write_upkeep(file, snapshot.upkeep);
  write_lists(file, snapshot.lists, progress);
  file.commit();
}

Snapshot open_snapshot(const std::filesystem::path& path, const std::function<Compute()>& compute,
                       const Progress& progress) {
  StoredIndex stored(path);
  const Compute opened = compute();
  kernels::Backend& backend = *opened.backend;
  const Frame frame(backend, stored.settings().metric, stored.scale, stored.offsets);
  Centroids centroids;
  if (!stored.centroids.empty()) centroids = Centroids(backend, frame, std::move(stored.centroids));
  if (!stored.reaches.empty()) centroids.set_reaches(backend, std::move(stored.reaches));
  Snapshot snapshot{opened,
                    stored.settings(),
                    ListStore(opened.backend, stored.storage(), frame, stored.sizes),
                    std::move(centroids),
                    std::make_shared<const std::vector<RecallCurve>>(std::move(stored.curves)),
                    std::move(stored.upkeep)};

  Staging staging(backend, stored.storage(), stored.block_rows(), frame.dim(), "a block of rows");
  std::vector<std::int32_t> labels;
  int list = 0;
  std::int64_t list_end = stored.sizes[0];
  stored.for_each_block([&](kernels::Matrix rows, const auto& ids, std::int64_t first) {
    labels.resize(rows.count);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      while (first + i >= list_end) list_end += stored.sizes[++list];
      labels[i] = list;
    }
    snapshot.lists.append(staging.upload(rows), labels, ids);
    report(progress, "opening", first + rows.count, stored.meta.rows);
  });
  return snapshot;
}

IndexInfo inspect_file(const std::filesystem::path& path) {
  const StoredIndex stored(path);
  stored.for_each_block([](const auto&...) {});
  return describe(stored.settings(), to_public(stored.storage()), stored.meta.dim, stored.sizes,
                  stored.curves);
}

}  // namespace halfnn::engine
