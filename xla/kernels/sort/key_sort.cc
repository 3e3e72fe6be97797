#include "xla/kernels/sort/key_sort.h"

#include <algorithm>
#include <cstring>

namespace xla::sort {

void KeySort::Sort(const Team& team, const Rows& rows, int key) const {
  const Column column = get_(columns_, key);
  const int64_t elements = rows.count * rows.length;
  const int room = kWordBits - index_bits_, width = 8 * column.key->bytes;
  int64_t least = static_cast<int64_t>(~Word{0} << (width - 1));
  int shift = 0;
  if (width > room) {
    const RankRange range = Measure(team, rows, column);
    const Word spread = static_cast<Word>(range.greatest) - range.least;
    least = range.least;
    shift = std::max(0, 64 - __builtin_clzll(spread | 1) - room);
  }
  const int shares = team.Shares(elements);
  team.Split(elements, shares, [&](int, int64_t begin, int64_t end) {
    kernels_.pack(column, Select(rows, begin, end), least, shift, rows.words + begin);
  });

  // A run of ties may cross the end of the needed places, so then all of them must be sorted.
  const int next_key = shift > 0 ? key : key + 1;
  const bool has_ties = next_key < keys_;
  const int64_t needed = has_ties ? rows.length : rows.needed;
  if (shares > 1 && rows.count == 1) {
    SortLongRow(team, rows.words, rows.spare, rows.length, needed);
    if (has_ties) BreakTiesOfLongRow(team, rows, next_key);
    return;
  }
  kernels_.sort(rows.words, rows.spare, rows.count, rows.length, needed);
  for (int64_t start = 0; has_ties && start < elements; start += rows.length) {
    BreakTies(rows.words + start, rows.spare, rows.length, rows.needed, next_key);
  }
}

Selection KeySort::Select(const Rows& rows, int64_t begin, int64_t end) const {
  return {rows.holds_indices ? rows.words + begin : nullptr, begin, end - begin, index_bits_};
}

RankRange KeySort::Measure(const Team& team, const Rows& rows, const Column& column) const {
  const int64_t elements = rows.count * rows.length;
  const int shares = team.Shares(elements);
  RankRange ranges[Team::kMostShares];
  team.Split(elements, shares, [&](int share, int64_t begin, int64_t end) {
    ranges[share] = kernels_.measure(column, Select(rows, begin, end));
  });
  RankRange all = {INT64_MAX, INT64_MIN};
  for (int i = 0; i < shares; ++i) {
    all = {std::min(all.least, ranges[i].least), std::max(all.greatest, ranges[i].greatest)};
  }
  return all;
}

// Each round partitions every part at once, until there is a part for each share.
void KeySort::SortLongRow(const Team& team, Word* words, Word* spare, int64_t length,
                          int64_t needed) const {
  int64_t bounds[Team::kMostShares + 1];
  int parts = 4;  // An even number of rounds leaves the words where they started.
  while (parts < team.Shares(length)) parts *= 4;
  bounds[0] = 0;
  bounds[parts] = length;
  for (int step = parts; step > 1; step /= 2) {
    team.ForEach(parts / step, [&](int64_t part) {
      const int64_t begin = bounds[part * step], count = bounds[(part + 1) * step] - begin;
      int64_t lows = count;
      if (count >= kLeastToPartition) {
        lows = kernels_.partition(words + begin, count, spare + begin);
      } else {
        std::memcpy(spare + begin, words + begin, count * sizeof(Word));
      }
      bounds[part * step + step / 2] = begin + lows;
    });
    std::swap(words, spare);
  }
  team.ForEach(parts, [&](int64_t part) {
    const int64_t begin = bounds[part], count = bounds[part + 1] - begin;
    if (count > 0 && begin < needed) {
      kernels_.sort(words + begin, spare + begin, 1, count, needed - begin);
    }
  });
}

void KeySort::BreakTies(Word* words, Word* spare, int64_t length, int64_t needed, int key) const {
  const Word apart = Word{1} << index_bits_;
  for (int64_t begin = 0, end; begin < needed; begin = end) {
    for (end = begin + 1; end < length && (words[begin] ^ words[end]) < apart;) ++end;
    if (end - begin > 1) {
      const int64_t count = end - begin;
      Sort(Team(), {words + begin, spare, 1, count, std::min(count, needed - begin), true}, key);
    }
  }
}

void KeySort::BreakTiesOfLongRow(const Team& team, const Rows& row, int key) const {
  // Each share starts where a run does.
  const int shares = team.Shares(row.length);
  int64_t bounds[Team::kMostShares + 1];
  for (int i = 0; i < shares; ++i) {
    const Word run = row.words[i * row.length / shares] >> index_bits_ << index_bits_;
    bounds[i] = std::lower_bound(row.words, row.words + row.length, run) - row.words;
  }
  bounds[shares] = row.length;
  team.ForEach(shares, [&](int64_t i) {
    const int64_t begin = bounds[i], count = bounds[i + 1] - begin;
    BreakTies(row.words + begin, row.spare + begin, count, std::min(count, row.needed - begin),
              key);
  });
}

}  // namespace xla::sort
