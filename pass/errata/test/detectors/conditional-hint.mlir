// RUN: graft-opt --load=%errata --pass='errata{ids=conditional-hint}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @escapes
// CHECK: %[[N:.*]] = tt.load {{.*}}{tt.divisibility = dense<4>
// CHECK: scf.if
// CHECK: %[[COPY:.*]] = arith.addi %[[N]], {{.*}}tt.divisibility = dense<16>
// CHECK-NEXT: tt.store %{{.*}}, %[[COPY]]
// CHECK: tt.store %{{.*}}, %[[N]]
tt.func @escapes(%p: !tt.ptr<i32>, %flag: i1) {
  %n = tt.load %p {tt.divisibility = dense<16> : tensor<1xi32>} : !tt.ptr<i32>
  %always = tt.bitcast %n {tt.divisibility = dense<4> : tensor<1xi32>} : i32 -> i32
  scf.if %flag {
    %here = tt.bitcast %n {tt.divisibility = dense<16> : tensor<1xi32>} : i32 -> i32
    tt.store %p, %n : !tt.ptr<i32>
  }
  tt.store %p, %n : !tt.ptr<i32>
  tt.return
}
