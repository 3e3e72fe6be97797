// How an outer product takes its operands: in which words, and whether B is packed already.

#ifndef HLOX_XLA_KERNELS_DENSE_WEIGHTS_H_
#define HLOX_XLA_KERNELS_DENSE_WEIGHTS_H_

#include "xla/kernels/abi.h"
#include "xla/kernels/dense/kernels.h"

namespace xla::dense {

// The fastest that this processor has for the product's values.
Word ChooseWord(const InstructionSet& instruction_set, const Product& product);

// The packed form of B that the run's Keeper has, or takes now. Its data is null if there is none.
KeptB FindKeptB(const InstructionSet& instruction_set, RunContext* context, const Product& product,
                Word word, const void* b);

// The transformed weights that the run's Keeper has, or else new ones in `scratch`.
WeightTermsLayout FindWeightTerms(const InstructionSet& instruction_set, RunContext* context,
                                  const Winograd& winograd, const float* b, void* scratch);

}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_WEIGHTS_H_
