def add_handlers(platform: str, target: bytes, stages: tuple[int, ...], /) -> None:
  """The addresses of instantiate, prepare, initialize and execute. The first three may be zero."""

def has_handlers(platform: str, target: bytes, /) -> bool: ...
def add_type(name: str, type_id: int, type_info: int, /) -> None:
  """The addresses of an XLA_FFI_TypeId, set here if it is zero, and of an XLA_FFI_TypeInfo."""
