#include "Effects.h"
#include "InlineAssembly.h"

namespace errata {

// RemoveLayoutConversions copies an op to get its result in another layout,
// whatever its effects, but it does not look into a `while`.
static Detector repeatedAsm("repeated-asm", [](Search &search) {
  for (auto assembly : search.all<tt::ElementwiseInlineAsmOp>()) {
    if (assembly.getPure() || assembly->use_empty() || !accumulates(assembly) ||
        getShape(assembly.getResult().front()).empty() || !search.hit(assembly))
      continue;
    ImplicitLocOpBuilder b(assembly.getLoc(), assembly);
    Value never = createOpaqueFalse(b);
    auto once =
        scf::WhileOp::create(b, assembly->getResultTypes(), ValueRange());
    assembly->replaceAllUsesWith(once);
    Block *body = b.createBlock(&once.getBefore());
    assembly->moveBefore(body, body->end());
    scf::ConditionOp::create(b, never, assembly->getResults());
    b.createBlock(&once.getAfter(), {}, assembly->getResultTypes(),
                  SmallVector<Location>(assembly->getNumResults(), b.getLoc()));
    scf::YieldOp::create(b);
  }
});

} // namespace errata
