//===- Marks.h - Who last accessed each byte ------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_MARKS_H
#define GRAFT_CPU_RUNTIME_MARKS_H

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <sched.h>
#include <unordered_map>
#include <vector>

namespace graft::cpu {

constexpr int kPageShift = 12;
constexpr size_t kPageBytes = size_t{1} << kPageShift;

/// Aligned elements in one page, from the lowest up. They do not overlap.
struct Stripe {
  size_t offset;
  size_t stride;
  size_t count;
  size_t bytes;

  bool operator==(const Stripe &other) const {
    return offset == other.offset && stride == other.stride &&
           count == other.count && bytes == other.bytes;
  }
  bool isDense() const { return stride == bytes; }
  size_t getOffset(size_t element) const { return offset + element * stride; }
  Stripe slice(size_t first, size_t length) const {
    return {getOffset(first), stride, length, bytes};
  }
};

/// The part of an access that fell into one page.
struct Mark {
  uint64_t time;
  uint32_t program;
  int32_t site : 31;
  uint32_t isAtomic : 1;
  /// The lane at `offset`, and the bytes from there to the next lane.
  int32_t lane;
  int16_t offset;
  int16_t stride;

  int32_t getLane(size_t at) const {
    return lane + (static_cast<int32_t>(at) - offset) / stride;
  }
};

/// Zeroed objects for one thread, which are freed all at once.
template <typename T>
class Pool {
public:
  T *make() {
    constexpr size_t kMaxDoublings = 10;
    if (next == end) {
      size_t count = size_t{8} << std::min(blocks.size(), kMaxDoublings);
      next = blocks.emplace_back(new T[count]).get();
      end = next + count;
    }
    return new (next++) T();
  }

private:
  std::vector<std::unique_ptr<T[]>> blocks;
  T *next = nullptr;
  T *end = nullptr;
};

/// A bit for each byte of a page.
class Bitmap {
public:
  bool hasAny(const Stripe &stripe) const;
  void set(const Stripe &stripe);
  void reset(const Stripe &stripe);
  /// Sets the bits of the bytes of `stripe` that `values`, which are `step`
  /// bytes apart, would change. `memory` is the start of the page.
  void setChanges(const Stripe &stripe, const char *memory, const char *values,
                  int64_t step);

private:
  uint64_t words[kPageBytes / 64];
};

/// At most one mark for each byte of a page, in cells that are as large as the
/// accesses so far allow.
class Cells {
public:
  /// Calls `visitor(mark, first, count)` for each marked piece of `stripe`,
  /// until it returns false.
  template <typename Visitor>
  bool visit(const Stripe &stripe, Visitor visitor) const;

  void assign(const Stripe &stripe, const Mark &mark);
  void clear(const Stripe &stripe);

private:
  void refineFor(const Stripe &stripe);
  void fill(const Stripe &stripe, uint16_t number);
  void dropUnusedMarks();

  /// Each is 0, or a mark's number counted from 1.
  std::vector<uint16_t> cells;
  std::vector<Mark> marks;
  int shift = kPageShift;
};

/// As Cells, but quicker while any two stripes are equal or apart, which is so
/// in most pages. Until then it only lists them.
class Layer {
  struct Entry {
    Mark mark;
    Entry *previous;
    uint16_t count;
    uint8_t bytes;
    bool isSet;

    Stripe getStripe() const {
      return {size_t(mark.offset), size_t(std::abs(mark.stride)), count, bytes};
    }
  };

public:
  struct Pools {
    Pool<Entry> entries;
    Pool<Bitmap> bitmaps;
  };

  template <typename Visitor>
  bool visit(const Stripe &stripe, Visitor visitor) {
    Entry *entry = latest ? find(stripe) : nullptr;
    if (cells)
      return cells->visit(stripe, visitor);
    return !entry || !entry->isSet || visitor(entry->mark, 0, stripe.count);
  }
  /// These two follow a `visit` of the same stripe.
  void assign(const Stripe &stripe, const Mark &mark, Pools &pools);
  void clear(const Stripe &stripe) {
    if (cells)
      cells->clear(stripe);
    else if (found)
      found->isSet = false;
  }

private:
  /// The entry for `stripe`, or null. Changes to cells if another overlaps it.
  Entry *find(const Stripe &stripe);

  Entry *latest = nullptr;
  /// The last answer of `find`.
  Entry *found = nullptr;
  Bitmap *listed = nullptr;
  std::unique_ptr<Cells> cells;
};

class Page {
public:
  void lock() {
    while (locked.exchange(true, std::memory_order_acquire))
      sched_yield();
  }
  void unlock() { locked.store(false, std::memory_order_release); }

private:
  std::atomic<bool> locked{false};

public:
  /// The bytes that their last writer has changed. Null if that is not kept.
  Bitmap *changed = nullptr;
  Layer stores;
  /// Loads and atomics since the last store: the first, and the latest other.
  Layer sharers[2];
};

class PageTable {
  static constexpr size_t kChunkPages = 64;
  using Chunk = std::array<Page, kChunkPages>;

public:
  /// The chunks that one thread has used last. Their number is a prime, since
  /// the rows of a tile are often a power of two apart.
  using Cache = std::array<std::pair<uintptr_t, Chunk *>, 251>;

  Page &at(const char *address, Cache &cache) {
    uintptr_t page = uintptr_t(address) / kPageBytes;
    uintptr_t number = page / kChunkPages;
    auto &recent = cache[number % cache.size()];
    if (recent.first != number || !recent.second)
      recent = {number, find(number)};
    return (*recent.second)[page % kChunkPages];
  }

private:
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<uintptr_t, Chunk> chunks;
  };

  Chunk *find(uintptr_t number);

  std::array<Shard, 64> shards;
};

template <typename Visitor>
bool Cells::visit(const Stripe &stripe, Visitor visitor) const {
  if (marks.empty())
    return true;
  if (stripe.isDense()) {
    size_t end = stripe.getOffset(stripe.count);
    const uint16_t *cell = &cells[stripe.offset >> shift];
    const uint16_t *stop = &cells[(end - 1) >> shift] + 1;
    int elementShift = __builtin_ctzl(stripe.bytes);
    while (cell != stop) {
      const uint16_t *start = cell;
      cell = std::find_if(cell, stop, [&](uint16_t n) { return n != *start; });
      if (!*start)
        continue;
      size_t from = size_t(start - cells.data()) << shift;
      size_t to = size_t(cell - cells.data()) << shift;
      size_t first =
          (std::max(from, stripe.offset) - stripe.offset) >> elementShift;
      size_t last = (std::min(to, end) - 1 - stripe.offset) >> elementShift;
      if (!visitor(marks[*start - 1], first, last - first + 1))
        return false;
    }
    return true;
  }
  for (size_t part = 0; part < stripe.bytes; part += size_t{1} << shift) {
    auto numberOf = [&](size_t element) {
      return cells[(stripe.getOffset(element) + part) >> shift];
    };
    for (size_t first = 0, next = 0; first < stripe.count; first = next) {
      uint16_t number = numberOf(first);
      while (next < stripe.count && numberOf(next) == number)
        ++next;
      if (number && !visitor(marks[number - 1], first, next - first))
        return false;
    }
  }
  return true;
}

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_MARKS_H
