#include "update/rewriting.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/match.hpp"
#include "build/build.hpp"
#include "build/choices.hpp"
#include "update/relocation.hpp"

namespace halfnn::engine {
namespace {

using Writer = LiveIndex::Writer;

/// A source that reads the live rows of `lists`, in the order of `read_ids`.
RowSource source_of(const ListStore& lists) {
  const std::vector<std::int32_t> sizes = lists.sizes();
  std::vector<std::int64_t> ends(sizes.begin(), sizes.end());
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const auto read = [&lists, ends](std::int64_t first, std::int64_t count, void* to) {
    std::vector<Place> places;
    auto list = static_cast<int>(std::ranges::upper_bound(ends, first) - ends.begin());
    for (std::int64_t row = first; row < first + count; ++list) {
      const bool whole = lists.list(list).removed == 0;
      const auto live = whole ? std::vector<std::int32_t>() : lists.live_places(list);
      for (; row < std::min(ends[list], first + count); ++row) {
        const auto i = static_cast<std::int32_t>(row - (list == 0 ? 0 : ends[list - 1]));
        places.push_back({list, whole ? i : live[i]});
      }
    }
    lists.read_rows(places, static_cast<std::byte*>(to));
  };
  return {to_public(lists.layout().decoded_element()), lists.rows(), lists.view().dim, read};
}

/// Copies the live rows or codes of `old`, in order, to a new store with this placement and layout.
ListStore rewritten(const Snapshot& snapshot, const ListStore& old, const Placement& placement,
                    const Layout& layout) {
  ListStore fresh(placement, layout, old.sizes());
  const kernels::Lists& held = old.view();
  const bool codes = layout.codec() != nullptr;
  const kernels::Element from = codes ? kernels::Element::u8 : held.decoded_element();
  const kernels::Element to = codes ? from : layout.decoded_element();
  const auto width = static_cast<int>(codes ? held.row_bytes() : held.dim);
  const std::int64_t most =
      Staging::block_rows(to, old.rows(), width, snapshot.policy().block_bytes() / 4);
  OwnedMatrix read(from, most, width);
  OwnedMatrix converted(to, most, width);
  Staging staging(fresh.backend().memory(), to, most, width, "a block of rows");
  old.for_each_block(most, [&](std::span<const Place> places) {
    old.read_rows(places, read.row(0));
    std::vector<std::int32_t> labels(places.size());
    std::ranges::transform(places, labels.begin(), &Place::list);
    const kernels::Matrix rows =
        convert(read.matrix().slice(0, std::ssize(places)), converted, snapshot.compute().threads);
    fresh.append(staging.upload(rows), labels, {old.read_ids(places).data()});
  });
  return fresh;
}

}  // namespace

void rebuild(Writer& writer, Kind kind, std::int64_t lists, const Progress& progress) {
  const Snapshot& old = writer.current();
  const kernels::Lists& held = old.stores.primary().view();
  const std::vector<std::int64_t> ids = old.stores.primary().read_ids();
  const RowSource source = source_of(old.stores.primary());
  BuildOptions options{.metric = old.settings.metric,
                       .kind = kind,
                       .seed = old.settings.seed,
                       .progress = progress,
                       .ids = ids};
  if (lists != 0) options.lists = lists;
  if (old.upkeep.named_storage) options.storage = to_public(held.decoded_element());
  if (old.recall.sample.tuning) options.tune_with = view_of(old.recall.sample.tuning->matrix());
  if (old.stores.codes) {
    match(
        old.stores.codes->layout().codec()->parameters(),
        [&](const ProductParameters& product) { options.code_bytes = product.code_bytes; },
        [&](const ScalarParameters&) { options.quantize = Element::i8; });
  }
  Snapshot next = build(old.resources, Feed(source), options);
  next.settings.next_id = old.settings.next_id;
  next.upkeep.named_kind = old.upkeep.named_kind || lists != 0;
  writer.replace(std::move(next));
}

void accommodate(Writer& writer, kernels::Element storage, std::int64_t more) {
  const Snapshot& old = writer.current();
  const std::optional<ListStore>& originals = old.stores.originals;
  const std::optional<ListStore>& codes = old.stores.codes;
  const Layout layout(old.stores.primary().frame(), storage);
  const PlacementPolicy::Placements wanted =
      placements_for(old.policy(), with_slack(old.stores.primary().view().rows + more),
                     originals ? &layout : nullptr, codes ? &codes->layout() : nullptr);
  const bool widens = originals && originals->layout().decoded_element() != storage;
  // Lists only ever move away from the device.
  const bool rows_move = originals && wanted.rows.place > originals->placement().place;
  const bool codes_move = codes && wanted.codes.place > codes->placement().place;
  if (!widens && !rows_move && !codes_move) return;
  if (widens) {
    log(LogLevel::info, "the new rows need {} storage; widening the index from {}",
        name_of(to_public(storage)), name_of(to_public(originals->layout().decoded_element())));
  }
  if (rows_move || codes_move) {
    log(LogLevel::warning,
        "the index has outgrown its memory, and moves lists to {}; searches will be slower",
        (rows_move ? wanted.rows : wanted.codes).place == Originals::host ? "the host"
                                                                          : "a temporary file");
  }

  // Rewriting a store packs it. Both stores are therefore packed first, so that a row and its code
  // keep the same place.
  if (originals && codes) pack(writer, {});
  Snapshot next = writer.current();
  Stores& stores = next.stores;
  if (widens || rows_move) {
    stores.originals = rewritten(next, *stores.originals,
                                 rows_move ? wanted.rows : stores.originals->placement(), layout);
  }
  if (codes_move)
    stores.codes = rewritten(next, *stores.codes, wanted.codes, stores.codes->layout());
  writer.replace(std::move(next));
}

void retrain(Writer& writer, const CompactOptions& options) {
  const Snapshot& old = writer.current();
  if (!old.has_originals()) {
    fail(ErrorCode::invalid_argument,
         "the index has dropped its original rows, and cannot be trained again without them");
  }
  if (options.lists) {
    require_list_count(*options.lists);
    return rebuild(writer, std::max(old.settings.kind, Kind::ivf_flat), *options.lists,
                   options.progress);
  }
  rebuild(writer, old.upkeep.named_kind ? old.settings.kind : Kind::automatic,
          old.upkeep.named_lists, options.progress);
}

}  // namespace halfnn::engine
