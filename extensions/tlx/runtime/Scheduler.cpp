//===- Scheduler.cpp - Chooses which task of a cluster runs ---------------===//

#include "Scheduler.h"
#include "Barrier.h"
#include "Rendezvous.h"

namespace graft::tlx::runtime {

using Kind = Wait::Kind;

namespace {
/// In order of preference. A barrier's copies come late among these, since they
/// would also reach a task that has forgotten to wait for them.
enum class Readiness : uint8_t { Now, AfterWork, AfterCopies, Polling, Never };
} // namespace

static Readiness getReadiness(const Wait &wait) {
  switch (wait.kind) {
  case Kind::Nothing:
    return Readiness::Now;
  case Kind::Phase:
    return wait.barrier->isPast(wait.parity) ? Readiness::Now
           : wait.barrier->lacksOnlyCopies() ? Readiness::AfterCopies
                                             : Readiness::Never;
  case Kind::Work:
    return Readiness::AfterWork;
  case Kind::Change:
    return Readiness::Polling;
  default:
    return Readiness::Never;
  }
}

int32_t Scheduler::chooseFiber(Caller &caller) {
  Readiness best = Readiness::Never;
  size_t chosen = 0;
  for (size_t step = 1; step <= tasks.size(); ++step) {
    size_t number = (running + step) % tasks.size();
    if (Readiness readiness = getReadiness(tasks[number].wait);
        readiness < best) {
      best = readiness;
      chosen = number;
    }
  }
  if (best == Readiness::Never) {
    // A wait for a phase is the likeliest mistake, so it gives the line.
    auto first = std::min_element(
        tasks.begin(), tasks.end(),
        [](const Task &a, const Task &b) { return a.wait.kind < b.wait.kind; });
    for (int axis = 0; axis < 3; ++axis)
      caller.setProgramId(axis, first->name.program.id[axis]);
    Site{caller, first->wait.where}.fail(Error::Deadlock,
                                         "deadlock: no task can go on", *this);
  }
  running = chosen;
  tasks[running].wait = {};
  return tasks[running].fiber;
}

void Scheduler::suspend(Caller &caller) {
  caller.switchTo(chooseFiber(caller));
}

void Scheduler::exit(Site site) {
  getRunning().wait = {Kind::Ended, site.where};
  site.caller.exitTo(chooseFiber(site.caller));
  __builtin_unreachable();
}

void Scheduler::describe(std::string &text) const {
  for (const Task &task : tasks) {
    const Wait &wait = task.wait;
    append(text, "\n  ", task.name);
    if (wait.kind == Kind::Phase)
      append(text, " waits at ", wait.where, " for a phase of parity ",
             wait.parity, " to end at ", *wait.barrier);
    else if (wait.kind == Kind::Rendezvous)
      append(text, " waits at ", wait.where, " for ", *wait.rendezvous);
    else
      append(text, " has ended");
  }
}

} // namespace graft::tlx::runtime
