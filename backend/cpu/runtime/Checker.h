//===- Checker.h - Checked mode: bounds, races and 32-bit offsets ---------===//

#ifndef GRAFT_CPU_RUNTIME_CHECKER_H
#define GRAFT_CPU_RUNTIME_CHECKER_H

#include "WriteLog.h"

namespace graft::cpu {

/// Evenly spaced elements, from the lowest address up.
struct Elements {
  const char *first;
  int64_t bytes;
  int64_t count = 1;
  int64_t strideBytes = 0;
};

/// The bytes that belong to a tensor: those of a view exclude its gaps.
class Extent {
public:
  struct Axis {
    int64_t size;
    int64_t strideBytes;
  };

  Extent(const void *base, int64_t elementBytes, std::vector<Axis> axes);

  /// Whether all of `elements` belong. Unless they lie along one axis, it may
  /// say no although they do.
  bool contains(const Elements &elements) const;
  bool isDense() const { return outerAxes.empty(); }

private:
  const char *begin;
  int64_t span = 0;
  /// The tensor is runs of this length, laid out along `outerAxes`.
  int64_t runBytes = 0;
  /// In order of falling stride.
  std::vector<Axis> outerAxes;
};

/// A place where `program_id * stride` is computed in 32 bits.
struct WrapSite {
  const char *where;
  int32_t slot;
  int32_t axis;
  int64_t stride;
  int32_t elementBytes;
};

/// The state of one checked launch.
class Checker {
public:
  explicit Checker(size_t slotCount) : extents(slotCount) {}

  /// A pointer argument that came as a bare address has no `extent`.
  void setExtent(size_t slot, std::optional<Extent> extent);

  /// Abandons the worker's program if an element is out of bounds.
  void checkBounds(Worker &worker, const char *where, const char *access,
                   int32_t origin, const char *address, int64_t strideBytes,
                   int64_t count, int32_t elementBytes) const;

  void noteWrap(const WrapSite &site);

  /// The slot of a tensor that holds `elements`, or `kOriginUnknown`.
  int32_t findSlot(const Elements &elements) const;

  WriteLog writes;
  std::vector<WrapSite> wrapSites;

private:
  bool allows(int32_t origin, const Elements &elements) const;

  std::vector<std::optional<Extent>> extents;
  bool hasBareAddress = false;
  std::mutex wrapMutex;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_CHECKER_H
