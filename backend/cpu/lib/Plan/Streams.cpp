//===- Streams.cpp - Which blocks to prefetch, and in which loop ----------===//

#include "Plan/Streams.h"

#include "Plan/Updates.h"

namespace graft::cpu {

/// Smaller blocks do not repay the bookkeeping, and larger ones leave the cache
/// before they are used.
constexpr int64_t kMinStreamBytes = 512;
constexpr int64_t kMinSelfHostedBytes = 1024;
constexpr int64_t kMaxStreamBytes = 256 * 1024;
constexpr size_t kMaxStreamsPerHost = 8;
constexpr unsigned kMinHostCost = 20;

/// Whether `value` is computed from one that `predicate` accepts.
static bool comesFrom(Value value, function_ref<bool(Value)> predicate) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (predicate(sources[i]))
      return true;
    if (Operation *op = sources[i].getDefiningOp())
      sources.insert_range(op->getOperands());
  }
  return false;
}

/// Whether `value` may differ between programs or between trips of a loop.
static bool moves(Value value) {
  return comesFrom(value, [](Value source) {
    Operation *op = source.getDefiningOp();
    return op ? isa<tt::GetProgramIdOp>(op) || op->getNumRegions() > 0
              : !isa<tt::FuncOp>(source.getParentBlock()->getParentOp());
  });
}

/// Whether the load `op` of one row is worth prefetching in its own loop.
static bool prefetchesItself(KernelFacts &facts, Operation *op, int64_t bytes) {
  // All else waits for an index, however few there are.
  Value pointer = op->getOperand(0);
  return facts.indices.getIndex(pointer).expr.getStride(
             getInnerDim(getShape(pointer))) &&
         (bytes >= kMinSelfHostedBytes ||
          facts.plan.isAddressing(op->getResult(0))) &&
         !comesFrom(pointer, [](Value source) {
           return source.getDefiningOp<tt::LoadOp>() != nullptr;
         });
}

static std::optional<Stream> findStream(KernelFacts &facts, Operation *op) {
  if (!isa<tt::LoadOp, tt::StoreOp>(op) || !isBlock(op->getOperand(0)))
    return std::nullopt;
  Value pointer = op->getOperand(0);
  ArrayRef<int64_t> shape = getShape(pointer);
  Index address = facts.indices.getIndex(pointer);
  if (llvm::count_if(shape, [](int64_t n) { return n > 1; }) > 2 ||
      !facts.indices.isLinearEverywhere(address.expr, address.conditions,
                                        shape.size()))
    return std::nullopt;
  unsigned inner = getInnerDim(shape);
  int64_t stride = facts.indices.getStride(address.expr, inner)
                       .value_or(0)
                       .getConstant()
                       .value_or(0);
  if (stride <= 0 || stride > kCacheLine ||
      2 * stride * shape[inner] < kCacheLine)
    return std::nullopt;
  Stream stream{op,
                llvm::product_of(shape) / shape[inner],
                llvm::divideCeilSigned(shape[inner] * stride, kCacheLine),
                {}};
  int64_t bytes = stream.rows * stream.rowLines * kCacheLine;
  bool isIndex =
      op->getNumResults() && facts.plan.isAddressing(op->getResult(0));
  if ((bytes < kMinStreamBytes && !isIndex) || bytes > kMaxStreamBytes ||
      !moves(pointer))
    return std::nullopt;
  return stream;
}

/// The op of `block` that computes longest without touching memory. Null if
/// all are cheap.
static Operation *findBusiest(Block &block) {
  Operation *busiest = nullptr;
  int64_t most = 0;
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || !isBlock(op.getResult(0)))
      continue;
    int64_t work = llvm::product_of(getShape(op.getResult(0)));
    if (auto dot = dyn_cast<tt::DotOp>(op))
      work *= getShape(dot.getA()).back();
    else if (isBlindUpdate(&op))
      work *= kMinHostCost;
    else if (isElementwise(&op) && getCost(&op) >= kMinHostCost)
      work *= getCost(&op);
    else
      continue;
    if (work > most)
      std::tie(busiest, most) = std::pair(&op, work);
  }
  return busiest;
}

/// The op in whose loop to prefetch `stream`; null if the processor does as
/// well by itself.
static Operation *chooseHost(KernelFacts &facts, const Stream &stream,
                             Operation *busiest, Operation *lastStore) {
  Operation *op = stream.access;
  auto getSize = [](Value block) { return llvm::product_of(getShape(block)); };
  int64_t size = getSize(op->getOperand(0));
  if (busiest &&
      (isa<tt::DotOp>(busiest) || 2 * getSize(busiest->getResult(0)) >= size))
    return busiest;
  if (stream.rows > 1) {
    int64_t used =
        size * getElementBytes(tt::getPointeeType(op->getOperand(0).getType()));
    return 2 * used > stream.rows * stream.rowLines * kCacheLine ? op : nullptr;
  }
  // A row that is reduced and then stored would use the bus one way at a time.
  bool isReadEarly =
      isa<tt::LoadOp>(op) &&
      llvm::any_of(facts.plan.getReaders(op->getResult(0)),
                   [](Operation *reader) { return !isa<tt::StoreOp>(reader); });
  if (isReadEarly && lastStore && getSize(lastStore->getOperand(0)) == size)
    return lastStore;
  return isa<tt::LoadOp>(op) &&
                 prefetchesItself(facts, op, stream.rowLines * kCacheLine)
             ? op
             : nullptr;
}

Streams::Streams(KernelFacts &facts, tt::FuncOp kernel, Scratch &scratch) {
  if (facts.options.general)
    return;
  kernel.walk([&](Block *block) {
    Operation *busiest = findBusiest(*block);
    Operation *lastStore = nullptr;
    for (auto store : block->getOps<tt::StoreOp>())
      if (isBlock(store.getPtr()))
        lastStore = store;
    for (Operation &op : *block) {
      std::optional<Stream> stream = findStream(facts, &op);
      Operation *host =
          stream ? chooseHost(facts, *stream, busiest, lastStore) : nullptr;
      if (!host || hosted[host].size() == kMaxStreamsPerHost)
        continue;
      stream->state = scratch.allocate(IntegerType::get(op.getContext(), 64),
                                       Stream::kStateWords);
      hosted[host].push_back(*stream);
      states[&op] = stream->state;
    }
  });
}

SmallVector<Stream, 0> Streams::takeHosted(Operation *host) {
  SmallVector<Stream, 0> streams = hosted.lookup(host);
  hosted.erase(host);
  return streams;
}

std::optional<Buffer> Streams::takeState(Operation *access) {
  auto found = states.find(access);
  if (found == states.end())
    return std::nullopt;
  Buffer state = found->second;
  states.erase(found);
  return state;
}

} // namespace graft::cpu
