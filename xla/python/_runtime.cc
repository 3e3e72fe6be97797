// The bindings of the runtime. The public classes are the Python ones that wrap these.

#include "xla/kernels/abi.h"
#include "xla/pjrt/c_api/client/client.h"
#include "xla/pjrt/common/allocator.h"
#include "xla/pjrt/common/work_queue.h"
#include "xla/pjrt/cpu/client.h"
#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/distributed/mpi_network.h"
#include "xla/pjrt/gpu/client.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/python/bindings.h"
#include "xla/python/dlpack.h"
#include "xla/python/gil.h"
#include "xla/python/interruption.h"

namespace xla::python {
namespace {

using Loaded = std::shared_ptr<PjRtLoadedExecutable>;

// As in XLA, an array with less alignment than this is copied.
constexpr uintptr_t kZeroCopyAlignment = 16;
constexpr Py_ssize_t kLargestCopyWithGil = 64 << 10;
constexpr std::chrono::seconds kPatienceAtExit{1};
// How long a process that has failed gives the others to notice, and to report it.
constexpr std::chrono::seconds kPatienceWithPeers{5};

PjRtDevice* NativeDevice(py::handle device) { return device.attr("_native").cast<PjRtDevice*>(); }

py::object Wrap(absl::StatusOr<std::unique_ptr<PjRtBuffer>> buffer, py::handle device) {
  Check(buffer.status());
  return Steal(WrapBuffer(*std::move(buffer), device.ptr(), Steal(CaptureTraceback()).ptr()));
}

py::list Ids(absl::Span<PjRtDevice* const> devices) {
  py::list ids;
  for (PjRtDevice* device : devices) ids.append(device->id());
  return ids;
}

// The memory of a NumPy array. No format is asked for, since some element types have none.
struct HostView {
  explicit HostView(py::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw py::error_already_set();
  }
  ~HostView() { PyBuffer_Release(&view); }

