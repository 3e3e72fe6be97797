"""Fits a Bayesian logistic regression with NumPyro's NUTS."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import numpyro
from numpyro import distributions
from numpyro import infer

_ROWS, _FEATURES = 1000, 8


def _model(x: Any, y: Any) -> None:
  weights = numpyro.sample("weights", distributions.Normal().expand([_FEATURES]))
  numpyro.sample("y", distributions.Bernoulli(logits=x @ weights), obs=y)


def prepare() -> Callable[[], dict[str, Any]]:
  random = np.random.default_rng(0)
  x = random.normal(size=(_ROWS, _FEATURES)).astype(np.float32)
  y = random.logistic(size=_ROWS) < x @ np.linspace(-1, 1, _FEATURES)
  chain = infer.MCMC(infer.NUTS(_model), num_warmup=500, num_samples=5000, progress_bar=False)

  def sample() -> dict[str, Any]:
    chain.run(jax.random.key(0), x, y)
    weights = np.asarray(chain.get_samples()["weights"])
    return {"means": weights.mean(0), "deviations": weights.std(0)}

  return sample


if __name__ == "__main__":
  print(prepare()())
