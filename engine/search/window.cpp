#include "search/window.hpp"

#include <algorithm>
#include <utility>

#include "kernels/host/parallel.hpp"

namespace halfnn::engine {
namespace {

using kernels::List;
using kernels::Transfer;

/// Appends a transfer, or joins it to the last one if they are contiguous. Neighbouring lists often
/// are, and one long copy is quicker than many short ones.
void extend(std::vector<Transfer>& transfers, Transfer next) {
  if (!transfers.empty()) {
    Transfer& last = transfers.back();
    if (last.to + last.bytes == next.to && last.from + last.bytes == next.from) {
      last.bytes += next.bytes;
      return;
    }
  }
  transfers.push_back(next);
}

}  // namespace

std::int64_t Window::capacity(const ListStore& store, std::int64_t bytes) {
  return bytes / entry_bytes(store.layout().shape());
}

Window::Window(const Compute& compute, const ListStore& store, std::vector<Piece> pieces,
               std::byte* memory, bool by_address)
    : compute_(compute),
      store_(store),
      pieces_(std::move(pieces)),
      memory_(memory),
      by_address_(by_address),
      view_(store.layout().shape()) {
  for (const Piece& piece : pieces_) {
    lists_.push_back({.size = piece.count, .capacity = piece.count, .number = piece.list});
  }
  lists_.emplace_back();
  std::vector<List*> all(lists_.size());
  std::ranges::transform(lists_, all.begin(), [](List& list) { return &list; });
  lay_out(view_, all, memory);
  table_ = compute.backend->memory().allocate(std::ssize(std::as_bytes(std::span(lists_))),
                                              "a list table");
  describe_table(view_, lists_, table_.get());
}

bool Window::copies_directly(const Piece& piece) const {
  return store_.placement().pinned && !piece.places && store_.view().stride() == view_.stride();
}

void Window::stage(std::byte* to) const {
  const std::int64_t row_bytes = view_.row_bytes();
  const std::int64_t stride = view_.stride();
  const auto stretch = static_cast<int>(kernels::ceil_div<std::int64_t>(256 << 10, stride));
  std::vector<std::pair<int, int>> jobs;
  for (int p = 0; p < std::ssize(pieces_); ++p) {
    if (copies_directly(pieces_[p]) && !by_address_) continue;
    for (int first = 0; first < pieces_[p].count; first += stretch) jobs.emplace_back(p, first);
  }
  const auto run = [&](int p, int first) {
    const Piece& piece = pieces_[p];
    const List& from = store_.list(piece.list);
    std::byte* rows = to + (lists_[p].rows - memory_);
    auto* ids = reinterpret_cast<std::int64_t*>(
        to + (reinterpret_cast<std::byte*>(lists_[p].ids) - memory_));
    const bool direct = copies_directly(piece);
    for (int i = first; i < std::min(first + stretch, piece.count); ++i) {
      const int place = piece.place(i);
      ids[i] = by_address_ ? kernels::address_of(piece.list, place) : from.ids[place];
      if (direct) continue;
      store_.verify({piece.list, place});
      std::fill(std::copy_n(from.rows + place * row_bytes, row_bytes, rows + i * stride),
                rows + (i + 1) * stride, std::byte{0});
    }
  };
  kernels::parallel_for(compute_.threads, std::ssize(jobs), 8, [&](auto first, auto last) {
    for (auto job = first; job < last; ++job) run(jobs[job].first, jobs[job].second);
  });
}

void Window::load(const std::function<std::byte*()>& staging, Transfer extra) const {
  const auto table = std::as_bytes(std::span(lists_));
  std::vector<Transfer> transfers = {extra, {table_.get(), table.data(), std::ssize(table)}};
  if (compute_.backend->memory().on_host()) {
    stage(memory_);
    return compute_.backend->memory().copy_all(transfers);
  }
  const bool all_direct = !by_address_ && std::ranges::all_of(pieces_, [&](const Piece& piece) {
    return copies_directly(piece);
  });
  std::byte* staged = all_direct ? nullptr : staging();
  if (!all_direct) stage(staged);
  const auto add = [&]<class T>(T* List::*array, std::int64_t bytes_each, bool may_be_direct) {
    for (std::size_t p = 0; p < pieces_.size(); ++p) {
      const Piece& piece = pieces_[p];
      auto* to = reinterpret_cast<std::byte*>(lists_[p].*array);
      const auto* held = reinterpret_cast<const std::byte*>(store_.list(piece.list).*array);
      const bool direct = may_be_direct && copies_directly(piece);
      extend(transfers, {to, direct ? held + piece.first * bytes_each : staged + (to - memory_),
                         piece.count * bytes_each});
    }
  };
  add(&List::ids, sizeof(std::int64_t), !by_address_);
  add(&List::rows, view_.stride(), true);
  compute_.backend->memory().copy_all(transfers);
}

kernels::Lists Window::with_terms() const {
  compute_.backend->editor().compute_terms(view_);
  return view_;
}

}  // namespace halfnn::engine
