// Whatever an index has been through, a search gets the recall that it asks for, by the oracle.
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(RecallHistory, devices());

class Career {
 public:
  Career(Device device, std::uint64_t seed)
      : device_(device),
        random_(seed),
        model_(dim, all_metrics.at(seed % all_metrics.size())),
        index_(first_index(seed)) {}

  void change() {
    const Ids ids = model_.ids();
    switch (below(6)) {
      case 0: topics_.emplace_back(1 + below(100), dim, random_()); [[fallthrough]];
      case 1: add(topics_.back().draw(50 + below(1000), spread())); break;
      case 2: add(model_.rows().slice(0, std::ssize(ids) / 3)); break;
      case 3: upsert(Ids(ids.begin(), ids.begin() + 100), 1 + below(5)); break;
      case 4: remove(Ids(ids.begin(), ids.begin() + below(std::ssize(ids) / 3))); break;
      default: reopen();
    }
    if (below(4) > 0) return;
    allowed_ = model_.ids();
    std::erase_if(*allowed_,
                  [&, rarity = 2 + below(3)](std::int64_t id) { return id / 50 % rarity > 0; });
    filter_ = index_.prepare(Filter::of_ids(*allowed_));
  }

  /// Draws a request and a kind of query, and searches as a program would that has just begun to
  /// send those.
  void check() {
    const bool filters = allowed_ && below(2) == 0;
    const SearchOptions options{.k = std::array{1, 4, 10, 10, 17, 60}.at(below(6)),
                                .recall = std::array{0.8, 0.95, 0.95, 0.99}.at(below(4)),
                                .filter = filters ? filter_ : Filter()};
    Topics source = below(2) == 0 ? Topics(1 + below(500), dim, random_())
                                  : topics_.at(below(std::ssize(topics_)));
    const double width = spread();
    const std::int64_t batch = std::array{1000, 1000, 250, 20}.at(below(4));
    if (batch < 1000) search_in_batches(index_, source.draw(2000, width), options, batch);
    const Floats queries = source.draw(1000, width);
    const Neighbors found = search_in_batches(index_, queries, options, batch);
    // Small batches are searched with the effort that earlier queries needed, so chance adds to the
    // difference.
    const double chance =
        batch < 1000
            ? 2 * std::sqrt((1 - *options.recall) /
                            static_cast<double>(std::min<std::int64_t>(options.k, 4)) / 1000)
            : 0;
    EXPECT_GE((filters ? model_.only(*allowed_) : model_).recall_of(found, queries),
              *options.recall - 0.01 - chance)
        << "k " << options.k << ", batch " << batch << ", filtered " << filters;
  }

 private:
  static constexpr std::int64_t dim = 12;

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }
  double spread() { return 0.1 * static_cast<double>(1 + below(10)); }

  Index first_index(std::uint64_t seed) {
    BuildOptions options{.metric = all_metrics.at(seed % all_metrics.size()),
                         .kind = Kind::ivf_flat,
                         .seed = seed,
                         .device = device_};
    if (seed % 3 == 1) options.quantize = Element::i8;
    if (seed % 3 == 2) options.kind = Kind::ivf_pq;
    const Floats rows = topics_.emplace_back(40, dim, seed).draw(2500, spread());
    model_.put(rows, counted(0, rows.rows()));
    return Index::build(rows.view(), options);
  }

  void add(const Floats& rows) { model_.put(rows, index_.add(rows.view())); }

  void upsert(const Ids& ids, std::int64_t times) {
    const Floats rows = topics_.front().draw(std::ssize(ids), 0.05);
    while (times-- > 0) index_.upsert(rows.view(), ids);
    model_.put(rows, ids);
  }

  void remove(const Ids& ids) { EXPECT_EQ(index_.remove(ids), model_.remove(ids)); }

  void reopen() {
    index_.save(folder_ / "index");
    index_ = Index::open(folder_ / "index", {.device = device_});
    if (allowed_) filter_ = index_.prepare(filter_);
  }

  Device device_;
  std::mt19937_64 random_;
  std::vector<Topics> topics_;
  Model model_;
  Index index_;
  std::optional<Ids> allowed_;
  Filter filter_;
  TemporaryFolder folder_;
};

TEST_P(RecallHistory, EverySearchGetsItsRecall) {
  const char* wanted = std::getenv("HALFNN_HISTORIES");
  for (std::uint64_t seed = 0;
       seed < (wanted == nullptr ? (on_gpu() ? 12 : 4) : std::stoull(wanted)); ++seed) {
    Career career(device(), seed);
    for (int step = 0; step < 6; ++step) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", step " + std::to_string(step));
      career.change();
      career.check();
    }
  }
}

}  // namespace
}  // namespace halfnn::testing
