// Shares a scatter among threads by giving each a run of the operand to own.
//
// An owner goes through the updates in order and applies those that land in its run. So every
// element meets its updates in the same order on any number of threads, whatever the indices are.
// xla/backends/cpu/scatter_emitter.py generates the two functions that are called here.

#ifndef HLOX_XLA_KERNELS_SCATTER_SCATTER_H_
#define HLOX_XLA_KERNELS_SCATTER_SCATTER_H_

#include <cstdint>

#include "xla/kernels/abi.h"

namespace xla::scatter {

// Where some updates land. An update's place is the offset in the operand at which its window
// starts, and updates with different places share no element.
struct Reach {
  int64_t least;
  int64_t most;    // -1 if all of them are dropped.
  int64_t sample;  // The place of any one, or -1 if that one is dropped.
};

// Finds the reach of the chunks of updates in [begin, end).
using SurveyFunction = void (*)(void* closure, int64_t begin, int64_t end, Reach* reach);

// Applies those updates of the chunks in [begin, end) whose places are in [low, high).
using ApplyFunction = void (*)(void* closure, int64_t begin, int64_t end, int64_t low,
                               int64_t high);

// Applies all updates to an operand of `size` elements, in at most `most_owners` runs.
extern "C" void hlox_scatter(RunContext* context, SurveyFunction survey, ApplyFunction apply,
                             void* closure, int64_t chunks, int64_t size, int64_t element_bytes,
                             int64_t most_owners);

}  // namespace xla::scatter

#endif  // HLOX_XLA_KERNELS_SCATTER_SCATTER_H_
