#include "store/live_index.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/ids.hpp"

namespace halfnn::engine {
namespace {

/// Removes the rows from every store. Writing tombstones can fail only on the device, so all of the
/// device's are written in one call, before any on the host.
void remove_from_all(Snapshot& snapshot, std::span<const Place> places) {
  std::vector<kernels::TombstoneRun> on_device;
  std::vector<kernels::TombstoneRun> off_device;
  kernels::Backend* host = nullptr;
  for (ListStore* store : snapshot.stores.all()) {
    std::ranges::copy(store->remove(places),
                      std::back_inserter(store->on_device() ? on_device : off_device));
    if (!store->on_device()) host = &store->backend();
  }
  snapshot.backend().editor().write_tombstones(on_device);
  if (host != nullptr) host->editor().write_tombstones(off_device);
}

}  // namespace

std::optional<Place> LiveIndex::Writer::find(std::int64_t id) {
  if (!may_be_taken(id, current().settings.next_id)) return std::nullopt;
  if (!index_.directory_) {
    Directory built(current().stores.primary());
    const std::lock_guard lock(index_.finding_);
    index_.directory_ = std::move(built);
  }
  return index_.directory_->find(id);
}

void LiveIndex::Writer::commit(Snapshot next, const Changes& changes,
                               std::span<const Place> removed) {
  const auto held = std::make_shared<Snapshot>(std::move(next));
  // This is declared before the locks, so that the old snapshot is freed after they are released.
  std::shared_ptr<const Snapshot> swapped = held;
  const std::lock_guard finding(index_.finding_);
  std::optional<Directory>& directory = index_.directory_;
  if (directory) directory->reserve(held->rows());
  remove_from_all(*held, removed);

  if (directory) {
    for (const std::int64_t id : changes.erased) directory->erase(id);
    for (std::size_t i = 0; i < changes.ids.size(); ++i) {
      directory->set(changes.ids[i], changes.places[i]);
    }
  }
  const std::lock_guard swapping(index_.swapping_);
  index_.snapshot_.swap(swapped);
}

void LiveIndex::Writer::replace(Snapshot next) {
  {
    const std::lock_guard finding(index_.finding_);
    index_.directory_.reset();
  }
  commit(std::move(next), {});
}

LiveIndex::Found LiveIndex::find(std::span<const std::int64_t> ids) {
  std::vector<std::optional<Place>> places(ids.size());
  if (const std::lock_guard finding(finding_); directory_) {
    std::ranges::transform(ids, places.begin(), [&](auto id) { return directory_->find(id); });
    return {snapshot(), std::move(places)};
  }
  const std::shared_ptr<const Snapshot> now = snapshot();
  if (std::ranges::none_of(ids, [&](auto id) { return may_be_taken(id, now->settings.next_id); })) {
    return {now, std::move(places)};
  }
  Writer writer(*this);
  std::ranges::transform(ids, places.begin(), [&](auto id) { return writer.find(id); });
  return {snapshot(), std::move(places)};
}

}  // namespace halfnn::engine
