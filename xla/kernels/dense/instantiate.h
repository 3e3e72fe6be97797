// Compiles the kernels for the including file's instruction set, whose vectors have
// HLOX_VECTOR_BYTES. All of them are in an unnamed namespace, so no two sets share any code.

#ifndef HLOX_XLA_KERNELS_DENSE_INSTANTIATE_H_
#define HLOX_XLA_KERNELS_DENSE_INSTANTIATE_H_

#include "xla/kernels/dense/copy.h"
#include "xla/kernels/dense/inner_product.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/outer_product.h"
#include "xla/kernels/dense/packing.h"
#include "xla/kernels/dense/stream_product.h"
#include "xla/kernels/dense/winograd.h"

namespace xla::dense {
namespace {

template <typename T>
constexpr Kernels kKernels = {OuterProduct<T>, InnerProduct<T>, StreamProduct<T>,
                              KeepB<T>,        CopyBlocks<T>,   SumElements<T>};

constexpr InstructionSet kInstantiated = {kKernels<float>,  kKernels<double>, HLOX_VECTOR_BYTES,
                                          kBestTileVectors, TransformWeights, WinogradPatches};

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_INSTANTIATE_H_
