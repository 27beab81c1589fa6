// The commands of halfnn. Each returns the summary that `--json` prints.
#pragma once

#include "frontend/common/options.hpp"

namespace halfnn::cli {

Json run(const BuildCommand& command, const Common& common);
Json run(const CreateCommand& command, const Common& common);
Json run(const SearchCommand& command, const Common& common);
Json run(const MeasureCommand& command, const Common& common);
Json run(const TuneCommand& command, const Common& common);
Json run(const AddCommand& command, const Common& common);
Json run(const RemoveCommand& command, const Common& common);
Json run(const CompactCommand& command, const Common& common);
Json run(const InfoCommand& command, const Common& common);
Json run(const ConvertCommand& command, const Common& common);
Json run(const BenchCommand& command, const Common& common);
Json run(const DemoCommand& command, const Common& common);

}  // namespace halfnn::cli
