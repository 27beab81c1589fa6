// Runs one test on every back end. One that this machine lacks is reported as skipped.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "build/build.hpp"
#include "kernels/cpu.hpp"
#include "oracle.hpp"

namespace halfnn::testing {

/// The best CPU code, and CUDA.
std::vector<std::string> devices();

/// Each of the CPU's instruction sets, and CUDA with each of its paths forced. docs/development.md
/// describes them.
std::vector<std::string> variants();

/// Each of the CPU's instruction sets.
std::vector<std::string> cpu_variants();

/// Adds the remote back end, for suites that reach the branches which the engine takes for a
/// device.
std::vector<std::string> with_remote(std::vector<std::string> names);

/// The ordinal under which the public interface finds a back end that a test has installed.
inline constexpr int installed_gpu = 1000;

class BackendTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  const engine::Compute& compute() const { return compute_; }
  kernels::Backend& backend() const { return *compute_.backend; }
  bool on_gpu() const { return GetParam().starts_with("cuda"); }

  /// Tells the back ends that run on the CPU apart, from 0 to 3. A slow test gives each of them its
  /// own share of the seeds, and gives a GPU them all.
  std::uint64_t cpu_number() const;

  /// The instruction set of a back end that runs on the CPU.
  kernels::Simd simd() const;

  bool off_host() const { return !backend().memory().on_host(); }

  /// The device of the public API that comes closest.
  Device device() const {
    if (GetParam() == "remote") return Device::cuda(installed_gpu);
    return on_gpu() ? Device::cuda() : Device::cpu();
  }

  template <class Rows = Bytes>
  engine::Snapshot build(const Rows& rows, const BuildOptions& options = {}) const {
    return engine::build(compute_, rows.view(), options);
  }

 private:
  engine::Compute compute_;
  /// What `device` names on a GPU. It has the default tuning, and fences in its scratch.
  std::shared_ptr<kernels::Backend> usual_gpu_;
};

/// The buffers start full of junk.
Neighbors search(const engine::Snapshot& snapshot, View queries, const SearchOptions& options);

/// The ids in each list.
std::vector<std::vector<std::int64_t>> members_of(const engine::ListStore& store);
inline auto members_of(const engine::Snapshot& snapshot) {
  return members_of(snapshot.stores.primary());
}

/// For each query, the rows of its nearest lists, with probes doubled while those are fewer than k.
/// A compressed index also reaches the rows in the second lists of those.
Candidates probed_rows(const engine::Snapshot& snapshot, View queries, std::int64_t k, int probes);

}  // namespace halfnn::testing

/// Declares a suite whose TEST_P cases run on each of `names`.
#define HALFNN_SUITE(Suite, names)                              \
  struct Suite : ::halfnn::testing::BackendTest {};             \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(names), \
                           [](const auto& instance) { return instance.param; })
