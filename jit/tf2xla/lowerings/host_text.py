"""Declares the ops on strings, lookup tables and ragged tensors, which only the host can run."""

import functools
from typing import Any

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.lowerings.host import host_op

_STRINGS = "strings can't be compiled"
_SPARSE = "the shape of its result depends on the values of its input"


def _text_op(names: str, signature: str, /, **attrs: Any) -> None:
  for name in names.split():
    host_op(name, signature, _STRINGS, **attrs)


def _table_op(names: str, signature: str, /, **attrs: Any) -> None:
  for name in names.split():
    host_op(name, signature, "it uses a lookup table, which the session owns", True, **attrs)


_each = functools.partial(_text_op, shape_function=lambda _, shapes, __: shapes[:1])
_EACH = "input:string -> output:string"
_SPLIT = "-> indices:int64, values:string, shape:int64"
_DECODED = "input:string -> row_splits:Tsplits, char_values:int32"
_ERRORS: dict[str, Any] = {"errors": "replace", "replacement_char": 0xFFFD}
_DECODING = _ERRORS | {
  "input_encoding": REQUIRED,
  "replace_control_characters": False,
  "Tsplits": DataType.INT64,
}

_each("StringLower StringUpper", _EACH, encoding="")
_each("StringStrip", _EACH)
_each("StringLength", "input:string -> output:int32", unit="BYTE")
_each("StringToNumber", "string_tensor:string -> output:out_type", out_type=DataType.FLOAT32)
_each("StringToHashBucketFast", "input:string -> output:int64", num_buckets=REQUIRED)
_each(
  "StringToHashBucketStrong", "input:string -> output:int64", num_buckets=REQUIRED, key=REQUIRED
)
_each("StaticRegexReplace", _EACH, pattern="", rewrite="", replace_global=True)
_each("StaticRegexFullMatch", "input:string -> output:bool", pattern="")
_each("RegexFullMatch", "input:string, pattern:string -> output:bool")
_each(
  "RegexReplace",
  "input:string, pattern:string, rewrite:string -> output:string",
  replace_global=True,
)
_each(
  "AsString",
  "input:T -> output:string",
  precision=-1,
  scientific=False,
  shortest=False,
  width=-1,
  fill="",
)
_text_op("Substr", "input:string, pos:T, len:T -> output:string", unit="BYTE")
_text_op("StringSplit", f"input:string, delimiter:string {_SPLIT}", skip_empty=True)
_text_op("StringSplitV2", f"input:string, sep:string {_SPLIT}", maxsplit=-1)
_text_op("StringJoin", "inputs:N*string -> output:string", separator="")
_text_op(
  "ReduceJoin",
  "inputs:string, reduction_indices:int32 -> output:string",
  keep_dims=False,
  separator="",
)
_text_op(
  "StringNGrams",
  "data:string, data_splits:Tsplits -> ngrams:string, ngrams_splits:Tsplits",
  separator="",
  ngram_widths=(),
  left_pad="",
  right_pad="",
  pad_width=0,
  preserve_short_sequences=False,
)
_text_op("UnicodeDecode", _DECODED, **_DECODING)
_text_op("UnicodeDecodeWithOffsets", f"{_DECODED}, char_to_byte_starts:int64", **_DECODING)
_text_op(
  "UnicodeEncode",
  "input_values:int32, input_splits:Tsplits -> output:string",
  output_encoding=REQUIRED,
  **_ERRORS,
)
_text_op("StringFormat", "inputs:*T -> output:string", template="%s", placeholder="%s", summarize=3)
host_op("PrintV2", "input:string ->", "it prints", True, output_stream="stderr", end="\n")
host_op(
  "Print",
  "input:T, data:*U -> output:T",
  "it prints",
  True,
  lambda _, shapes, __: shapes[:1],
  message="",
  first_n=-1,
  summarize=3,
)

