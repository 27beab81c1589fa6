#include "format/code_sections.hpp"

#include <algorithm>
#include <bit>

#include "base/match.hpp"
#include "format/curve_sections.hpp"

namespace halfnn::engine {
namespace {

/// The first part of the CODC section.
struct TrainedRecord {
  std::int32_t code_bytes = 0;  ///< This is 0 for 8-bit codes, which have a gain and a block.
  float gain = 0;
  std::int32_t block = 1;
};

/// The first part of the BITS section.
struct BitRecord {
  static constexpr std::uint32_t second_lists = 1;
  static constexpr std::uint32_t automatic = 2;

  std::int32_t bits;
  std::uint32_t flags;
};

/// The second part of either section.
struct RecallRecord {
  std::int32_t curves;
  std::int32_t curve_length;
  /// The number of queries in the ground truth. It is 0 if the originals are kept, and
  /// `no_ground_truth_left` if they were dropped and removals have since used up the ground truth.
  std::int32_t ground_truth;
};

template <class First>
struct CodeSection {
  First codec;
  RecallRecord recall;
};
static_assert(sizeof(CodeSection<TrainedRecord>) == 24 && sizeof(CodeSection<BitRecord>) == 20);

constexpr std::int32_t no_ground_truth_left = -1;

bool is_sound(const TrainedRecord& record, Kind kind, int dim) {
  return kind == Kind::ivf_pq
             ? record.code_bytes >= 1 && record.code_bytes <= ProductParameters::pairs_in(dim)
             : record.code_bytes == 0 && std::isnormal(record.gain) && record.gain > 0 &&
                   (record.block == 1 ||
                    (record.block >= kernels::chunk_elements &&
                     record.block <= kernels::Quantizer::widest_block &&
                     std::has_single_bit(static_cast<unsigned>(record.block)) &&
                     kernels::padded_dim(dim) % record.block == 0));
}

bool is_sound(const CodeSection<BitRecord>& section) {
  const auto [bits, flags] = section.codec;
  // Both flags need the originals.
  const std::uint32_t allowed =
      section.recall.ground_truth == 0 ? BitRecord::second_lists | BitRecord::automatic : 0;
  return (bits == 1 || bits == 2 || bits == 4) && (flags & ~allowed) == 0;
}

bool is_sound(const RecallRecord& record, const CalibrationSample& sample) {
  const std::int64_t queries = sample.tuning ? sample.tuning->matrix().count : 0;
  return record.curves >= 0 && record.curves <= max_k && record.curve_length >= 2 &&
         record.curve_length <= max_k &&
         (record.ground_truth == 0 || record.ground_truth == no_ground_truth_left ||
          record.ground_truth == std::min(queries, GroundTruth::most_queries));
}

CodecParameters read_parameters(const SectionFile& file, const TrainedRecord& record, int dim) {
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

StoredCodes with_recall(const SectionFile& file, CodecParameters parameters,
                        const RecallRecord& record) {
  StoredCodes codes{std::move(parameters),
                    read_curves(file, depth_curve_tags, record.curves, record.curve_length),
                    nullptr, record.ground_truth == 0};
  if (record.ground_truth > 0) {
    codes.ground_truth =
        std::make_shared<const GroundTruth>(read_ground_truth(file, record.ground_truth));
  }
  return codes;
}

}  // namespace

void write_codec(SectionWriter& file, const Snapshot& snapshot) {
  if (!snapshot.stores.codes) return;
  const CodecParameters& codec = snapshot.stores.codes->layout().codec()->parameters();
  const std::span<const RecallCurve> curves = snapshot.measures().by_depth;
  const GroundTruth* ground_truth = snapshot.recall.ground_truth.get();
  const std::int32_t none = snapshot.has_originals() ? 0 : no_ground_truth_left;
  const RecallRecord recall{
      .curves = static_cast<std::int32_t>(curves.size()),
      .curve_length = static_cast<std::int32_t>(curves.empty() ? 2 : curves.front().means.size()),
      .ground_truth = static_cast<std::int32_t>(
          ground_truth == nullptr ? none : std::ssize(ground_truth->radii))};
  std::span<const kernels::Half> words;
  const auto begin = [&](std::string_view tag, std::uint32_t flags, const auto& record) {
    file.begin(tag, flags);
    file.write(std::span(&record, 1));
    file.write(std::span(&recall, 1));
  };
  match(
      codec,
      [&](const ProductParameters& product) {
        begin("CODC", SectionEntry::required, TrainedRecord{product.code_bytes});
        words = product.words;
      },
      [&](const ScalarParameters& scalar) {
        begin("CODC", SectionEntry::required, TrainedRecord{0, scalar.gain, scalar.block});
      },
      // A release that does not know automatic codes can open the index without them.
      [&](const BitParameters& bits) {
        begin("BITS", bits.automatic ? SectionEntry::optional : SectionEntry::required,
              BitRecord{bits.bits, (bits.second_lists ? BitRecord::second_lists : 0) |
                                       (bits.automatic ? BitRecord::automatic : 0)});
      });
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

std::optional<StoredCodes> read_codec(const SectionFile& file, const Settings& settings, int dim,
                                      const CalibrationSample& sample) {
  if (settings.kind == Kind::ivf_pq || file.has("CODC")) {
    const auto [record, recall] = file.read_all<CodeSection<TrainedRecord>>("CODC", 1).front();
    if (!is_sound(record, settings.kind, dim) || !is_sound(recall, sample))
      file.fail_corrupt("its CODC section is impossible");
    return with_recall(file, read_parameters(file, record, dim), recall);
  }
  if (!file.has("BITS")) return std::nullopt;
  const auto section = file.read_all<CodeSection<BitRecord>>("BITS", 1).front();
  if (!is_sound(section) || !is_sound(section.recall, sample))
    file.fail_corrupt("its BITS section is impossible");
  const auto [bits, flags] = section.codec;
  return with_recall(file,
                     BitParameters{bits, settings.seed, (flags & BitRecord::second_lists) != 0,
                                   (flags & BitRecord::automatic) != 0},
                     section.recall);
}

}  // namespace halfnn::engine
