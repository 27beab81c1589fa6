#include "build/feed.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t block_bytes = 16 << 20;

}  // namespace

Feed::Feed(const RowSource& source) : source_(&source) {
  if (!source.read) fail(ErrorCode::invalid_argument, "the source of rows has no read function");
  rows_ = checked({&source, source.element, source.rows, source.dim}, "row");
  rows_.data = nullptr;
  block_ = OwnedMatrix(rows_.element, std::min(rows_.count, most_rows()), rows_.dim);
}

std::int64_t Feed::most_rows() const {
  return source_ == nullptr ? max_rows : block_bytes / (rows_.row_bytes() + 32);
}

kernels::Matrix Feed::rows(std::int64_t first, std::int64_t count) {
  if (source_ == nullptr) return rows_.slice(first, count);
  source_->read(first, count, block_.row(0));
  return block_.matrix().slice(0, count);
}

Feed::Survey Feed::survey(const BuildOptions& options, int runs, const NumbersOf& numbers_of,
                          int threads) {
  const bool is_packed = options.metric == Metric::hamming;
  StorageChoice choice(rows_.element, is_packed ? Element::u8 : options.storage);
  const auto see = [&](const kernels::Matrix& block, std::int64_t first) {
    if (is_packed) return require_values(options.metric, block, "row", threads, first);
    choice.see(block, first, threads);
  };
  if (source_ == nullptr) {
    see(rows_, 0);
    return {choice.storage(), [this, &numbers_of, storage = choice.storage(), threads](int run) {
              return gather(rows_, numbers_of(run), storage, threads);
            }};
  }

  const auto kept = std::make_shared<std::vector<OwnedMatrix>>();
  std::vector<OwnedMatrix>& samples = *kept;
  std::vector<std::pair<std::int64_t, std::byte*>> wanted;
  while (std::ssize(samples) < runs) {
    const std::span run = numbers_of(static_cast<int>(samples.size()));
    OwnedMatrix& sample = samples.emplace_back(rows_.element, std::ssize(run), rows_.dim);
    for (std::int64_t i = 0; i < std::ssize(run); ++i) wanted.emplace_back(run[i], sample.row(i));
  }
  std::ranges::sort(wanted);
  auto next = wanted.begin();
  for (std::int64_t first = 0; first < rows_.count; first += most_rows()) {
    const kernels::Matrix block = rows(first, std::min(most_rows(), rows_.count - first));
    see(block, first);
    for (; next != wanted.end() && next->first < first + block.count; ++next) {
      std::copy_n(block.row(next->first - first), block.row_bytes(), next->second);
    }
  }
  for (OwnedMatrix& sample : samples) {
    if (choice.storage() == rows_.element) break;
    OwnedMatrix stored(choice.storage(), sample.matrix().count, rows_.dim);
    convert(sample.matrix(), stored, threads);
    sample = std::move(stored);
  }
  return {choice.storage(), [kept](int run) { return std::move((*kept)[run]); }};
}

}  // namespace halfnn::engine
