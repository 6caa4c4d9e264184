//===- WriteLog.h - Finds programs that overwrite each other --------------===//
//
// A program's writes are cut into segments at its atomics. Two writes count as
// ordered, as under a lock, if an atomic followed the first and one preceded
// the second. That never accuses a kernel that synchronises properly, and it
// misses races between programs whose atomics are unrelated.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_WRITELOG_H
#define GRAFT_CPU_RUNTIME_WRITELOG_H

#include "Launch.h"

#include <unordered_map>

namespace graft::cpu {

class WriteLog {
public:
  struct Race {
    const char *address;
    ProgramId rival;
  };

  WriteLog();
  ~WriteLog();

  /// Stores the dense `values` from `address` on, unless that changes what an
  /// unordered program wrote.
  std::optional<Race> write(Worker &worker, char *address, int64_t strideBytes,
                            int64_t count, int32_t elementBytes,
                            const char *values);

  /// Notes that the worker's program is about to run an atomic.
  void synchronise(Worker &worker);

private:
  class Page;
  /// Neighbouring pages, which are allocated and looked up together.
  struct Chunk;
  struct Segment {
    ProgramId program;
    bool endedInAtomic;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<uintptr_t, std::unique_ptr<Chunk>> chunks;
  };

  std::optional<Race> writeRun(const Worker &worker, char *address,
                               const char *values, size_t bytes);
  template <size_t ElementBytes>
  std::optional<Race> writeStrided(const Worker &worker, char *address,
                                   int64_t strideBytes, int64_t count,
                                   const char *values);
  /// Takes the cells from `owner` on, which are about to get `values`.
  std::optional<Race> claim(const Worker &worker, const Page &page,
                            uint32_t *owner, const char *address,
                            const char *values, size_t bytes);
  Page &pageAt(const char *address);
  /// The program of `segment`, if nothing orders it before the worker's.
  std::optional<ProgramId> findRival(const Worker &worker, uint32_t segment);

  /// Tells this log's entries in the threads' caches from an earlier log's.
  const uint64_t serial;
  std::array<Shard, 64> shards;
  std::mutex segmentsMutex;
  /// Entry 0 stands for "not written".
  std::vector<Segment> segments{1};
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_WRITELOG_H
