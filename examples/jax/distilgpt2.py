"""Continues a prompt greedily with distilgpt2, whose weights (350 MB) come from Hugging Face."""

from collections.abc import Callable
from typing import Any

import huggingface_hub
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
import tokenizers

_MODEL = "distilbert/distilgpt2"
_PROMPT = "The best way to learn how a compiler works is"
_LAYERS, _HEADS, _HEAD_WIDTH, _LENGTH = 6, 12, 64, 64


def _normalize(w: Any, name: str, x: Any) -> Any:
  return jax.nn.standardize(x, epsilon=1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]


def _dense(w: Any, name: str, x: Any) -> Any:
  return x @ w[f"{name}.weight"] + w[f"{name}.bias"]


def _next_token(w: Any, cache: Any, tokens: Any, start: Any) -> tuple[Any, Any]:
  """Reads `tokens` from position `start` on. `cache` has each layer's earlier keys and values."""
  positions = start + jnp.arange(len(tokens))
  visible = jnp.arange(_LENGTH) <= positions[:, None]
  x, updated = w["wte.weight"][tokens] + w["wpe.weight"][positions], []
  for layer, (keys, values) in enumerate(cache):
    h = f"h.{layer}"
    projected = _dense(w, f"{h}.attn.c_attn", _normalize(w, f"{h}.ln_1", x))
    q, k, v = jnp.unstack(projected.reshape(-1, 3, _HEADS, _HEAD_WIDTH), axis=1)
    keys = lax.dynamic_update_slice_in_dim(keys, k, start, 0)
    values = lax.dynamic_update_slice_in_dim(values, v, start, 0)
    updated.append((keys, values))
    attended = jax.nn.dot_product_attention(q, keys, values, mask=visible[None])
    x += _dense(w, f"{h}.attn.c_proj", attended.reshape(x.shape))
    hidden = jax.nn.gelu(_dense(w, f"{h}.mlp.c_fc", _normalize(w, f"{h}.ln_2", x)))
    x += _dense(w, f"{h}.mlp.c_proj", hidden)
  return updated, jnp.argmax(w["wte.weight"] @ _normalize(w, "ln_f", x[-1]), keepdims=True)


def prepare() -> Callable[[], dict[str, Any]]:
  stored = safetensors.numpy.load_file(huggingface_hub.hf_hub_download(_MODEL, "model.safetensors"))
  weights = jax.device_put({name.removeprefix("transformer."): x for name, x in stored.items()})
  tokenizer = tokenizers.Tokenizer.from_pretrained(_MODEL).compile()
  step = jax.jit(_next_token, donate_argnums=1)

  def generate() -> dict[str, Any]:
    shape = (_LENGTH, _HEADS, _HEAD_WIDTH)
    cache = [(jnp.zeros(shape), jnp.zeros(shape)) for _ in range(_LAYERS)]
    tokens, read = tokenizer.encode(_PROMPT).ids, 0
    while len(tokens) < _LENGTH:
      cache, token = step(weights, cache, np.array(tokens[read:]), read)
      tokens, read = tokens + token.tolist(), len(tokens)
    return {"tokens": tokens, "text": tokenizer.decode(tokens)}

  return generate


if __name__ == "__main__":
  print(prepare()()["text"])
