// RUN: graft-opt --load=%split --pass=split --split-input-file --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @ragged_tail
// CHECK: scf.for
// CHECK:   tt.store %{{[^,]*}}, %{{[^,]*}} :
// CHECK: } {tt.num_stages = 5 : i32}
// CHECK: scf.for
// CHECK:   tt.store %{{.*}}, %{{.*}}, %{{.*}} :
// CHECK: } {tt.num_stages = 5 : i32}
// CHECK-NOT: scf.for
tt.func @ragged_tail(%p: tensor<64x!tt.ptr<i32>>, %n: i32) {
  %zero = arith.constant 0 : i32
  %block = arith.constant 64 : i32
  %lanes = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %size = tt.splat %n : i32 -> tensor<64xi32>
  // expected-remark @below {{split this loop in 2}}
  scf.for %i = %zero to %n step %block : i32 {
    %first = tt.splat %i : i32 -> tensor<64xi32>
    %at = arith.addi %first, %lanes : tensor<64xi32>
    // expected-remark @below {{dropped this comparison}}
    %inside = arith.cmpi slt, %at, %size : tensor<64xi32>
    tt.store %p, %at, %inside : tensor<64x!tt.ptr<i32>>
  } {tt.num_stages = 5 : i32}
  tt.return
}

// -----

// Nothing can wrap here, so no copy as written is kept.
// CHECK-LABEL: @branch_on_counter
// CHECK: scf.for
// CHECK-NEXT: tt.store %arg0
// CHECK: scf.for
// CHECK-NEXT: tt.store %arg1
// CHECK-NOT: scf.
tt.func @branch_on_counter(%p: !tt.ptr<i32>, %q: !tt.ptr<i32>, %n: i32, %k: i32) {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  // expected-remark @below {{split this loop in 2}}
  scf.for %i = %zero to %n step %two : i32 {
    // expected-remark @below {{dropped this comparison}}
    %early = arith.cmpi sgt, %k, %i : i32
    scf.if %early {
      tt.store %p, %i : !tt.ptr<i32>
    } else {
      tt.store %q, %i : !tt.ptr<i32>
    }
  }
  tt.return
}

// -----

// CHECK-LABEL: @declines
// CHECK-COUNT-2: scf.for
// CHECK-NOT: scf.for
tt.func @declines(%p: !tt.ptr<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    %square = arith.muli %i, %i : i32
    // expected-remark @below {{not linear}}
    %small = arith.cmpi slt, %square, %n : i32
    tt.store %p, %i, %small : !tt.ptr<i32>
  }
  // expected-remark @below {{flatten}}
  scf.for %i = %zero to %n step %one : i32 {
    %small = arith.cmpi slt, %i, %one : i32
    tt.store %p, %i, %small : !tt.ptr<i32>
  } {tt.flatten}
  tt.return
}

// -----

// CHECK-LABEL: @impure_assembly
// CHECK: scf.for
// CHECK-NOT: scf.for
tt.func @impure_assembly(%p: !tt.ptr<i32>, %n: i32, %k: i32) {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  // expected-remark @below {{it holds inline assembly with a side effect}}
  scf.for %i = %zero to %n step %two : i32 {
    %early = arith.cmpi sgt, %k, %i : i32
    %x = tt.elementwise_inline_asm "once:" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
    scf.if %early {
      tt.store %p, %x : !tt.ptr<i32>
    }
  }
  tt.return
}
