//===- Marks.cpp - Who last accessed each byte ----------------------------===//

#include "Marks.h"

#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

using namespace graft::cpu;

void Cells::refineFor(const Stripe &stripe) {
  size_t edges = stripe.offset | size_t{1} << shift |
                 (stripe.isDense() ? stripe.getOffset(stripe.count)
                                   : stripe.stride | stripe.bytes);
  int finer = __builtin_ctzl(edges);
  if (finer == shift && !cells.empty())
    return;
  std::vector<uint16_t> more(kPageBytes >> finer);
  size_t ratio = size_t{1} << (shift - finer);
  for (size_t cell = 0; cell < cells.size(); ++cell)
    std::fill_n(&more[cell * ratio], ratio, cells[cell]);
  cells = std::move(more);
  shift = finer;
}

void Cells::fill(const Stripe &stripe, uint16_t number) {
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

void Cells::dropUnusedMarks() {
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

void Cells::assign(const Stripe &stripe, const Mark &mark) {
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

void Cells::clear(const Stripe &stripe) {
  if (marks.empty())
    return;
  refineFor(stripe);
  fill(stripe, 0);
}

Layer::Entry *Layer::find(const Stripe &stripe) {
  constexpr int kMaxSearched = 64;
  if (!listed->hasAny(stripe))
    return found = nullptr;
  found = latest;
  for (int left = kMaxSearched; found && left > 0;
       --left, found = found->previous)
    if (found->getStripe() == stripe)
      return found;
  cells = std::make_unique<Cells>();
  for (; latest; latest = latest->previous)
    if (latest->isSet)
      cells->assign(latest->getStripe(), latest->mark);
  return found = nullptr;
}

void Layer::assign(const Stripe &stripe, const Mark &mark, Pools &pools) {
  if (cells)
    return cells->assign(stripe, mark);
  if (found) {
    found->mark = mark;
    found->isSet = true;
    return;
  }
  if (!listed)
    listed = pools.bitmaps.make();
  listed->set(stripe);
  auto *entry = pools.entries.make();
  *entry = {mark, latest, uint16_t(stripe.count), uint8_t(stripe.bytes), true};
  latest = entry;
}

/// Calls `visitor(word, bits)` for the bytes of `stripe`, 64 to a word.
template <typename Visitor>
static void forEachWord(const Stripe &stripe, Visitor visitor) {
  uint64_t element = (uint64_t{1} << stripe.bytes) - 1;
  if (stripe.count == 1 || stripe.stride > 32 ||
      stripe.stride & (stripe.stride - 1)) {
    for (size_t i = 0; i < stripe.count; ++i)
      visitor(stripe.getOffset(i) / 64, element << stripe.getOffset(i) % 64);
    return;
  }
  uint64_t pattern = element << (stripe.offset & (stripe.stride - 1));
  for (size_t width = stripe.stride; width < 64; width *= 2)
    pattern |= pattern << width;
  size_t last = stripe.getOffset(stripe.count - 1) + stripe.bytes - 1;
  uint64_t head = pattern & ~uint64_t{0} << stripe.offset % 64;
  uint64_t tail = ~uint64_t{0} >> (63 - last % 64);
  size_t word = stripe.offset / 64;
  if (word == last / 64)
    return visitor(word, head & tail);
  visitor(word, head);
  while (++word < last / 64)
    visitor(word, pattern);
  visitor(word, pattern & tail);
}

bool Bitmap::hasAny(const Stripe &stripe) const {
  uint64_t any = 0;
  forEachWord(stripe,
              [&](size_t word, uint64_t bits) { any |= words[word] & bits; });
  return any;
}

void Bitmap::set(const Stripe &stripe) {
  forEachWord(stripe, [&](size_t word, uint64_t bits) { words[word] |= bits; });
}

void Bitmap::reset(const Stripe &stripe) {
  forEachWord(stripe,
              [&](size_t word, uint64_t bits) { words[word] &= ~bits; });
}

/// A bit for each of 8 bytes, which is set where `x` and `y` differ.
static uint64_t compareWords(const char *x, const char *y) {
  constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
  constexpr uint64_t kGatherTopBits = 0x0002040810204081;
  uint64_t one;
  uint64_t other;
  std::memcpy(&one, x, sizeof one);
  std::memcpy(&other, y, sizeof other);
  one ^= other;
  uint64_t topBits = (((one & kLowBits) + kLowBits) | one) & ~kLowBits;
  return topBits * kGatherTopBits >> 56;
}

template <size_t Bytes>
static void setEachChange(uint64_t *words, const Stripe &stripe,
                          const char *memory, const char *values,
                          int64_t step) {
  const size_t stride = stripe.stride;
  const size_t end = stripe.getOffset(stripe.count - 1) + 1;
  for (size_t at = stripe.offset; at < end;) {
    size_t word = at / 64;
    size_t stop = std::min(end, (word + 1) * 64);
    uint64_t firstBytes = 0;
    for (; at < stop; at += stride, values += step)
      firstBytes |= uint64_t{std::memcmp(memory + at, values, Bytes) != 0}
                    << at % 64;
    words[word] |= firstBytes * ((uint64_t{1} << Bytes) - 1);
  }
}

void Bitmap::setChanges(const Stripe &stripe, const char *memory,
                        const char *values, int64_t step) {
  auto *setEach = stripe.bytes == 8   ? setEachChange<8>
                  : stripe.bytes == 4 ? setEachChange<4>
                  : stripe.bytes == 2 ? setEachChange<2>
                                      : setEachChange<1>;
  size_t end = stripe.getOffset(stripe.count);
  size_t from = (stripe.offset + 7) / 8 * 8;
  size_t to = end / 8 * 8;
  if (!stripe.isDense() || step < 0 || from >= to)
    return setEach(words, stripe, memory, values, step);
  auto *bytes = reinterpret_cast<uint8_t *>(words);
  const size_t first = stripe.offset;
  size_t at = from;
#ifdef __SSE2__
  auto read = [](const char *place) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i *>(place));
  };
  for (; at + 16 <= to; at += 16) {
    uint16_t bits;
    std::memcpy(&bits, bytes + at / 8, sizeof bits);
    bits |= ~_mm_movemask_epi8(
        _mm_cmpeq_epi8(read(memory + at), read(values + (at - first))));
    std::memcpy(bytes + at / 8, &bits, sizeof bits);
  }
#endif
  for (; at < to; at += 8)
    bytes[at / 8] |= compareWords(memory + at, values + (at - first));
  for (auto [begin, stop] : {std::pair(first, from), std::pair(to, end)})
    if (begin < stop)
      setEachChange<1>(words, {begin, 1, stop - begin, 1}, memory,
                       values + (begin - first), 1);
}

PageTable::Chunk *PageTable::find(uintptr_t number) {
  Shard &shard = shards[number % shards.size()];
  std::lock_guard<std::mutex> lock(shard.mutex);
  return &shard.chunks[number];
}
