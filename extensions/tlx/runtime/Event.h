//===- Event.h - Something that a task did --------------------------------===//

#ifndef GRAFT_TLX_RUNTIME_EVENT_H
#define GRAFT_TLX_RUNTIME_EVENT_H

#include "Clock.h"
#include "Site.h"

#include <array>

namespace graft::tlx::runtime {

struct ProgramName {
  std::array<int32_t, 3> id;

  void describe(std::string &text) const {
    append(text, "program (", id[0], ", ", id[1], ", ", id[2], ")");
  }
};

struct TaskName {
  ProgramName program;
  bool isInCluster;
  bool isInTasks = false;
  /// The line of a task that has warps of its own.
  const char *where = nullptr;
  int64_t replica = 0;

  void describe(std::string &text) const {
    if (where)
      append(text, "replica ", replica, " of the task at ", where);
    else if (isInTasks)
      append(text, "the default task");
    if (isInCluster)
      append(text, isInTasks ? " in " : "", program);
    else if (!isInTasks)
      append(text, "the program");
  }
};

struct Event {
  /// A noun, such as "dot".
  const char *what;
  const char *where;
  TaskName task;
  /// When it is over.
  Epoch end;

  void describe(std::string &text) const {
    append(text, "the ", what, " at ", where);
    if (task.isInTasks || task.isInCluster)
      append(text, " (by ", task, ")");
  }
};

/// One of `events` that may not be over at `clock`, or null.
inline const Event *findUnordered(const std::vector<Event> &events,
                                  const Clock &clock) {
  for (const Event &event : events)
    if (!clock.covers(event.end))
      return &event;
  return nullptr;
}

/// Adds `event` in place of any earlier one of its agent.
inline void keepLatest(std::vector<Event> &events, const Event &event) {
  auto own = std::find_if(events.begin(), events.end(), [&](const Event &it) {
    return it.end.agent == event.end.agent;
  });
  (own == events.end() ? events.emplace_back() : *own) = event;
}

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_EVENT_H
