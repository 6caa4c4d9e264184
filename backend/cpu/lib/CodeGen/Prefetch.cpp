//===- Prefetch.cpp - Fetches the next block while this one is worked on --===//

#include "CodeGen/Prefetch.h"

namespace graft::cpu {

/// A row of up to so many lines is fetched at once, with the line that its end
/// reaches into if it is not aligned.
constexpr int64_t kShortRowLines = 4;
constexpr int64_t kMaxLinesPerStep = 16;
/// LLVM's numbers for the caches.
constexpr int kFirstLevel = 3;
constexpr int kSecondLevel = 2;

static Reg readState(Kernel &k, const Buffer &state, int64_t word) {
  auto &b = k.b;
  return b.CreateLoad(b.getInt64Ty(),
                      k.runtime.getAddress(state, b.index(word)));
}

void recordStream(Kernel &k, const Buffer &state, Reg start, Reg rowStride,
                  int64_t bytes) {
  auto &b = k.b;
  int64_t moves = llvm::divideCeilSigned(kPrefetchLead, bytes);
  Reg move = b.CreateSub(start, readState(k, state, Stream::kLastStart));
  // Predict only after two equal moves.
  Reg isSteady = b.CreateICmpEQ(move, readState(k, state, Stream::kLastMove));
  Reg ahead =
      b.CreateSelect(isSteady, b.CreateMul(move, b.index(moves)), b.index(0));
  // Small blocks that follow each other closely need not be evenly spaced.
  if (moves > 1 && rowStride == b.index(0))
    ahead = b.CreateSelect(
        b.CreateICmpULT(b.CreateSub(move, b.index(1)), b.index(bytes)),
        b.index(moves * bytes), ahead);
  Reg next = b.CreateAdd(start, ahead);
  for (auto [word, value] : llvm::enumerate(
           std::array<Reg, Stream::kStateWords>{start, move, next, rowStride}))
    b.CreateStore(value, k.runtime.getAddress(state, b.getInt64(word)));
}

static void prefetchTo(CodeBuilder &b, Reg address, int locality) {
  Reg forReading = b.getInt32(0);
  Reg data = b.getInt32(1);
  b.CreateIntrinsic(b.getVoidTy(), llvm::Intrinsic::prefetch,
                    {address, forReading, b.getInt32(locality), data});
}

void emitPrefetch(CodeBuilder &b, Reg address) {
  prefetchTo(b, address, kSecondLevel);
}

void prefetchLines(CodeBuilder &b, Reg first, int64_t bytes, bool isFar) {
  for (int64_t byte = 0; byte < bytes; byte += kCacheLine)
    prefetchTo(b, b.CreatePtrAdd(first, b.index(byte)),
               isFar ? kSecondLevel : kFirstLevel);
}

void prefetchRow(CodeBuilder &b, Reg first, Reg bytes, int64_t most) {
  // A masked vector reads as far as a whole one.
  Reg last = b.CreateOr(b.CreateSub(bytes, b.index(1)), kCacheLine - 1);
  for (int64_t byte = 0; byte <= most; byte += kCacheLine) {
    // A row's block is seldom twice as long as the row.
    Reg offset = 2 * byte <= most && byte < most ? b.index(byte)
                                                 : b.min(b.index(byte), last);
    emitPrefetch(b, b.CreatePtrAdd(first, offset));
  }
}

Prefetcher::Prefetcher(Kernel &k, ArrayRef<Operation *> hosts, int64_t steps)
    : k(k), steps(steps) {
  for (Operation *host : hosts) {
    for (const Stream &stream : k.streams.takeHosted(host))
      if (stream.rows * stream.rowLines <= steps * kMaxLinesPerStep)
        targets.push_back(
            {stream,
             k.b.CreateIntToPtr(readState(k, stream.state, Stream::kNextStart),
                                k.b.getPtrTy()),
             readState(k, stream.state, Stream::kRowStride)});
  }
}

void Prefetcher::step(Reg number) const {
  auto &b = k.b;
  for (const Target &target : targets) {
    const Stream &stream = target.stream;
    bool isShort = stream.rows > 1 && stream.rowLines <= kShortRowLines &&
                   stream.rows * 2 >= steps;
    int64_t unitsPerRow = isShort ? 1 : stream.rowLines;
    int64_t units = stream.rows * unitsPerRow;
    Reg first =
        b.CreateUDiv(b.CreateNUWMul(number, b.index(units)), b.index(steps));
    auto fetchUnit = [&](Reg unit) {
      Reg offset = b.CreateMul(unit, b.index(kCacheLine));
      if (stream.rows > 1)
        offset =
            b.CreateAdd(b.CreateMul(b.CreateUDiv(unit, b.index(unitsPerRow)),
                                    target.rowStride),
                        b.CreateMul(b.CreateURem(unit, b.index(unitsPerRow)),
                                    b.index(kCacheLine)));
      Reg line = b.CreatePtrAdd(target.start, offset);
      for (int64_t j = 0; j <= (isShort ? stream.rowLines : 0); ++j) {
        int64_t byte =
            std::min(j * kCacheLine, stream.rowLines * kCacheLine - 1);
        emitPrefetch(b, b.CreatePtrAdd(line, b.index(byte)));
      }
    };
    // Two steps that share a short row need not both fetch it.
    Reg isDue = isShort && steps == 2 * units
                    ? b.CreateIsNull(b.CreateAnd(number, 1))
                    : b.getTrue();
    b.emitIf(isDue, [&] {
      for (int64_t i = 0; i * steps < units; ++i)
        fetchUnit(b.CreateAdd(first, b.index(i)));
    });
  }
}

} // namespace graft::cpu
