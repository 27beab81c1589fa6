#include "format/curve_sections.hpp"

#include <algorithm>

#include "halfnn/options.hpp"

namespace halfnn::engine {
namespace {

std::vector<float> read_means(const SectionFile& file, SectionFile::Reader& reader,
                              std::int64_t length) {
  std::vector<float> means(length);
  reader.read(std::span(means));
  if (!std::ranges::all_of(means, [](float mean) { return mean >= 0 && mean <= 1; })) {
    file.fail_corrupt("a recall is impossible");
  }
  return means;
}

/// Gives each set of finer means to the first curve of a larger k.
void read_finer(const SectionFile& file, std::string_view tag, std::span<RecallCurve> curves,
                std::int64_t length) {
  auto reader = file.section(tag);
  if (reader.remaining() % (8 + 4 * length) != 0)
    file.fail_corrupt("its finer recall curves have an impossible size");
  for (std::int64_t k = 1; reader.remaining() > 0;) {
    const std::int64_t previous = k;
    reader.read(std::span(&k, 1));
    const auto above = std::ranges::lower_bound(curves, k, {}, &RecallCurve::k);
    if (k <= previous || above == curves.end() || above->k == k) {
      file.fail_corrupt("its recall curves are out of order");
    }
    above->finer.push_back({k, read_means(file, reader, length)});
  }
}

}  // namespace

void write_curves(SectionWriter& file, CurveTags tags, std::span<const RecallCurve> curves) {
  file.begin(tags.curves, tags.flags);
  for (const RecallCurve& curve : curves) {
    file.write(std::span(&curve.k, 1));
    file.write(std::span(curve.means));
    file.write(std::span(curve.errors));
  }
  if (std::ranges::all_of(curves, [](const RecallCurve& curve) { return curve.finer.empty(); }))
    return;
  file.begin(tags.finer, SectionEntry::optional);
  for (const RecallCurve& curve : curves) {
    for (const RecallCurve::Finer& finer : curve.finer) {
      file.write(std::span(&finer.k, 1));
      file.write(std::span(finer.means));
    }
  }
}

std::vector<RecallCurve> read_curves(const SectionFile& file, CurveTags tags, std::int64_t count,
                                     std::int64_t length) {
  auto reader = file.section(tags.curves, count * (8 + 8 * length));
  std::vector<RecallCurve> curves(count);
  for (RecallCurve& curve : curves) {
    reader.read(std::span(&curve.k, 1));
    curve.means = read_means(file, reader, length);
    curve.errors.resize(length);
    reader.read(std::span(curve.errors));
  }
  const bool ascends =
      std::ranges::adjacent_find(curves, std::greater_equal{}, &RecallCurve::k) == curves.end();
  if (!ascends || (!curves.empty() && (curves.front().k != 1 || curves.back().k > max_k))) {
    file.fail_corrupt("its recall curves are out of order");
  }
  if (file.has(tags.finer)) read_finer(file, tags.finer, curves, length);
  return curves;
}

}  // namespace halfnn::engine
