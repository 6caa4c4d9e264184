//===- PanelCache.cpp - The panels that a thread has packed ---------------===//

#include "PanelCache.h"

#include <algorithm>
#include <tuple>

using namespace graft::cpu;

constexpr int64_t kLeastBytes = int64_t{1} << 17;
/// Past this, reading a panel takes about as long as packing it again.
constexpr int64_t kMostBytes = int64_t{1} << 23;
/// A ring of this size stays in the second-level cache.
constexpr int64_t kNearBytes = int64_t{3} << 18;
constexpr int kEntryBits = 11;

void PanelCache::beginLaunch(uint64_t shape) {
  need = &needs[shape % needs.size()];
  if (need->shape != shape)
    *need = {shape, kLeastBytes};
  capacity = 0;
  forget();
}

void PanelCache::forget() {
  firstTrue = ringStart = next;
  sources.clear();
}

void PanelCache::resize(int64_t bytes) {
  need->bytes = std::max(need->bytes, bytes);
  memory = static_cast<char *>(ring.reserve(need->bytes));
  capacity = memory ? need->bytes : 0;
  ringStart = next;
}

PanelCache::Entry &PanelCache::getEntry(const Key &key) {
  const Matrix &matrix = key.matrix;
  auto hash = reinterpret_cast<uint64_t>(key.type);
  for (int64_t line : {int64_t{0}, matrix.countLines() - 1})
    if (matrix.countLines() > 0)
      hash = (hash ^ hash >> 29 ^
              reinterpret_cast<uint64_t>(matrix.getLine(line))) *
             0xbf58476d1ce4e5b9;
  entries.resize(size_t{1} << kEntryBits);
  return entries[hash >> (64 - kEntryBits)];
}

bool PanelCache::matches(const Entry &entry, const Key &key) const {
  auto fields = [](const Key &each) {
    const Matrix &matrix = each.matrix;
    return std::tuple(matrix.base, matrix.stride, !matrix.table, matrix.breadth,
                      matrix.depth, each.type, each.origin, each.breadth,
                      each.words);
  };
  return entry.position >= firstTrue && fields(entry.key) == fields(key) &&
         std::equal(entry.table.begin(), entry.table.end(), key.matrix.table);
}

char *PanelCache::peek(const Key &key) {
  const Entry &entry = getEntry(key);
  if (!matches(entry, key) || entry.position < ringStart ||
      next - entry.position > capacity)
    return nullptr;
  return memory + (entry.position - ringStart) % capacity;
}

Region PanelCache::findFar(const char *panel, int64_t bytes) const {
  return {panel, 0, capacity > kNearBytes, bytes};
}

PanelCache::Place PanelCache::find(const Key &key, int64_t bytes) {
  if (char *kept = peek(key))
    return {kept, true};
  Entry &entry = getEntry(key);
  int64_t age = next - entry.position;
  if (matches(entry, key) && age > capacity && age <= kMostBytes)
    resize(roundUp(age + age / 8 + bytes, kLeastBytes));
  else if (capacity < bytes)
    resize(bytes);
  if (!memory)
    return {nullptr, false};
  int64_t offset = (next - ringStart) % capacity;
  if (offset + bytes > capacity) {
    next += capacity - offset;
    offset = 0;
  }
  entry.key = key;
  entry.position = next;
  const int64_t *table = key.matrix.table;
  entry.table.assign(table, table + (table ? key.matrix.countLines() : 0));
  next += bytes;
  noteSource(key);
  return {memory + offset, false};
}

void PanelCache::noteSource(const Key &key) {
  const Matrix &matrix = key.matrix;
  uint64_t first = UINT64_MAX, last = 0;
  int64_t lines = matrix.countLines();
  for (int64_t line = 0; line < lines;
       line += matrix.table ? 1 : std::max<int64_t>(lines - 1, 1)) {
    if (matrix.table && !matrix.table[line])
      continue;
    auto start = reinterpret_cast<uint64_t>(matrix.getLine(line));
    first = std::min(first, start);
    last = std::max(last, start + matrix.getLineBytes() - 1);
  }
  for (Source &source : sources) {
    if (source.type == key.type && source.origin == key.origin) {
      source.first = std::min(source.first, first);
      source.last = std::max(source.last, last);
      return;
    }
  }
  sources.push_back({key.type, key.origin, first, last});
}

void PanelCache::noteStore(uint64_t first, uint64_t last) {
  if (std::any_of(sources.begin(), sources.end(), [&](const Source &source) {
        return first <= source.last && source.first <= last;
      }))
    forget();
}
