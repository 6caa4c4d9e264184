//===- Transfer.cpp - The side of a bulk copy that is in global memory ----===//

#include "Transfer.h"
#include "Reduce.h"

#include <cstring>

namespace graft::tlx::runtime {

constexpr int64_t kAlignment = 16;

static void checkAligned(Site site, int64_t bytes, const char *what) {
  if (bytes % kAlignment)
    site.fail(Error::Kernel, what, " must be a multiple of ", kAlignment,
              " bytes, and is ", bytes & (kAlignment - 1), " more than one");
}

Transfer Transfer::ofBox(Site site, const cpu::Descriptor &descriptor,
                         const Box &box, const Position &start, bool isStore) {
  int64_t elementBytes = box.view.layout.elementBytes;
  int64_t last = box.rank - 1;
  checkAligned(site, intptr_t(descriptor.base.address), "a descriptor's base");
  for (int64_t dim = 0; dim < last; ++dim)
    if (descriptor.shape[dim] > 1)
      checkAligned(site, descriptor.strides[dim] * elementBytes,
                   "each stride of a descriptor but the last");
  checkAligned(site, start[last] * elementBytes, "the last offset");
  for (int64_t dim = 0; isStore && dim <= last; ++dim)
    if (start[dim] < 0)
      site.fail(Error::Kernel,
                "a store's offsets cannot be negative, and one is ",
                start[dim]);
  return {site.where, descriptor, box, start};
}

Transfer Transfer::ofBytes(Site site, cpu::Pointer pointer, int64_t bytes,
                           int64_t address, const View &vector) {
  if (bytes < 0 || bytes > vector.getBytes())
    site.fail(Error::OutOfBounds, "wrong byte count: the copy has ", bytes,
              " bytes, and its buffer has ", vector.getBytes());
  checkAligned(site, bytes, "a bulk copy's size");
  checkAligned(site, intptr_t(pointer.address), "a bulk copy's pointer");
  checkAligned(site, address, "the address of a bulk copy's buffer");
  View view{1, bytes, {1, vector.getBytes(), 1}};
  return {site.where,
          {pointer, {bytes}, {1}, false, false},
          {view, 1, {bytes}, Number::Unsigned, Reduction::None},
          {}};
}

template <typename Visit>
void Transfer::forEachRow(Visit visit) const {
  int64_t elementBytes = box.view.layout.elementBytes;
  int64_t last = box.rank - 1;
  int64_t begin = std::max<int64_t>(start[last], 0);
  int64_t end = std::min(start[last] + box.shape[last], descriptor.shape[last]);
  if (begin >= end)
    return;
  int64_t rowBytes = box.shape[last] * elementBytes;
  for (int64_t row = 0; row * rowBytes < box.view.getBytes(); ++row) {
    bool isInside = true;
    int64_t element = begin;
    for (int64_t dim = last - 1, rest = row; dim >= 0;
         rest /= box.shape[dim--]) {
      int64_t position = start[dim] + rest % box.shape[dim];
      isInside &= position >= 0 && position < descriptor.shape[dim];
      element += position * descriptor.strides[dim];
    }
    if (isInside)
      visit(descriptor.base + element * elementBytes,
            row * rowBytes + (begin - start[last]) * elementBytes,
            (end - begin) * elementBytes);
  }
}

static void roundToTF32(char *block, int64_t bytes) {
  constexpr uint32_t kInfinity = 0x7f800000;
  for (char *at = block; at < block + bytes; at += sizeof(uint32_t)) {
    uint32_t bits;
    std::memcpy(&bits, at, sizeof bits);
    if ((bits & INT32_MAX) <= kInfinity)
      bits = (bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
    std::memcpy(at, &bits, sizeof bits);
  }
}

void Transfer::read(Caller &caller, char *block) const {
  bool isFloat = box.number == Number::Float || box.number == Number::BFloat;
  std::fill_n(block, box.view.getBytes(),
              isFloat && descriptor.padWithNaN ? '\xff' : '\0');
  forEachRow([&](cpu::Pointer row, int64_t offset, int64_t bytes) {
    caller.load(where, row, block + offset, bytes);
  });
  if (descriptor.roundToTF32 && isFloat && box.view.layout.elementBytes == 4)
    roundToTF32(block, box.view.getBytes());
}

void Transfer::write(Caller &caller, const char *block) const {
  forEachRow([&](cpu::Pointer row, int64_t offset, int64_t bytes) {
    if (box.reduction == Reduction::None)
      return caller.store(where, row, block + offset, bytes);
    caller.checkAtomic(where, row, bytes);
    reduceAtomically(box, row.address, block + offset, bytes);
  });
}

} // namespace graft::tlx::runtime
