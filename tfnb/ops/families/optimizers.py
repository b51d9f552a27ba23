"""Optimizers.

A rule takes the inputs of its dense op, with values in the place of variables, and returns the
variables' new values. It serves the sparse and the resource forms of that op too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core import traits
from tfnb.core.dtypes import Array
from tfnb.ops.dims import require
from tfnb.ops.registry import op
from tfnb.ops.state import Variable
from tfnb.ops.support.optimizer import Optimizer, Rule, Values


def _optimizer(name: str, *, variables: int) -> Callable[[Rule], Rule]:
    """Defines by a rule each form of an optimizer's op that TensorFlow has."""
    forms = [f"{form}Apply{name}" for form in ("", "Resource", "Sparse", "ResourceSparse")]

    def register(rule: Rule) -> Rule:
        optimizer = Optimizer(rule, variables)

        @op(*(form for form in forms if form in traits.OPTIMIZER_OPS), shape=optimizer.shapes)
        def apply(*inputs: Any, op: str, **attrs: Any) -> Variable | None:
            return optimizer.apply(*inputs, op=op, **attrs)

        return rule

    return register


def _moving_average(average: Array, latest: Array, decay: Array) -> Any:
    return average + (latest - average) * (1 - decay)


def _shrink(x: Array, amount: Array) -> Any:
    """Moves each element towards zero by an amount, and stops there."""
    return x - np.clip(x, -amount, amount)


@_optimizer("GradientDescent", variables=1)
def gradient_descent(var: Array, lr: Array, grad: Array) -> Values:
    return [var - grad * lr]


@_optimizer("Momentum", variables=2)
def with_momentum(
    var: Array, accum: Array, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool = False
) -> Values:
    accum = accum * momentum + grad
    return var - (grad + accum * momentum if use_nesterov else accum) * lr, accum


@_optimizer("KerasMomentum", variables=2)
def with_keras_momentum(
    var: Array, accum: Array, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool = False
) -> Values:
    """Accumulates steps, where Momentum accumulates gradients."""
    accum = accum * momentum - grad * lr
    return var + (accum * momentum - grad * lr if use_nesterov else accum), accum


@_optimizer("Adagrad", variables=2)
def adagrad(
    var: Array, accum: Array, lr: Array, grad: Array, *, update_slots: bool = True
) -> Values:
    return adagrad_v2(var, accum, lr, np.zeros_like(lr), grad, update_slots=update_slots)


@_optimizer("AdagradV2", variables=2)
def adagrad_v2(
    var: Array, accum: Array, lr: Array, epsilon: Array, grad: Array, *, update_slots: bool = True
) -> Values:
    if update_slots:
        accum = accum + np.square(grad)
    return var - grad * lr / (np.sqrt(accum) + epsilon), accum


@_optimizer("Adadelta", variables=3)
def adadelta(
    var: Array, accum: Array, steps: Array, lr: Array, rho: Array, epsilon: Array, grad: Array
) -> Values:
    accum = _moving_average(accum, np.square(grad), rho)
    step = np.sqrt(steps + epsilon) / np.sqrt(accum + epsilon) * grad
    return var - step * lr, accum, _moving_average(steps, np.square(step), rho)


@_optimizer("RMSProp", variables=3)
def rms_prop(
    var: Array,
    ms: Array,
    mom: Array,
    lr: Array,
    rho: Array,
    momentum: Array,
    epsilon: Array,
    grad: Array,
) -> Values:
    ms = _moving_average(ms, np.square(grad), rho)
    mom = mom * momentum + grad * lr / np.sqrt(ms + epsilon)
    return var - mom, ms, mom


@_optimizer("CenteredRMSProp", variables=4)
def centered_rms_prop(
    var: Array,
    mg: Array,
    ms: Array,
    mom: Array,
    lr: Array,
    rho: Array,
    momentum: Array,
    epsilon: Array,
    grad: Array,
) -> Values:
    mg, ms = _moving_average(mg, grad, rho), _moving_average(ms, np.square(grad), rho)
    mom = mom * momentum + grad * lr / np.sqrt(ms - np.square(mg) + epsilon)
    return var - mom, mg, ms, mom


def _adam_rate(lr: Array, beta1_power: Array, beta2_power: Array) -> Any:
    """Corrects a learning rate for moving averages that started at zero."""
    return lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)


