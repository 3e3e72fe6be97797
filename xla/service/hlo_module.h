#ifndef HLOX_XLA_SERVICE_HLO_MODULE_H_
#define HLOX_XLA_SERVICE_HLO_MODULE_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace xla {

// A program as C++ sees it. Only the compiler looks inside.
class HloModule {
 public:
  HloModule(std::string name, std::string serialized_proto)
      : name_(std::move(name)), serialized_proto_(std::move(serialized_proto)) {}

  // Copies nothing, so `code` must outlive it.
  static HloModule Borrowing(absl::string_view code) {
    HloModule module("", "");
    module.borrowed_ = code;
    return module;
  }

  const std::string& name() const { return name_; }
  // An HloModuleProto.
  absl::string_view serialized_proto() const { return borrowed_.value_or(serialized_proto_); }

 private:
  std::string name_;
  std::string serialized_proto_;
  std::optional<absl::string_view> borrowed_;
};

}  // namespace xla

#endif  // HLOX_XLA_SERVICE_HLO_MODULE_H_
