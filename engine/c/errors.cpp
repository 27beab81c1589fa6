#include "c/errors.hpp"

#include <array>
#include <cstdio>
#include <new>

#include "halfnn/interrupt.hpp"

namespace halfnn::c {
namespace {

static_assert(static_cast<int>(ErrorCode::invalid_argument) == HALFNN_INVALID_ARGUMENT &&
              static_cast<int>(ErrorCode::unreachable_recall) == HALFNN_UNREACHABLE_RECALL &&
              static_cast<int>(ErrorCode::cancelled) == HALFNN_CANCELLED);

// The buffer has a fixed size, so that storing a message cannot itself fail. It has room for the
// longest path.
thread_local std::array<char, 8192> last_error;

halfnn_status record(halfnn_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

halfnn_status record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(static_cast<halfnn_status>(error.code()), error.what());
  } catch (const Cancelled& cancelled) {
    return record(HALFNN_CANCELLED, cancelled.message.c_str());
  } catch (const std::bad_alloc&) {
    return record(HALFNN_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return record(HALFNN_INTERNAL, error.what());
  } catch (...) {
    return record(HALFNN_INTERNAL, "an exception of an unknown type was thrown");
  }
}

}  // namespace halfnn::c

const char* halfnn_last_error() { return halfnn::c::last_error.data(); }

halfnn_status halfnn_set_interrupt_check(int (*check)(void* context), void* context) {
  return halfnn::c::guarded([&] {
    const auto ask = [=] { return check(context) != 0; };
    halfnn::set_interrupt_check(check == nullptr ? halfnn::InterruptCheck() : ask);
  });
}
