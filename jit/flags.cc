#include "jit/flags.h"

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace jit {
namespace {

using Names = std::vector<std::string>;

struct Flag {
  absl::string_view name;
  std::variant<bool Flags::*, int64_t Flags::*, std::string Flags::*, Names Flags::*> field;
  int64_t least = 0;
  int64_t most = INT64_MAX;
};

constexpr Flag kFlags[] = {
    {"auto_jit", &Flags::auto_jit, -1, 2},
    {"cpu_global_jit", &Flags::cpu_global_jit},
    {"min_cluster_size", &Flags::min_cluster_size},
    {"max_cluster_size", &Flags::max_cluster_size, 1},
    {"ops_to_cluster", &Flags::ops_to_cluster},
    {"cluster_exclude_ops", &Flags::cluster_exclude_ops},
    {"clustering_fuel", &Flags::clustering_fuel},
    {"clustering_debug", &Flags::clustering_debug},
    {"enable_lazy_compilation", &Flags::enable_lazy_compilation},
    {"async_compilation", &Flags::async_compilation},
    {"always_defer_compilation", &Flags::always_defer_compilation},
    {"max_hot_sizes", &Flags::max_hot_sizes},
    {"persistent_cache_directory", &Flags::persistent_cache_directory},
    {"cache_max_entries", &Flags::cache_max_entries, 1},
    {"cache_max_bytes", &Flags::cache_max_bytes, 1},
    {"check_cluster_input_numerics", &Flags::check_cluster_input_numerics},
    {"check_cluster_output_numerics", &Flags::check_cluster_output_numerics},
};

absl::Status Error(absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat("TF_XLA_FLAGS: ", problem));
}

// Splits at any of `separators` outside quotes, and drops the quotes and the empty pieces.
Names Split(absl::string_view text, absl::string_view separators) {
  Names pieces(1);
  char quote = 0;
  for (char c : text) {
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? 0 : c;
    } else if (quote != 0 || separators.find(c) == separators.npos) {
      pieces.back() += c;
    } else if (!pieces.back().empty()) {
      pieces.emplace_back();
    }
  }
  if (pieces.back().empty()) pieces.pop_back();
  return pieces;
}

absl::Status Set(const Flag& flag, std::optional<absl::string_view> value, Flags& flags) {
  const auto bad = [&](absl::string_view expected) {
    return Error(absl::StrCat("--tf_xla_", flag.name, " takes ", expected, ", but got \"",
                              value.value_or(""), "\""));
  };
  if (auto* field = std::get_if<bool Flags::*>(&flag.field)) {
    if (!absl::SimpleAtob(value.value_or("true"), &(flags.**field))) return bad("true or false");
  } else if (auto* field = std::get_if<int64_t Flags::*>(&flag.field)) {
    int64_t& number = flags.**field;
    if (!absl::SimpleAtoi(value.value_or(""), &number) || number < flag.least ||
        number > flag.most) {
      return bad(absl::StrCat("an integer from ", flag.least,
                              flag.most == INT64_MAX ? " up" : absl::StrCat(" to ", flag.most)));
    }
  } else if (!value) {
    return bad("a value");
  } else if (auto* field = std::get_if<std::string Flags::*>(&flag.field)) {
    flags.** field = std::string(*value);
  } else {
    flags.*std::get<Names Flags::*>(flag.field) = Split(*value, ", ");
  }
  return absl::OkStatus();
}

absl::Status Apply(absl::string_view word, Flags& flags) {
  const size_t equals = word.find('=');
  std::optional<absl::string_view> value;
  if (equals != word.npos) value = word.substr(equals + 1);
  if (absl::string_view name = word.substr(0, equals); absl::ConsumePrefix(&name, "--tf_xla_")) {
    for (const Flag& flag : kFlags) {
      if (flag.name == name) return Set(flag, value, flags);
    }
  }
  std::string known;
  for (const Flag& flag : kFlags) absl::StrAppend(&known, " ", flag.name);
  return Error(absl::StrCat("unknown flag ", word.substr(0, equals),
                            "; each is --tf_xla_ and one of:", known));
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(absl::string_view text) {
  Flags flags;
  for (const std::string& word : Split(text, " \t\r\n")) {
    HLOX_RETURN_IF_ERROR(Apply(word, flags));
  }
  return flags;
}

absl::StatusOr<Flags> FlagsFromEnvironment() {
  const char* variable = std::getenv("TF_XLA_FLAGS");
  const std::string text(absl::StripAsciiWhitespace(variable == nullptr ? "" : variable));
  if (text.empty() || text[0] == '-') return ParseFlags(text);
  std::FILE* file = std::fopen(text.c_str(), "r");
  if (file == nullptr) return Error(absl::StrCat(text, " is neither a flag nor a readable file"));
  std::string contents(1 << 16, '\0');
  contents.resize(std::fread(contents.data(), 1, contents.size(), file));
  std::fclose(file);
  return ParseFlags(contents);
}

}  // namespace jit
