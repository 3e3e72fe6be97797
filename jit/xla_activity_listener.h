// Tells whoever is interested what was clustered and compiled. The structs mirror the messages of
// TensorFlow's xla_activity.proto.

#ifndef HLOX_JIT_XLA_ACTIVITY_LISTENER_H_
#define HLOX_JIT_XLA_ACTIVITY_LISTENER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace jit {

using OpHistogram = std::map<std::string, int>;

struct XlaAutoClusteringSummary {
  struct Cluster {
    std::string name;
    int size = 0;
    OpHistogram op_histogram;
  };

  int unclustered_node_count = 0;
  int clustered_node_count = 0;
  std::vector<Cluster> clusters;
  OpHistogram unclustered_op_histogram;
};

struct XlaAutoClusteringActivity {
  int global_jit_level = 0;  // -1 is off.
  bool cpu_global_jit_enabled = false;
  XlaAutoClusteringSummary summary;
};

struct XlaJitCompilationActivity {
  std::string cluster_name;
  int compile_count = 0;
  int64_t compile_time_us = 0;
  int64_t cumulative_compile_time_us = 0;
  bool used_persistent_cache = false;
  std::string symbolic_sizes = {};  // hlox's own, in words. Empty if none was to vary.
};

struct XlaOptimizationRemark {
  enum Warning { kUnimplementedOperation = 3, kMegamorphicFunction = 5 };

  Warning warning;
  std::string debug_information;
};

// Any thread may call a listener, under no lock.
class XlaActivityListener {
 public:
  virtual ~XlaActivityListener() = default;

  virtual void Listen(const XlaAutoClusteringActivity& activity) = 0;
  virtual void Listen(const XlaJitCompilationActivity& activity) = 0;
  virtual void Listen(const XlaOptimizationRemark& remark) = 0;
};

void RegisterXlaActivityListener(std::shared_ptr<XlaActivityListener> listener);
void UnregisterXlaActivityListener(const XlaActivityListener* listener);
std::vector<std::shared_ptr<XlaActivityListener>> XlaActivityListeners();

template <typename Activity>
void BroadcastXlaActivity(const Activity& activity) {
  for (const auto& listener : XlaActivityListeners()) listener->Listen(activity);
}

}  // namespace jit

#endif  // HLOX_JIT_XLA_ACTIVITY_LISTENER_H_
