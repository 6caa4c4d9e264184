//===- Prefetch.cpp - Fetches the next block while this one is worked on --===//

#include "CodeGen/Prefetch.h"

namespace graft::cpu {

/// Smaller blocks do not repay the bookkeeping, and larger ones leave the cache
/// before they are used.
constexpr int64_t kMinStreamBytes = 512;
constexpr int64_t kMaxStreamBytes = 256 * 1024;
/// A row of up to so many lines is fetched at once, with the line that its end
/// reaches into if it is not aligned.
constexpr int64_t kShortRowLines = 4;
constexpr int64_t kMaxLinesPerStep = 16;
constexpr size_t kMaxStreamsPerHost = 8;
constexpr unsigned kMinHostCost = 20;

/// The words of a stream's state. They start as garbage, which only misleads
/// the first prefetches.
enum : int64_t { kLastStart, kLastMove, kNextStart, kRowStride, kStateWords };

/// Whether `value` may differ between programs or between trips of a loop.
static bool moves(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size(); ++i) {
    Value source = sources[i];
    Operation *op = source.getDefiningOp();
    if (op ? isa<tt::GetProgramIdOp>(op) || op->getNumRegions() > 0
           : !isa<tt::FuncOp>(source.getParentBlock()->getParentOp()))
      return true;
    if (op)
      sources.insert_range(op->getOperands());
  }
  return false;
}

static std::optional<Stream> findStream(Kernel &k, Operation *op) {
  if (!isa<tt::LoadOp, tt::StoreOp>(op) || !isBlock(op->getOperand(0)))
    return std::nullopt;
  Value pointer = op->getOperand(0);
  ArrayRef<int64_t> shape = getShape(pointer);
  Index address = k.strides.getIndex(pointer);
  if (llvm::count_if(shape, [](int64_t n) { return n > 1; }) > 2 ||
      !k.strides.isLinearEverywhere(address.expr, address.conditions,
                                    shape.size()))
    return std::nullopt;
  unsigned inner = getInnerDim(shape);
  int64_t stride = k.strides.getStride(address.expr, inner)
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
  if (bytes < kMinStreamBytes || bytes > kMaxStreamBytes || !moves(pointer))
    return std::nullopt;
  return stream;
}

/// The op of `block` that computes longest without touching memory, if any is
/// long at all.
static Operation *findBusiest(Block &block) {
  Operation *busiest = nullptr;
  int64_t most = 0;
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || !isBlock(op.getResult(0)))
      continue;
    int64_t work = llvm::product_of(getShape(op.getResult(0)));
    if (auto dot = dyn_cast<tt::DotOp>(op))
      work *= getShape(dot.getA()).back();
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
static Operation *chooseHost(Kernel &k, const Stream &stream,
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
      llvm::any_of(k.plan.getReaders(op->getResult(0)),
                   [](Operation *reader) { return !isa<tt::StoreOp>(reader); });
  return isReadEarly && lastStore && getSize(lastStore->getOperand(0)) == size
             ? lastStore
             : nullptr;
}

void planStreams(Kernel &k, tt::FuncOp source) {
  if (k.options.general)
    return;
  source.walk([&](Block *block) {
    Operation *busiest = findBusiest(*block);
    Operation *lastStore = nullptr;
    for (auto store : block->getOps<tt::StoreOp>())
      if (isBlock(store.getPtr()))
        lastStore = store;
    for (Operation &op : *block) {
      std::optional<Stream> stream = findStream(k, &op);
      Operation *host =
          stream ? chooseHost(k, *stream, busiest, lastStore) : nullptr;
      if (!host || k.streams[host].size() == kMaxStreamsPerHost)
        continue;
      stream->state = k.scratch.allocate(IntegerType::get(op.getContext(), 64),
                                         kStateWords);
      k.streams[host].push_back(*stream);
      k.unrecorded[&op] = stream->state;
    }
  });
}

static Reg readState(Kernel &k, const Buffer &state, int64_t word) {
  return k.b.CreateLoad(k.b.getInt64Ty(), k.getAddress(state, k.index(word)));
}

void recordStream(Kernel &k, Operation *access, Reg start, Reg rowStride) {
  auto &b = k.b;
  auto found = k.unrecorded.find(access);
  if (found == k.unrecorded.end())
    return;
  Buffer state = found->second;
  k.unrecorded.erase(found);
  Reg move = b.CreateSub(start, readState(k, state, kLastStart));
  // A block that jumps about is not guessed at.
  Reg isSteady = b.CreateICmpEQ(move, readState(k, state, kLastMove));
  Reg next = b.CreateSelect(isSteady, b.CreateAdd(start, move), start);
  for (auto [word, value] : llvm::enumerate(
           std::array<Reg, kStateWords>{start, move, next, rowStride}))
    b.CreateStore(value, k.getAddress(state, b.getInt64(word)));
}

void emitPrefetch(Kernel &k, Reg address) {
  Reg forReading = k.b.getInt32(0);
  Reg secondLevel = k.b.getInt32(2);
  Reg data = k.b.getInt32(1);
  k.b.CreateIntrinsic(k.b.getVoidTy(), llvm::Intrinsic::prefetch,
                      {address, forReading, secondLevel, data});
}

Prefetcher::Prefetcher(Kernel &k, ArrayRef<Operation *> hosts, int64_t steps)
    : k(k), steps(steps) {
  for (Operation *host : hosts) {
    for (const Stream &stream : k.streams.lookup(host))
      if (stream.rows * stream.rowLines <= steps * kMaxLinesPerStep)
        targets.push_back(
            {stream,
             k.b.CreateIntToPtr(readState(k, stream.state, kNextStart),
                                k.b.getPtrTy()),
             readState(k, stream.state, kRowStride)});
    k.streams.erase(host);
  }
}

void Prefetcher::step(Reg number) const {
  auto &b = k.b;
  for (const auto &[stream, start, rowStride] : targets) {
    bool isShort = stream.rows > 1 && stream.rowLines <= kShortRowLines &&
                   stream.rows * 2 >= steps;
    int64_t unitsPerRow = isShort ? 1 : stream.rowLines;
    int64_t units = stream.rows * unitsPerRow;
    Reg first =
        b.CreateUDiv(b.CreateNUWMul(number, k.index(units)), k.index(steps));
    for (int64_t i = 0; i * steps < units; ++i) {
      Reg unit = b.CreateAdd(first, k.index(i));
      Reg offset = b.CreateMul(unit, k.index(kCacheLine));
      if (stream.rows > 1)
        offset = b.CreateAdd(
            b.CreateMul(b.CreateUDiv(unit, k.index(unitsPerRow)), rowStride),
            b.CreateMul(b.CreateURem(unit, k.index(unitsPerRow)),
                        k.index(kCacheLine)));
      Reg line = b.CreatePtrAdd(start, offset);
      for (int64_t j = 0; j <= (isShort ? stream.rowLines : 0); ++j) {
        int64_t byte =
            std::min(j * kCacheLine, stream.rowLines * kCacheLine - 1);
        emitPrefetch(k, b.CreatePtrAdd(line, k.index(byte)));
      }
    }
  }
}

} // namespace graft::cpu
