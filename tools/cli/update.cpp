#include "update.hpp"

#include "console.hpp"
#include "inputs.hpp"
#include "interrupt.hpp"

namespace halfnn::cli {

Update::Update(const std::string& name, const Common& common)
    : lock_(name), index_(open_index(lock_.path(), common)) {}

void Update::save() const {
  const InterruptGuard guard;
  index_.save(lock_.path(), show_progress);
}

}  // namespace halfnn::cli
