//===- Cluster.h - The programs that run together on one thread -----------===//

#ifndef GRAFT_TLX_RUNTIME_CLUSTER_H
#define GRAFT_TLX_RUNTIME_CLUSTER_H

#include "AccessLog.h"
#include "Barrier.h"
#include "DescriptorPlaces.h"
#include "Rendezvous.h"
#include "Scheduler.h"

#include <map>
#include <memory>

/// Declares a function that kernels call; see graft/cpu/Native.h.
#define GRAFT_TLX_CALL extern "C" [[gnu::visibility("default")]]

namespace graft::tlx::runtime {

struct Program {
  Program(int64_t sharedBytes, bool isChecked)
      : memory(sharedBytes), log(sharedBytes, isChecked) {}

  SharedMemory memory;
  AccessLog log;
  DescriptorPlaces descriptors;
  std::map<int64_t, Barrier> barriers;
  std::map<int64_t, Rendezvous> namedBarriers;
  Rendezvous endOfTasks{"the end of async_tasks", "tasks"};
  /// The tasks that run now, the default one included.
  int64_t taskCount = 1;
  /// Each keeps its queues from one `async_tasks` to the next, as warps do.
  std::vector<Task *> workers;
  bool hasEnded = false;
};

class Cluster {
public:
  /// The cluster that this thread is running.
  static Cluster &get() { return *current; }
  static Cluster &start() { return *(current = std::make_unique<Cluster>()); }
  static void stop() { current.reset(); }

  Task &getTask() { return scheduler.getRunning(); }
  Task &addTask(Program &program, const TaskName &name);
  Agent addAgent() { return agentCount++; }

  Program &getProgram(Site site, int64_t rank);
  Barrier &getBarrier(Site site, Program &program, int64_t address);

  /// Checks an access that the running task starts to a view in `program`. The
  /// result lasts until the next call.
  const Footprint &access(Site site, Program &program, int64_t address,
                          const View &view, const Access &access);

  /// Lets all of a view be read, whatever has been written.
  void excuse(Site site, int64_t address, const View &view);

  /// Waits for the other programs that have not ended.
  void meet(Site site);
  /// Waits for all but the running task's `pending` newest operations in
  /// `queue`, and returns the number of the last that is finished.
  uint64_t await(Site site, const Queue &queue, int64_t pending);
  /// Writes the task's stores, up to the one that has the number `last`.
  static void writeStores(Caller &caller, Task &task, uint64_t last);
  /// Called while the running task polls memory.
  static void poll(Caller &caller);

  Scheduler scheduler;
  Addresses addresses;
  std::deque<Program> programs;
  Rendezvous barrier{"the cluster's barrier", "programs"};
  int64_t livePrograms = 0;
  /// For a block on its way between two memories.
  std::vector<char> staging;
  uint64_t loads = 0;
  int64_t time = 0;

private:
  /// Sets `footprint`, and fails unless it is within one allocation.
  Place locate(Site site, int64_t address, const View &view);

  static thread_local std::unique_ptr<Cluster> current;

  Agent agentCount = 0;
  uint64_t polls = 0;
  Footprint footprint;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_CLUSTER_H
