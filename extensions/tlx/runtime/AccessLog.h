//===- AccessLog.h - Finds races in one program's buffers -----------------===//

#ifndef GRAFT_TLX_RUNTIME_ACCESSLOG_H
#define GRAFT_TLX_RUNTIME_ACCESSLOG_H

#include "Addresses.h"
#include "Event.h"
#include "SharedMemory.h"

namespace graft::tlx::runtime {

struct Access {
  Event event;
  bool writes;
  /// Whether it lasts until some wait.
  bool isAsync;
};

/// Checked mode keeps each access until a later one stands for it. Otherwise
/// the log holds only unfinished dots and stores. They have read their buffers
/// already, so a write that comes too soon could not show in their results.
class AccessLog {
public:
  AccessLog(int64_t size, bool isChecked)
      : isChecked(isChecked), isWritten(isChecked ? size : 0) {}

  /// Fails if `access`, which starts at `clock`, races with an earlier one.
  void add(Site site, const Access &access, const Clock &clock, Place place,
           const Footprint &footprint);

  /// Lets bytes be read although nothing wrote them.
  void excuse(const Footprint &footprint);

  /// Says that an agent's accesses have been awaited, up to `last`.
  void finish(Epoch last);

private:
  struct Record {
    Access access;
    Footprint footprint;
  };

  bool isChecked;
  std::vector<char> isWritten;
  std::vector<Record> records;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_ACCESSLOG_H
