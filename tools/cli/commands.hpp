// The commands and their arguments. Each returns what `--json` prints.
#pragma once

#include <cstdint>
#include <halfnn/datasets.hpp>
#include <halfnn/halfnn.hpp>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace halfnn::cli {

using Json = nlohmann::ordered_json;

/// How to understand the files that a command names.
struct FileOptions {
  std::optional<datasets::Format> format;
  bool transpose = false;  ///< Of every file.
  bool transpose_data = false;
  bool transpose_queries = false;
  std::optional<bool> header;
  std::optional<int> skip_columns;
};

struct Common {
  FileOptions files;
  Device device;
  int threads = 0;
  bool json = false;
  bool quiet = false;
  bool verbose = false;
};

/// How to index data files. Here and below, an empty string is an argument not given.
struct Recipe {
  std::vector<std::string> data;
  Kind kind = Kind::automatic;
  std::optional<Metric> metric{};
  std::optional<Element> storage{};
  std::optional<std::int64_t> lists{};
  std::string tune_with{};
  std::uint64_t seed = 0;
};

struct BuildCommand {
  Recipe recipe;
  std::string output;
};

struct TruthArguments {
  std::string file{};
  std::optional<int> base{};  ///< The first row's id.
};

struct SearchCommand {
  std::vector<std::string> files;  ///< An index, or data files to search exactly; then the queries.
  std::string output{};
  TruthArguments truth{};
  std::optional<Metric> metric{};
  SearchOptions options{};
};

struct ConvertCommand {
  std::vector<std::string> files;  ///< The inputs, and then the output.
  std::optional<datasets::Type> type;
  bool lossy = false;
};

struct InfoCommand {
  std::string file;
};

struct BenchCommand {
  Recipe recipe;
  std::string queries;
  TruthArguments truth;
  std::int64_t k = 10;
  std::vector<std::int64_t> probes;
};

struct DemoCommand {
  std::string keep;
};

using Command = std::variant<BuildCommand, SearchCommand, InfoCommand, ConvertCommand, BenchCommand,
                             DemoCommand>;

Json run(const BuildCommand& command, const Common& common);
Json run(const SearchCommand& command, const Common& common);
Json run(const InfoCommand& command, const Common& common);
Json run(const ConvertCommand& command, const Common& common);
Json run(const BenchCommand& command, const Common& common);
Json run(const DemoCommand& command, const Common& common);

/// The facts of an index, as `info`, `build` and `bench` report them.
Json describe(const IndexInfo& info);

}  // namespace halfnn::cli
