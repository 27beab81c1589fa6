// What reading does to a value that its new type cannot hold.
#include <cmath>
#include <halfnn/datasets.hpp>
#include <limits>

#include "support/files.hpp"

namespace halfnn::datasets {
namespace {

/// Nothing if the value is refused.
template <class To, class From>
std::optional<To> read_as(From value, Loss loss) {
  const testing::TemporaryFolder folder;
  const auto writer = Writer::open({folder / "a.npy", Format::npy});
  writer->write(writer->add("", type_of<From>(), 1, 1), &value, 1);
  writer->close();
  try {
    return Reader(folder / "a.npy").read<To>(0, 1, loss).front();
  } catch (const ValueLost&) {
    return std::nullopt;
  }
}

TEST(Numbers, IntegersAreNeitherClampedNorWrappedUnasked) {
  for (const Loss loss : {Loss::none, Loss::rounding}) {
    EXPECT_EQ(read_as<std::uint8_t>(255.0F, loss), 255);
    EXPECT_FALSE(read_as<std::uint8_t>(300.0F, loss));
    EXPECT_FALSE(read_as<std::uint8_t>(0.5F, loss));
    EXPECT_FALSE(read_as<std::uint8_t>(std::int8_t{-1}, loss));
    EXPECT_FALSE(read_as<std::int32_t>(0x1p31F, loss));
    EXPECT_FALSE(read_as<std::int64_t>(0x1p63, loss));
    EXPECT_FALSE(read_as<std::int64_t>(std::numeric_limits<std::uint64_t>::max(), loss));
    EXPECT_FALSE(read_as<std::int32_t>(NAN, loss));
  }
  EXPECT_EQ(read_as<std::uint8_t>(300.0F, Loss::any), 255);
  EXPECT_EQ(read_as<std::int8_t>(-1.7, Loss::any), -2);
  EXPECT_EQ(read_as<std::int8_t>(NAN, Loss::any), 0);
}

TEST(Numbers, FloatsRoundOnlyIfAllowedAndOverflowOnlyIfAsked) {
  EXPECT_FALSE(read_as<float>(0.1, Loss::none));
  EXPECT_FALSE(read_as<float>(16'777'217, Loss::none));
  EXPECT_FALSE(read_as<double>((std::int64_t{1} << 53) + 1, Loss::none));
  EXPECT_EQ(read_as<float>(0.1, Loss::rounding), 0.1F);
  EXPECT_FALSE(read_as<float>(1e300, Loss::rounding));
  EXPECT_FALSE(read_as<Half>(70'000.0F, Loss::rounding));
  EXPECT_EQ(read_as<Half>(70'000.0F, Loss::any).value().bits, 0x7bff);
  EXPECT_EQ(read_as<float>(Half{0xfc00}, Loss::none), -INFINITY);
  EXPECT_FALSE(read_as<BFloat16>(257, Loss::none));
  EXPECT_EQ(read_as<BFloat16>(259, Loss::rounding).value().bits, 0x4382);
  EXPECT_FALSE(read_as<BFloat16>(3.4e38F, Loss::rounding));
  EXPECT_EQ(read_as<BFloat16>(1e300, Loss::any).value().bits, 0x7f7f);
  EXPECT_TRUE(std::isnan(read_as<float>(std::nan(""), Loss::none).value()));
}

}  // namespace
}  // namespace halfnn::datasets
