//===- Races.h - Finds accesses that nothing orders -----------------------===//
//
// Each access to a tensor that the kernel writes is held against the marks of
// earlier ones. Between programs, the verdict is known at once. Within one, it
// depends on a GPU's layouts, so the meetings are collected for Python.
//
// A store that leaves a value as it is races only with atomics.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_RACES_H
#define GRAFT_CPU_RUNTIME_RACES_H

#include "LanePairs.h"
#include "Marks.h"
#include "Ordering.h"
#include "Position.h"

#include <map>
#include <optional>

namespace graft::cpu {

/// Something that checked mode reports; see `_reports.Finding`.
struct Finding {
  /// "check", "bounds", "race", "meeting" within a program, or "handover" from
  /// a program that has released.
  const char *kind = "";
  Position position;
  int32_t site = -1;
  int64_t lane = 0;
  /// Those of a check. For an access, its `use` and its origin.
  int64_t code = 0;
  int64_t value = 0;
  const char *address = nullptr;
  /// The earlier access.
  Mark rival = {};
  Route route = {};

  static Finding at(const char *kind, const Program &program, int64_t lane) {
    const Site &site = program.site;
    return {kind,
            {program, site.text, site.depth, site.trips},
            site.number,
            lane,
            site.use};
  }
};

/// Evenly spaced lanes of one access.
struct Run {
  int64_t origin;
  char *address;
  int64_t strideBytes;
  int64_t count;
  int64_t lane;
  /// The whole block that a store writes, or null.
  const char *values;
};

class Races {
  /// Two sites, and the route from one to the other.
  using Encounter = std::array<int32_t, 4>;

public:
  /// What each of the launch's threads keeps.
  struct Local {
    PageTable::Cache pages = {};
    Layer::Pools pools;
    std::map<Encounter, LanePairs> pairs;
    std::pair<const Encounter, LanePairs> *recent = nullptr;
    /// For each site, the least lane whose handover is still worth noting.
    std::map<int32_t, int32_t> handedOver;
  };

  Races(bool betweenPrograms, bool withinPrograms)
      : betweenPrograms(betweenPrograms), withinPrograms(withinPrograms) {}

  /// Logs the access at the program's site, and makes it if it is a store. It
  /// stops at a race between programs. `isRead` says whether the kernel may
  /// load from the tensor.
  std::optional<Finding> log(const Program &program, Moment now,
                             History &history, Local &local, const Run &run,
                             bool isRead);

  /// Logs a store that has been made, to an element that has no marks.
  void addStore(Local &local, const char *address, size_t bytes, Moment moment,
                int32_t site, int32_t lane);

  Ordering ordering;
  /// For each encounter, a basis of its lanes. And the handovers.
  std::vector<Finding> meetings;

private:
  class Visit;

  /// Without this, only two stores race between programs.
  const bool betweenPrograms;
  const bool withinPrograms;
  PageTable pages;
  std::mutex mutex;
  std::map<Encounter, LanePairs> pairs;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_RACES_H
