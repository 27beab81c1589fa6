#include "format/code_sections.hpp"

#include <algorithm>
#include <bit>

#include "base/match.hpp"
#include "format/curve_sections.hpp"

namespace halfnn::engine {
namespace {

/// The CODC section.
struct CodecRecord {
  std::int32_t code_bytes = 0;  ///< This is 0 for 8-bit codes, which have a gain and a block.
  float gain = 0;
  std::int32_t block = 1;
  std::int32_t curves;
  std::int32_t curve_length;
  /// The number of queries in the ground truth. It is 0 if the originals are kept, and
  /// `no_ground_truth_left` if they were dropped and removals have since used up the ground truth.
  std::int32_t ground_truth;
};
static_assert(sizeof(CodecRecord) == 24);

constexpr std::int32_t no_ground_truth_left = -1;

bool is_sound(const CodecRecord& record, Kind kind, int dim, const CalibrationSample& sample) {
  const bool codec =
      kind == Kind::ivf_pq
          ? record.code_bytes >= 1 && record.code_bytes <= ProductParameters::pairs_in(dim)
          : record.code_bytes == 0 && std::isnormal(record.gain) && record.gain > 0 &&
                (record.block == 1 || (record.block >= kernels::chunk_elements &&
                                       record.block <= kernels::Quantizer::widest_block &&
                                       std::has_single_bit(static_cast<unsigned>(record.block)) &&
                                       kernels::padded_dim(dim) % record.block == 0));
  const std::int64_t queries = sample.tuning ? sample.tuning->matrix().count : 0;
  return codec && record.curves >= 0 && record.curves <= max_k && record.curve_length >= 2 &&
         record.curve_length <= max_k &&
         (record.ground_truth == 0 || record.ground_truth == no_ground_truth_left ||
          record.ground_truth == std::min(queries, GroundTruth::most_queries));
}

CodecParameters read_parameters(const SectionFile& file, const CodecRecord& record, int dim) {
  if (record.code_bytes == 0) return ScalarParameters{record.gain, record.block};
  ProductParameters product{
      record.code_bytes,
      file.read_all<kernels::Half>("BOOK", ProductParameters::values_in_words(dim))};
  if (!std::ranges::all_of(product.words, kernels::Traits<float>::accepts,
                           kernels::Traits<kernels::Half>::widen)) {
    file.fail_corrupt("its BOOK section holds a value that is not finite");
  }
  return product;
}

GroundTruth read_ground_truth(const SectionFile& file, std::int64_t queries) {
  constexpr std::int64_t k = GroundTruth::most_rows;
  auto reader = file.section("WITN", queries * (12 * k + 4));
  GroundTruth ground_truth{
      {queries, k, std::vector<std::int64_t>(queries * k), std::vector<float>(queries * k)},
      std::vector<float>(queries)};
  reader.read(std::span(ground_truth.nearest.ids));
  reader.read(std::span(ground_truth.nearest.distances));
  reader.read(std::span(ground_truth.radii));
  const auto is_nan = [](float value) { return std::isnan(value); };
  if (std::ranges::any_of(ground_truth.nearest.distances, is_nan))
    file.fail_corrupt("a distance is NaN");
  return ground_truth;
}

}  // namespace

void write_codec(SectionWriter& file, const Snapshot& snapshot) {
  if (!snapshot.stores.codes) return;
  const CodecParameters& codec = snapshot.stores.codes->layout().codec()->parameters();
  const std::span<const RecallCurve> curves = snapshot.measures().by_depth;
  const GroundTruth* ground_truth = snapshot.recall.ground_truth.get();
  const std::int32_t none = snapshot.has_originals() ? 0 : no_ground_truth_left;
  CodecRecord record{
      .curves = static_cast<std::int32_t>(curves.size()),
      .curve_length = static_cast<std::int32_t>(curves.empty() ? 2 : curves.front().means.size()),
      .ground_truth = static_cast<std::int32_t>(
          ground_truth == nullptr ? none : std::ssize(ground_truth->radii))};
  std::span<const kernels::Half> words;
  match(
      codec,
      [&](const ProductParameters& product) {
        record.code_bytes = product.code_bytes;
        words = product.words;
      },
      [&](const ScalarParameters& scalar) {
        record.gain = scalar.gain;
        record.block = scalar.block;
      });
  file.begin("CODC");
  file.write(std::span(&record, 1));
  write_curves(file, depth_curve_tags, curves);
  if (!words.empty()) {
    file.begin("BOOK");
    file.write(words);
  }
  if (ground_truth == nullptr) return;
  file.begin("WITN");
  file.write(std::span(ground_truth->nearest.ids));
  file.write(std::span(ground_truth->nearest.distances));
  file.write(std::span(ground_truth->radii));
}

std::optional<StoredCodes> read_codec(const SectionFile& file, Kind kind, int dim,
                                      const CalibrationSample& sample) {
  if (kind != Kind::ivf_pq && !file.has("CODC")) return std::nullopt;
  const CodecRecord record = file.read_all<CodecRecord>("CODC", 1).front();
  if (!is_sound(record, kind, dim, sample)) file.fail_corrupt("its CODC section is impossible");
  StoredCodes codes{read_parameters(file, record, dim),
                    read_curves(file, depth_curve_tags, record.curves, record.curve_length),
                    nullptr, record.ground_truth == 0};
  if (record.ground_truth > 0) {
    codes.ground_truth =
        std::make_shared<const GroundTruth>(read_ground_truth(file, record.ground_truth));
  }
  return codes;
}

}  // namespace halfnn::engine
