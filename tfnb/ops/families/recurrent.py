"""Fused LSTM and GRU cells."""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_product, dim_sum, merge_dim, merge_shapes, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support import blas
from tfnb.ops.support.arithmetic import sigmoid, upcast
from tfnb.ops.tensor_info import TensorInfo


def _state_dims(
    x: Dims, states: list[TensorInfo], *layers: tuple[TensorInfo, TensorInfo, int]
) -> Dims:
    """Returns the batch size and the number of units. A layer is weights, bias and gate count."""
    batch, units = merge_shapes((x[-2], None), *(state.dims for state in states)) or (None, None)
    for weights, bias, gates in layers:
        rows, columns = weights.with_rank(2, "the weights")
        columns = merge_dim(
            columns, bias.with_rank(1, "the bias")[0], "the weights' and bias's widths"
        )
        if columns is not None:
            require(columns % gates == 0, f"{columns} columns do not make {gates} gates")
            units = merge_dim(units, columns // gates, "the state's and a gate's widths")
        merge_dim(
            rows, dim_sum([x[-1], units]), "the weights' rows and the input and state's width"
        )
    return (batch, units)


def _cell_dims(x: TensorInfo, *others: TensorInfo, rank: int = 2) -> list[Dims]:
    cell, hidden, weights, *peepholes, bias = others
    dims = x.with_rank(rank, "the input")
    batch, units = _state_dims(dims, [cell, hidden], (weights, bias, 4))
    vector = merge_shapes((units,), *(peephole.dims for peephole in peepholes)) or ()
    return [(*dims[:-2], batch, *vector)] * 7


def _weights_cost(rows: Dim, *weights: TensorInfo) -> Dim:
    return dim_product([rows, dim_sum(matrix.size for matrix in weights)])


def _sequence_cost(steps: TensorInfo, x: TensorInfo, *others: TensorInfo, out: TensorInfo) -> Dim:
    """Returns the multiply-adds. Without a known length, all steps of the input count."""
    most, batch, _ = out.with_rank(3)
    length = steps.scalar()
    return _weights_cost(dim_product([most if length is None else length, batch]), others[2])


def _sequence_dims(steps: TensorInfo, *inputs: TensorInfo) -> list[Dims]:
    steps.with_rank(0, "the sequence's length")
    return _cell_dims(*inputs, rank=3)


@op("BlockLSTM", "BlockLSTMV2", shape=_sequence_dims, cost=_sequence_cost)
def lstm_sequence(
    steps: Array,
    *inputs: Array,
    op: str,
    cell_clip: float,
    use_peephole: bool,
    forget_bias: float = 0.0,
) -> list[Array]:
    """Runs an LSTM over a sequence.

    V2 has the forget gate's columns before the candidate's. Steps not taken give zeros.
    """
    x, cell, hidden, weights, *peepholes, bias = map(upcast, inputs)
    (length, batch, width), count = x.shape, int(steps)
    require(0 <= count <= length, f"it cannot take {count} steps through an input of {length}")
    results = np.zeros((7, length, *cell.shape), x.dtype)
    from_inputs = blas.matmul(x[:count].reshape(count * batch, width), weights[:width]) + bias
    for time, gates in enumerate(from_inputs.reshape(count, batch, len(bias))):
        entry, fresh, forget, release = np.split(gates + blas.matmul(hidden, weights[width:]), 4, 1)
        if op == "BlockLSTMV2":
            fresh, forget = forget, fresh
        if use_peephole:
            entry, forget = entry + cell * peepholes[0], forget + cell * peepholes[1]
        entry, forget, fresh = sigmoid(entry), sigmoid(forget + forget_bias), np.tanh(fresh)
        cell = fresh * entry + cell * forget
        if cell_clip > 0:
            cell = np.clip(cell, -cell_clip, cell_clip)
        release = sigmoid(release + cell * peepholes[2] if use_peephole else release)
        squashed = np.tanh(cell)
        hidden = squashed * release
        results[:, time] = entry, cell, forget, release, fresh, squashed, hidden
    return list(results)


@op(
    "LSTMBlockCell",
    shape=lambda *inputs: _cell_dims(*inputs),
    cost=lambda *inputs, out: _weights_cost(out.with_rank(2)[0], inputs[3]),
)
def lstm_cell(
    x: Array, *others: Array, op: str, cell_clip: float, use_peephole: bool, forget_bias: float
) -> list[Array]:
    results = lstm_sequence(
        np.array(1),
        x[None],
        *others,
        op=op,
        cell_clip=cell_clip,
        use_peephole=use_peephole,
        forget_bias=forget_bias,
    )
    return [result[0] for result in results]


def _gru_dims(x: TensorInfo, hidden: TensorInfo, *parameters: TensorInfo) -> list[Dims]:
    gate_weights, weights, gate_bias, bias = parameters
    layers = (gate_weights, gate_bias, 2), (weights, bias, 1)
    return [_state_dims(x.with_rank(2, "the input"), [hidden], *layers)] * 4


@op(
    "GRUBlockCell",
    shape=_gru_dims,
    cost=lambda *inputs, out: _weights_cost(out.with_rank(2)[0], *inputs[2:4]),
)
def gru_cell(x: Array, hidden: Array, *parameters: Array) -> list[Array]:
    gate_weights, weights, gate_bias, bias = parameters
    gates = blas.matmul(np.hstack([x, hidden]), gate_weights) + gate_bias
    reset, update = np.split(sigmoid(gates), 2, 1)
    fresh = np.tanh(blas.matmul(np.hstack([x, hidden * reset]), weights) + bias)
    return [reset, update, fresh, update * (hidden - fresh) + fresh]


@shape_only("LSTMBlockCellGrad")
def lstm_cell_gradient(*inputs: TensorInfo) -> list[Dims]:
    batch, units = _cell_dims(*inputs[:8])[0]
    return [(batch, units), (batch, dim_product([units, 4])), *[(units,)] * 3]


@shape_only("BlockLSTMGrad", "BlockLSTMGradV2")
def lstm_sequence_gradient(steps: TensorInfo, *inputs: TensorInfo) -> list[Dims]:
    ranks = (3, 2, 2, 2, 1, 1, 1, 1)
    return [info.with_rank(rank) for info, rank in zip(inputs[:8], ranks, strict=True)]


@shape_only("GRUBlockCellGrad")
def gru_cell_gradient(x: TensorInfo, *others: TensorInfo) -> list[Dims]:
    batch, units = state = _gru_dims(x, *others[:5])[0]
    return [(batch, x.with_rank(2)[1]), state, state, (batch, dim_product([units, 2]))]
