//===- Axes.h - What each release's AxisInfo gets wrong -------------------===//

#ifndef GRAFT_ERRATA_AXES_H
#define GRAFT_ERRATA_AXES_H

#include "Erratum.h"

#include "graft/Analysis/AxisFacts.h"

namespace errata {

graft::AxisFlaws getAxisFlaws(int release, bool stopsAtReshape);

} // namespace errata

#endif // GRAFT_ERRATA_AXES_H
