#include "xla/pjrt/c_api/messages.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "xla/pjrt/c_api/wire.h"

namespace xla::c_api {
namespace {

using ::testing::ElementsAre;

TEST(MessagesTest, ReadsPackedDevicesByPartition) {
  const std::string assignment =
      BytesField(3, BytesField(1, "\x07\xAC\x02")) + BytesField(3, BytesField(1, "\x01\x02"));
  const std::string build = IntegerField(4, 2) + IntegerField(5, 2) + BytesField(9, assignment);
  const auto options = ParseCompileOptions(IntegerField(99, -1) + BytesField(3, build));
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
