// RUN: graft-opt --load=%errata --pass='errata{ids=load-merged-past-asm}' %s 2>&1 | FileCheck %s

// CHECK: tt.elementwise_inline_asm
// CHECK: tt.store
// CHECK-NEXT: tt.load
tt.func @reloads(%p: !tt.ptr<i32>) -> (i32, i32) {
  %before = tt.load %p : !tt.ptr<i32>
  %none = tt.elementwise_inline_asm "st.global.b32 [$1], 0;"
      {constraints = "=r,l", packed_element = 1 : i32, pure = false} %p : !tt.ptr<i32> -> i32
  %after = tt.load %p : !tt.ptr<i32>
  tt.return %before, %after : i32, i32
}
