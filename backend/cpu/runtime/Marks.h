//===- Marks.h - Who last accessed each byte ------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_MARKS_H
#define GRAFT_CPU_RUNTIME_MARKS_H

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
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

/// At most one mark for each byte of a page. Its cells are as large as the
/// accesses so far allow, so a page that is written at once has one.
class Layer {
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

class Page {
public:
  void lock();
  void unlock() { locked.store(false, std::memory_order_release); }

  /// Notes which bytes of `stripe` the `values`, `step` bytes apart, change.
  /// `memory` is the start of the page.
  void noteChanges(const Stripe &stripe, const char *memory, const char *values,
                   int64_t step);
  void forgetChanges(const Stripe &stripe);
  bool isChanged(size_t offset, size_t bytes) const;

  Layer stores;
  /// Loads and atomics since the last store: the first, and the latest other.
  Layer sharers[2];

private:
  std::atomic<bool> locked{false};
  /// A bit for each byte that its last writer has changed.
  std::unique_ptr<uint8_t[]> changed;
};

class PageTable {
  static constexpr size_t kChunkPages = 16;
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
bool Layer::visit(const Stripe &stripe, Visitor visitor) const {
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
      while (++next < stripe.count && numberOf(next) == number) {
      }
      if (number && !visitor(marks[number - 1], first, next - first))
        return false;
    }
  }
  return true;
}

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_MARKS_H