@_optimizer("Adam", variables=3)
def adam(
    var: Array,
    m: Array,
    v: Array,
    beta1_power: Array,
    beta2_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
    *,
    use_nesterov: bool = False,
) -> Values:
    m, v = _moving_average(m, grad, beta1), _moving_average(v, np.square(grad), beta2)
    direction = _moving_average(m, grad, beta1) if use_nesterov else m
    return var - direction * _adam_rate(lr, beta1_power, beta2_power) / (np.sqrt(v) + epsilon), m, v


@_optimizer("AdamWithAmsgrad", variables=4)
def amsgrad(
    var: Array,
    m: Array,
    v: Array,
    vhat: Array,
    beta1_power: Array,
    beta2_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
) -> Values:
    m, v = _moving_average(m, grad, beta1), _moving_average(v, np.square(grad), beta2)
    vhat, rate = np.maximum(vhat, v), _adam_rate(lr, beta1_power, beta2_power)
    return var - m * rate / (np.sqrt(vhat) + epsilon), m, v, vhat


@_optimizer("AdaMax", variables=3)
def adamax(
    var: Array,
    m: Array,
    v: Array,
    beta1_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
) -> Values:
    m, v = _moving_average(m, grad, beta1), np.maximum(beta2 * v, np.abs(grad))
    return var - lr / (1 - beta1_power) * (m / (v + epsilon)), m, v


@_optimizer("AddSign", variables=2)
def add_sign(
    var: Array, m: Array, lr: Array, alpha: Array, decay: Array, beta: Array, grad: Array
) -> Values:
    m = _moving_average(m, grad, beta)
    return var - lr * (alpha + decay * np.sign(grad) * np.sign(m)) * grad, m


@_optimizer("PowerSign", variables=2)
def power_sign(
    var: Array, m: Array, lr: Array, logbase: Array, decay: Array, beta: Array, grad: Array
) -> Values:
    m = _moving_average(m, grad, beta)
    return var - lr * np.exp(logbase * decay * np.sign(grad) * np.sign(m)) * grad, m


@_optimizer("ProximalGradientDescent", variables=1)
def proximal_gradient_descent(var: Array, lr: Array, l1: Array, l2: Array, grad: Array) -> Values:
    return [_shrink(var - grad * lr, lr * np.maximum(l1, 0)) / (1 + l2 * lr)]


def _check_regularized(lr: Array, *strengths: Array, may_rest: bool = False) -> None:
    require(lr > 0 or (may_rest and lr == 0), "the learning rate must be positive")
    require(all(x >= 0 for x in strengths), "a regularization's strength must not be negative")


@_optimizer("ProximalAdagrad", variables=2)
def proximal_adagrad(
    var: Array, accum: Array, lr: Array, l1: Array, l2: Array, grad: Array
) -> Values:
    _check_regularized(lr, l1, l2)
    accum = accum + np.square(grad)
    return *proximal_gradient_descent(var, lr / np.sqrt(accum), l1, l2, grad), accum


@_optimizer("AdagradDA", variables=3)
def adagrad_dual_averaging(
    var: Array,
    sums: Array,
    squares: Array,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    global_step: Array,
) -> Values:
    sums, squares, steps = sums + grad, squares + np.square(grad), global_step.astype(var.dtype)
    var = -lr * _shrink(sums, np.maximum(l1, 0) * steps) / (l2 * steps * lr + np.sqrt(squares))
    return var, sums, squares


@_optimizer("Ftrl", variables=3)
def ftrl(
    var: Array,
    accum: Array,
    linear: Array,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    lr_power: Array,
    *,
    multiply_linear_by_lr: bool = False,
) -> Values:
    inputs = var, accum, linear, grad, lr, l1, l2, np.zeros_like(l2), lr_power
    return ftrl_v2(*inputs, multiply_linear_by_lr=multiply_linear_by_lr)


@_optimizer("FtrlV2", variables=3)
def ftrl_v2(
    var: Array,
    accum: Array,
    linear: Array,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    l2_shrinkage: Array,
    lr_power: Array,
    *,
    multiply_linear_by_lr: bool = False,
) -> Values:
    """Follows the regularized leader. `linear` may be kept multiplied by the learning rate."""
    _check_regularized(lr, l1, l2, l2_shrinkage, may_rest=multiply_linear_by_lr)
    require(lr_power <= 0, "the learning rate's power must not be positive")
    factor, divisor = (lr, 1) if multiply_linear_by_lr else (1, lr)
    grown = accum + np.square(grad)
    before, after = accum**-lr_power, grown**-lr_power
    linear = linear + (grad + 2 * l2_shrinkage * var) * factor - (after - before) / divisor * var
    excess = _shrink(linear, l1 * factor)
    return np.where(excess == 0, 0, -excess / (after / divisor + 2 * l2 * factor)), grown, linear
