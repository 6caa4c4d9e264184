//===- NestPrefetcher.cpp - What a nest fetches ahead ---------------------===//

#include "CodeGen/NestPrefetcher.h"

#include "CodeGen/Foresight.h"

namespace graft::cpu {

/// A longer row is prefetched a vector at a time.
constexpr int64_t kMaxRowFetchedAtOnce = 1024;
constexpr int64_t kSegmentLead = 1024;
/// Elements that are further apart are too few in a line to prefetch for.
constexpr int64_t kMaxPrefetchedStride = 4;

static SmallVector<Operation *> getHosts(const NestPlan &plan) {
  SmallVector<Operation *> hosts = plan.work.ops;
  for (const Task &task : plan.tasks)
    if (task.isStore())
      hosts.push_back(task.op);
  return hosts;
}

NestPrefetcher::NestPrefetcher(const NestPlan &plan, const Frame &frame,
                               IndexEvaluator &block, ArrayRef<Access> accesses)
    : b(frame.k.b), plan(plan), frame(frame), block(block), accesses(accesses) {
  Kernel &k = frame.k;
  for (const Access &access : accesses) {
    std::optional<Buffer> state = k.streams.takeState(access.op);
    if (!state)
      continue;
    IndexExpr rowStride;
    for (unsigned dim = 0; dim < frame.dim; ++dim)
      rowStride =
          rowStride + k.indices.getStride(access.address.expr, dim).value_or(0);
    Reg start = block.evaluate(access.address.expr);
    recordStream(k, *state, start, block.evaluate(rowStride),
                 llvm::product_of(getShape(access.pointer.value)) *
                     access.bytes);
  }
  streams.emplace(k, getHosts(plan),
                  llvm::product_of(frame.shape) / frame.width);
}

/// Where a row that `access` looks up will start later, or null.
Reg NestPrefetcher::findLaterRow(const Access &access, const Point &row) {
  if (access.row.group > 1)
    return nullptr;
  if (Reg start = foreseeRow(frame, access, row))
    return start;
  int64_t ahead = plan.getRowsAhead(access);
  if (ahead == 0)
    return nullptr;
  unsigned outer = frame.dim - 1;
  Point later = row;
  later[outer].base = b.min(b.CreateAdd(row[outer].base, b.index(ahead)),
                            b.index(frame.shape[outer] - 1));
  return b.CreateIntToPtr(
      IndexEvaluator(frame, later).evaluate(access.address.expr), b.getPtrTy());
}

void NestPrefetcher::startRow(const Point &row) {
  laterRows.clear();
  for (const Access &access : accesses) {
    Reg start = findLaterRow(access, row);
    if (!start)
      continue;
    if (frame.getRowLength() * access.bytes > kMaxRowFetchedAtOnce) {
      laterRows.emplace_back(&access, start);
      continue;
    }
    // The later row is likely to be as long as this one.
    RunFinder runs(frame, row, block);
    Reg count = b.index(frame.getRowLength());
    for (const Bound &bound : access.bounds)
      if (runs.getConstantStride(bound.expr) < 0)
        count = b.min(count, runs.getRuns(bound).first);
    prefetchRow(b, start, b.CreateMul(count, b.index(access.bytes)),
                frame.getRowLength() * access.bytes);
  }
}

void NestPrefetcher::startSegment(const Point &start, Reg ahead) {
  laterRows.clear();
  for (const Access &access : accesses)
    if (Reg later = access.isLinear()
                        ? nullptr
                        : foreseeLane(frame, access, start, ahead))
      laterRows.emplace_back(
          &access, b.CreatePtrAdd(later, b.CreateMul(start[frame.dim].base,
                                                     b.index(-access.bytes))));
}

/// For a tile whose stride is negative or not known until run time, and so is
/// no stream: fetches what follows this vector's row in the next tile.
void NestPrefetcher::fetchNextTile(const Access &access, const Point &point) {
  std::optional<int64_t> known = access.stride->getConstant();
  int64_t most = kMaxPrefetchedStride * access.bytes;
  if (frame.dim == 0 || access.repeat > 1 ||
      (known && (*known >= 0 || *known < -most)))
    return;
  Reg stride = access.getStrideBytes();
  stride = b.CreateSelect(
      b.CreateICmpULE(b.CreateAdd(stride, b.index(most)), b.index(2 * most)),
      stride, b.index(0));
  int64_t lanes = std::max<int64_t>(kCacheLine / (known ? -*known : most), 1);
  for (int64_t lane = 0; lane < frame.width; lane += lanes)
    emitPrefetch(
        b, b.CreatePtrAdd(access.getAddress(point),
                          b.CreateMul(stride, b.index(frame.getRowLength() +
                                                      lane + lanes - 1))));
}

void NestPrefetcher::step(const Point &point, Stretch stretch) {
  streams->step(frame.getStepNumber(point));
  auto fetchVector = [&](const Access &access, Reg start, Reg offset,
                         bool isFar) {
    prefetchLines(b, b.CreatePtrAdd(start, offset), frame.width * access.bytes,
                  isFar);
  };
  for (auto [access, start] : laterRows)
    fetchVector(*access, start,
                b.CreateMul(point[frame.dim].base, b.index(access->bytes)),
                /*isFar=*/true);
  if (stretch == Stretch::Unmasked)
    for (const Access &access : accesses)
      if (access.isLinear())
        fetchNextTile(access, point);
  // What follows a short segment in memory is likely to be needed soon.
  if (plan.isCounted && stretch == Stretch::Partial)
    for (const Access &access : accesses)
      if (access.isContiguous())
        fetchVector(access, access.getAddress(point), b.index(kSegmentLead),
                    /*isFar=*/false);
}

} // namespace graft::cpu
