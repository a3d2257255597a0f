# pypto.program: Ops
import pypto.language as pl

M = pl.dynamic("M")

@pl.program
class Ops:
    @pl.function(type=pl.FunctionType.InCore)
    def elementwise(x: pl.Tensor[[M, 16], pl.FP32], k: pl.Tensor[[2, 16, 16], pl.INT32], o: pl.Out[pl.Tensor[[2, 16, 16], pl.INT32]]):
        a = pl.tile.load(x, [0, 0], [16, 16], [pl.min(pl.tensor.dim(x, 0), 16), 16], target_memory=pl.Mem.Vec)
        i: pl.Tile[[16, 16], pl.INT32] = pl.tile.load(k, [1, 0, 0], [1, 16, 16], [1, 16, 16], target_memory=pl.Mem.Vec)
        w = pl.tile.create([16, 16], dtype=pl.FP32, target_memory=pl.Mem.Vec)
        a = pl.tile.div(pl.tile.sub(pl.tile.mul(pl.tile.add(a, a), a), a), a, high_precision=True)
        a = pl.tile.divs(pl.tile.subs(pl.tile.muls(pl.tile.adds(a, 1), 2.0), pl.const(0.5, pl.FP32)), 3.0)
        a = pl.tile.relu(pl.tile.abs(pl.tile.neg(pl.tile.recip(pl.tile.log(pl.tile.exp(a))))))
        a = pl.tile.cos(pl.tile.sin(pl.tile.rsqrt(pl.tile.rsqrt(pl.tile.sqrt(a)), w)))
        a = pl.tile.maximums(pl.tile.minimum(pl.tile.maximum(a, a), a), float("-inf"))
        a = pl.tile.addc(pl.tile.lrelu(a, 0.1), pl.tile.prelu(a, a, w), pl.tile.fmods(a, 2.0))
        a = pl.tile.row_expand_div(pl.tile.row_expand_sub(a, pl.tile.row_max(a, w)), pl.tile.row_sum(a, w))
        a = pl.tile.col_expand_mul(pl.tile.row_expand_mul(a, pl.tile.row_min(a, w)), pl.tile.col_sum(a))
        a = pl.tile.col_expand_expdif(pl.tile.row_expand(a, pl.tile.row_prod(a, w)), pl.tile.col_max(a))
        m: pl.Tile[[16, 32], pl.UINT8, pl.TileView(valid_shape=[16, 2])] = pl.tile.cmp(a, a, cmp_type=2)
        a = pl.tile.sels(m, pl.tile.sel(m, a, a, w), w, 0.0)
        i = pl.tile.xor(pl.tile.not_(pl.tile.and_(i, pl.tile.shrs(i, 2))), i, w)
        i = pl.tile.add(i, pl.tile.cast(pl.tile.fillpad(a, pad_value=pl.PadValue.max), target_type=pl.INT32, mode='floor'))
        i = pl.tile.col_expand_add(i, pl.tile.ci(pl.const(3, pl.INT32), [1, 16], dtype=pl.INT32, descending=True))
        h = pl.tile.cast(pl.tile.cast(a, target_type=pl.FP16, mode='odd'), target_type=pl.BF16, mode='round')
        pl.tile.store(i, [1, 0, 0], o, [1, 16, 16], atomic=pl.AtomicType.Add)
    @pl.function(type=pl.FunctionType.InCore)
    def views(x: pl.Tensor[[16, 16], pl.FP32], o: pl.InOut[pl.Tensor[[16, 16], pl.FP32]], n: pl.Scalar[pl.INDEX]):
        a = pl.tile.load(x, [n, 0], [16, 16], [16, 16], target_memory=pl.Mem.Vec, clamp=True)
        f = pl.tile.full([16, 16], dtype=pl.FP32, value=0.0)
        for j in pl.unroll(2):
            pl.tile.write(f, [j, 0], pl.tile.read(a, [0, j]))
        pl.tensor.write(o, [0, n], pl.tensor.read(x, [n, 0]))
        s = pl.tile.slice(f, [4, 16], [n, 0], [2, 16])
        f = pl.tile.assemble(pl.tile.assemble(f, s, [n, 0]), pl.tile.extract(f, 0, n, [4, 4], target_memory=pl.Mem.Vec), [4, 4])
        f = pl.tile.gather_row(f, x, [n, 0], [3, 0], [1, 16], transpose=False)
        c = pl.tile.fillpad_expand(pl.tile.concat(f, pl.tile.set_validshape(f, 16, n)), [32, 32], pad_value=pl.PadValue.zero)
        b = pl.tile.reinterpret_view(pl.tile.reshape(c, [16, 64]), dtype=pl.INT16)
        t = pl.tile.transpose_view(pl.tile.transpose(f, 0, 1))
        pl.tile.store(pl.tile.fillpad_inplace(t, pad_value=pl.PadValue.zero), [0, 0], o)
    @pl.function(type=pl.FunctionType.InCore)
    def products(x: pl.Tensor[[16, 16], pl.FP16], y: pl.Tensor[[2, 16, 16], pl.INT8], n: pl.Scalar[pl.INDEX]):
        a = pl.tile.move(pl.tile.load(x, [0, 0], [16, 16], [16, n], target_memory=pl.Mem.Mat), target_memory=pl.Mem.Left)
        c = pl.tile.matmul_acc(pl.tile.matmul(a, a), a, a, n == 0)
        v: pl.Tile[[16, 16], pl.FP32, pl.Mem.Acc, pl.TileView(valid_shape=[1, 16], compact=pl.CompactMode.normal)] = pl.tile.gemv(pl.tile.slice(a, [1, 16], [0, 0]), a, acc_phase='unspecified')
        d = pl.tile.matmul_bias(a, a, pl.tile.slice(v, [1, 16], [0, 0]))
        b = pl.tile.load(y, [0, 0, 0], [2, 16, 16], [2, 16, 16], target_memory=pl.Mem.Mat)
        e: pl.Tile[[2, 16, 16], pl.INT32] = pl.tile.batch_matmul(b, b)
    @pl.function(type=pl.FunctionType.InCore)
    def indexed(x: pl.InOut[pl.Tensor[[8, 32], pl.FP32]], k: pl.Tensor[[8, 32], pl.INT32]):
        a = pl.tile.load(x, [0, 0], [8, 32], [8, 32], target_memory=pl.Mem.Vec)
        i = pl.tile.load(k, [0, 0], [8, 32], [8, 32], target_memory=pl.Mem.Vec)
        w = pl.tile.create([8, 32], dtype=pl.INT32, target_memory=pl.Mem.Vec)
        s: pl.Tile[[8, 64], pl.FP32] = pl.tile.sort32(a, i)
        m: pl.Tile[[8, 64], pl.FP32] = pl.tile.mrgsort_format1(s, pl.const(64, pl.INT32))
        n: pl.Tile[[8, 128], pl.FP32] = pl.tile.mrgsort_format2(s, m, w, exhausted=False)
        g: pl.Tile[[8, 32], pl.FP32] = pl.tile.gather(a, i, w)
        h: pl.Tile[[8, 32], pl.FP32] = pl.tile.mgather(x, i, coalesce=1, scratch=w, valid_shape=[8, 32])
        r: pl.Tile[[8, 1], pl.INT32] = pl.tile.row_argmax(a, w)
        pl.tile.mscatter(pl.tile.scatter(g, h, i), i, x)
    @pl.function(type=pl.FunctionType.InCore)
    def lanes(x: pl.InOut[pl.Tensor[[16, 16], pl.FP32]]):
        a = pl.tile.load(x, [0, 0], [16, 16], [16, 16], target_memory=pl.Mem.Mat)
        for lane in pl.split_aiv(2, mode=pl.SplitMode.UP_DOWN):
            h: pl.Tile[[8, 16], pl.FP32] = pl.tile.aiv_shard(a)
            g: pl.Tile[[16, 16], pl.FP32] = pl.tile.aic_gather(h, split=1)
            pl.tile.store(h, [lane * 8, pl.tile.get_block_idx()], x)
        pl.system.syncall(mode='soft', core_type='mix', gm_workspace=x, used_cores=2)
    @pl.function
    def tensors(self, x: pl.Tensor[[2, 16, 16], pl.FP32], o: pl.Out[pl.Tensor[[16, 16], pl.FP32]], n: pl.Scalar[pl.INDEX]) -> pl.Tensor[[16, 16], pl.FP32]:
        a: pl.Tensor[[16, 16], pl.FP32] = pl.tensor.slice(x, [1, 16, 16], [1, 0, 0], [], [0])
        b = pl.tensor.reshape(pl.tensor.slice(x, [1, 16, 16], [0, 0, 0], [1, n, 16]), [16, 16])
        acc = pl.tensor.create([16, 16], dtype=pl.FP32, layout=pl.TensorLayout.ND, init_value=0.0)
        for i in pl.parallel(n):
            for j in pl.pipeline(2, stage=2):
                acc = pl.tensor.matmul_acc(acc, pl.tensor.transpose(a, 0, 1), b, a_trans=False, b_trans=True)
        if 1 < n and not n == 3:
            a = pl.tensor.add(a, pl.tensor.row_sum(pl.tensor.cmp(a, 0.0, cmp_type=4)))
        flat = pl.tensor.exp(pl.tensor.reshape(x, [32, 16]))
        for block in pl.spmd(2):
            o = pl.tensor.assemble(o, pl.tensor.slice(pl.tensor.mul(a, acc), [8, 16], [0, 0]), [block * 8, 0])
        return o
