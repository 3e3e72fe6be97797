#include "xla/kernels/dense/weights.h"

#include <functional>

#include "xla/kernels/instruction_sets.h"
#include "xla/kernels/keeper.h"
#include "xla/kernels/parallel_ranges.h"
#include "xla/kernels/run_state.h"

namespace xla::dense {

Word ChooseWord([[maybe_unused]] const InstructionSet& instruction_set, const Product& product) {
  const bool is_integer = product.c.type == Type::kS32;
#if defined(__x86_64__)
  const int bytes = instruction_set.vector_bytes;
  if (is_integer) {
    // A cap of AVX2 on a wider processor stands for one that has nothing more.
    const bool is_narrow = bytes == 32 && !__builtin_cpu_supports("avx512f");
    const bool has_quads = bytes == 64 ? __builtin_cpu_supports("avx512vnni")
                                       : is_narrow && __builtin_cpu_supports("avxvnni");
    if (has_quads) return product.a_values == Type::kS8 ? Word::kSignedQuad : Word::kUnsignedQuad;
  } else if (product.a_values == Type::kBF16 && product.b_values == Type::kBF16) {
    if (bytes == 64 && Bf16PairsAreFaster()) return Word::kBF16Pair;
  }
#endif
  return is_integer ? Word::kShortPair : Word::kFloat;
}

KeptB FindKeptB(const InstructionSet& instruction_set, RunContext* context, const Product& product,
                Word word, const void* b) {
  Keeper* const keeper = context->state->keeper;
  const Axes& batch = product.batch();
  if (keeper == nullptr || product.weights.depth == 0 || batch.each().size() > 1) return {};
  const int64_t size = ElementBytes(product.c.type), lanes = instruction_set.vector_bytes / size;
  KeptB kept;
  kept.width = std::min(instruction_set.tile_vectors * lanes, RoundUp(product.columns.size, lanes));
  kept.panels = CeilDiv(product.columns.size, kept.width);
  kept.words = CeilDiv(product.weights.depth, ElementsIn(word));
  const int64_t panels = batch.size * kept.panels, panel_bytes = kept.words * kept.width * size;
  const auto fill = [&](void* data) {
    kept.data = data;
    const Kernels& kernels = size == 8 ? instruction_set.f64 : instruction_set.f32;
    ParallelRanges(context, panels, panel_bytes / 4, [&](int64_t begin, int64_t end) {
      kernels.keep_b(product, word, b, kept, {begin, end});
    });
  };
  const Keeper::Key key = {static_cast<int64_t>(word),
                           static_cast<int64_t>(product.a_values),
                           static_cast<int64_t>(product.b.type),
                           kept.width,
                           product.weights.depth,
                           product.weights.step,
                           product.columns.size,
                           product.columns.b,
                           batch.size,
                           batch.each()[0].b};
  kept.data = keeper->Find(b, key, panels * panel_bytes, std::cref(fill));
  return kept;
}

WeightTermsLayout FindWeightTerms(const InstructionSet& instruction_set, RunContext* context,
                                  const Winograd& winograd, const float* b, void* scratch) {
  constexpr int64_t kNoWord = -1;  // Tells the key from those of packed weights.
  const int64_t lanes = instruction_set.vector_bytes / sizeof(float);
  WeightTermsLayout terms;
  terms.width = std::min(instruction_set.tile_vectors * lanes, RoundUp(winograd.outputs, lanes));
  terms.panels = CeilDiv(winograd.outputs, terms.width);
  terms.depth = winograd.inputs.size;
  const int64_t features = terms.panels * terms.depth;
  const int64_t feature_bytes = kTerms * kTerms * terms.width * sizeof(float);
  const auto fill = [&](void* data) {
    terms.data = static_cast<float*>(data);
    ParallelRanges(context, features, feature_bytes / 8, [&](int64_t begin, int64_t end) {
      instruction_set.winograd_weights(winograd, b, terms, {begin, end});
    });
  };
  const Keeper::Key key = {kNoWord,           terms.width,     terms.depth,      winograd.outputs,
                           winograd.inputs.b, winograd.down.b, winograd.across.b};
  Keeper* const keeper = winograd.b.buffer <= Buffer::kRhs ? context->state->keeper : nullptr;
  const void* kept =
      keeper ? keeper->Find(b, key, features * feature_bytes, std::cref(fill)) : nullptr;
  if (kept == nullptr) {
    fill(scratch);
  } else {
    terms.data = static_cast<float*>(const_cast<void*>(kept));
  }
  return terms;
}

}  // namespace xla::dense
