#include "framework/core/session.h"

#include <thread>

#include "framework/core/graph_algorithms.h"
#include "framework/core/passes.h"
#include "framework/core/simple_kernel.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hlox {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr DataType kInt = DataType::kInt32;
constexpr DataType kBool = DataType::kBool;

Tensor Int(int32_t value) { return *Tensor::FromBytes(kInt, {}, &value); }
int32_t ValueOf(const Tensor& tensor) { return *tensor.data<int32_t>(); }

// Adds 1, in place if it can.
absl::Status Increment(const Node&, OpKernelContext& context) {
  Tensor value = context.TakeInput(0);
  if (!value.IsExclusive()) value = *value.Copy();
  ++*value.data<int32_t>();
  context.set_output(0, std::move(value));
  return absl::OkStatus();
}

absl::Status Forget(const Node&, OpKernelContext&) { return absl::OkStatus(); }

absl::Status ReplaceMarkers(Function& function, Runtime&) {
  for (Node& node : function.graph.nodes) {
    if (node.op == "Marker") node.op = "Increment";
  }
  return absl::OkStatus();
}

const bool registered = RegisterKernel("Increment", {SimpleKernel({{kInt}, 1}, Increment)}) &&
                        RegisterKernel("Forget", {SimpleKernel({{}, 1}, Forget)}) &&
                        RegisterPass(0, "replace markers", ReplaceMarkers);

class SessionTest : public ::testing::Test {
 protected:
  Output Add(std::string name, std::string op, std::vector<Output> inputs = {},
             std::vector<DataType> types = {kInt}) {
    return {graph_.Add({std::move(name), std::move(op), std::move(inputs), std::move(types)})};
  }
  Node& Last() { return graph_.nodes.back(); }
  Output Constant(std::string name, Tensor value) {
    const Output output = Add(std::move(name), "Const", {}, {value.type()});
    Last().attrs["value"].value = std::move(value);
    return output;
  }
  Output Handle() {
    const Output output = Add("v", "VarHandleOp", {}, {DataType::kResource});
    Last().attrs["dtype"].value = kInt;
    return output;
  }

  absl::StatusOr<Tensors> Run(const std::vector<std::string>& feeds, Tensors values,
                              const std::vector<std::string>& fetches,
                              const std::vector<std::string>& targets = {}) {
    HLOX_RETURN_IF_ERROR(session_.SetGraph(graph_));
    HLOX_ASSIGN_OR_RETURN(const auto callable, session_.Prepare(feeds, fetches, targets));
    return callable->Run(std::move(values));
  }

  Graph graph_;
  Session session_;
};

std::string Message(const absl::Status& status) { return std::string(status.message()); }

