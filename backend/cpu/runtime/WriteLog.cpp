//===- WriteLog.cpp - Finds programs that overwrite each other ------------===//

#include "WriteLog.h"

#include <algorithm>
#include <cstring>
#include <sched.h>

using namespace graft::cpu;

constexpr size_t kLineBytes = 64;
constexpr size_t kPageBytes = 4096;
constexpr size_t kChunkPages = 16;

static size_t offsetInPage(const char *address) {
  return uintptr_t(address) % kPageBytes;
}

/// Which segment last wrote each part of 4 KiB of memory. Most pages are
/// written in a few runs; the others get an owner for each cell.
class WriteLog::Page {
public:
  void lock() {
    while (locked.exchange(true, std::memory_order_acquire))
      sched_yield();
  }
  void unlock() { locked.store(false, std::memory_order_release); }

  /// Gives bytes to `segment` if the page can remain a short list of runs,
  /// each written once.
  bool appendRun(size_t begin, size_t end, uint32_t segment) {
    if (!owners.empty())
      return false;
    Run *extended = nullptr;
    for (Run *run = runs; run != runs + runCount; ++run) {
      if (begin < run->end && run->begin < end)
        return run->segment == segment && run->begin <= begin &&
               end <= run->end;
      if (run->segment == segment && run->end == begin)
        extended = run;
    }
    if (extended)
      extended->end = end;
    else if (runCount < kMaxRuns)
      runs[runCount++] = {uint16_t(begin), uint16_t(end), segment};
    else
      return false;
    return true;
  }

  /// Makes cells small enough that `begin` and `end` fall between them.
  void splitCells(size_t begin, size_t end) {
    size_t boundaries = begin | end | size_t(1) << cellShift;
    for (const Run *run = runs; run != runs + runCount; ++run)
      boundaries |= run->begin | run->end;
    int shift = __builtin_ctzl(boundaries);
    if (shift == cellShift && !owners.empty())
      return;
    std::vector<uint32_t> finer(kPageBytes >> shift);
    if (!owners.empty())
      for (size_t cell = 0; cell < finer.size(); ++cell)
        finer[cell] = owners[cell >> (cellShift - shift)];
    for (const Run *run = runs; run != runs + runCount; ++run)
      std::fill(finer.begin() + (run->begin >> shift),
                finer.begin() + (run->end >> shift), run->segment);
    owners = std::move(finer);
    cellShift = shift;
    runCount = 0;
  }

  std::vector<uint32_t> owners;
  int cellShift = 6;

private:
  struct Run {
    uint16_t begin, end;
    uint32_t segment;
  };
  static constexpr int kMaxRuns = 20;

  std::atomic<bool> locked{false};
  int runCount = 0;
  Run runs[kMaxRuns];
};

struct WriteLog::Chunk {
  Page pages[kChunkPages];
};

static std::atomic<uint64_t> lastSerial{0};

WriteLog::WriteLog() : serial(++lastSerial) {}
WriteLog::~WriteLog() = default;

WriteLog::Page &WriteLog::pageAt(const char *address) {
  const uintptr_t page = uintptr_t(address) / kPageBytes;
  const uintptr_t number = page / kChunkPages;
  struct Recent {
    uint64_t serial;
    uintptr_t number;
    Chunk *chunk;
  };
  // A prime, since the rows of a tile are often a power of two apart.
  constexpr size_t kRecentChunks = 251;
  thread_local Recent recentChunks[kRecentChunks];
  Recent &recent = recentChunks[number % kRecentChunks];
  if (recent.serial != serial || recent.number != number) {
    Shard &shard = shards[number % shards.size()];
    std::lock_guard<std::mutex> lock(shard.mutex);
    std::unique_ptr<Chunk> &chunk = shard.chunks[number];
    if (!chunk)
      chunk = std::make_unique<Chunk>();
    recent = {serial, number, chunk.get()};
  }
  return recent.chunk->pages[page % kChunkPages];
}

std::optional<ProgramId> WriteLog::findRival(const Worker &worker,
                                             uint32_t segment) {
  std::lock_guard<std::mutex> lock(segmentsMutex);
  const Segment &earlier = segments[segment];
  if (earlier.program == worker.programId() ||
      (earlier.endedInAtomic && worker.current.hasSynchronised))
    return std::nullopt;
  return earlier.program;
}

