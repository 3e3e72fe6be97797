// Top-k. A row that is much longer than k streams past a limit: an estimate at first, and then
// the k-th best rank so far. Other rows are sorted, as far as their k-th place.

#include <algorithm>
#include <cstdlib>

#include "xla/kernels/sort/blocks.h"
#include "xla/kernels/sort/key_sort.h"
#include "xla/kernels/sort/sort.h"

namespace xla::sort {
namespace {

class Selector {
 public:
  Selector(const Kernels& kernels, const TopKPlan& plan, void* const* buffers)
      : kernels_(kernels), plan_(plan), length_(plan.blocking.length), buffers_(buffers) {}

  void SortBlock(const Team& team, char* slot, int64_t first_row, int64_t rows) const {
    Word* const words = reinterpret_cast<Word*>(slot);
    const int64_t count = rows * length_;
    const auto column = [&](int) { return Row(first_row); };
    KeySort(kernels_, 1, column, IndexBits(count))
        .SortRows(team, words, words + count, rows, length_, plan_.k);
    Write(words, IndexBits(count), first_row, rows);
  }

  void StreamRow(char* slot, int64_t row) const {
    Write(Stream(slot, row, 0, length_), IndexBits(length_), row, 1);
  }

  // The best of each segment are collected behind the last slot.
  void StreamRowInSegments(const Team& team, int segments, char* scratch, int64_t row) const {
    const int64_t slot_bytes = plan_.blocking.slot_bytes, k = plan_.k;
    Word* const best = reinterpret_cast<Word*>(scratch + plan_.blocking.slots * slot_bytes);
    team.Split(length_, segments, [&](int segment, int64_t begin, int64_t end) {
      std::copy_n(Stream(scratch + segment * slot_bytes, row, begin, end), k, best + segment * k);
    });
    const auto column = [&](int) { return Row(row); };
    KeySort(kernels_, 1, column, IndexBits(length_))
        .SortIndices(best, best + segments * k, segments * k, k);
    Write(best, IndexBits(length_), row, 1);
  }

 private:
  Column Row(int64_t row) const {
    const char* const operand = static_cast<const char*>(buffers_[0]);
    return {&plan_.key, operand + row * length_ * plan_.key.bytes, /*flushes_subnormals=*/false};
  }

  // The words of the best k in [begin, end) of a row, in order.
  const Word* Stream(char* slot, int64_t row, int64_t begin, int64_t end) const {
    Word* const words = reinterpret_cast<Word*>(slot);
    Word* const spare = words + plan_.candidates + kFilterGroup;
    const Column elements = Row(row);
    const auto column = [&](int) { return elements; };
    const int index_bits = IndexBits(length_);
    const KeySort sort(kernels_, 1, column, index_bits);
    const int64_t sampled = std::min(end - begin, std::max<int64_t>(8192, 32 * plan_.groups));
    Limit limit = {kernels_.estimate(elements, begin, sampled, plan_.groups, plan_.k, words), true};
    for (int64_t count = 0;; count = plan_.k) {
      begin = kernels_.filter(elements, begin, end, limit, words, &count, plan_.candidates);
      sort.SortIndices(words, spare, count, plan_.k);
      if (begin == end) break;
      // From here on, an element that only equals the k-th comes later than k that are as good.
      limit = {kernels_.measure(elements, {words + plan_.k - 1, 0, 1, index_bits}).least, false};
    }
    return words;
  }

  // Writes the values and indices that the first k words of each row name.
  void Write(const Word* words, int index_bits, int64_t first_row, int64_t rows) const {
    WithElement(plan_.key.bytes, [&](auto element) {
      using T = decltype(element);
      const int64_t k = plan_.k, length = length_, end = rows * length;
      const T* const from = static_cast<const T*>(Row(first_row).elements);
      T* values = static_cast<T*>(buffers_[1]) + first_row * k;
      int32_t* indices = static_cast<int32_t*>(buffers_[2]) + first_row * k;
      const Word *const sorted = words, mask = (Word{1} << index_bits) - 1;
      for (int64_t start = 0; start < end; start += length) {
        for (int64_t place = start; place < start + k; ++place) {
          const int64_t index = sorted[place] & mask;
          *values++ = from[index];
          *indices++ = index - start;
        }
      }
    });
  }

  const Kernels& kernels_;
  const TopKPlan& plan_;
  const int64_t length_;
  void* const* const buffers_;
};

extern "C" RunStatus hlox_top_k(RunContext* context, void* const* buffers, const int64_t* settings,
                                PredicateFunction) {
  static const Kernels& kernels = ChooseKernels(std::getenv("HLOX_CPU"));
  TopK(kernels, context, buffers, settings);
  return kOk;
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_top_k", reinterpret_cast<void*>(&hlox_top_k));

}  // namespace

void TopK(const Kernels& kernels, RunContext* context, void* const* buffers,
          const int64_t* settings) {
  const TopKPlan& plan = records::As<TopKPlan>(settings);
  const Blocking& blocking = plan.blocking;
  if (blocking.rows == 0) return;
  const Selector selector(kernels, plan, buffers);
  char* const scratch = static_cast<char*>(buffers[3]);
  if (plan.candidates == 0) {
    return ForEachBlock(context, blocking, scratch,
                        [&](const Team& team, char* slot, int64_t first_row, int64_t rows) {
                          selector.SortBlock(team, slot, first_row, rows);
                        });
  }
  const Team team(context);
  if (const int segments = std::min<int64_t>(plan.segments, team.size());
      segments > blocking.rows) {
    for (int64_t row = 0; row < blocking.rows; ++row) {
      selector.StreamRowInSegments(team, segments, scratch, row);
    }
    return;
  }
  constexpr int kCheaperThanSorting = 8;
  const int64_t work = blocking.rows * blocking.length / kCheaperThanSorting;
  const int shares = std::min<int64_t>({blocking.slots, blocking.rows, team.Shares(work)});
  team.Split(blocking.rows, shares, [&](int share, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      selector.StreamRow(scratch + share * blocking.slot_bytes, row);
    }
  });
}

}  // namespace xla::sort
