// RUN: graft-opt --load=%errata --pass='errata{ids=accumulator-read}' %s | FileCheck %s

!half = tensor<64x64xf16>
!single = tensor<64x64xf32>
tt.func @chain(%x: !half, %start: !single) -> !single {
  // CHECK: %[[FIRST:.*]] = tt.dot
  // CHECK-NEXT: %[[SECOND:.*]] = tt.dot %{{.*}}, %{{.*}}, %[[FIRST]]
  // CHECK-NEXT: %[[COPY:.*]] = tt.elementwise_inline_asm {{.*}} %[[SECOND]]
  // CHECK-NEXT: tt.dot %{{.*}}, %{{.*}}, %[[COPY]]
  %unread = tt.dot %x, %x, %start : !half * !half -> !single
  %read = tt.dot %x, %x, %unread : !half * !half -> !single
  %last = tt.dot %x, %x, %read : !half * !half -> !single
  %change = arith.subf %last, %read : !single
  tt.return %change : !single
}
