//===- Sightings.cpp - Where the threads of long launches were last seen --===//

#include "Sightings.h"

#include <map>
#include <mutex>
#include <pthread.h>

using namespace graft::cpu;

namespace {

struct Table {
  std::mutex mutex;
  std::map<const Program *, Sighting> latest;
};

// It is never destroyed, since a daemon thread's launch may outlive `main`.
Table *table = new Table;

/// A child has none of its parent's threads, one of which may hold the lock.
[[maybe_unused]] const int forkHandler =
    pthread_atfork(nullptr, nullptr, [] { table = new Table; });

} // namespace

void graft::cpu::recordSighting(const Program &program,
                                const Sighting &sighting) {
  std::lock_guard<std::mutex> lock(table->mutex);
  table->latest.insert_or_assign(&program, sighting);
}

void graft::cpu::forgetSighting(const Program &program) {
  std::lock_guard<std::mutex> lock(table->mutex);
  table->latest.erase(&program);
}

std::vector<Sighting> graft::cpu::getSightings() {
  std::lock_guard<std::mutex> lock(table->mutex);
  std::vector<Sighting> all;
  all.reserve(table->latest.size());
  for (const auto &entry : table->latest)
    all.push_back(entry.second);
  return all;
}
