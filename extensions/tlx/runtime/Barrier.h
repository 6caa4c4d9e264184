//===- Barrier.h - An mbarrier, as the PTX ISA defines it -----------------===//
//
// Checked mode also proves that each arrival, copy and wait belongs to the same
// phase in every schedule. The order that barriers give is then the same in
// all of them, and so are the races that are found.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_RUNTIME_BARRIER_H
#define GRAFT_TLX_RUNTIME_BARRIER_H

#include "Addresses.h"
#include "Task.h"

namespace graft::tlx::runtime {

class Barrier {
public:
  struct Copy {
    int64_t address;
    Transfer transfer;
  };

  /// `origin` is an agent for the barrier's copies, and its time so far.
  Barrier(Place place, int64_t arrivals, const Event &allocation, Epoch origin)
      : place(place), arrivals(arrivals), allocation(allocation),
        origin(origin) {}

  /// The time of its copies' agent, which goes up with each phase.
  Epoch getTime() const { return {origin.agent, origin.time + phase}; }

  /// Arrives `count` times, after announcing `bytes`.
  void arrive(Site site, Task &task, int64_t count, int64_t bytes = 0);
  /// Counts a copy towards the current phase, and returns its event.
  Event addCopy(Site site, Task &task, const Copy &copy);

  /// Whether a wait for `parity` passes now.
  bool isPast(int64_t parity) const { return (phase ^ parity) & 1; }
  /// Whether the phase lacks only that its copies finish.
  bool lacksOnlyCopies() const {
    return arrived == arrivals && copiedBytes == expectedBytes;
  }
  const std::vector<Copy> &getCopies() const { return copies; }
  /// Starts the next phase. The copies must have been written.
  void completePhase(Caller &caller);
  /// Lets through a task whose wait passes.
  void admit(Site site, Task &task);

  /// Fails if a copy is unfinished.
  void checkIdle(Caller &caller, const char *occasion) const;

  /// Names the barrier, and says what its phase lacks.
  void describe(std::string &text) const;

private:
  void join(Site site, Task &task, const Event &event);
  void settle(Site site);
  void describeBytes(std::string &text) const;

  Place place;
  int64_t arrivals;
  Event allocation;
  Epoch origin;
  uint64_t phase = 0;

  int64_t arrived = 0;
  int64_t expectedBytes = 0;
  int64_t copiedBytes = 0;
  const char *expectedAt = nullptr;
  const char *copiedAt = nullptr;
  std::vector<Copy> copies;

  /// What comes before the end of this phase, and of the last.
  Clock gathered, released;
  /// Checked mode: the arrivals and copies of this phase and the two before it.
  std::vector<Event> current, last, beforeLast;
  /// Checked mode: each task's latest wait that passed during this phase.
  std::vector<Event> waits;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_BARRIER_H
