#include "update.hpp"

#include "console.hpp"
#include "interrupt.hpp"

namespace halfnn::cli {

Update::Update(const std::string& name, const Common& common)
    : lock_(name),
      index_(Index::open(lock_.path(), {common.device, common.threads, show_progress})) {}

void Update::save() const {
  const InterruptGuard guard;
  index_.save(lock_.path(), show_progress);
}

}  // namespace halfnn::cli
