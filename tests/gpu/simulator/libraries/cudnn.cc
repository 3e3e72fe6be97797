// cuDNN's graph interface.
//
// It has three engines. The first, which is for Winograd's method, is a fault to run. The second
// uses the tensor cores, and the third doesn't and is slower.

#include <sstream>

#include "tests/gpu/simulator/libraries/cudnn_graph.h"

namespace xla::gpu::simulator {
namespace {

using cudnn::Kind;
using cudnn::Name;
using cudnn::Note;
using cudnn::Type;

enum Engine { kWinograd, kTensorCores, kPlain, kEngines };
constexpr size_t kWorkspaceBytes = 1000;

struct Handle : Streamed {};

// A configuration and its engine hold the engine's number as Name::kEnginecfgEngine.
struct Descriptor : Object {
  Node node;
  bool is_final = false;
};

size_t Width(Type type) {
  if (type == Type::kBoolean || type == Type::kChar) return 1;
  const bool is_wide = type == Type::kINT64 || type == Type::kDouble || type == Type::kVoidPtr ||
                       type == Type::kHandle;
  return is_wide ? 8 : 4;
}

void Print(const Node& node, std::ostream& out) {
  out << int(node.kind) << ' ' << node.numbers.size() << ' ' << node.nodes.size() << ' ';
  for (const auto& [name, values] : node.numbers) {
    out << int(name) << ' ' << values.size() << ' ';
    for (int64_t value : values) out << value << ' ';
  }
  for (const auto& [name, parts] : node.nodes) {
    out << int(name) << ' ' << parts.size() << ' ';
    for (const Node& part : parts) Print(part, out);
  }
}

Node Parse(std::istream& in) {
  const auto next = [&] {
    int64_t value = 0;
    HLOX_REQUIRE(in >> value);
    return value;
  };
  Node node{Kind(next())};
  const int64_t numbers = next(), nodes = next();
  for (int64_t i = 0; i < numbers + nodes; ++i) {
    const Name name = Name(next());
    for (int64_t count = next(); count > 0; --count) {
      i < numbers ? node.numbers[name].push_back(next()) : node.nodes[name].push_back(Parse(in));
    }
  }
  return node;
}

std::vector<Node> Configurations(const Node& heuristic) {
  const Node& graph = heuristic[Name::kEngineheurOperationGraph];
  std::vector<Node> found;
  for (int engine = 0; engine < kEngines && IsSupported(graph); ++engine) {
    found.push_back({Kind::kEnginecfg,
                     {{Name::kEnginecfgEngine, {engine}}},
                     {{Name::kEngineheurOperationGraph, {graph}}}});
  }
  return found;
}

// The value of an attribute that the library computes.
std::vector<int64_t> Answer(const Node& node, Name name) {
  if (name == Name::kExecutionPlanWorkspaceSize) return {kWorkspaceBytes};
  if (name == Name::kEngineBehaviorNote) return {};
  if (name == Name::kEngineNumericalNote) {
    const int engine = node.Integer(Name::kEnginecfgEngine);
    if (engine == kPlain) return {};
    return {int64_t(engine == kWinograd ? Note::kWinograd : Note::kTensorCore)};
  }
  HLOX_REQUIRE(name == Name::kExecutionPlanJsonRepresentation);
  std::ostringstream out;
  Print(node[Name::kExecutionPlanEngineConfig], out);
  const std::string text = out.str();
  return {text.c_str(), text.c_str() + text.size() + 1};
}

std::shared_ptr<Descriptor> Final(const void* handle) {
  const auto descriptor = Find<Descriptor>(handle);
  HLOX_REQUIRE(descriptor->is_final);
  return descriptor;
}

}  // namespace

int cudnnCreate(cudnnContext** handle) { return Create<Handle>(__func__, handle); }
int cudnnDestroy(cudnnContext* handle) { return Destroy<Handle>(__func__, handle); }
int cudnnSetStream(cudnnContext* handle, CUstream stream) {
  return SetStream<Handle>(__func__, handle, stream);
}

int cudnnBackendCreateDescriptor(int kind, void** handle) {
  return Guard(__func__, [&] {
    *handle = Publish(std::make_shared<Descriptor>());
    Find<Descriptor>(*handle)->node.kind = Kind(kind);
  });
}

int cudnnBackendDestroyDescriptor(void* handle) { return Destroy<Descriptor>(__func__, handle); }

int cudnnBackendSetAttribute(void* handle, int name, int type, int64_t count, const void* values) {
  return Guard(__func__, [&] {
    const auto descriptor = Find<Descriptor>(handle);
    Node& node = descriptor->node;
    HLOX_REQUIRE(!descriptor->is_final && count > 0 && !node.Has(Name(name)));
    if (Type(type) == Type::kHandle) FindOwn<Handle>(*static_cast<void* const*>(values));
    if (Name(name) == Name::kExecutionPlanJsonRepresentation) {
      std::istringstream in(std::string(static_cast<const char*>(values), count));
      node.nodes[Name::kExecutionPlanEngineConfig] = {Parse(in)};
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (Type(type) == Type::kBackendDescriptor) {
        node.nodes[Name(name)].push_back(Final(static_cast<void* const*>(values)[i])->node);
      } else {
        const size_t width = Width(Type(type));
        std::memcpy(&node.numbers[Name(name)].emplace_back(),
                    static_cast<const char*>(values) + i * width, width);
      }
    }
  });
}

int cudnnBackendFinalize(void* handle) {
  return Guard(__func__, [&] {
    const auto descriptor = Find<Descriptor>(handle);
    const Node& node = descriptor->node;
    HLOX_REQUIRE(node.kind != Kind::kExecutionPlan || node.Has(Name::kExecutionPlanHandle));
    descriptor->is_final = true;
  });
}

int cudnnBackendGetAttribute(void* handle, int name, int type, int64_t most, int64_t* count,
                             void* values) {
  return Guard(__func__, [&] {
    const Node& node = Final(handle)->node;
    if (Type(type) == Type::kBackendDescriptor) {
      const auto found = node.kind == Kind::kEngineheur ? Configurations(node) : std::vector{node};
      *count = found.size();
      for (int64_t i = 0; i < std::min(most, *count); ++i) {
        const auto given = Find<Descriptor>(static_cast<void**>(values)[i]);
        given->node = found[i];
        given->is_final = true;
      }
      return;
    }
    const std::vector<int64_t> answer = Answer(node, Name(name));
    const size_t width = Width(Type(type));
    *count = answer.size();
    for (int64_t i = 0; i < std::min(most, *count); ++i) {
      std::memcpy(static_cast<char*>(values) + i * width, &answer[i], width);
    }
  });
}

int cudnnBackendExecute(cudnnContext* handle, void* plan, void* variant_pack) {
  return Guard(__func__, [&] {
    const Node &configuration = Final(plan)->node[Name::kExecutionPlanEngineConfig],
               &pack = Final(variant_pack)->node;
    const Node graph = configuration[Name::kEngineheurOperationGraph];
    const int engine = configuration.Integer(Name::kEnginecfgEngine);
    HLOX_REQUIRE(engine != kWinograd);
    const Arguments arguments = Bind(graph, pack);
    void* const workspace = reinterpret_cast<void*>(pack.Integer(Name::kVariantPackWorkspace));
    FindOwn<Handle>(handle)->Enqueue("a graph of cuDNN's", [=](Task& task) {
      if (engine == kPlain) machine().pretended_seconds += 100;
      Scribble(task, workspace, kWorkspaceBytes);
      Evaluate(graph, arguments, engine == kTensorCores, task);
    });
  });
}

}  // namespace xla::gpu::simulator