std::optional<WriteLog::Race>
WriteLog::claim(const Worker &worker, const Page &page, uint32_t *owner,
                const char *address, const char *values, size_t bytes) {
  const uint32_t segment = worker.current.segment;
  const size_t cellBytes = size_t(1) << page.cellShift;
  uint32_t judged = 0;
  std::optional<ProgramId> rival;
  for (size_t at = 0; at < bytes; at += cellBytes, ++owner) {
    bool foreign = *owner && *owner != segment;
    if (foreign && *owner != judged)
      rival = findRival(worker, judged = *owner);
    // Writing the same value is allowed, and leaves the first owner.
    if (!foreign || !rival)
      *owner = segment;
    else if (std::memcmp(address + at, values + at, cellBytes) != 0)
      return Race{
          std::mismatch(address + at, address + bytes, values + at).first,
          *rival};
  }
  return std::nullopt;
}

std::optional<WriteLog::Race> WriteLog::writeRun(const Worker &worker,
                                                 char *address,
                                                 const char *values,
                                                 size_t bytes) {
  while (bytes) {
    size_t begin = offsetInPage(address);
    size_t length = std::min(bytes, kPageBytes - begin);
    Page &page = pageAt(address);
    std::lock_guard<Page> lock(page);
    if (!page.appendRun(begin, begin + length, worker.current.segment)) {
      page.splitCells(begin, begin + length);
      if (auto race = claim(worker, page, &page.owners[begin >> page.cellShift],
                            address, values, length))
        return race;
    }
    std::memcpy(address, values, length);
    // The next lock waits for the stores before it, so they had better hit.
    for (size_t ahead = 0; ahead < length; ahead += kLineBytes)
      __builtin_prefetch(address + length + ahead, /*rw=*/1);
    address += length;
    values += length;
    bytes -= length;
  }
  return std::nullopt;
}

/// Writes aligned elements, locking each page once.
template <size_t ElementBytes>
std::optional<WriteLog::Race>
WriteLog::writeStrided(const Worker &worker, char *address, int64_t strideBytes,
                       int64_t count, const char *values) {
  const uint32_t segment = worker.current.segment;
  while (count) {
    Page &page = pageAt(address);
    std::lock_guard<Page> lock(page);
    page.splitCells(0, ElementBytes);
    uint32_t *owners = page.owners.data();
    const int shift = page.cellShift;
    for (size_t at = offsetInPage(address); count && at < kPageBytes;
         at += strideBytes, --count) {
      uint32_t *owner = owners + (at >> shift);
      if (!*owner && size_t(1) << shift == ElementBytes)
        *owner = segment;
      else if (auto race =
                   claim(worker, page, owner, address, values, ElementBytes))
        return race;
      std::memcpy(address, values, ElementBytes);
      address += strideBytes;
      values += ElementBytes;
    }
  }
  return std::nullopt;
}

std::optional<WriteLog::Race>
WriteLog::write(Worker &worker, char *address, int64_t strideBytes,
                int64_t count, int32_t elementBytes, const char *values) {
  if (!worker.current.segment) {
    std::lock_guard<std::mutex> lock(segmentsMutex);
    worker.current.segment = segments.size();
    segments.push_back({worker.programId(), false});
  }
  if (strideBytes == elementBytes || count == 1)
    return writeRun(worker, address, values, count * elementBytes);
  if (((uintptr_t(address) | strideBytes) & (elementBytes - 1)) == 0) {
    if (elementBytes == 1)
      return writeStrided<1>(worker, address, strideBytes, count, values);
    if (elementBytes == 2)
      return writeStrided<2>(worker, address, strideBytes, count, values);
    if (elementBytes == 4)
      return writeStrided<4>(worker, address, strideBytes, count, values);
    if (elementBytes == 8)
      return writeStrided<8>(worker, address, strideBytes, count, values);
  }
  for (int64_t i = 0; i < count; ++i)
    if (auto race = writeRun(worker, address + i * strideBytes,
                             values + i * elementBytes, elementBytes))
      return race;
  return std::nullopt;
}

void WriteLog::synchronise(Worker &worker) {
  if (worker.current.segment) {
    std::lock_guard<std::mutex> lock(segmentsMutex);
    segments[worker.current.segment].endedInAtomic = true;
  }
  worker.current.segment = 0;
  worker.current.hasSynchronised = true;
}
