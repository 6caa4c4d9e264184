//===- Workshop.h - What a thread keeps between its products --------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_WORKSHOP_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_WORKSHOP_H

#include "PanelCache.h"

namespace graft::cpu {

/// Guesses how far a factor will move from one product to the next.
class Course {
public:
  explicit Course(int64_t guess = 0) : guess(guess) {}

  /// One jump, as to the next group of tiles, does not change the guess.
  int64_t follow(const char *base) {
    int64_t move = base - last;
    if (count == 1 || (count > 1 && move == lastMove))
      guess = move;
    ++count;
    last = base;
    lastMove = move;
    return guess;
  }

private:
  const char *last = nullptr;
  int64_t lastMove = 0, count = 0;
  int64_t guess;
};

struct Workshop {
  /// Called by a thread that leaves a launch in which it has multiplied.
  void close() {
    if (release)
      release();
    release = nullptr;
    followed = nullptr;
  }

  /// For each Side, so that one's traffic does not push out the other's panels.
  PanelCache caches[2];
  /// The product that `courses` are of.
  const ProductType *followed = nullptr;
  Course courses[2];
  /// That of an Engine which has been used.
  void (*release)() = nullptr;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_WORKSHOP_H
