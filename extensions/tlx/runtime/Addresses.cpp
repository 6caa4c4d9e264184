//===- Addresses.cpp - What lies at an address of shared memory -----------===//

#include "Addresses.h"

namespace graft::tlx::runtime {

constexpr size_t kMaxBadIndices = size_t(1) << (31 - kAddressBits);

void Addresses::declare(const char *where, const char *noun, int64_t address,
                        Array array) {
  for (const Allocation &allocation : allocations)
    if (allocation.address == address)
      return;
  allocations.push_back({where, noun, address, array});
}

int64_t Addresses::index(const char *where, int64_t base, int64_t index,
                         Array array) {
  if (base < 0)
    return base;
  if (index >= 0 && index < array.count)
    return base + index * array.stride;
  size_t position = badIndexCount++ % kMaxBadIndices;
  badIndices.resize(std::max(badIndices.size(), position + 1));
  badIndices[position] = {where, base, index, array.count};
  return INT32_MIN + int64_t(position << kAddressBits);
}

Place Addresses::find(Site site, int64_t address) const {
  size_t position = size_t(address - INT32_MIN) >> kAddressBits;
  if (position < badIndices.size()) {
    const BadIndex &bad = badIndices[position];
    Place first = find(site, bad.base);
    site.fail(Error::OutOfBounds, "the ", first.noun, " index ", bad.index,
              " from ", bad.where, " is not in 0 to ", bad.count - 1,
              " (allocated at ", first.allocatedAt, ")");
  }
  for (const auto &[where, noun, start, array] : allocations) {
    int64_t end = start + array.count * array.stride;
    if (start <= address && address < end)
      return {noun, (address - start) / array.stride, where, end};
  }
  site.fail(Error::OutOfBounds, "no buffer or barrier has the address ",
            address);
}

} // namespace graft::tlx::runtime
