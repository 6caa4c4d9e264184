//===- Workshop.h - What a thread keeps between its products --------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_WORKSHOP_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_WORKSHOP_H

#include "PanelCache.h"

namespace graft::cpu {

struct Workshop {
  /// Called by a thread that leaves a launch in which it has multiplied.
  void close() {
    if (release)
      release();
    release = nullptr;
  }

  /// For each Side, so that one's traffic does not push out the other's panels.
  PanelCache caches[2];
  /// That of an Engine which has been used.
  void (*release)() = nullptr;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_WORKSHOP_H