  Py_buffer view;
};

py::object BufferFromArray(py::handle array, int type, py::handle device, bool may_share) {
  CollectGarbage();
  const HostView host(array);
  const Py_buffer& view = host.view;
  PjRtDevice* native = NativeDevice(device);
  may_share &= reinterpret_cast<uintptr_t>(view.buf) % kZeroCopyAlignment == 0;
  const std::shared_ptr<void> owner = may_share ? ShareAcrossThreads(array.ptr()) : nullptr;
  const auto transfer = [&] {
    return native->client()->BufferFromHostBuffer(
        view.buf, static_cast<PrimitiveType>(type), Dimensions(view.shape, view.shape + view.ndim),
        Dimensions(view.strides, view.strides + view.ndim), owner, native);
  };
  return Wrap(view.len > kLargestCopyWithGil ? WithoutGil(transfer) : transfer(), device);
}

// A capsule that keeps a buffer's memory, and that memory's address.
py::tuple PinContents(py::handle object) {
  PjRtBuffer& buffer = ToBuffer(object);
  const auto acquire = [&] { return buffer.AcquireExternalReference(Signals()); };
  const bool is_instant = buffer.IsReady() && gpu::AsGpu(&buffer) == nullptr;
  auto* contents = new std::shared_ptr<void>(Check(is_instant ? acquire() : WithoutGil(acquire)));
  const py::capsule pin(contents,
                        [](void* held) { delete static_cast<std::shared_ptr<void>*>(held); });
  return py::make_tuple(pin, reinterpret_cast<uintptr_t>(contents->get()));
}

void BindDevice(py::module_& module) {
  py::class_<PjRtDevice>(module, "Device")
      .def("id", &PjRtDevice::id)
      .def("host_id", &PjRtDevice::host_id)
      .def("kind", &PjRtDevice::device_kind)
      .def("to_infeed",
           [](PjRtDevice& device, py::list leaves) {
             std::vector<HostArray> value;
             for (py::handle leaf : leaves) {
               value.push_back(
                   {ToArrayShape(leaf[py::int_(0)]), leaf[py::int_(1)].cast<std::string>()});
             }
             Check(device.TransferToInfeed(std::move(value)));
           })
      .def("from_outfeed", [](PjRtDevice& device, py::list leaves) {
        std::vector<ArrayShape> shapes;
        for (py::handle leaf : leaves) shapes.push_back(ToArrayShape(leaf));
        const auto value =
            Check(WithoutGil([&] { return device.TransferFromOutfeed(shapes, Signals()); }));
        py::list contents;
        for (const HostArray& leaf : value) contents.append(py::bytearray(leaf.bytes));
        return contents;
      });
}

void BindExecutable(py::module_& module) {
  py::class_<CompiledMemoryStats>(module, "CompiledMemoryStats")
      .def_readonly("generated_code_size_in_bytes",
                    &CompiledMemoryStats::generated_code_size_in_bytes)
      .def_readonly("argument_size_in_bytes", &CompiledMemoryStats::argument_size_in_bytes)
      .def_readonly("output_size_in_bytes", &CompiledMemoryStats::output_size_in_bytes)
      .def_readonly("alias_size_in_bytes", &CompiledMemoryStats::alias_size_in_bytes)
      .def_readonly("temp_size_in_bytes", &CompiledMemoryStats::temp_size_in_bytes)
      .def("__repr__", &CompiledMemoryStats::DebugString);

  py::class_<PjRtLoadedExecutable, Loaded>(module, "LoadedExecutable")
      .def("name", [](Loaded self) { return std::string(self->name()); })
      .def("num_replicas", [](Loaded self) { return self->num_replicas(); })
      .def("num_partitions", [](Loaded self) { return self->num_partitions(); })
      .def("device_ids", [](Loaded self) { return Ids(self->devices()); })
      .def("local_participants",
           [](Loaded self) {
             py::list places;
             for (int place : self->local_participants()) places.append(place);
             return places;
           })
      .def("code_bytes", [](Loaded self) { return self->SizeOfGeneratedCodeInBytes(); })
      .def("memory_stats", [](Loaded self) { return Check(self->GetCompiledMemoryStats()); })
      .def("serialize", [](Loaded self) { return py::bytes(Check(self->SerializeExecutable())); })
      .def("fingerprint",
           [](Loaded self) { return py::bytes(Check(self->FingerprintExecutable())); })
      .def("module_protos",
           [](Loaded self) {
             py::list protos;
             for (const auto& hlo : Check(self->GetHloModules()))
               protos.append(
                   py::bytes(hlo->serialized_proto().data(), hlo->serialized_proto().size()));
             return protos;
           })
      .def("arm", [](Loaded self, py::handle launcher, py::tuple devices) {
        if (!IsLauncher(launcher.ptr()) || devices.size() != self->local_participants().size()) {
          throw py::type_error("expected a Launcher, and an object for each local device");
        }
        Arm(launcher.ptr(), self, devices.ptr());
      });
}

std::unique_ptr<PjRtClient> LoadPlugin(const std::string& path, py::dict options) {
  c_api::PluginOptions converted;
  for (auto [name, value] : options) {
    auto& option = converted[name.cast<std::string>()];
    if (PyBool_Check(value.ptr())) {
      option = value.cast<bool>();
    } else if (PyLong_Check(value.ptr())) {
      option = value.cast<int64_t>();
    } else if (PyFloat_Check(value.ptr())) {
      option = value.cast<float>();
    } else {
      option = value.cast<std::string>();
    }
  }
  return Check(WithoutGil([&] { return c_api::MakePluginClient(path, converted); }));
}

bool Interrupted() { return Signals()->Requested(); }

// Queued runs go on until every process is exiting, since the others may be waiting for them.
absl::Status Leave(distributed::World& world, bool failed, distributed::Seconds timeout) {
  const absl::Status status = world.Exit(failed, kPatienceWithPeers, Interrupted);
  WorkQueue::DrainAll(kPatienceAtExit);
  return status.ok() ? world.Close(timeout, Interrupted) : status;
}

void BindWorld(py::module_& module) {
  using distributed::World;
  py::class_<World>(module, "World")
      .def_readonly_static("BLOCK_BYTES", &distributed::Message::kBlockBytes)
      .def_static("timeout", [] { return Check(distributed::RequestedTimeout()).count(); })
      .def_static(
          "join",
          [](const std::string& library, uintptr_t communicator, uintptr_t block) {
            return &World::Join(Check(distributed::MakeMpiNetwork(library, communicator, block)));
          },
          py::return_value_policy::reference)
      .def("all_gather",
           [](World& self, const std::string& data) {
             py::list gathered;
             for (const std::string& each :
                  Check(WithoutGil([&] { return AllGather(self, data, Interrupted); }))) {
               gathered.append(py::bytes(each));
             }
             return gathered;
           })
      .def("leave", [](World& self, bool failed) {
        const distributed::Seconds timeout = Check(distributed::RequestedTimeout());
        Check(WithoutGil([&] { return Leave(self, failed, timeout); }));
      });
}

void BindClient(py::module_& module) {
  py::class_<PjRtClient>(module, "Client")
      .def(py::init(
          [](std::string platform, int device_count, bool asynchronous, distributed::World* world) {
            const cpu::ClientOptions options{std::move(platform), device_count, asynchronous};
            if (world == nullptr) return cpu::MakeClient(options);
            return Check(
                WithoutGil([&] { return cpu::MakeDistributedClient(options, *world, Signals()); }));
          }))
      .def_static("load_plugin", LoadPlugin)
      .def("platform", &PjRtClient::platform_name)
      .def("host_id", &PjRtClient::host_id)
      .def("device_count", [](PjRtClient& self) { return self.devices().size(); })
      .def(
          "device", [](PjRtClient& self, size_t index) { return self.devices().at(index); },
          py::return_value_policy::reference_internal)
      .def("assign_devices",
           [](PjRtClient& self, py::handle request) {
             return Ids(Check(self.AssignDevices(ToCompileOptions(request))));
           })
      .def("load",
           [](PjRtClient& self, py::handle executable) {
             const std::shared_ptr<Executable> compiled = ToExecutable(executable);
             return Loaded(Check(WithoutGil([&] { return self.Load(compiled); })));
           })
      .def("compile_proto",
           [](PjRtClient& self, std::string proto, py::handle request) {
             return Loaded(
                 Check(self.Compile(HloModule("", std::move(proto)), ToCompileOptions(request))));
           })
      .def("deserialize", [](PjRtClient& self, const std::string& stored) {
        return Loaded(Check(self.DeserializeExecutable(stored)));
      });
}

void BindBufferFunctions(py::module_& module) {
  module.def("set_buffer_class", [](py::handle subclass) {
    if (!SetBufferClass(subclass.ptr())) throw py::error_already_set();
  });
  module.def("live_buffers", [] { return Steal(LiveBuffers()); });
  module.def("buffer_from_array", BufferFromArray);
  module.def("pin_contents", PinContents);
  module.def("copy_to_device", [](py::handle source, py::handle device) {
    PjRtBuffer& buffer = ToBuffer(source);
    PjRtDevice* native = NativeDevice(device);
    return Wrap(WithoutGil([&] { return buffer.CopyToDevice(native, Signals()); }), device);
  });
  module.def("to_dlpack",
             [](py::handle buffer, bool take_ownership, bool versioned, py::handle on) {
               const auto stream = on.is_none() ? gpu::ForeignStream() : on.cast<uintptr_t>();
               return Steal(Check(ToDlpack(ToBuffer(buffer), take_ownership, versioned, stream)));
             });
  module.def("from_dlpack", [](py::capsule capsule, py::handle device) {
    auto buffer = Check(FromDlpack(capsule.ptr(), NativeDevice(device)));
    const py::list devices = device.attr("client").attr("_devices");
    for (py::handle each : devices) {
      if (NativeDevice(each) == buffer->device()) device = each;
    }
    return Wrap(std::move(buffer), device);
  });
}

template <typename Stats>
py::dict ToDict(const Stats& stats) {
  py::dict result;
  result["bytes_in_use"] = stats.bytes_in_use;
  result["peak_bytes_in_use"] = stats.peak_bytes_in_use;
  result["bytes_cached"] = stats.bytes_cached;
  result["num_allocs"] = stats.num_allocs;
  return result;
}

py::dict MemoryStats(bool reset_peak) {
  const Allocator::Stats stats = Allocator::Default().stats();
  if (reset_peak) Allocator::Default().ResetPeak();
  return ToDict(stats);
}

std::unique_ptr<PjRtClient> MakeGpuClient(bool asynchronous, distributed::World* world, bool bfc,
                                          double memory_fraction, bool preallocate, int only_card) {
  gpu::ClientOptions options{"gpu", asynchronous, {bfc, memory_fraction, preallocate}, world};
  if (only_card >= 0) options.only_card = only_card;
  return Check(WithoutGil([&] { return gpu::MakeClient(options, Signals()); }));
}

template <typename Object>
auto& OnGpu(Object& object) {
  auto* result = gpu::AsGpu(&object);
  if (result == nullptr) throw py::type_error("expected a GPU's device or buffer");
  return *result;
}

void BindGpu(py::module_& module) {
  module.def("gpu_client", MakeGpuClient);
  module.def("gpu_has_driver", [] { return WithoutGil(gpu::LoadDriver).ok(); });
  module.def("gpu_ordinal", [](PjRtDevice& device) {
    return gpu::AsGpu(&device) != nullptr ? OnGpu(device).ordinal() : -1;
  });
  module.def("gpu_memory_stats", [](PjRtDevice& device, bool reset_peak) {
    gpu::Device& card = OnGpu(device);
    const gpu::MemoryStats stats = WithoutGil([&] { return card.Stats(reset_peak); });
    py::dict result = ToDict(stats);
    result["bytes_limit"] = stats.bytes_limit;
    return result;
  });
  module.def("gpu_address", [](py::handle object) {
    gpu::Buffer& buffer = OnGpu(ToBuffer(object));
    const auto memory = Check(WithoutGil([&] { return buffer.Export({}, false, Signals()); }));
    return reinterpret_cast<uintptr_t>(memory.get());
  });
  module.def("gpu_prefetch", [](py::handle buffer) { OnGpu(ToBuffer(buffer)).Prefetch(); });
  module.def("gpu_register_target", [](const std::string& name, uintptr_t address) {
    gpu::RegisterCustomCallTarget(name, reinterpret_cast<void*>(address));
  });
}

}  // namespace

PYBIND11_MODULE(_runtime, module) {
  for (auto add : {AddErrorType, AddTracebackType, AddBufferType, AddLauncherType}) {
    if (!add(module.ptr())) throw py::error_already_set();
  }
  BindDevice(module);
  BindExecutable(module);
  BindWorld(module);
  BindClient(module);
  BindBufferFunctions(module);
  BindGpu(module);
  module.attr("signals") = py::capsule(Signals());  // For other extensions that run programs.
  RegisterSymbol("hlox_plugin_interruption", PendingSignals());
  module.def("serve_python_callbacks", ServePythonCallbacks);
  module.def("register_compiler", RegisterCompiler);
  module.def("memory_stats", MemoryStats);
  module.def("capsule_contents", [](py::capsule capsule) {
    return py::make_tuple(capsule.name(), reinterpret_cast<uintptr_t>(capsule.get_pointer()));
  });
  module.def("collect_garbage", [] {
    CollectGarbage();
    Allocator::Default().Trim();
  });
  module.def("shut_down", [] {
    StopCollecting();
    WithoutGil([] {
      WorkQueue::DrainAll(kPatienceAtExit);
      gpu::ShutDown();
    });
    CollectGarbage();
  });
}

}  // namespace xla::python
