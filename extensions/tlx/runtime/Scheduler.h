//===- Scheduler.h - Chooses which task of a cluster runs -----------------===//
//
// Tasks take turns in a fixed order. No asynchronous operation finishes while
// any task can go on without it.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_RUNTIME_SCHEDULER_H
#define GRAFT_TLX_RUNTIME_SCHEDULER_H

#include "Task.h"

namespace graft::tlx::runtime {

class Scheduler {
public:
  Task &getRunning() { return tasks[running]; }
  std::deque<Task> &getTasks() { return tasks; }

  /// Runs other tasks until the running one's `wait` is over, or is over as
  /// soon as it finishes some operations. If it waits for nothing, the others
  /// still get a turn. Fails if no task can go on.
  void suspend(Caller &caller);
  void suspend(Caller &caller, const Wait &wait) {
    getRunning().wait = wait;
    suspend(caller);
  }
  /// Ends the running task. Another must be left.
  [[noreturn]] void exit(Site site);

  /// Lists what each task waits for.
  void describe(std::string &text) const;

private:
  int32_t chooseFiber(Caller &caller);

  std::deque<Task> tasks;
  size_t running = 0;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_SCHEDULER_H
