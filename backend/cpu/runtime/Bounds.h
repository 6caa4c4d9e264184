//===- Bounds.h - The memory that each pointer may reach ------------------===//

#ifndef GRAFT_CPU_RUNTIME_BOUNDS_H
#define GRAFT_CPU_RUNTIME_BOUNDS_H

#include "KernelABI.h"

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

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
  /// Whether the two have a byte in common, if their gaps count.
  bool overlaps(const Extent &other) const {
    return begin < other.begin + other.span && other.begin < begin + span;
  }
  Elements getSpan() const { return {begin, span}; }
  bool startsAt(const char *address) const { return address == base; }

private:
  const char *base;
  const char *begin;
  int64_t span = 0;
  /// The tensor is runs of this length, laid out along `outerAxes`.
  int64_t runBytes = 0;
  /// In order of falling stride.
  std::vector<Axis> outerAxes;
};

/// Addresses from `begin` up to `end`.
struct Span {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  static Span of(const Elements &elements) {
    auto first = uintptr_t(elements.first);
    return {first, first + (elements.count - 1) * elements.strideBytes +
                       elements.bytes};
  }
  bool contains(Span other) const {
    return begin <= other.begin && other.begin < other.end && other.end <= end;
  }
};

/// Gives the span of the live tensor that `anchor` points into, or an empty
/// one. It may stop looking at any such tensor that holds `wanted`.
struct TensorFinder {
  Span (*find)(void *context, uintptr_t anchor, Span wanted) = nullptr;
  void *context = nullptr;
};

/// The tensors of one launch.
class Bounds {
public:
  /// The last anchor that a thread has asked about.
  struct Recent {
    int64_t origin = 0;
    Span span;
  };

  Bounds(size_t slotCount, TensorFinder finder)
      : extents(slotCount), finder(finder) {}

  /// A pointer argument that came as a bare address has no `extent`.
  void setExtent(size_t slot, std::optional<Extent> extent);
  const std::optional<Extent> &getExtent(size_t slot) const {
    return extents[slot];
  }
  bool mayOverlap(size_t slot, size_t other) const;

  /// Unless `elements` lie along one axis, it may say no although they belong.
  bool allows(int64_t origin, const Elements &elements, Recent &recent) {
    if (origin >= 0 && extents[origin])
      return extents[origin]->contains(elements);
    return allowsOther(origin, elements, recent);
  }

  /// The slot to name for an access at `address`, or else `origin`.
  int64_t chooseSlot(int64_t origin, const char *address) const;

private:
  bool allowsOther(int64_t origin, const Elements &elements, Recent &recent);
  bool allowsAnchor(int64_t origin, const Elements &elements, Recent &recent);
  /// The slot of a tensor that holds `elements`, or `kOriginUnknown`.
  int32_t findSlot(const Elements &elements) const;

  std::vector<std::optional<Extent>> extents;
  bool hasBareAddress = false;
  TensorFinder finder;
  std::mutex mutex;
  std::unordered_map<int64_t, Span> anchors;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_BOUNDS_H
