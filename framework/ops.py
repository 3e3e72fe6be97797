"""The ops that TensorFlow has at its top level, such as `matmul` and `reshape`."""

from hlox.framework import linalg
from hlox.framework.api import array_ops
from hlox.framework.api import control_flow
from hlox.framework.api import math_ops

batch_to_space = array_ops.batch_to_space
broadcast_to = array_ops.broadcast_to
concat = array_ops.concat
constant = array_ops.constant
expand_dims = array_ops.expand_dims
fill = array_ops.fill
gather = array_ops.gather
gather_nd = array_ops.gather_nd
identity = array_ops.identity
identity_n = array_ops.identity_n
one_hot = array_ops.one_hot
ones = array_ops.ones
ones_like = array_ops.ones_like
pad = array_ops.pad
placeholder = array_ops.placeholder
placeholder_with_default = array_ops.placeholder_with_default
range = array_ops.range
rank = array_ops.rank
reshape = array_ops.reshape
reverse = array_ops.reverse
scatter_nd = array_ops.scatter_nd
shape = array_ops.shape
shape_n = array_ops.shape_n
size = array_ops.size
slice = array_ops.slice
space_to_batch_nd = array_ops.space_to_batch_nd
split = array_ops.split
squeeze = array_ops.squeeze
stack = array_ops.stack
stop_gradient = array_ops.stop_gradient
strided_slice = array_ops.strided_slice
tile = array_ops.tile
transpose = array_ops.transpose
unique = array_ops.unique
unstack = array_ops.unstack
where = array_ops.where
zeros = array_ops.zeros
zeros_like = array_ops.zeros_like

Assert = control_flow.Assert
cond = control_flow.cond
group = control_flow.group
no_op = control_flow.no_op
py_func = control_flow.py_func
while_loop = control_flow.while_loop

einsum = linalg.einsum
matmul = linalg.matmul

abs = math_ops.abs
add = math_ops.add
add_n = math_ops.add_n
argmax = math_ops.argmax
argmin = math_ops.argmin
cast = math_ops.cast
clip_by_value = math_ops.clip_by_value
cos = math_ops.cos
cumsum = math_ops.cumsum
divide = math_ops.divide
equal = math_ops.equal
exp = math_ops.exp
floor = math_ops.floor
greater = math_ops.greater
greater_equal = math_ops.greater_equal
less = math_ops.less
less_equal = math_ops.less_equal
logical_and = math_ops.logical_and
logical_not = math_ops.logical_not
logical_or = math_ops.logical_or
maximum = math_ops.maximum
minimum = math_ops.minimum
multiply = math_ops.multiply
negative = math_ops.negative
not_equal = math_ops.not_equal
pow = math_ops.pow
realdiv = math_ops.realdiv
reduce_all = math_ops.reduce_all
reduce_any = math_ops.reduce_any
reduce_max = math_ops.reduce_max
reduce_mean = math_ops.reduce_mean
reduce_min = math_ops.reduce_min
reduce_prod = math_ops.reduce_prod
reduce_sum = math_ops.reduce_sum
round = math_ops.round
sigmoid = math_ops.sigmoid
sign = math_ops.sign
sin = math_ops.sin
sqrt = math_ops.sqrt
square = math_ops.square
subtract = math_ops.subtract
tanh = math_ops.tanh
truediv = math_ops.truediv
