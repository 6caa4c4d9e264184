//===- Rendezvous.h - A barrier that has no phases to choose from ---------===//

#ifndef GRAFT_TLX_RUNTIME_RENDEZVOUS_H
#define GRAFT_TLX_RUNTIME_RENDEZVOUS_H

#include "Task.h"

namespace graft::tlx::runtime {

/// A named barrier, a cluster's barrier, or the end of some tasks. It opens for
/// those who wait, and starts again.
class Rendezvous {
public:
  /// `unit` is what it counts, in the plural. `number` is part of the name.
  Rendezvous(const char *name, const char *unit, int64_t number = -1)
      : name(name), unit(unit), number(number) {}

  /// Adds `count`, of the `total` that open it. If the task `waits` and it does
  /// not open, the task's `wait` is set.
  void arrive(Site site, Task &task, int64_t count, int64_t total, bool waits);
  /// Opens at one fewer, if any have arrived.
  void excuseOne();

  void describe(std::string &text) const;

private:
  void openIfComplete();

  const char *name;
  const char *unit;
  int64_t number;
  int64_t arrived = 0;
  int64_t needed = 0;
  uint64_t round = 0;
  Clock gathered;
  std::vector<Task *> waiters;
  /// The arrivals of this round and of the last.
  std::vector<Event> current, last;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_RENDEZVOUS_H
