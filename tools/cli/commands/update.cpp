#include "cli/commands/update.hpp"

#include <stdexcept>

#include "frontend/common/console.hpp"
#include "frontend/common/interrupt.hpp"
#include "frontend/files/inputs.hpp"
#include "frontend/files/manifest.hpp"

namespace halfnn::cli {
namespace {

const std::string& changeable(const std::string& name) {
  if (!Manifest::exists_in(name)) return name;
  throw std::runtime_error(name + " is a folder of shards; to change its rows, build it again");
}

}  // namespace

Update::Update(const std::string& name, const Common& common)
    : lock_(changeable(name)), index_(open_index(lock_.path(), common)) {}

void Update::save() const {
  const InterruptGuard guard;
  index_.save(lock_.path(), show_progress);
}

}  // namespace halfnn::cli
