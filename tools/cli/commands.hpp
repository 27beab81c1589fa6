// The commands and their arguments. Each returns what `--json` prints.
#pragma once

#include <cstdint>
#include <halfnn/halfnn.hpp>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace halfnn::cli {

using Json = nlohmann::ordered_json;

struct Common {
  Device device;
  int threads = 0;
  bool json = false;
  bool quiet = false;
  bool verbose = false;
};

/// How to index a data file. Here and below, an empty string is an argument not given.
struct Recipe {
  std::string data;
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

struct SearchCommand {
  std::string source;  ///< An index, or a data file to search exactly.
  std::string queries;
  std::string output{};
  std::string truth{};
  std::optional<Metric> metric{};
  SearchOptions options{};
};

struct InfoCommand {
  std::string file;
};

struct BenchCommand {
  Recipe recipe;
  std::string queries;
  std::string truth;
  std::int64_t k = 10;
  std::vector<std::int64_t> probes;
};

struct DemoCommand {
  std::string keep;
};

using Command = std::variant<BuildCommand, SearchCommand, InfoCommand, BenchCommand, DemoCommand>;

Json run(const BuildCommand& command, const Common& common);
Json run(const SearchCommand& command, const Common& common);
Json run(const InfoCommand& command, const Common& common);
Json run(const BenchCommand& command, const Common& common);
Json run(const DemoCommand& command, const Common& common);

/// The facts of an index, as `info`, `build` and `bench` report them.
Json describe(const IndexInfo& info);

}  // namespace halfnn::cli
