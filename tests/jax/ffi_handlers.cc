// Handlers for the tests. ffi_library.py compiles them against the installed jaxlib's headers.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;
using Integers = ffi::Buffer<ffi::S32>;

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    scale,
    [](Floats x, float by, ffi::Result<Floats> y) {
      if (by < 0) return ffi::Error::InvalidArgument("a negative scale");
      if (by == 0) throw std::domain_error("a scale of zero");
      for (size_t i = 0; i < x.element_count(); ++i) y->typed_data()[i] = by * x.typed_data()[i];
      return ffi::Error::Success();
    },
    ffi::Ffi::Bind().Arg<Floats>().Attr<float>("by").Ret<Floats>());

// Adds to each element its place in memory. It reads the result, which must be the operand.
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    add_places,
    [](Floats x, ffi::Result<Floats> y) {
      if (x.typed_data() != y->typed_data()) return ffi::Error::Internal("not in place");
      for (size_t i = 0; i < x.element_count(); ++i) y->typed_data()[i] += i;
      return ffi::Error::Success();
    },
    ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());

static ffi::Error Describe(ffi::RemainingArgs operands, ffi::Dictionary all,
                           ffi::Result<ffi::Buffer<ffi::U8>> out) {
  std::ostringstream text;
  for (size_t i = 0; i < operands.size(); ++i) {
    const ffi::AnyBuffer operand = *operands.get<ffi::AnyBuffer>(i);
    text << static_cast<int>(operand.element_type()) << "/" << operand.dimensions().size() << " ";
  }
  const auto numbers = *all.get<ffi::Span<const int32_t>>("numbers");
  text << *all.get<std::string_view>("name") << " " << *all.get<double>("x") << " "
       << *all.get<ffi::Dictionary>("inner")->get<uint64_t>("big") << " " << numbers.size() << ":"
       << numbers.back() << " " << all.get<ffi::Span<const float>>("none")->size();
  std::fill_n(out->typed_data(), out->element_count(), 0);
  text.str().copy(reinterpret_cast<char*>(out->typed_data()), out->element_count());
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(describe, Describe,
                              ffi::Ffi::Bind().RemainingArgs().Attrs().Ret<ffi::Buffer<ffi::U8>>());

extern "C" {
int live_counters = 0;
}

struct Counter {
  static ffi::TypeId id;
  explicit Counter(int32_t next) : next(next) { ++live_counters; }
  ~Counter() { --live_counters; }
  int32_t next;
};
ffi::TypeId Counter::id = {};

extern "C" void* counter_id() { return &Counter::id; }
extern "C" void* counter_info() {
  static auto info = ffi::MakeTypeInfo<Counter>();
  return &info;
}

static ffi::ErrorOr<std::unique_ptr<Counter>> MakeCounter(int32_t first) {
  return std::make_unique<Counter>(first);
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(make_counter, MakeCounter,
                              ffi::Ffi::BindInstantiate().Attr<int32_t>("first"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    count,
    [](Counter* counter, int32_t, ffi::Result<Integers> out) {
      *out->typed_data() = counter->next++;
      return ffi::Error::Success();
    },
    ffi::Ffi::Bind().Ctx<ffi::State<Counter>>().Attr<int32_t>("first").Ret<Integers>());

// A task for each element. It returns before they end, and fails later if one is negative.
static ffi::Future Square(ffi::ThreadPool pool, Integers x, ffi::Result<Integers> y) {
  ffi::CountDownPromise done(x.element_count());
  ffi::Future future(done);
  for (size_t i = 0; i < x.element_count(); ++i) {
    pool.Schedule([done, in = x.typed_data() + i, out = y->typed_data() + i]() mutable {
      *out = *in * *in;
      done.CountDown(*in < 0 ? ffi::Error::Internal("a negative element") : ffi::Error::Success());
    });
  }
  return future;
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    square, Square, ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().Arg<Integers>().Ret<Integers>());

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    whereabouts,
    [](int32_t device, ffi::RunId run, ffi::ScratchAllocator scratch, ffi::Result<Integers> out) {
      auto* numbers = static_cast<int32_t*>(*scratch.Allocate(2 * sizeof(int32_t), 64));
      numbers[0] = device;
      numbers[1] = run.run_id;
      std::copy_n(numbers, 2, out->typed_data());
      return ffi::Error::Success();
    },
    ffi::Ffi::Bind()
        .Ctx<ffi::DeviceOrdinal>()
        .Ctx<ffi::RunId>()
        .Ctx<ffi::ScratchAllocator>()
        .Ret<Integers>());

// For a GPU. `copy` is the address of a function that puts a copy on the stream.
static ffi::Error SwapHalves(void* stream, ffi::ScratchAllocator scratch, Floats, uint64_t copy,
                             ffi::Result<Floats> x) {
  const auto enqueue = reinterpret_cast<void (*)(void*, void*, size_t, void*)>(copy);
  const size_t half = x->size_bytes() / 2;
  char* const first = static_cast<char*>(x->untyped_data());
  void* const spare = *scratch.Allocate(half);
  enqueue(spare, first, half, stream);
  enqueue(first, first + half, half, stream);
  enqueue(first + half, spare, half, stream);
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(swap_halves, SwapHalves,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<void*>>()
                                  .Ctx<ffi::ScratchAllocator>()
                                  .Arg<Floats>()
                                  .Attr<uint64_t>("copy")
                                  .Ret<Floats>());
