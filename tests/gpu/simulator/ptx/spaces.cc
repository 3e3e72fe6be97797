#include "tests/gpu/simulator/ptx/spaces.h"

#include <algorithm>

#include "tests/gpu/simulator/error.h"

namespace xla::gpu::simulator {
namespace {

constexpr size_t kMostWatchedPages = 4096;  // A shadow is up to 24 times the size of its memory.

size_t IndexOf(const Variables& variables, const char* space, Bits address, uint32_t bytes) {
  const size_t index = (address >> kRegionBits) - 1;
  if (index >= variables.list.size()) {
    Fail(kIllegalAddress, "0x%llx is not in a %s variable", Address{address}, space);
  }
  const Variable& variable = variables.list[index];
  if (address < variable.address || address + bytes > variable.address + variable.size) {
    Fail(kIllegalAddress, "%u bytes at offset %d are outside the %u bytes of %s variable %s", bytes,
         static_cast<int>(address - variable.address), variable.size, space, variable.name.c_str());
  }
  return index;
}

size_t OffsetOf(const Variable& variable, Bits address) {
  return variable.offset + (address - variable.address);
}

}  // namespace

Spaces::Spaces(const Kernel& kernel, Task& task, std::vector<char> parameters, unsigned threads,
               unsigned dynamic_shared_bytes, bool find_races)
    : kernel_(kernel),
      task_(task),
      find_races_(find_races),
      shared_variables_(kernel.shared),
      parameters_(std::move(parameters)),
      shared_(kernel.shared.bytes + dynamic_shared_bytes),
      local_(size_t{kernel.local.bytes} * threads) {
  if (kernel.dynamic_shared >= 0) {
    Variable& dynamic = shared_variables_.list[kernel.dynamic_shared];
    dynamic.size = dynamic_shared_bytes;
    dynamic.offset = kernel.shared.bytes;
  }
  for (const Variable& variable : shared_variables_.list) {
    shared_shadows_.emplace_back(variable.size + variable.address % 16);
  }
  std::fill(std::begin(recent_), std::end(recent_), &nowhere_);
}

void Spaces::StartBlock() {
  std::fill(shared_.begin(), shared_.end(), kPoison);
  std::fill(local_.begin(), local_.end(), kPoison);
  for (Shadow& shadow : shared_shadows_) shadow.Clear();
}

Spaces::Place Spaces::Resolve(Space space, Bits address, uint32_t bytes, bool writes,
                              unsigned thread) {
  if (address & (bytes - 1)) {
    Fail(kMisalignedAddress, "0x%llx is not a multiple of %u", Address{address}, bytes);
  }
  if (space == Space::kGeneric && address >= Window(Space::kShared) &&
      address < Window(Space::kParameter)) {
    space = static_cast<Space>(address >> 56);
    address -= Window(space);
  }
  if (space <= Space::kGlobal) {
    Page*& page = recent_[(address / kPage + (address >> 24) * 37) % std::size(recent_)];
    if (address < page->begin || address >= page->end || bytes > page->end - address) {
      page = &FindPage(address, bytes);
    }
    const uint32_t offset = address % kPage;
    page->grains[writes] |= 1 << offset / kGrain;
    return {page->data + (address - page->begin), page->is_watched ? &page->shadow : nullptr,
            offset};
  }
  if (space == Space::kShared) {
    const size_t index = IndexOf(shared_variables_, "shared", address, bytes);
    const Variable& variable = shared_variables_.list[index];
    return {&shared_[OffsetOf(variable, address)], find_races_ ? &shared_shadows_[index] : nullptr,
            static_cast<uint32_t>(address - variable.address / 16 * 16)};
  }
  if (space == Space::kLocal) {
    const Variable& variable = kernel_.local.list[IndexOf(kernel_.local, "local", address, bytes)];
    return {&local_[size_t{kernel_.local.bytes} * thread + OffsetOf(variable, address)]};
  }
  if (writes) Fail(kIllegalAddress, "a kernel's parameters cannot be written");
  const size_t index = IndexOf(kernel_.parameters, "parameter", address, bytes);
  return {&parameters_[OffsetOf(kernel_.parameters.list[index], address)]};
}

Spaces::Page& Spaces::FindPage(Address address, uint32_t bytes) {
  const Extent extent = Locate(address, bytes);
  const Address start = address / kPage * kPage;
  Page& page = pages_[start];
  if (page.data == nullptr) {
    page.begin = std::max(start, extent.begin);
    page.end = std::min(start + kPage, extent.end);
    page.data = task_.Map(page.begin, page.end - page.begin);
    page.is_watched = find_races_ && !kernel_.has_fences && pages_.size() <= kMostWatchedPages;
  }
  return page;
}

void Spaces::Finish() {
  for (const bool writes : {false, true}) {
    Address begin = 0, end = 0;
    for (const auto& [start, page] : pages_) {
      for (unsigned grains = page.grains[writes]; grains; grains &= grains - 1) {
        const Address grain = start + __builtin_ctz(grains) * kGrain;
        // Pinned allocations may be neighbours, so a range never spans their pages.
        if (grain != end || (grain == start && grain == reinterpret_cast<Address>(page.data))) {
          if (end) task_.Note(begin, end - begin, writes);
          begin = grain;
        }
        end = std::min(grain + kGrain, page.end);
      }
    }
    if (end) task_.Note(begin, end - begin, writes);
  }
}

}  // namespace xla::gpu::simulator
