//===- Sums.cpp - A thread's own totals for atomic additions --------------===//

#include "Sums.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>

using namespace graft::cpu;

namespace {

using Word = uint64_t;
constexpr size_t kPageWords = kSumPageBytes / sizeof(Word);

thread_local std::unique_ptr<Word[]> threadSums;

SumKind getKind(uint64_t key) { return SumKind(key >> kSumKindShift); }

/// Negative zero is the float whose addition changes nothing.
Word getIdentity(SumKind kind) {
  return kind == SumKind::F32   ? 0x8000000080000000
         : kind == SumKind::F64 ? 0x8000000000000000
                                : 0;
}

/// An element that nothing was added to may not be the kernel's, and keeps its
/// bits.
template <typename Number, typename Bits>
Word addElements(Word old, Word sums, Word identity) {
  Word result = 0;
  for (size_t shift = 0; shift < 64; shift += 8 * sizeof(Bits)) {
    Bits x = old >> shift;
    Bits y = sums >> shift;
    if (y != Bits(identity))
      x = __builtin_bit_cast(Bits, __builtin_bit_cast(Number, x) +
                                       __builtin_bit_cast(Number, y));
    result |= Word(x) << shift;
  }
  return result;
}

template <typename Number, typename Bits>
void flushPage(uint64_t key, const Word *sums) {
  Word identity = getIdentity(getKind(key));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto *page = reinterpret_cast<Word *>(key & ((Word(1) << kSumKindShift) - 1));
  for (size_t i = 0; i < kPageWords; ++i) {
    if (sums[i] == identity)
      continue;
    Word old = __atomic_load_n(page + i, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(
        page + i, &old, addElements<Number, Bits>(old, sums[i], identity),
        /*weak=*/true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
    }
  }
}

} // namespace

void graft_claim_page(Program *program, uint64_t key) {
  if (!threadSums)
    threadSums.reset(new (std::nothrow) Word[kSumPages * kPageWords]);
  // The key of a misaligned element does not name the start of a page.
  if (!threadSums || key % kSumPageBytes != 0)
    return;
  size_t slot = key / kSumPageBytes % kSumPages;
  std::fill_n(&threadSums[slot * kPageWords], kPageWords,
              getIdentity(getKind(key)));
  program->sums = threadSums.get();
  program->sumKeys[slot] = key;
}

void graft::cpu::flushSums(const Program &program) {
  constexpr std::array flushes{
      flushPage<uint32_t, uint32_t>, flushPage<uint64_t, uint64_t>,
      flushPage<float, uint32_t>, flushPage<double, uint64_t>};
  for (size_t slot = 0; program.sums && slot < kSumPages; ++slot)
    if (uint64_t key = program.sumKeys[slot])
      flushes[size_t(getKind(key)) - 1](key, &threadSums[slot * kPageWords]);
}
