#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <iostream>
#include <limits>

#include "console.hpp"

namespace halfnn::cli {
namespace {

constexpr int wrong_usage = 2;

/// Accepts plain decimal numbers in a range. Alone, CLI11 would read 010 as 8.
template <class T>
CLI::Validator between(T low, T high = std::numeric_limits<T>::max()) {
  const auto check = [=](std::string& text) -> std::string {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || value < low || value > high) {
      return high == std::numeric_limits<T>::max()
                 ? fmt::format("'{}' is not a whole number of {} or more", text, low)
                 : fmt::format("'{}' is not a whole number from {} to {}", text, low, high);
    }
    text = std::to_string(value);
    return {};
  };
  return {check, ""};
}

template <class T, class Value>
CLI::Option* add_number(CLI::App& app, const std::string& name, Value& value,
                        const std::string& help, T low, T high = std::numeric_limits<T>::max()) {
  return app.add_option(name, value, help)->transform(between(low, high))->type_name("N");
}

/// An option whose text the library parses.
template <class Value, class Parse>
CLI::Option* add_named(CLI::App& app, const std::string& name, Value& value, Parse parse,
                       const std::string& help) {
  const auto assign = [&value, parse, name](const std::string& text) {
    try {
      value = parse(text);
    } catch (const std::runtime_error& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return app.add_option_function<std::string>(name, assign, help)->type_name("NAME");
}

template <class Value>
CLI::Option* add_file(CLI::App& app, const std::string& name, Value& value,
                      const std::string& help) {
  const auto named = [](const std::string& text) {
    return std::string(text.empty() ? "the file name is empty" : "");
  };
  return app.add_option(name, value, help)->check(named)->type_name("FILE");
}

void add_metric(CLI::App& app, std::optional<Metric>& metric) {
  add_named(app, "--metric", metric, parse_metric,
            "euclidean, sqeuclidean, cosine or ip (default: the file's, else euclidean)");
}

void add_k(CLI::App& app, std::int64_t& k) {
  add_number<std::int64_t>(app, "-k", k, "Neighbours per query (default: 10)", 1, max_k);
}

void add_recipe(CLI::App& app, Recipe& recipe) {
  add_named(app, "--kind", recipe.kind, parse_kind,
            "auto, exact or ivf-flat; auto is exact under 50,000 rows");
  add_metric(app, recipe.metric);
  add_named(app, "--storage", recipe.storage, parse_storage,
            "auto, u8, i8, f16 or f32; auto is the narrowest that is exact");
  add_number<std::int64_t>(app, "--lists", recipe.lists,
                           "IVF lists (default: about the root of the rows)", 1, max_lists);
  add_file(app, "--tune-with", recipe.tune_with,
           "Measure recall on these queries, not on sampled rows");
  add_number<std::uint64_t>(app, "--seed", recipe.seed, "Fixes the index (default: 0)", 0);
}

void add_truth(CLI::App& app, TruthArguments& truth, const std::string& help) {
  add_file(app, "--truth", truth.file, help);
  add_number(app, "--truth-base", truth.base, "Its first id, 0 or 1 (default: whichever agrees)", 0,
             1);
}

void add_file_options(CLI::App& app, FileOptions& files) {
  const auto header = [&files](std::int64_t votes) { files.header = votes > 0; };
  for (CLI::Option* option :
       {add_named(app, "--format", files.format, datasets::parse_format,
                  "For files whose names do not tell: npy, fvecs, fbin, csv, ..."),
        app.add_flag("--transpose", files.transpose, "Each column of the inputs is a vector"),
        app.add_flag("--transpose-data", files.transpose_data, "Likewise, for the rows alone"),
        app.add_flag("--transpose-queries", files.transpose_queries,
                     "Likewise, for the queries alone"),
        app.add_flag_function("--header,!--no-header", header, "Whether text starts with a header"),
        add_number(app, "--skip-columns", files.skip_columns,
                   "Leading columns of text to leave out", 0)}) {
    option->group("File options");
  }
}

void add_common(CLI::App& app, Common& common) {
  const std::string group = "Common options";
  add_named(app, "--device", common.device, parse_device,
            "auto, cpu, cuda or cuda:N; auto takes a GPU if there is one")
      ->group(group);
  add_number(app, "--threads", common.threads, "Host threads (default: all cores)", 0, 4096)
      ->group(group);
  app.add_flag("--json", common.json, "Print one JSON object to stdout")->group(group);
  CLI::Option* quiet =
      app.add_flag("-q,--quiet", common.quiet, "Log only warnings and errors")->group(group);
  app.add_flag("-v,--verbose", common.verbose, "Log more")->group(group)->excludes(quiet);
}

void declare(CLI::App& app, BuildCommand& command) {
  add_file(app, "DATA", command.recipe.data,
           "The rows: a file or its shards; FILE:/dataset picks from HDF5")
      ->required();
  add_file(app, "-o,--output", command.output, "The index to write")->required();
  add_recipe(app, command.recipe);
  app.footer(R"(Examples:
  halfnn build photos.h5 -o photos.hnn
  halfnn build photos.h5 -o photos.hnn --tune-with photos.h5:/test
  halfnn build part-*.npy -o all.hnn
  halfnn build scans.h5:/features -o scans.hnn --metric cosine --storage f16)");
}

void declare(CLI::App& app, SearchCommand& command) {
  add_file(app, "FILES", command.files,
           "INDEX QUERIES, or DATA... QUERIES for an exact search with no index")
      ->expected(2, -1)
      ->required();
  add_k(app, command.options.k);
  add_file(app, "-o,--output", command.output,
           "Results as .h5, .npy, .ivecs, .ibin, .csv or .tsv (default: stdout)");
  const auto a_share = [](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value > 0 && value <= 1 ? "" : "'" + text + "' is not a number above 0 and at most 1";
  };
  CLI::Option* recall =
      app.add_option("--recall", command.options.recall, "Mean recall wanted (default: 0.95)")
          ->check(a_share)
          ->type_name("R");
  add_number<std::int64_t>(app, "--probes", command.options.probes, "Lists to search per query", 1)
      ->excludes(recall);
  add_truth(app, command.truth, "Report recall against these true neighbours");
  add_metric(app, command.metric);
  app.footer(R"(Examples:
  halfnn search photos.hnn photos.h5 -k 10 -o results.h5 --truth photos.h5
  halfnn search photos.hnn queries.fvecs --recall 0.99 > results.tsv
  halfnn search photos.h5 queries.h5 -k 100 -o truth.h5    # exact, with no index)");
}

void declare(CLI::App& app, InfoCommand& command) {
  add_file(app, "FILE", command.file, "An index or a data file")->required();
  app.footer(R"(Examples:
  halfnn info photos.hnn
  halfnn info photos.h5 --json)");
}

void declare(CLI::App& app, ConvertCommand& command) {
  add_file(app, "FILES", command.files, "IN... OUT; the extension of OUT chooses its format")
      ->expected(2, -1)
      ->required();
  add_named(app, "--type", command.type, datasets::parse_type,
            "For HDF5, npy and text: u8, i8, i32, f16, f32, ... (default: the input's)");
  app.add_flag("--lossy", command.lossy, "Round, clamp or drop what OUT cannot hold");
  app.footer(R"(Examples:
  halfnn convert base.fvecs base.u8bin
  halfnn convert part-*.npy all.h5 --type f16 --lossy
  halfnn convert queries.csv all.h5:/test    # keeps the other datasets of all.h5)");
}

void declare(CLI::App& app, BenchCommand& command) {
  add_file(app, "DATA", command.recipe.data,
           "The rows: a file or its shards; FILE:/dataset picks from HDF5")
      ->required();
  add_file(app, "--queries", command.queries, "The queries (default: /test of DATA)");
  add_k(app, command.k);
  add_number<std::int64_t>(app, "--probes", command.probes, "Time these, in place of the sweep", 1)
      ->delimiter(',');
  add_truth(app, command.truth, "True neighbours (default: DATA's, else searched for)");
  add_recipe(app, command.recipe);
  app.footer(R"(Examples:
  halfnn bench photos.h5
  halfnn bench base.u8bin --queries query.u8bin --truth groundtruth.ibin
  halfnn bench photos.h5 -k 100 --lists 4096 --probes 32,64,128 --json)");
}

void declare(CLI::App& app, DemoCommand& command) {
  add_file(app, "--keep", command.keep, "Leave the files in this folder")->type_name("DIR");
  app.footer(R"(Examples:
  halfnn demo
  halfnn demo --keep demo && halfnn bench demo/demo.h5)");
}

template <class Chosen>
void add_command(CLI::App& app, Invocation& invocation, const std::string& name,
                 const std::string& help) {
  const auto command = std::make_shared<Chosen>();
  CLI::App& own = *app.add_subcommand(name, help);
  declare(own, *command);
  if constexpr (!std::is_same_v<Chosen, DemoCommand>)
    add_file_options(own, invocation.common.files);
  add_common(own, invocation.common);
  own.callback([command, &invocation] { invocation.command = *command; });
}

}  // namespace

Invocation parse_arguments(int argc, const char* const* argv) {
  Invocation invocation;
  CLI::App app("Nearest-neighbour search on GPUs and CPUs.", "halfnn");
  app.set_version_flag("--version", fmt::format("halfnn {}", version()));
  app.require_subcommand(0, 1);
  add_command<BuildCommand>(app, invocation, "build", "Index the rows of a data file");
  add_command<SearchCommand>(app, invocation, "search", "Find the nearest rows of each query");
  add_command<InfoCommand>(app, invocation, "info", "Describe and check an index or a data file");
  add_command<ConvertCommand>(app, invocation, "convert", "Write a data file in another format");
  add_command<BenchCommand>(app, invocation, "bench", "Measure recall and speed over probes");
  add_command<DemoCommand>(app, invocation, "demo", "Make a small dataset, index it, search it");
  add_common(app, invocation.common);
  app.footer(R"(Examples:
  halfnn demo
  halfnn build photos.h5 -o photos.hnn
  halfnn search photos.hnn photos.h5 -k 10 -o results.h5 --truth photos.h5

Run 'halfnn COMMAND --help' for a command's options.)");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return {std::nullopt, {}, app.exit(request)};
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    log_error(fmt::format("{}; see 'halfnn {}--help'", error.what(),
                          chosen.empty() ? "" : chosen.front()->get_name() + " "));
    return {std::nullopt, {}, wrong_usage};
  }
  if (!invocation.command) {
    std::cerr << app.help();
    invocation.exit_code = wrong_usage;
  }
  return invocation;
}

}  // namespace halfnn::cli
