// The sections of an index file that hold recall curves.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "io/sections.hpp"
#include "model/recall_curves.hpp"

namespace halfnn::engine {

/// The tags of a section of curves, and of the optional section that holds their finer means.
struct CurveTags {
  std::string_view curves;
  std::string_view finer;
  std::uint32_t flags = SectionEntry::required;  ///< The flags of the section of curves.
};
inline constexpr CurveTags probe_curve_tags{"CURV", "CFIN"};
inline constexpr CurveTags second_list_curve_tags{"CUR2", "FIN2", SectionEntry::optional};
inline constexpr CurveTags depth_curve_tags{"DEEP", "DFIN"};

void write_curves(SectionWriter& file, CurveTags tags, std::span<const RecallCurve> curves);

/// Reads `count` curves of `length` entries each.
std::vector<RecallCurve> read_curves(const SectionFile& file, CurveTags tags, std::int64_t count,
                                     std::int64_t length);

}  // namespace halfnn::engine
