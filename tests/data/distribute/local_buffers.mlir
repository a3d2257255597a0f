// An allocation belongs to lane 0, while a view of an argument belongs to all lanes.
func.func @kernel(%lane: index, %i: index, %A: memref<1024xf32>, %B: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0.0 : f32
  %outer = memref.alloca() : memref<64xf32>
  gpu.warp_execute_on_lane_0(%lane)[32] {
    %inner = memref.alloc() : memref<64xf32>
    %view = memref.subview %A[%i] [64] [1] : memref<1024xf32> to memref<64xf32, strided<[1], offset: ?>>
    %a = vector.transfer_read %view[%c0], %pad : memref<64xf32, strided<[1], offset: ?>>, vector<64xf32>
    vector.transfer_write %a, %inner[%c0] : vector<64xf32>, memref<64xf32>
    memref.copy %inner, %outer : memref<64xf32> to memref<64xf32>
    memref.dealloc %inner : memref<64xf32>
    %b = vector.transfer_read %outer[%c1], %pad : memref<64xf32>, vector<64xf32>
    %c = arith.addf %a, %b : vector<64xf32>
    vector.transfer_write %c, %B[%c0] : vector<64xf32>, memref<64xf32>
  }
  return
}
