// A thread's interrupt check stops its long calls.
#include <halfnn/halfnn.hpp>
#include <thread>

#include "support/backends.hpp"
#include "support/errors.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Interrupts, devices());

std::shared_ptr<void> stopping_everything() {
  set_interrupt_check([] { return true; });
  return {nullptr, [](void* /*none*/) { set_interrupt_check({}); }};
}

/// Makes a call last long enough for the check to be asked.
void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

TEST_P(Interrupts, StopALongCallAndChangeNoRow) {
  const Bytes rows = clustered(3000, 16, 1);
  Index index = Index::build(rows.view(), {.lists = 8, .device = device()});
  const auto stopping = stopping_everything();
  EXPECT_TRUE(fails(ErrorCode::cancelled, "interrupted", [&] {
    index.compact(
        {.lists = 20, .progress = [](std::string_view /*stage*/, double /*done*/) { dawdle(); }});
  }));
  EXPECT_EQ(index.info().lists, 8);
  EXPECT_EQ(index.search(rows.slice(5, 1).view(), {.k = 1}).distances.front(), 0);
}

TEST(Interrupt, StopsAScanOnTheCpuInItsCourse) {
  const Floats rows = normal(20'000, 64, 1);
  const Index index = Index::build(rows.view(), {.device = Device::cpu()});
  const auto stopping = stopping_everything();
  EXPECT_TRUE(
      fails(ErrorCode::cancelled, "interrupted", [&] { index.search(rows.repeated(5).view()); }));
}

TEST(Interrupt, AnUpdateThatHasTakenEffectSkipsOnlyItsUpkeep) {
  const Bytes rows = clustered(60'000, 32, 1);
  Index index =
      Index::build(rows.slice(0, 1100).view(), {.kind = Kind::ivf_flat, .device = Device::cpu()});
  bool trains = false;
  set_log_handler([&](LogLevel /*level*/, std::string_view message) {
    trains = trains || message.starts_with("training");
  });
  const auto stopping = stopping_everything();
  set_interrupt_check([&] { return trains; });
  index.add(rows.view());
  set_log_handler({});
  EXPECT_EQ(index.size(), 61'100);
  EXPECT_EQ(index.info().lists, 33);
}

}  // namespace
}  // namespace halfnn::testing
