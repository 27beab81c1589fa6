// The files that commands write.
#pragma once

#include <string>
#include <vector>

#include "frontend/common/interrupt.hpp"
#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// Refuses an output that cannot be written or is one of the inputs, before the work is done.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

/// A data file that takes its name only on `commit`, and leaves nothing after an error or Ctrl-C.
class Output {
 public:
  /// With `amend`, starts as a copy of the HDF5 file of that name, if there is one.
  Output(const std::string& name, datasets::Format format, bool amend = false);

  const datasets::Destination& destination() const { return destination_; }

  /// Gives the file its name. Close the writer first.
  void commit();

 private:
  InterruptGuard guard_;
  OutputFile file_;
  datasets::Destination destination_;
};

}  // namespace halfnn::cli
