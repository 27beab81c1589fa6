// The figures of halfnn bench as JSON, as a table and as CSV.
#pragma once

#include <string>
#include <vector>

#include "cli/bench/trial.hpp"

namespace halfnn::cli {

/// One entry of the summary's "runs".
Json describe_run(const Timing& measured, std::int64_t queries,
                  const std::vector<std::string>& notes, bool exact);

/// The lines above the table: what was measured, and the names of the columns.
std::string table_head(const Json& summary, const IndexInfo& info);
std::string table_line(const Json& run);

/// Formats the summary as CSV, with a line for each run and a column for every stage of any run.
std::string csv_of(const Json& summary);

}  // namespace halfnn::cli
