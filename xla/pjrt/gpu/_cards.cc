// What the compiler asks of the GPUs. _cards.pyi describes the functions.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "xla/pjrt/gpu/algorithms.h"
#include "xla/pjrt/gpu/card.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

namespace py = pybind11;

auto InUse() {
  std::vector<std::tuple<std::string, int, int, int, double>> rows;
  for (const CardFigures& card : Card::InUse().value_or(std::vector<CardFigures>())) {
    // Memory moves on both edges of its clock.
    const double bandwidth = 2e3 * card.memory_kilohertz * card.memory_bus_bits / 8;
    rows.emplace_back(card.name, card.major, card.multiprocessors, card.shared_bytes, bandwidth);
  }
  return rows;
}

py::object ChooseFor(std::string function, std::vector<int64_t> settings,
                     std::vector<int64_t> sizes, int most_candidates, int64_t max_workspace_bytes,
                     bool must_keep_nan) {
  const auto choice = [&] {
    py::gil_scoped_release released;
    return Choose({function, settings, sizes, most_candidates, max_workspace_bytes, must_keep_nan});
  }();
  if (!choice.ok()) throw std::runtime_error(std::string(choice.status().message()));
  if (!*choice) return py::none();
  return py::make_tuple(py::bytes((*choice)->opaque), (*choice)->workspace_bytes,
                        (*choice)->seconds);
}

}  // namespace

PYBIND11_MODULE(_cards, module) {
  module.def("in_use", InUse, py::call_guard<py::gil_scoped_release>());
  module.def("choose", ChooseFor);
  module.def("set_library_folders", SetLibraryFolders);
}

}  // namespace xla::gpu
