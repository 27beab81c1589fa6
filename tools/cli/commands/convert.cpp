// halfnn convert
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "frontend/common/console.hpp"
#include "frontend/files/inputs.hpp"
#include "frontend/files/outputs.hpp"

namespace halfnn::cli {
namespace {

using datasets::Format;
using datasets::Loss;
using datasets::Reader;
using datasets::Type;

Type choose_type(const ConvertCommand& command, const Reader& input, Format format) {
  if (const auto fixed = fixed_type(format)) {
    if (command.type.value_or(*fixed) == *fixed) return *fixed;
    throw std::runtime_error(fmt::format("{} holds only {}; leave out --type, or write HDF5 or npy",
                                         name_of(format), name_of(*fixed)));
  }
  if (command.type) return *command.type;
  // An npy file cannot say that it holds bfloat16, and f32 loses nothing.
  if ((format == Format::npy || format == Format::npz) && input.type() == Type::bf16)
    return Type::f32;
  if (!is_text(input.format()) || is_text(format)) return input.type();
  // Text has no type of its own, so take the narrowest type that holds its values.
  constexpr std::array narrowest_first = {Type::u8, Type::i8, Type::i32, Type::f32};
  return input.first_that_holds(narrowest_first).value_or(Type::f64);
}

/// Calls `use(first, count)` for each block.
template <class Use>
void for_each_block(const Reader& input, const Use& use) {
  for (std::int64_t first = 0; first < input.rows(); first += input.block_rows()) {
    const std::int64_t count = std::min(input.block_rows(), input.rows() - first);
    use(first, count);
    show_progress("converting",
                  static_cast<double>(first + count) / static_cast<double>(input.rows()));
  }
}

void write_matrix(const Reader& input, const Output& output, std::string dataset, Type type,
                  Loss loss) {
  // Only a dataset of an HDF5 file passes its name on.
  const std::string& own = input.info().dataset;
  if (dataset.empty()) dataset = own.starts_with('/') && own.find('*') == own.npos ? own : "/train";
  const auto writer = datasets::Writer::open(output.destination());
  if (input.metric()) writer->set_metric(*input.metric());
  const int matrix = writer->add(dataset, type, input.rows(), input.columns());
  std::vector<std::byte> values;
  for_each_block(input, [&](std::int64_t first, std::int64_t count) {
    values.resize(count * input.columns() * size_of(type));
    input.read(first, count, type, values.data(), loss);
    writer->write(matrix, values.data(), count);
  });
  writer->close();
}

/// Writes neighbours together with their distances, as a search would.
void write_results(const Reader& ids, const Reader& distances, const Output& output, Loss loss) {
  const auto writer = datasets::ResultWriter::open(output.destination(), ids.rows(), ids.columns(),
                                                   ids.metric().value_or(""));
  for_each_block(ids, [&](std::int64_t first, std::int64_t count) {
    writer->write(ids.read<std::int64_t>(first, count, loss),
                  distances.read<float>(first, count, loss));
  });
  writer->close();
}

}  // namespace

Json run(const ConvertCommand& command, const Common& common) {
  const std::vector<std::string> inputs(command.files.begin(), command.files.end() - 1);
  const Reader input = open_matrix(inputs, datasets::Role::any, common);
  const auto target = datasets::Location::parse(command.files.back());
  const Format format = datasets::format_by_name(target.file, common.files.format);
  if (!target.dataset.empty() && format != Format::hdf5) {
    throw std::runtime_error(target.file.string() + " is not HDF5, so it has no datasets");
  }
  check_output(target.file, inputs);
  const Type type = choose_type(command, input, format);
  const Loss loss = command.lossy ? Loss::any : Loss::none;

  // The flat hits of a range search belong to many queries, so they go as a plain array.
  const std::optional<Reader> distances = input.info().flat ? std::nullopt : input.distances();
  const bool holds_both = target.dataset.empty() && !command.type && keeps_distances(format);
  // Naming an HDF5 dataset asks for that dataset alone. Naming an ibin file asks for both its ids
  // and its distances, so dropping the distances is a loss.
  if (distances && !holds_both && input.format() == Format::ibin && !command.lossy) {
    throw std::runtime_error(input.name() +
                             " holds distances too, which would be dropped; write a "
                             "whole .h5, .ibin or .csv file, or give --lossy");
  }

  Output output(target.file, format, !target.dataset.empty());
  try {
    if (distances && holds_both) {
      write_results(input, *distances, output, loss);
    } else {
      write_matrix(input, output, target.dataset, type, loss);
    }
  } catch (const datasets::ValueLost& error) {
    throw std::runtime_error(std::string(error.what()) + "; give --lossy to round and clamp");
  }
  output.commit();
  log_info(fmt::format("wrote {} x {} of {} to {}", count_text(input.rows()), input.columns(),
                       input.name(), command.files.back()));
  return {
      {"output", command.files.back()},
      {"format", name_of(format)},
      {"rows", input.rows()},
      {"columns", input.columns()},
      {"type", name_of(distances && holds_both ? fixed_type(format).value_or(Type::i64) : type)}};
}

}  // namespace halfnn::cli
