//===- Marks.cpp - Who last accessed each byte ----------------------------===//

#include "Marks.h"

#include <cstring>
#include <sched.h>

using namespace graft::cpu;

void Layer::refineFor(const Stripe &stripe) {
  size_t edges = stripe.offset | size_t{1} << shift |
                 (stripe.isDense() ? stripe.getOffset(stripe.count)
                                   : stripe.stride | stripe.bytes);
  int finer = __builtin_ctzl(edges);
  if (finer == shift && !cells.empty())
    return;
  // Few pages that are split once are not split again.
  constexpr int kLineShift = 6;
  if (finer < kPageShift)
    finer = std::min(finer, kLineShift);
  std::vector<uint16_t> more(kPageBytes >> finer);
  size_t ratio = size_t{1} << (shift - finer);
  for (size_t cell = 0; cell < cells.size(); ++cell)
    std::fill_n(&more[cell * ratio], ratio, cells[cell]);
  cells = std::move(more);
  shift = finer;
}

void Layer::fill(const Stripe &stripe, uint16_t number) {
  uint16_t *first = &cells[stripe.offset >> shift];
  if (stripe.isDense()) {
    std::fill_n(first, (stripe.count * stripe.bytes) >> shift, number);
    return;
  }
  size_t step = stripe.stride >> shift;
  for (size_t part = 0; part < stripe.bytes >> shift; ++part)
    for (size_t element = 0; element < stripe.count; ++element)
      first[element * step + part] = number;
}

void Layer::dropUnusedMarks() {
  std::vector<uint16_t> renumbered(marks.size() + 1);
  std::vector<Mark> kept;
  kept.reserve(marks.size());
  for (uint16_t &cell : cells) {
    if (cell && !renumbered[cell]) {
      kept.push_back(marks[cell - 1]);
      renumbered[cell] = kept.size();
    }
    cell = renumbered[cell];
  }
  marks = std::move(kept);
}

void Layer::assign(const Stripe &stripe, const Mark &mark) {
  refineFor(stripe);
  const Mark *last = marks.empty() ? nullptr : &marks.back();
  bool continues = last && last->time == mark.time &&
                   last->program == mark.program && last->site == mark.site &&
                   last->stride == mark.stride &&
                   (mark.lane - last->lane) * int64_t{mark.stride} ==
                       mark.offset - last->offset;
  if (!continues) {
    constexpr size_t kFewMarks = 16;
    if (marks.size() >= kFewMarks && marks.size() == marks.capacity()) {
      dropUnusedMarks();
      // This pays for the next search of the cells.
      marks.reserve(2 * marks.size() + cells.size() / kFewMarks);
    }
    marks.push_back(mark);
  }
  fill(stripe, marks.size());
}

void Layer::clear(const Stripe &stripe) {
  if (marks.empty())
    return;
  refineFor(stripe);
  fill(stripe, 0);
}

void Page::lock() {
  while (locked.exchange(true, std::memory_order_acquire))
    sched_yield();
}

/// A bit for each of up to 8 bytes, which is set where `x` and `y` differ.
template <size_t Bytes>
static uint8_t compareBytes(const char *x, const char *y) {
  constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
  constexpr uint64_t kGatherTopBits = 0x0002040810204081;
  uint64_t one = 0;
  uint64_t other = 0;
  std::memcpy(&one, x, Bytes);
  std::memcpy(&other, y, Bytes);
  one ^= other;
  uint64_t topBits = (((one & kLowBits) + kLowBits) | one) & ~kLowBits;
  return topBits * kGatherTopBits >> 56;
}

template <size_t Bytes>
static void noteEach(uint8_t *changed, const Stripe &stripe, const char *memory,
                     const char *values, int64_t step) {
  for (size_t at = stripe.offset, left = stripe.count; left > 0;
       --left, at += stripe.stride, values += step)
    changed[at / 8] |= compareBytes<Bytes>(memory + at, values) << at % 8;
}

void Page::noteChanges(const Stripe &stripe, const char *memory,
                       const char *values, int64_t step) {
  if (!changed)
    changed = std::make_unique<uint8_t[]>(kPageBytes / 8);
  auto note = [&](const Stripe &part, const char *from, int64_t by) {
    auto *each = part.bytes == 8   ? noteEach<8>
                 : part.bytes == 4 ? noteEach<4>
                 : part.bytes == 2 ? noteEach<2>
                                   : noteEach<1>;
    each(changed.get(), part, memory, from, by);
  };
  size_t end = stripe.getOffset(stripe.count);
  size_t firstWord = (stripe.offset + 7) / 8 * 8;
  size_t lastWord = end / 8 * 8;
  if (!stripe.isDense() || step < 0 || firstWord >= lastWord)
    return note(stripe, values, step);
  note({stripe.offset, 1, firstWord - stripe.offset, 1}, values, 1);
  note({firstWord, 8, (lastWord - firstWord) / 8, 8},
       values + (firstWord - stripe.offset), 8);
  note({lastWord, 1, end - lastWord, 1}, values + (lastWord - stripe.offset),
       1);
}

static uint8_t getBits(size_t offset, size_t bytes) {
  return ((1U << bytes) - 1) << offset % 8;
}

void Page::forgetChanges(const Stripe &stripe) {
  for (size_t i = 0; changed && i < stripe.count; ++i)
    changed[stripe.getOffset(i) / 8] &=
        ~getBits(stripe.getOffset(i), stripe.bytes);
}

bool Page::isChanged(size_t offset, size_t bytes) const {
  return !changed || changed[offset / 8] & getBits(offset, bytes);
}

PageTable::Chunk *PageTable::find(uintptr_t number) {
  Shard &shard = shards[number % shards.size()];
  std::lock_guard<std::mutex> lock(shard.mutex);
  return &shard.chunks[number];
}
