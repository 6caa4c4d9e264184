//===- Ordering.h - Which accesses of other programs came before ----------===//
//
// Releases and acquires form a graph, whose leaves say "this program, up to
// this time". A program searches the graph only when it meets an access of
// another. Vector clocks would need an entry for each of millions of programs.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_ORDERING_H
#define GRAFT_CPU_RUNTIME_ORDERING_H

#include "KernelABI.h"

#include <deque>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace graft::cpu {

/// A program, by its place in the grid, and a time on that program's clock.
struct Moment {
  uint32_t program = 0;
  uint64_t time = 0;
};

/// How control went from an earlier access of a program to its present one.
struct Route {
  /// The depth of the outermost loop that holds the two in different trips, or
  /// -1.
  int32_t loop = -1;
  /// How often any loop went back to its start. 2 stands for any more too.
  int32_t jumps = 0;
};

/// What one running program has done and learnt.
class History {
public:
  void begin(uint32_t program);
  /// The moment of an access that is being logged.
  Moment stamp() {
    hasUnreleased = true;
    return now;
  }
  uint32_t getProgram() const { return now.program; }

  void note(Event event, int32_t depth);
  bool hasBarrierSince(uint64_t time) const { return time < lastBarrier; }
  Route getRouteFrom(uint64_t time) const;

  /// For `Checker::synchronise`.
  bool hasSynchronised = false;

private:
  friend class Ordering;
  struct Loop {
    uint64_t entry;
    /// When the present trip began, or 0 before the first.
    uint64_t trip;
  };

  Moment now;
  uint64_t lastBarrier = 0;
  uint64_t lastJumps[2] = {};
  std::vector<Loop> loops;

  bool hasUnreleased = false;
  /// The node for all that comes before the present, or 0.
  uint32_t past = 0;
  // The state of the search from `past`, which goes on from query to query.
  std::unordered_map<uint32_t, uint64_t> known;
  std::unordered_set<uint32_t> seen;
  std::set<uint32_t> frontier;
};

class Ordering {
public:
  /// A release must be told before its atomic runs, and an acquire after. So
  /// the graph may have more edges than the truth, and never has fewer.
  void release(History &history, const char *first, int64_t strideBytes,
               int64_t count);
  void acquire(History &history, const char *first, int64_t strideBytes,
               int64_t count);

  /// Whether `moment`, of another program, is ordered before the present.
  bool precedes(Moment moment, History &history);

private:
  /// A node's inputs have lower numbers. Node 0 stands for nothing.
  struct Node {
    uint32_t inputs[2];
    /// If its time is not 0.
    Moment moment;
    /// Set if the node is all that was released to this address at some point.
    const char *address;
  };
  /// A node that is known to come after a time of some program.
  struct Shortcut {
    uint32_t node;
    uint64_t time;
  };

  uint32_t add(const Node &node);

  std::mutex mutex;
  std::deque<Node> nodes{1};
  std::unordered_map<const char *, uint32_t> released;
  std::unordered_map<uint32_t, Shortcut> shortcuts;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_ORDERING_H
