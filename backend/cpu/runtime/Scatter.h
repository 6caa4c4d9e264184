//===- Scatter.h - A quick log for a scatter that writes elements once ----===//
//
// A mark for each element of a scatter would cost many times the store. If the
// scatter is the kernel's only access to its tensor, one number for each
// element does, until an element is written a second time.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_SCATTER_H
#define GRAFT_CPU_RUNTIME_SCATTER_H

#include "Races.h"

namespace graft::cpu {

/// The lanes of one access.
struct Lanes {
  char *const *addresses;
  /// May be null.
  const bool *mask;
  int64_t count;
  /// Null unless it is a store.
  const char *values;

  bool isOn(int64_t lane) const { return !mask || mask[lane]; }
};

class ScatterLog {
public:
  ScatterLog(const char *begin, size_t bytes, int32_t elementBytes);
  ~ScatterLog();
  /// False if there was no memory for it.
  bool isUsable() const { return owners; }

  /// Begins a store of `count` lanes, and returns the number of its first.
  uint32_t beginStore(Moment now, int32_t site, int64_t count);
  /// Stores the lanes from `lane` on, and returns the first that is left to
  /// `races`. Its element's earlier writer has been handed over by then.
  int64_t storeFresh(const Lanes &lanes, int64_t lane, uint32_t first,
                     Races &races, Races::Local &local);

private:
  struct Store {
    uint32_t first;
    int32_t site;
    Moment moment;
  };
  /// For an element that `races` has, and for a store that has got no numbers.
  static constexpr uint32_t kHandedOver = UINT32_MAX;
  /// For an element that is being written.
  static constexpr uint32_t kBusy = kHandedOver - 1;

  template <size_t Bytes>
  int64_t storeEach(const Lanes &lanes, int64_t lane, uint32_t first);

  const char *const begin;
  const int32_t elementBytes;
  const size_t mappedBytes;
  /// For each element, 0 or the number of the lane that wrote it.
  std::atomic<uint32_t> *owners;
  std::mutex mutex;
  std::vector<Store> stores;
  uint32_t next = 1;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_SCATTER_H
