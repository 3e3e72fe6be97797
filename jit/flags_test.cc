#include "jit/flags.h"

#include <cstdio>
#include <cstdlib>

#include "gtest/gtest.h"

namespace jit {
namespace {

std::string ErrorOf(const char* text) { return std::string(ParseFlags(text).status().message()); }

TEST(FlagsTest, ReadsEachKindOfValue) {
  const Flags flags = *ParseFlags(
      " --tf_xla_auto_jit=-1 --tf_xla_async_compilation\n--tf_xla_enable_lazy_compilation=false "
      "--tf_xla_ops_to_cluster=Mul,,AddV2 --tf_xla_persistent_cache_directory='/a b'");
  EXPECT_EQ(flags.auto_jit, -1);
  EXPECT_TRUE(flags.async_compilation);
  EXPECT_FALSE(flags.enable_lazy_compilation);
  EXPECT_EQ(flags.ops_to_cluster, (std::vector<std::string>{"Mul", "AddV2"}));
  EXPECT_EQ(flags.persistent_cache_directory, "/a b");
  EXPECT_EQ(flags.min_cluster_size, 4);
}

TEST(FlagsTest, ErrorsNameTheFlag) {
  EXPECT_EQ(ErrorOf("--tf_xla_auto_jit=3"),
            "TF_XLA_FLAGS: --tf_xla_auto_jit takes an integer from -1 to 2, but got \"3\"");
  EXPECT_EQ(ErrorOf("--tf_xla_clustering_debug=maybe"),
            "TF_XLA_FLAGS: --tf_xla_clustering_debug takes true or false, but got \"maybe\"");
  EXPECT_EQ(ErrorOf("--tf_xla_fuel=1").rfind("TF_XLA_FLAGS: unknown flag --tf_xla_fuel;", 0), 0);
}

TEST(FlagsTest, TheVariableMayNameAFile) {
  const std::string path = testing::TempDir() + "flags";
  std::FILE* file = std::fopen(path.c_str(), "w");
  std::fputs("--tf_xla_min_cluster_size=7\n", file);
  std::fclose(file);
  setenv("TF_XLA_FLAGS", path.c_str(), 1);
  EXPECT_EQ(FlagsFromEnvironment()->min_cluster_size, 7);
  std::remove(path.c_str());
  EXPECT_FALSE(FlagsFromEnvironment().ok());
}

}  // namespace
}  // namespace jit
