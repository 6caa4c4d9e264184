//===- Ordering.cpp - Which accesses of other programs came before --------===//

#include "Ordering.h"

#include <algorithm>

using namespace graft::cpu;

void History::begin(uint32_t program) {
  now = {program, 1};
  lastBarrier = lastJumps[0] = lastJumps[1] = 0;
  loops.clear();
  hasUnreleased = hasSynchronised = false;
  past = 0;
  if (!known.empty()) {
    known = decltype(known)();
    seen = decltype(seen)();
    frontier.clear();
  }
}

void History::note(Event event, int32_t depth) {
  ++now.time;
  if (event == kBarrier) {
    lastBarrier = now.time;
  } else if (event == kLoopEntry) {
    loops.push_back({now.time, 0});
  } else if (event == kLoopExit) {
    loops.pop_back();
  } else {
    if (loops[depth].trip) {
      lastJumps[1] = lastJumps[0];
      lastJumps[0] = now.time;
    }
    loops[depth].trip = now.time;
  }
}

Route History::getRouteFrom(uint64_t time) const {
  Route route{-1, (time < lastJumps[0]) + (time < lastJumps[1])};
  for (size_t depth = 0; depth < loops.size() && route.loop < 0; ++depth)
    if (loops[depth].entry <= time && time < loops[depth].trip)
      route.loop = depth;
  return route;
}

uint32_t Ordering::add(const Node &node) {
  nodes.push_back(node);
  return nodes.size() - 1;
}

void Ordering::release(History &history, const char *first, int64_t strideBytes,
                       int64_t count) {
  if (!history.hasUnreleased && !history.past)
    return;
  std::lock_guard<std::mutex> lock(mutex);
  if (history.hasUnreleased) {
    history.past = add({{history.past, 0}, history.now, nullptr});
    history.hasUnreleased = false;
    ++history.now.time;
  }
  for (; count > 0; --count, first += strideBytes) {
    uint32_t &latest = released[first];
    // A program that spins has nothing to add, and must not grow the graph.
    if (nodes[history.past].address != first &&
        nodes[latest].inputs[1] != history.past)
      latest = add({{latest, history.past}, {}, first});
  }
}

void Ordering::acquire(History &history, const char *first, int64_t strideBytes,
                       int64_t count) {
  std::lock_guard<std::mutex> lock(mutex);
  for (; count > 0; --count, first += strideBytes) {
    auto found = released.find(first);
    uint32_t latest = found == released.end() ? 0 : found->second;
    uint32_t &past = history.past;
    if (!latest || nodes[past].inputs[1] == latest)
      continue;
    bool holdsPast = !past || nodes[past].address == first ||
                     nodes[latest].inputs[1] == past;
    past = holdsPast ? latest : add({{past, latest}, {}, nullptr});
  }
}

bool Ordering::precedes(Moment moment, History &history) {
  if (!history.past)
    return false;
  const uint64_t &knownTime = history.known[moment.program];
  if (knownTime >= moment.time)
    return true;
  auto learn = [&](Moment learnt) {
    uint64_t &time = history.known[learnt.program];
    time = std::max(time, learnt.time);
  };
  auto reach = [&](uint32_t node) {
    if (node && history.seen.insert(node).second)
      history.frontier.insert(node);
  };
  std::lock_guard<std::mutex> lock(mutex);
  // Without this, each holder of a lock might search all the holders before it.
  Shortcut &shortcut = shortcuts[moment.program];
  reach(history.past);
  while (knownTime < moment.time && !history.frontier.empty()) {
    uint32_t newest =
        history.frontier.extract(--history.frontier.end()).value();
    const Node &node = nodes[newest];
    if (node.moment.time)
      learn(node.moment);
    if (newest == shortcut.node)
      learn({moment.program, shortcut.time});
    reach(node.inputs[0]);
    reach(node.inputs[1]);
  }
  if (knownTime < moment.time)
    return false;
  shortcut = {history.past, knownTime};
  return true;
}
