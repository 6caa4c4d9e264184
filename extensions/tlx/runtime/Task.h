//===- Task.h - Warps that run together, and what they have started -------===//

#ifndef GRAFT_TLX_RUNTIME_TASK_H
#define GRAFT_TLX_RUNTIME_TASK_H

#include "Event.h"
#include "Transfer.h"

#include <deque>

namespace graft::tlx::runtime {

class Barrier;
class Rendezvous;
struct Program;

/// Why a task is not running.
struct Wait {
  enum class Kind {
    Nothing,
    /// A phase of `barrier` that has `parity`.
    Phase,
    Rendezvous,
    /// Its own copies, dots or stores.
    Work,
    /// A change in memory, which it polls.
    Change,
    Ended
  };

  Kind kind = Kind::Nothing;
  const char *where = "";
  const Barrier *barrier = nullptr;
  int64_t parity = 0;
  const runtime::Rendezvous *rendezvous = nullptr;
};

/// Operations of one kind, which finish in the order that they start in.
struct Queue {
  Agent agent;
  uint64_t started = 0;

  Epoch getNext() const { return {agent, started + 1}; }
  /// The last of those that are older than the `pending` newest.
  Epoch getLastBefore(uint64_t pending) const {
    return {agent, started - std::min(started, pending)};
  }
};

struct GroupCopy {
  uint64_t group;
  int64_t address;
  View view;
  std::vector<char> block;
};

/// A store that has read its buffer, and has yet to write.
struct Store {
  uint64_t number;
  Transfer transfer;
  std::vector<char> block;
};

struct Task {
  /// The task, and each of its queues, is an agent.
  static constexpr Agent kAgents = 4;

  Task(Program &program, const TaskName &name, Agent first)
      : program(program), name(name), agent(first), groups{first + 1},
        dots{first + 2}, stores{first + 3} {
    tick();
  }

  Event makeEvent(const char *what, const char *where) const {
    return {what, where, name, {agent, clock.get(agent)}};
  }
  /// Orders what the task has done so far before whoever takes `other`.
  void releaseTo(Clock &other) {
    other.join(clock);
    tick();
  }
  void tick() { clock.join({agent, clock.get(agent) + 1}); }

  Program &program;
  TaskName name;
  int64_t warps = 0;
  int32_t fiber = 0;
  Wait wait;

  Agent agent;
  Clock clock;
  Queue groups, dots, stores;
  std::deque<GroupCopy> unwrittenCopies;
  std::deque<Store> unwrittenStores;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_TASK_H
