//===- Bounds.cpp - The memory that each pointer may reach ----------------===//

#include "Bounds.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

using namespace graft::cpu;

/// All that a pointer of unknown bounds may reach.
constexpr Span kAnywhere{4096, uintptr_t{1} << 63};

Extent::Extent(const void *base, int64_t elementBytes, std::vector<Axis> axes)
    : base(static_cast<const char *>(base)), begin(this->base) {
  for (Axis &axis : axes) {
    if (axis.size == 0)
      return;
    if (axis.strideBytes < 0)
      begin += (axis.size - 1) * axis.strideBytes;
    axis.strideBytes = std::abs(axis.strideBytes);
  }
  std::sort(axes.begin(), axes.end(), [](const Axis &a, const Axis &b) {
    return a.strideBytes < b.strideBytes;
  });
  span = runBytes = elementBytes;
  for (const Axis &axis : axes) {
    if (axis.size == 1 || axis.strideBytes == 0)
      continue;
    bool leavesGaps = axis.strideBytes > span;
    bool follows = axis.strideBytes == span && !isDense();
    span += (axis.size - 1) * axis.strideBytes;
    if (leavesGaps || follows) {
      outerAxes.insert(outerAxes.begin(), axis);
    } else {
      // Where axes overlap, any gaps between them count as the tensor's.
      outerAxes.clear();
      runBytes = span;
    }
  }
}

bool Extent::contains(const Elements &elements) const {
  int64_t offset = uintptr_t(elements.first) - uintptr_t(begin);
  int64_t reach = (elements.count - 1) * elements.strideBytes;
  if (offset < 0 || offset > span - elements.bytes - reach)
    return false;
  for (const Axis &axis : outerAxes) {
    int64_t along = elements.strideBytes % axis.strideBytes ? 0 : reach;
    if ((offset + along) / axis.strideBytes >= axis.size)
      return false;
    offset %= axis.strideBytes;
    reach -= along;
  }
  return offset + reach + elements.bytes <= runBytes;
}

void Bounds::setExtent(size_t slot, std::optional<Extent> extent) {
  hasBareAddress |= !extent;
  extents[slot] = std::move(extent);
}

bool Bounds::mayOverlap(size_t slot, size_t other) const {
  if (extents[slot] && extents[other])
    return extents[slot]->overlaps(*extents[other]);
  return slot == other || hasBareAddress;
}

int32_t Bounds::findSlot(const Elements &elements) const {
  for (size_t slot = 0; slot < extents.size(); ++slot)
    if (extents[slot] && extents[slot]->contains(elements))
      return slot;
  return kOriginUnknown;
}

static bool isAnchor(int64_t origin) { return origin < kOriginComputed; }

static const char *getAnchor(int64_t origin) {
  return reinterpret_cast<const char *>(origin - kOriginAnchor); // NOLINT
}

int64_t Bounds::chooseSlot(int64_t origin, const char *address) const {
  if (origin >= 0)
    return origin;
  for (size_t slot = 0; isAnchor(origin) && slot < extents.size(); ++slot)
    if (extents[slot] && extents[slot]->startsAt(getAnchor(origin)))
      return slot;
  int32_t slot = isAnchor(origin) ? kOriginUnknown : findSlot({address, 1});
  return slot >= 0 ? slot : origin;
}

static bool isMapped(const char *address) {
  unsigned char isResident;
  const char *page = address - uintptr_t(address) % sysconf(_SC_PAGESIZE);
  return mincore(const_cast<char *>(page), 1, &isResident) == 0 ||
         errno != ENOMEM;
}

bool Bounds::allowsAnchor(int64_t origin, const Elements &elements,
                          Recent &recent) {
  Span wanted = Span::of(elements);
  if (recent.origin == origin && recent.span.contains(wanted))
    return true;
  const char *anchor = getAnchor(origin);
  bool isArgument = false;
  for (const std::optional<Extent> &extent : extents) {
    if (!extent)
      continue;
    bool starts = extent->startsAt(anchor);
    if ((starts || extent->contains({anchor, 1})) && extent->contains(elements))
      return true;
    isArgument |= starts;
  }
  if (isArgument)
    return false;
  mutex.lock();
  Span span = anchors[origin];
  mutex.unlock();
  if (!span.contains(wanted)) {
    span = finder.find ? finder.find(finder.context, uintptr_t(anchor), wanted)
                       : Span();
    if (span.begin == span.end && isMapped(elements.first))
      span = kAnywhere;
    std::lock_guard<std::mutex> lock(mutex);
    anchors[origin] = span;
  }
  recent = {origin, span};
  return span.contains(wanted);
}

bool Bounds::allowsOther(int64_t origin, const Elements &elements,
                         Recent &recent) {
  if (origin == kOriginUnknown && !hasBareAddress)
    return findSlot(elements) >= 0;
  if (!kAnywhere.contains(Span::of(elements)))
    return false;
  return !isAnchor(origin) || allowsAnchor(origin, elements, recent);
}