_TABLE: dict[str, Any] = {
  "container": "",
  "shared_name": "",
  "key_dtype": REQUIRED,
  "value_dtype": REQUIRED,
}
_HANDLE = "table_handle:resource"

_table_op("HashTableV2 MutableHashTableV2", f"-> {_HANDLE}", **_TABLE)
_table_op("MutableHashTableOfTensorsV2", f"-> {_HANDLE}", value_shape=StaticShape(()), **_TABLE)
_table_op(
  "MutableDenseHashTableV2",
  f"empty_key:key_dtype, deleted_key:key_dtype -> {_HANDLE}",
  value_shape=StaticShape(()),
  **_TABLE,
)
_table_op("LookupTableImportV2 LookupTableInsertV2", f"{_HANDLE}, keys:Tin, values:Tout ->")
_table_op("InitializeTableV2", f"{_HANDLE}, keys:Tkey, values:Tval ->")
_table_op(
  "InitializeTableFromTextFileV2",
  f"{_HANDLE}, filename:string ->",
  key_index=REQUIRED,
  value_index=REQUIRED,
  vocab_size=-1,
  delimiter="\t",
  offset=0,
)
_table_op("LookupTableFindV2", f"{_HANDLE}, keys:Tin, default_value:Tout -> values:Tout")
_table_op("LookupTableRemoveV2", f"{_HANDLE}, keys:Tin ->")
_table_op("LookupTableSizeV2", f"{_HANDLE} -> size:int64")
_table_op("LookupTableExportV2", f"{_HANDLE} -> keys:Tkeys, values:Tvalues")

_COUNTS = "size:Tidx, weights:T -> output:T"

host_op(
  "RaggedTensorToTensor",
  "shape:Tshape, values:T, default_value:T, "
  "row_partition_tensors:num_row_partition_tensors*Tindex -> result:T",
  _SPARSE,
  row_partition_types=(),
)
host_op(
  "RaggedTensorToSparse",
  "rt_nested_splits:RAGGED_RANK*Tsplits, rt_dense_values:T "
  "-> sparse_indices:int64, sparse_values:T, sparse_dense_shape:int64",
  _SPARSE,
)
host_op(
  "RaggedGather",
  "params_nested_splits:PARAMS_RAGGED_RANK*Tsplits, params_dense_values:Tvalues, indices:Tindices "
  "-> output_nested_splits:OUTPUT_RAGGED_RANK*Tsplits, output_dense_values:Tvalues",
  _SPARSE,
)
host_op(
  "RaggedRange",
  "starts:T, limits:T, deltas:T -> rt_nested_splits:Tsplits, rt_dense_values:T",
  _SPARSE,
  Tsplits=DataType.INT64,
)
host_op("RaggedBincount", f"splits:int64, values:Tidx, {_COUNTS}", _SPARSE, binary_output=False)
host_op(
  "SparseBincount",
  f"indices:int64, values:Tidx, dense_shape:int64, {_COUNTS}",
  _SPARSE,
  binary_output=False,
)
host_op(
  "SparseReshape",
  "input_indices:int64, input_shape:int64, new_shape:int64 "
  "-> output_indices:int64, output_shape:int64",
  _SPARSE,
)
host_op(
  "SparseFillEmptyRows",
  "indices:int64, values:T, dense_shape:int64, default_value:T "
  "-> output_indices:int64, output_values:T, empty_row_indicator:bool, reverse_index_map:int64",
  _SPARSE,
)
# A signature's lists are of one length, so TensorFlow's four are one here. `N` says where they end.
_CROSS = "inputs:*Tinputs -> output_indices:int64, output_values:{}, output_shape:int64"
host_op(
  "SparseCross",
  _CROSS.format("out_type"),
  _SPARSE,
  N=0,
  hashed_output=False,
  num_buckets=0,
  hash_key=0,
)
host_op("SparseCrossV2", _CROSS.format("string"), _SPARSE, N=0)
