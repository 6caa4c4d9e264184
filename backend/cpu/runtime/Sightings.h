//===- Sightings.h - Where the threads of long launches were last seen ----===//

#ifndef GRAFT_CPU_RUNTIME_SIGHTINGS_H
#define GRAFT_CPU_RUNTIME_SIGHTINGS_H

#include "Position.h"

#include <vector>

namespace graft::cpu {

struct Sighting {
  /// The `Supervisor::context` of the launch.
  void *context;
  Position position;
};

/// Replaces the last sighting of the thread that owns `program`.
void recordSighting(const Program &program, const Sighting &sighting);
void forgetSighting(const Program &program);
std::vector<Sighting> getSightings();

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_SIGHTINGS_H
