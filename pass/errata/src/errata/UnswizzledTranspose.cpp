//===- UnswizzledTranspose.cpp - A transposed view is read by rows --------===//

#include "PlainLayout.h"

namespace errata {

static bool isUnswizzledMatrix(Value buffer) {
  std::optional<ttg::MemDesc> type = ttg::MemDesc::read(buffer.getType());
  auto layout = type ? ttg::Layout::read(type->encoding) : std::nullopt;
  return layout && layout->kind == "nvmma_shared" &&
         layout->getIntegers("swizzlingByteWidth").front() == 0;
}

/// Loads the buffer as it lies, and transposes the registers.
static Value loadAndTranspose(ttg::LocalLoadOp load, ttg::MemDescTransOp view,
                              const ttg::Distribution &threads) {
  ImplicitLocOpBuilder b(load->getLoc(), load.getOperation());
  auto wanted = cast<RankedTensorType>(load.getResult().getType());
  auto stored = RankedTensorType::get(
      ttg::MemDesc::read(view.getSource().getType())->shape,
      wanted.getElementType());
  Attribute plain = getPlainLayout(stored, threads);
  ttg::Layout turned = *ttg::Layout::read(plain);
  for (StringRef field : {"threadsPerWarp", "warpsPerCTA"})
    turned = turned.withIntegers(
        field, llvm::to_vector(llvm::reverse(turned.getIntegers(field))));
  turned = turned.withIntegers("order", {0, 1});
  Value block = ttg::LocalLoadOp::create(b, stored.cloneWithEncoding(plain),
                                         view.getSource(), load.getToken());
  block =
      tt::TransOp::create(b, wanted.cloneWithEncoding(turned.getAttribute()),
                          block, view.getOrder());
  return ttg::ConvertLayoutOp::create(b, block, wanted.getEncoding());
}

// Triton ignores `transposed` in an NVMMA layout that has no swizzle.
static Detector unswizzledTranspose("unswizzled-transpose", [](Search &search) {
  for (auto load : search.all<ttg::LocalLoadOp>()) {
    auto view =
        dyn_cast_or_null<ttg::MemDescTransOp>(load.getBuffer().getDefiningOp());
    if (!view || !isUnswizzledMatrix(view.getSource()) ||
        llvm::is_sorted(view.getOrder()))
      continue;
    auto threads = ttg::getDistribution(
        cast<RankedTensorType>(load.getResult().getType()));
    if (!threads || view.getOrder().size() != 2 || search.countCTAs() > 1)
      search.refuse(load,
                    "this view would not be transposed; load the buffer as it "
                    "is, or give it a swizzle");
    else if (search.hit(load))
      replaceOp(load, loadAndTranspose(load, view, *threads));
  }
});

} // namespace errata
