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

  /// Copies `values` to `address`, unless that changes what an unordered
  /// program wrote.
  std::optional<Race> write(Worker &worker, char *address, const char *values,
                            size_t bytes);

  /// Notes that the worker's program is about to run an atomic.
  void synchronise(Worker &worker);

private:
  class Page;
  struct Segment {
    ProgramId program;
    bool endedInAtomic;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<uintptr_t, std::unique_ptr<Page>> pages;
  };

  Page &pageAt(uintptr_t number);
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
