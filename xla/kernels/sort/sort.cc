// Sorts the indices of a block of rows, and then moves every operand by them.

#include "xla/kernels/sort/sort.h"

#include <cstdlib>
#include <iterator>
#include <vector>

#include "xla/kernels/sort/blocks.h"
#include "xla/kernels/sort/key_sort.h"
#include "xla/kernels/sort/merge_sort.h"

namespace xla::sort {
namespace {

// An array of pointers, which is on the heap only if it is long.
class Pointers {
 public:
  explicit Pointers(size_t count) : many_(count > std::size(few_) ? count : 0) {}
  const void** data() { return many_.empty() ? few_ : many_.data(); }

 private:
  const void* few_[16] = {};
  std::vector<const void*> many_;
};

class Block {
 public:
  Block(const Kernels& kernels, const SortPlan& plan, void* const* buffers, const Team& team,
        char* slot, int64_t first_row, int64_t rows)
      : kernels_(kernels),
        plan_(plan),
        buffers_(buffers),
        team_(team),
        slot_(slot),
        first_row_(first_row),
        rows_(rows),
        length_(plan.blocking.length),
        count_(rows * length_),
        index_bits_(IndexBits(count_)),
        words_(reinterpret_cast<Word*>(slot)),
        spare_(words_ + count_) {}

  void Sort(PredicateFunction predicate) const {
    for (int i = 0; i < plan_.operand_count && plan_.stride > 1; ++i) {
      Stage(plan_.operands()[i], buffers_[i], Input(i), /*inward=*/true);
    }
    if (KeysGiveTheOrder()) {
      const auto column = [this](int key) { return KeyColumn(key); };
      KeySort(kernels_, plan_.key_count, column, index_bits_)
          .SortRows(team_, words_, spare_, rows_, length_, length_);
    } else {
      SortByPredicate(predicate);
    }
    for (int i = 0; i < plan_.operand_count; ++i) Move(i);
  }

 private:
  // The block's rows of an operand, one after another.
  char* Input(int i) const {
    const Operand& operand = plan_.operands()[i];
    if (plan_.stride > 1) return slot_ + operand.staged_at;
    return static_cast<char*>(buffers_[i]) + first_row_ * length_ * operand.bytes;
  }

  Column KeyColumn(int i) const {
    const Key& key = plan_.keys()[i];
    return {&key, Input(key.operand), flushes_subnormals_};
  }

  bool KeysGiveTheOrder() const {
    for (int i = 0; i < plan_.key_count; ++i) {
      const Key& key = plan_.keys()[i];
      if (!key.rejects_nan) continue;
      const RankRange range = kernels_.measure(KeyColumn(i), {nullptr, 0, count_, index_bits_});
      const int64_t nan = key.negative_flip ^ key.flip;
      if (range.least == nan || range.greatest == nan) return false;
    }
    return plan_.key_count > 0;
  }

  void SortByPredicate(PredicateFunction predicate) const {
    const int count = plan_.operand_count;
    const Operand* const operands = plan_.operands().data();
    Pointers inputs(count);
    for (int i = 0; i < count; ++i) inputs.data()[i] = Input(i);
    const auto make_predicate = [&] {
      return [=, bases = inputs.data(), arguments = Pointers(2 * count)](Word first,
                                                                         Word second) mutable {
        const void** const pointers = arguments.data();
        for (int i = 0; i < count; ++i) {
          const char* const base = static_cast<const char*>(bases[i]);
          pointers[2 * i] = base + first * operands[i].bytes;
          pointers[2 * i + 1] = base + second * operands[i].bytes;
        }
        return predicate(pointers) != 0;
      };
    };
    for (int64_t start = 0; start < count_; start += length_) {
      MergeSort(team_, words_ + start, spare_, start, length_, make_predicate);
    }
  }

  // Writes an operand's result in the order of the words.
  void Move(int i) const {
    const Operand& operand = plan_.operands()[i];
    char* const result = static_cast<char*>(buffers_[plan_.operand_count + i]);
    char* const output = plan_.stride > 1 ? slot_ + plan_.result_staged_at
                                          : result + first_row_ * length_ * operand.bytes;
    WithElement(operand.bytes, [&](auto element) {
      team_.Split(count_, team_.Shares(count_), [&](int, int64_t begin, int64_t end) {
        const auto* const from = reinterpret_cast<const decltype(element)*>(Input(i));
        auto* const to = reinterpret_cast<decltype(element)*>(output);
        const Word *const words = words_, mask = (Word{1} << index_bits_) - 1;
#pragma GCC unroll 4
        for (int64_t place = begin; place < end; ++place) to[place] = from[words[place] & mask];
      });
    });
    if (plan_.stride > 1) Stage(operand, result, output, /*inward=*/false);
  }

  // Copies between the block's rows in a strided array and their contiguous form.
  void Stage(const Operand& operand, void* array, char* staged, bool inward) const {
    constexpr int64_t kTile = 16;  // Few enough places that their cache lines serve the next row.
    WithElement(operand.bytes, [&](auto element) {
      using T = decltype(element);
      team_.Split(length_, team_.Shares(count_), [&](int, int64_t begin, int64_t end) {
        const int64_t stride = plan_.stride, length = length_, rows = rows_;
        for (int64_t tile = begin; tile < end; tile += kTile) {
          const int64_t places = std::min(kTile, end - tile);
          int64_t column = first_row_ % stride;
          T* slab = static_cast<T*>(array) + (first_row_ - column) * length + tile * stride;
          T* row = reinterpret_cast<T*>(staged) + tile;
          for (int64_t r = 0; r < rows; ++r, ++column, row += length) {
            if (column == stride) column = 0, slab += length * stride;
            for (int64_t i = 0; inward && i < places; ++i) row[i] = slab[column + i * stride];
            for (int64_t i = 0; !inward && i < places; ++i) slab[column + i * stride] = row[i];
          }
        }
      });
    });
  }

  const Kernels& kernels_;
  const SortPlan& plan_;
  void* const* const buffers_;
  const Team& team_;
  char* const slot_;
  const int64_t first_row_, rows_, length_, count_;
  const int index_bits_;
  Word* const words_;
  Word* const spare_;
  const bool flushes_subnormals_ = FlushesSubnormals();
};

extern "C" RunStatus hlox_sort(RunContext* context, void* const* buffers, const int64_t* settings,
                               PredicateFunction predicate) {
  static const Kernels& kernels = ChooseKernels(std::getenv("HLOX_CPU"));
  Sort(kernels, context, buffers, settings, predicate);
  return kOk;
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_sort", reinterpret_cast<void*>(&hlox_sort));

}  // namespace

void Sort(const Kernels& kernels, RunContext* context, void* const* buffers,
          const int64_t* settings, PredicateFunction predicate) {
  const SortPlan& plan = records::As<SortPlan>(settings);
  if (plan.blocking.rows == 0) return;
  ForEachBlock(context, plan.blocking, buffers[2 * plan.operand_count],
               [&](const Team& team, char* slot, int64_t first_row, int64_t rows) {
                 Block(kernels, plan, buffers, team, slot, first_row, rows).Sort(predicate);
               });
}

}  // namespace xla::sort
