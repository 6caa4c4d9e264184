//===- Transfer.h - The side of a bulk copy that is in global memory ------===//

#ifndef GRAFT_TLX_RUNTIME_TRANSFER_H
#define GRAFT_TLX_RUNTIME_TRANSFER_H

#include "Constants.h"
#include "Site.h"

#include <array>

namespace graft::tlx::runtime {

/// A box of a tensor, which pads and clips as TMA does.
class Transfer {
public:
  using Position = std::array<int64_t, kMaxRank>;

  /// These fail where a GPU would.
  static Transfer ofBox(Site site, const cpu::Descriptor &descriptor,
                        const Box &box, const Position &start, bool isStore);
  static Transfer ofBytes(Site site, cpu::Pointer pointer, int64_t bytes,
                          int64_t address, const View &vector);

  const View &getView() const { return box.view; }

  void read(Caller &caller, char *block) const;
  void write(Caller &caller, const char *block) const;

private:
  Transfer(const char *where, const cpu::Descriptor &descriptor, const Box &box,
           const Position &start)
      : where(where), descriptor(descriptor), box(box), start(start) {}

  /// Calls `visit(pointer, offset in the block, bytes)` for the part of each
  /// row that is in the tensor.
  template <typename Visit>
  void forEachRow(Visit visit) const;

  const char *where;
  cpu::Descriptor descriptor;
  Box box;
  Position start;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_TRANSFER_H
