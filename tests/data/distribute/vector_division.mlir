// An op that may be undefined, under a branch that lane 0 decides, with a mask from a transposed read.
func.func @kernel(%lane: index, %n: index, %k: index, %A: memref<8x64xi32>, %B: memref<64x8xi32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  gpu.warp_execute_on_lane_0(%lane)[64] {
    %p = "decide"() : () -> i1
    scf.if %p {
      %m = vector.create_mask %n, %k : vector<8x64xi1>
      %a = vector.transfer_read %A[%c0, %c0], %one, %m {permutation_map = affine_map<(d0, d1) -> (d1, d0)>} : memref<8x64xi32>, vector<64x8xi32>
      %b = vector.load %B[%c0, %c0] : memref<64x8xi32>, vector<64x8xi32>
      %q = arith.divui %b, %a : vector<64x8xi32>
      vector.store %q, %B[%c0, %c0] : memref<64x8xi32>, vector<64x8xi32>
    }
  }
  return
}
