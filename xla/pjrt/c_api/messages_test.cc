#include "xla/pjrt/c_api/messages.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/wire.h"

namespace xla::c_api {
namespace {

using ::testing::ElementsAre;

TEST(MessagesTest, ReadsPackedDevicesByPartition) {
  std::string assignment, build, all;
  for (const char* packed : {"\x07\xAC\x02", "\x01\x02"}) {
    std::string devices;
    wire::WriteBytes(devices, 1, packed);
    wire::WriteBytes(assignment, 3, devices);
  }
  wire::WriteInteger(build, 4, 2);
  wire::WriteInteger(build, 5, 2);
  wire::WriteBytes(build, 9, assignment);
  wire::WriteInteger(all, 99, -1);
  wire::WriteBytes(all, 3, build);
  const auto options = ParseCompileOptions(all);
  ASSERT_TRUE(options.ok());
  EXPECT_THAT(options->device_ids, ElementsAre(7, 1, 300, 2));
}

TEST(MessagesTest, OptionsSurviveARoundTrip) {
  const auto options = ParseCompileOptions(SerializeCompileOptions({3, 2, {5, 4, 3, 2, 1, 0}}));
  ASSERT_TRUE(options.ok());
  EXPECT_EQ(options->num_replicas, 3);
  EXPECT_EQ(options->num_partitions, 2);
  EXPECT_THAT(options->device_ids, ElementsAre(5, 4, 3, 2, 1, 0));
}

TEST(MessagesTest, RefusesEveryTruncation) {
  const std::string bytes = SerializeCompileOptions({2, 1, {1, 0}});
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_FALSE(ParseCompileOptions(bytes.substr(0, size)).ok()) << size;
  }
}

}  // namespace
}  // namespace xla::c_api
