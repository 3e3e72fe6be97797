#include "xla/service/sized_executable.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "xla/kernels/abi.h"
#include "xla/service/probes.h"

namespace xla {
namespace {

class SizedExecutable final : public Executable {
 public:
  SizedExecutable(ProgramInfo info, std::shared_ptr<const Executable> general,
                  std::vector<int64_t> table)
      : Executable(std::move(info)), general_(std::move(general)), table_(std::move(table)) {}

  int32_t Run(void* context) const override {
    static_cast<RunContext*>(context)->sizes = table_.data();
    return general_->Run(context);
  }

  absl::StatusOr<std::shared_ptr<HloModule>> OptimizedModule() const override {
    return general_->OptimizedModule();
  }
  absl::StatusOr<std::string> Serialize() const override { return general_->Serialize(); }
  absl::StatusOr<std::string> Fingerprint() const override { return general_->Fingerprint(); }

 private:
  const std::shared_ptr<const Executable> general_;
  const std::vector<int64_t> table_;
};

absl::Status Refusal(const ProgramInfo& info, absl::Span<const int64_t> values, int fault) {
  std::string given;
  for (size_t i = 0; i < values.size(); ++i) {
    absl::StrAppend(&given, i > 0 ? ", " : "", info.sizes->symbols[i].name, " = ", values[i]);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(info.name, " cannot run with ", given, ": ", info.sizes->faults[fault]));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> WithSizes(std::shared_ptr<const Executable> executable,
                                                      absl::Span<const int64_t> values) {
  ProgramInfo info = executable->info();
  std::vector<int64_t> table(info.sizes->table_length);
  std::copy(values.begin(), values.end(), table.begin());
  if (const int fault = info.sizes->measure(table.data())) return Refusal(info, values, fault - 1);

  const int64_t* next = table.data() + values.size();
  info.temp_bytes = *next++;
  if (const int64_t cost = *next++; info.cost) info.cost = std::max<int64_t>(cost, 0);
  for (auto* shapes : {&info.parameters, &info.outputs}) {
    for (ArrayShape& shape : *shapes) {
      for (int64_t& dimension : shape.dimensions) dimension = *next++;
    }
  }
  if (info.probes != nullptr) info.probes = info.probes->WithSizes({values.begin(), values.end()});
  info.sizes = nullptr;
  return std::make_shared<SizedExecutable>(std::move(info), std::move(executable),
                                           std::move(table));
}

}  // namespace xla
