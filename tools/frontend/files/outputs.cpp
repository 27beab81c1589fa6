#include "frontend/files/outputs.hpp"

#include <filesystem>
#include <stdexcept>

namespace halfnn::cli {
namespace fs = std::filesystem;

void check_output(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (fs::equivalent(output, datasets::Location::parse(input).file, absent)) {
      throw std::runtime_error(output + " is also an input; write the output to another file");
    }
  }
  if (!datasets::Location::parse(output).dataset.empty() &&
      !fs::exists(fs::path(output).parent_path(), absent)) {
    throw std::runtime_error("cannot write " + output +
                             ": only convert writes into a dataset; name a whole file");
  }
  const OutputFile trial(output);
}

Output::Output(const std::string& name, datasets::Format format, bool amend)
    : file_(name), destination_{file_.temporary_path(), format, name, amend && fs::exists(name)} {
  if (!destination_.amend) return;
  std::error_code error;
  fs::copy_file(name, destination_.path, fs::copy_options::overwrite_existing, error);
  if (error) throw std::system_error(error, "cannot write " + name);
}

void Output::commit() {
  check_interrupt();
  file_.commit();
}

}  // namespace halfnn::cli
