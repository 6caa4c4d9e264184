//===- AccessLog.cpp - Finds races in one program's buffers ---------------===//

#include "AccessLog.h"

#include <cstring>

namespace graft::tlx::runtime {

[[noreturn]] static void reportRace(Site site, Place place, const Access &later,
                                    const Access &earlier) {
  const char *verb = later.writes ? " is overwritten" : " is read";
  if (!earlier.writes)
    site.fail(Error::Race, place, " is overwritten while in use by ",
              earlier.event, ": nothing makes ", later.event, " wait for it");
  if (earlier.isAsync)
    site.fail(Error::Race, place, verb, " before its copy is awaited: nothing ",
              "makes ", later.event, " wait for ", earlier.event);
  site.fail(Error::Race, place, verb, " while it is being written: nothing ",
            "makes ", later.event, " wait for ", earlier.event);
}

void AccessLog::add(Site site, const Access &access, const Clock &clock,
                    Place place, const Footprint &footprint) {
  for (const Record &record : records)
    if ((access.writes || record.access.writes) &&
        !clock.covers(record.access.event.end) &&
        footprint.overlaps(record.footprint))
      reportRace(site, place, access, record.access);
  if (!isChecked && (access.writes || !access.isAsync))
    return;

  if (access.writes)
    excuse(footprint);
  else if (isChecked)
    for (auto [begin, end] : footprint.getRanges())
      if (std::memchr(&isWritten[begin], false, end - begin))
        site.fail(Error::Race, place,
                  " is read before anything has written it");

  // Whatever races with such a record also races with this access.
  auto isSuperseded = [&](const Record &record) {
    bool isLaterRead = !record.access.writes &&
                       record.access.event.end.agent == access.event.end.agent;
    return (access.writes || isLaterRead) &&
           footprint.contains(record.footprint);
  };
  records.erase(std::remove_if(records.begin(), records.end(), isSuperseded),
                records.end());
  records.push_back({access, footprint});
}

void AccessLog::excuse(const Footprint &footprint) {
  if (isChecked)
    for (auto [begin, end] : footprint.getRanges())
      std::memset(&isWritten[begin], true, end - begin);
}

void AccessLog::finish(Epoch last) {
  auto isFinished = [&](const Record &record) {
    Epoch end = record.access.event.end;
    return end.agent == last.agent && end.time <= last.time;
  };
  if (!isChecked)
    records.erase(std::remove_if(records.begin(), records.end(), isFinished),
                  records.end());
}

} // namespace graft::tlx::runtime
