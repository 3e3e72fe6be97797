#ifndef HLOX_XLA_SERVICE_HLO_MODULE_H_
#define HLOX_XLA_SERVICE_HLO_MODULE_H_

#include <string>
#include <utility>

namespace xla {

// A program as C++ sees it. Only the compiler looks inside.
class HloModule {
 public:
  HloModule(std::string name, std::string serialized_proto)
      : name_(std::move(name)), serialized_proto_(std::move(serialized_proto)) {}

  const std::string& name() const { return name_; }
  const std::string& serialized_proto() const { return serialized_proto_; }  // An HloModuleProto.

 private:
  std::string name_;
  std::string serialized_proto_;
};

}  // namespace xla

#endif  // HLOX_XLA_SERVICE_HLO_MODULE_H_
