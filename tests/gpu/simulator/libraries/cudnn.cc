// cuDNN's forward convolution, of dense tensors with their features second.

#include "tests/gpu/simulator/libraries/library.h"

namespace xla::gpu::simulator {
namespace {

constexpr size_t kWorkspaceBytes = 1000;

struct Handle : Streamed {};

struct Array : Object {
  void Set(int cudnn_type, int rank, const int* sizes) {
    HLOX_REQUIRE((cudnn_type == kCudnnF32 || cudnn_type == kCudnnF64) && (rank == 4 || rank == 5));
    type = cudnn_type == kCudnnF64 ? kCudaF64 : kCudaF32;
    dimensions.assign(sizes, sizes + rank);
  }

  // Of what one index of the first `axes` dimensions covers.
  int64_t Size(size_t axes = 0) const {
    return axes == dimensions.size() ? 1 : dimensions[axes] * Size(axes + 1);
  }

  int type = -1;
  std::vector<int> dimensions;
};
struct Tensor : Array {};
struct Filter : Array {};

struct Window : Object {
  std::vector<int> padding, strides, dilations;
  int groups = 1, math = 0;
};

struct Convolution {
  Convolution(const void* input, const void* filter, const void* description, const void* output)
      : x(*Find<Tensor>(input)),
        w(*Find<Filter>(filter)),
        y(*Find<Tensor>(output)),
        window(*Find<Window>(description)) {
    const auto &in = x.dimensions, &kernel = w.dimensions, &out = y.dimensions;
    const size_t rank = window.padding.size() + 2;
    HLOX_REQUIRE(in.size() == rank && kernel.size() == rank && out.size() == rank);
    HLOX_REQUIRE(x.type == w.type && x.type == y.type && window.math == kCudnnFmaMath);
    HLOX_REQUIRE(in[0] == out[0] && in[1] == kernel[1] * window.groups && out[1] == kernel[0]);
    HLOX_REQUIRE(kernel[0] % window.groups == 0);
    for (size_t i = 0; i + 2 < rank; ++i) {
      const int room =
          in[i + 2] + 2 * window.padding[i] - (kernel[i + 2] - 1) * window.dilations[i];
      HLOX_REQUIRE(room > 0 && out[i + 2] == 1 + (room - 1) / window.strides[i]);
    }
  }

  // Where in a plane of the input a tap falls, or -1 in the padding.
  int64_t Source(int64_t position, int64_t tap) const {
    int64_t source = 0;
    for (size_t i = window.padding.size(); i-- > 0;) {
      const int64_t at = position / y.Size(i + 3) % y.dimensions[i + 2] * window.strides[i] +
                         tap / w.Size(i + 3) % w.dimensions[i + 2] * window.dilations[i] -
                         window.padding[i];
      if (at < 0 || at >= x.dimensions[i + 2]) return -1;
      source += at * x.Size(i + 3);
    }
    return source;
  }

  Numbers Run(const Numbers& input, const Numbers& kernel) const {
    const int64_t plane = x.Size(2), taps = w.Size(2), positions = y.Size(2);
    const int64_t features = y.dimensions[1], depth = w.dimensions[1];
    Numbers output(y.Size());
    for (int64_t step = 0; step < positions * taps; ++step) {
      const int64_t position = step / taps, tap = step % taps, source = Source(position, tap);
      for (int64_t line = 0; source >= 0 && line < y.dimensions[0] * features; ++line) {
        const int64_t feature = line % features, group = feature / (features / window.groups);
        const int64_t first = line / features * x.dimensions[1] + group * depth;
        for (int64_t c = 0; c < depth; ++c) {
          output[line * positions + position] +=
              input[(first + c) * plane + source] * kernel[(feature * depth + c) * taps + tap];
        }
      }
    }
    return output;
  }

