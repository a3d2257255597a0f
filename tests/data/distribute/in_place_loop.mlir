// Every element stays with one lane in all iterations, so no barrier is needed.
func.func @kernel(%lane: index, %rows: index, %n: index, %A: memref<?x1024xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %pad = arith.constant 0.0 : f32
  scf.for %i = %c0 to %rows step %c1 {
    gpu.warp_execute_on_lane_0(%lane)[16] {
      scf.for %j = %c0 to %n step %c64 {
        %a = vector.transfer_read %A[%i, %j], %pad : memref<?x1024xf32>, vector<64xf32>
        %r = arith.negf %a : vector<64xf32>
        vector.transfer_write %r, %A[%i, %j] : vector<64xf32>, memref<?x1024xf32>
      }
    }
  }
  return
}
