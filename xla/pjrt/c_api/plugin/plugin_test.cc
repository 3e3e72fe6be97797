// What a caller of the C API sees, and neither JAX nor hlox's own client shows.

#include <cstring>
#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "xla/pjrt/c/pjrt_c_api.h"
#include "xla/service/compiler.h"

extern "C" const PJRT_Api* GetPjrtApi();

namespace xla::c_api {
namespace {

const PJRT_Api& api = *GetPjrtApi();

// Empty for no error.
std::string Take(PJRT_Error* error) {
  if (error == nullptr) return "";
  PJRT_Error_Message_Args read{PJRT_Error_Message_Args_STRUCT_SIZE, nullptr, error};
  api.PJRT_Error_Message(&read);
  const std::string message(read.message, read.message_size);
  PJRT_Error_Destroy_Args destroy{PJRT_Error_Destroy_Args_STRUCT_SIZE, nullptr, error};
  api.PJRT_Error_Destroy(&destroy);
  return message;
}

struct Empty final : Executable {
  Empty() : Executable({}) {}
  int32_t Run(void*) const override { return 0; }
  absl::StatusOr<std::shared_ptr<HloModule>> OptimizedModule() const override { return nullptr; }
  absl::StatusOr<std::string> Serialize() const override { return ""; }
  absl::StatusOr<std::string> Fingerprint() const override { return ""; }
};

struct EmptyCompiler final : Compiler {
  absl::StatusOr<std::shared_ptr<Executable>> Compile(const HloModule&,
                                                      const CompileOptions&) override {
    return Deserialize("");
  }
  absl::StatusOr<std::shared_ptr<Executable>> Deserialize(absl::string_view) override {
    const auto made = std::make_shared<Empty>();
    last = made;
    return made;
  }

  std::weak_ptr<Executable> last;
};

class PluginTest : public testing::Test {
 protected:
  void SetUp() override {
    Compiler::Register("cpu:hlo", compiler_);
    PJRT_Client_Create_Args create{PJRT_Client_Create_Args_STRUCT_SIZE};
    ASSERT_EQ(Take(api.PJRT_Client_Create(&create)), "");
    client_ = create.client;
  }

  void TearDown() override {
    PJRT_Client_Destroy_Args destroy{PJRT_Client_Destroy_Args_STRUCT_SIZE, nullptr, client_};
    EXPECT_EQ(Take(api.PJRT_Client_Destroy(&destroy)), "");
  }

  const std::shared_ptr<EmptyCompiler> compiler_ = std::make_shared<EmptyCompiler>();
  PJRT_Client* client_ = nullptr;
};

TEST_F(PluginTest, AStructThatIsTooShortIsRefusedUntouched) {
  PJRT_Client_ProcessIndex_Args args{PJRT_STRUCT_SIZE(PJRT_Client_ProcessIndex_Args, client),
                                     nullptr, client_, 77};
  EXPECT_NE(Take(api.PJRT_Client_ProcessIndex(&args)).find("struct_size"), std::string::npos);
  EXPECT_EQ(args.process_index, 77);
}

TEST_F(PluginTest, AnOlderCallersStructIsNotWrittenPastItsEnd) {
  PJRT_Client_LookupDevice_Args find{PJRT_Client_LookupDevice_Args_STRUCT_SIZE, nullptr, client_};
  ASSERT_EQ(Take(api.PJRT_Client_LookupDevice(&find)), "");
  PJRT_Device_MemoryStats_Args args{PJRT_STRUCT_SIZE(PJRT_Device_MemoryStats_Args, bytes_in_use),
                                    nullptr, find.device, -1, 77};
  ASSERT_EQ(Take(api.PJRT_Device_MemoryStats(&args)), "");
  EXPECT_GE(args.bytes_in_use, 0);
  EXPECT_EQ(args.peak_bytes_in_use, 77);
}

TEST_F(PluginTest, DeletingAnExecutableFreesItsProgram) {
  PJRT_Executable_DeserializeAndLoad_Args load;
  std::memset(&load, 0xFF, sizeof(load));  // What an older caller lacks must not be read.
  load.struct_size = PJRT_STRUCT_SIZE(PJRT_Executable_DeserializeAndLoad_Args, loaded_executable);
  load.client = client_;
  load.serialized_executable_size = 0;
  ASSERT_EQ(Take(api.PJRT_Executable_DeserializeAndLoad(&load)), "");
  PJRT_LoadedExecutable* const executable = load.loaded_executable;
  EXPECT_FALSE(compiler_->last.expired());

  PJRT_LoadedExecutable_Delete_Args drop{PJRT_LoadedExecutable_Delete_Args_STRUCT_SIZE, nullptr,
                                         executable};
  ASSERT_EQ(Take(api.PJRT_LoadedExecutable_Delete(&drop)), "");
  EXPECT_TRUE(compiler_->last.expired());
  PJRT_LoadedExecutable_Execute_Args run{PJRT_LoadedExecutable_Execute_Args_STRUCT_SIZE, nullptr,
                                         executable};
  EXPECT_EQ(Take(api.PJRT_LoadedExecutable_Execute(&run)), "The executable has been deleted");
  PJRT_LoadedExecutable_Destroy_Args destroy{PJRT_LoadedExecutable_Destroy_Args_STRUCT_SIZE,
                                             nullptr, executable};
  EXPECT_EQ(Take(api.PJRT_LoadedExecutable_Destroy(&destroy)), "");
}

}  // namespace
}  // namespace xla::c_api