TEST_F(SessionTest, MovesAValueAlongALongChain) {
  Output last = Add("x", "Placeholder");
  for (int i = 0; i < 50'000; ++i) last = Add(absl::StrCat("n", i), "Increment", {last});
  Tensors feeds;
  feeds.push_back(Int(7));
  const void* memory = feeds[0].data();
  const Tensors results = *Run({"x"}, std::move(feeds), {"n49999"});
  EXPECT_EQ(ValueOf(results[0]), 50'007);
  EXPECT_EQ(results[0].data(), memory);
}

TEST_F(SessionTest, KeepsAValueThatIsReadAgain) {
  const Output first = Add("a", "Increment", {Constant("c", Int(1))});
  Add("b", "Increment", {Add("alias", "Identity", {first})});
  const Tensors results = *Run({}, {}, {"a", "b", "a", "c"});
  std::vector<int> values;
  for (const Tensor& result : results) values.push_back(ValueOf(result));
  EXPECT_THAT(values, ElementsAre(2, 3, 2, 1));
}

TEST_F(SessionTest, RunsOnlyWhatIsNeeded) {
  Add("b", "Increment", {Add("a", "NoSuchOp", {Add("x", "Placeholder")})});
  EXPECT_EQ(ValueOf(Run({"a:0"}, {Int(4)}, {"b"})->at(0)), 5);
  EXPECT_THAT(Message(Run({}, {}, {"b"}).status()), HasSubstr("placeholder 'x'"));
  EXPECT_THAT(Message(Run({"x"}, {Int(4)}, {"b"}).status()), HasSubstr("'a' (NoSuchOp)"));
}

TEST_F(SessionTest, SkipsTheBranchThatIsNotTaken) {
  const Output predicate = Add("p", "Placeholder", {}, {kBool});
  const Output fork = Add("switch", "Switch", {Constant("c", Int(1)), predicate}, {kInt, kInt});
  const Output if_true = Add("if_true", "Increment", {{fork.node, 1}});
  const Output pivot = Add("pivot", "Identity", {fork});
  const Output marker = Add("marker", "NoOp", {}, {});
  Last().control_inputs = {pivot.node};
  const Output if_false = Constant("if_false", Int(-5));
  Last().control_inputs = {marker.node};
  Add("merge", "Merge", {if_false, if_true}, {kInt, kInt});
  for (const bool taken : {false, true}) {
    const Tensors results = *Run({"p"}, {Tensor::FromBool(taken)}, {"merge:0", "merge:1"});
    EXPECT_EQ(ValueOf(results[0]), taken ? 2 : -5);
    EXPECT_EQ(ValueOf(results[1]), taken);
  }
  EXPECT_THAT(Message(Run({"p"}, {Tensor::FromBool(false)}, {"if_true"}).status()),
              HasSubstr("'if_true' is on a branch that was not taken"));
}

TEST_F(SessionTest, UpdatesAVariableInPlaceUnlessItWasRead) {
  const Output handle = Handle(), one = Constant("one", Int(1));
  Add("init", "AssignVariableOp", {handle, one}, {});
  Add("add", "AssignAddVariableOp", {handle, one}, {});
  Add("read", "ReadVariableOp", {handle});
  EXPECT_EQ(Run({}, {}, {"read"}).status().code(), absl::StatusCode::kFailedPrecondition);
  const void* memory = Run({}, {}, {"read"}, {"init", "add"})->at(0).data();
  const Tensor held = Run({}, {}, {"read"}, {"add"})->at(0);
  EXPECT_EQ(held.data(), memory);
  EXPECT_EQ(ValueOf(Run({}, {}, {"read"}, {"add"})->at(0)), 4);
  EXPECT_EQ(ValueOf(held), 3);
}

TEST_F(SessionTest, ThreadsLoseNoUpdates) {
  const Output handle = Handle(), one = Constant("one", Int(1));
  Add("init", "AssignVariableOp", {handle, one}, {});
  Add("add", "AssignAddVariableOp", {handle, one}, {});
  Add("read", "ReadVariableOp", {handle});
  ASSERT_TRUE(Run({}, {}, {}, {"init"}).ok());
  const auto step = *session_.Prepare({}, {"read"}, {"add"});
  const auto work = [&] {
    for (int i = 0; i < 5000; ++i) step->Run({}).IgnoreError();
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(ValueOf(Run({}, {}, {"read"})->at(0)), 10'001);
}

TEST_F(SessionTest, PassesRewriteCalledFunctionsToo) {
  Function body{"body"};
  const int argument = body.graph.Add(ArgNode("a", 0, kInt));
  const int marker = body.graph.Add({"m", "Marker", {{argument}}, {kInt}});
  body.graph.Add({"unused", "NoSuchOp", {}, {kInt}});
  body.graph.Add(RetvalNode("r", 0, {marker}, kInt));
  ASSERT_TRUE(session_.runtime().library().Add(body).ok());
  Add("call", "PartitionedCall", {Add("m", "Marker", {Constant("c", Int(0))})});
  Last().attrs["f"].value = FunctionName{"body"};
  EXPECT_EQ(ValueOf(Run({}, {}, {"call"})->at(0)), 2);
}

TEST_F(SessionTest, EndlessRecursionIsAnError) {
  Node call{"call", "PartitionedCall", {}, {}};
  call.attrs["f"].value = FunctionName{"again"};
  ASSERT_TRUE(session_.runtime().library().Add({"again", {{call}}}).ok());
  graph_.Add(call);
  EXPECT_EQ(Run({}, {}, {}, {"call"}).status().code(), absl::StatusCode::kResourceExhausted);
}

TEST_F(SessionTest, AKernelMustSetItsOutputs) {
  Add("lazy", "Forget");
  EXPECT_THAT(Message(Run({}, {}, {"lazy"}).status()), HasSubstr("output 0 should be int32"));
}

TEST_F(SessionTest, SortsNodesOrNamesACycle) {
  Add("c", "Increment", {{2}});
  Constant("a", Int(0));
  Add("b", "Increment", {{1}});
  EXPECT_THAT(Message(session_.SetGraph(graph_)), HasSubstr("'c' is not after"));
  ASSERT_TRUE(SortTopologically(graph_).ok());
  EXPECT_EQ(ValueOf(Run({}, {}, {"c"})->at(0)), 2);
  graph_.nodes[1].control_inputs = {1};
  EXPECT_THAT(Message(SortTopologically(graph_)), HasSubstr("cycle through node 'b'"));
}

TEST(TensorTest, IsAlignedAndRefusesImpossibleShapes) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Tensor::Allocate(kInt, {3})->data()) % 64, 0u);
  EXPECT_FALSE(Tensor::Allocate(kInt, {-2}).ok());
  EXPECT_FALSE(Tensor::Allocate(kInt, {int64_t{1} << 40, int64_t{1} << 40}).ok());
  EXPECT_EQ(Tensor::Allocate(kInt, {int64_t{1} << 50}).status().code(),
            absl::StatusCode::kResourceExhausted);
}

}  // namespace
}  // namespace hlox
