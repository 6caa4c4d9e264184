//===- Clock.h - Which events come before which ---------------------------===//
//
// An agent does things in order. Each task is one, and so are its copies, its
// dots, its stores, and the copies that count towards one barrier. An event is
// ordered before a task, in every schedule, if the task's clock covers it.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_RUNTIME_CLOCK_H
#define GRAFT_TLX_RUNTIME_CLOCK_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace graft::tlx::runtime {

using Agent = uint32_t;

struct Epoch {
  Agent agent;
  /// It counts from 1.
  uint64_t time;
};

class Clock {
public:
  uint64_t get(Agent agent) const {
    return agent < times.size() ? times[agent] : 0;
  }
  bool covers(Epoch epoch) const { return get(epoch.agent) >= epoch.time; }

  void join(Epoch epoch) {
    times.resize(std::max<size_t>(times.size(), epoch.agent + 1));
    times[epoch.agent] = std::max(times[epoch.agent], epoch.time);
  }
  void join(const Clock &other) {
    times.resize(std::max(times.size(), other.times.size()));
    for (size_t agent = 0; agent < other.times.size(); ++agent)
      times[agent] = std::max(times[agent], other.times[agent]);
  }

private:
  std::vector<uint64_t> times;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_CLOCK_H
