// Throws halfnn::Error, and turns the exceptions of lower layers into it.
#pragma once

#include <new>
#include <utility>

#include "base/text.hpp"
#include "halfnn/error.hpp"
#include "kernels/host/interrupt.hpp"
#include "kernels/memory.hpp"

namespace halfnn::engine {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, format_text(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_at(std::int64_t row, ErrorCode code, fmt::format_string<Args...> format,
                          Args&&... args) {
  throw Error(code, format_text(format, std::forward<Args>(args)...), row);
}

template <class Function>
decltype(auto) with_public_errors(const Function& function) {
  try {
    kernels::start_interrupt_clock();
    return function();
  } catch (const kernels::Interrupted&) {
    throw Error(ErrorCode::cancelled, "the call was interrupted");
  } catch (const kernels::OutOfDeviceMemory& error) {
    throw Error(ErrorCode::out_of_memory, error.what());
  } catch (const kernels::DeviceError& error) {
    throw Error(ErrorCode::device, error.what());
  } catch (const kernels::ForeignMemory& error) {
    throw Error(ErrorCode::invalid_argument, error.what());
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, "out of host memory");
  }
}

}  // namespace halfnn::engine
