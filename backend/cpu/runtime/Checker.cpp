//===- Checker.cpp - Checked mode: bounds, races and 32-bit offsets -------===//

#include "Checker.h"

#include <algorithm>
#include <cstdlib>

using namespace graft::cpu;

Extent::Extent(const void *base, int64_t elementBytes, std::vector<Axis> axes)
    : begin(static_cast<const char *>(base)) {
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

void Checker::setExtent(size_t slot, std::optional<Extent> extent) {
  hasBareAddress |= !extent;
  extents[slot] = std::move(extent);
}

int32_t Checker::findSlot(const Elements &elements) const {
  for (size_t slot = 0; slot < extents.size(); ++slot)
    if (extents[slot] && extents[slot]->contains(elements))
      return slot;
  return kOriginUnknown;
}

bool Checker::allows(int32_t origin, const Elements &elements) const {
  if (origin >= 0 && extents[origin])
    return extents[origin]->contains(elements);
  if (origin == kOriginUnknown && !hasBareAddress)
    return findSlot(elements) >= 0;
  constexpr intptr_t kNullPageBytes = 4096;
  return intptr_t(elements.first) >= kNullPageBytes;
}

void Checker::checkBounds(Worker &worker, const char *where, const char *access,
                          int32_t origin, const char *address,
                          int64_t strideBytes, int64_t count,
                          int32_t elementBytes) const {
  int64_t reach = (count - 1) * strideBytes;
  if (count <= 0 ||
      allows(origin, {address + std::min<int64_t>(reach, 0), elementBytes,
                      count, std::abs(strideBytes)}))
    return;
  for (; count > 0; --count, address += strideBytes)
    if (!allows(origin, {address, elementBytes}))
      worker.abandon({"bounds", where, access, origin, address});
}

void Checker::noteWrap(const WrapSite &site) {
  std::lock_guard<std::mutex> lock(wrapMutex);
  for (const WrapSite &known : wrapSites)
    if (known.where == site.where && known.slot == site.slot &&
        known.axis == site.axis)
      return;
  wrapSites.push_back(site);
}

void graft_check_load(Program *program, const char *where, int32_t origin,
                      const void *address, int64_t strideBytes, int64_t count,
                      int32_t elementBytes) {
  Worker &worker = Worker::of(program);
  worker.launch->checker->checkBounds(worker, where, "load", origin,
                                      static_cast<const char *>(address),
                                      strideBytes, count, elementBytes);
}

void graft_checked_store(Program *program, const char *where, int32_t origin,
                         void *address, int64_t strideBytes, int64_t count,
                         int32_t elementBytes, const void *values) {
  Worker &worker = Worker::of(program);
  Checker &checker = *worker.launch->checker;
  auto *to = static_cast<char *>(address);
  auto *from = static_cast<const char *>(values);
  checker.checkBounds(worker, where, "store", origin, to, strideBytes, count,
                      elementBytes);
  if (count <= 0)
    return;
  if (auto race = checker.writes.write(worker, to, strideBytes, count,
                                       elementBytes, from)) {
    int32_t slot = origin >= 0 ? origin : checker.findSlot({race->address, 1});
    worker.abandon(
        {"race", where, "store", slot, race->address, {}, race->rival});
  }
}

void graft_check_origin(Program *program, const char *where, const char *access,
                        int32_t origin, const void *address, int64_t count,
                        int32_t elementBytes) {
  Worker &worker = Worker::of(program);
  worker.launch->checker->checkBounds(worker, where, access, origin,
                                      static_cast<const char *>(address),
                                      elementBytes, count, elementBytes);
}

void graft_check_atomic(Program *program, const char *where, int32_t origin,
                        const void *address, int32_t elementBytes) {
  Worker &worker = Worker::of(program);
  Checker &checker = *worker.launch->checker;
  checker.checkBounds(worker, where, "atomic access", origin,
                      static_cast<const char *>(address), 0, 1, elementBytes);
  checker.writes.synchronise(worker);
}

void graft_check_wrap(Program *program, const char *where, int32_t origin,
                      int32_t axis, int64_t stride, int32_t elementBytes) {
  // Programs pass the same sites, so only those at the corners of the grid
  // report them, and the rest stay off the lock.
  for (int i = 0; i < 3; ++i)
    if (program->id[i] > 1 && program->id[i] != program->count[i] - 1)
      return;
  // A program id alone cannot wrap.
  if (std::abs(stride) > 1)
    Worker::of(program).launch->checker->noteWrap(
        {where, origin, axis, stride, elementBytes});
}