  Array x, w, y;
  Window window;
};

}  // namespace

int cudnnCreate(cudnnContext** handle) { return Create<Handle>(__func__, handle); }
int cudnnDestroy(cudnnContext* handle) { return Destroy<Handle>(__func__, handle); }
int cudnnSetStream(cudnnContext* handle, CUstream stream) {
  return SetStream<Handle>(__func__, handle, stream);
}

int cudnnCreateTensorDescriptor(cudnnTensorStruct** x) { return Create<Tensor>(__func__, x); }
int cudnnDestroyTensorDescriptor(cudnnTensorStruct* x) { return Destroy<Tensor>(__func__, x); }
int cudnnCreateFilterDescriptor(cudnnFilterStruct** w) { return Create<Filter>(__func__, w); }
int cudnnDestroyFilterDescriptor(cudnnFilterStruct* w) { return Destroy<Filter>(__func__, w); }
int cudnnCreateConvolutionDescriptor(cudnnConvolutionStruct** window) {
  return Create<Window>(__func__, window);
}
int cudnnDestroyConvolutionDescriptor(cudnnConvolutionStruct* window) {
  return Destroy<Window>(__func__, window);
}

int cudnnSetTensorNdDescriptor(cudnnTensorStruct* x, int type, int rank, const int* dimensions,
                               const int* strides) {
  return Guard(__func__, [&] {
    Find<Tensor>(x)->Set(type, rank, dimensions);
    for (int i = 0; i < rank; ++i) HLOX_REQUIRE(strides[i] == Find<Tensor>(x)->Size(i + 1));
  });
}

int cudnnSetFilterNdDescriptor(cudnnFilterStruct* w, int type, int format, int rank,
                               const int* dimensions) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(format == kCudnnFeaturesSecond);
    Find<Filter>(w)->Set(type, rank, dimensions);
  });
}

int cudnnSetConvolutionNdDescriptor(cudnnConvolutionStruct* handle, int rank, const int* padding,
                                    const int* strides, const int* dilations, int mode, int) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(mode == kCudnnCrossCorrelation);
    for (int i = 0; i < rank; ++i)
      HLOX_REQUIRE(padding[i] >= 0 && strides[i] > 0 && dilations[i] > 0);
    const auto window = Find<Window>(handle);
    window->padding.assign(padding, padding + rank);
    window->strides.assign(strides, strides + rank);
    window->dilations.assign(dilations, dilations + rank);
  });
}

int cudnnSetConvolutionGroupCount(cudnnConvolutionStruct* window, int groups) {
  return Guard(__func__, [&] { Find<Window>(window)->groups = groups; });
}

int cudnnSetConvolutionMathType(cudnnConvolutionStruct* window, int math) {
  return Guard(__func__, [&] { Find<Window>(window)->math = math; });
}

// So that both are tried, the algorithm with a workspace is refused for dilated windows.
int cudnnGetConvolutionForwardWorkspaceSize(cudnnContext* handle, cudnnTensorStruct* x,
                                            cudnnFilterStruct* w, cudnnConvolutionStruct* window,
                                            cudnnTensorStruct* y, int algorithm, size_t* bytes) {
  constexpr int kNotSupported = 3000;
  bool is_dilated = false;
  const int status = Guard(__func__, [&] {
    FindOwn<Handle>(handle);
    HLOX_REQUIRE(algorithm == kCudnnPrecomputedGemm);
    const Convolution convolution(x, w, window, y);
    for (int dilation : convolution.window.dilations) is_dilated |= dilation > 1;
    *bytes = kWorkspaceBytes;
  });
  return is_dilated ? kNotSupported : status;
}

int cudnnConvolutionForward(cudnnContext* handle, const void* alpha, cudnnTensorStruct* input,
                            const void* x, cudnnFilterStruct* filter, const void* w,
                            cudnnConvolutionStruct* window, int algorithm, void* workspace,
                            size_t bytes, const void* beta, cudnnTensorStruct* output, void* y) {
  return Guard(__func__, [&] {
    const Convolution c(input, filter, window, output);
    const int type = c.x.type;
    HLOX_REQUIRE(HostScalar(alpha, type) == 1 && HostScalar(beta, type) == 0);
    HLOX_REQUIRE(algorithm == kCudnnImplicitGemm || bytes >= kWorkspaceBytes);
    FindOwn<Handle>(handle)->Enqueue("a convolution", [=](Task& task) {
      Scribble(task, workspace, bytes);
      const Numbers kernel = Floats{w, type}.Read(task, c.w.Size());
      Floats{y, type}.Write(task, c.Run(Floats{x, type}.Read(task, c.x.Size()), kernel));
    });
  });
}

}  // namespace xla::gpu::simulator
