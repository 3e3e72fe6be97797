from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.hlo.attributes import Frame
from hlox.xla.service import user_code

_FLAX = Frame("/env/lib/python3.12/site-packages/flax/linear.py", 287)
_RUNNER = (Frame("/src/hlox/cli/profile_script.py", 68), Frame("/env/bin/hlox", 8))


class UserCodeTest(parameterized.TestCase):
  @parameterized.parameters(
    ("/usr/lib/python3/dist-packages/a.py", True),
    ("/usr/lib64/python3.13/functools.py", True),
    ("<frozen runpy>", True),
    ("/home/me/lib/python/model.py", False),
    ("/home/me/my-site-packages/model.py", False),
    ("<ipython-input-3>", False),
  )
  def test_is_library(self, file, expected):
    self.assertEqual(user_code.is_library(file), expected)

  @parameterized.parameters(
    ([_FLAX, Frame("m.py", 3), _FLAX, Frame("m.py", 9)], "m.py:3"),
    ([_FLAX, *_RUNNER], f"{_FLAX.file}:287"),
    ([Frame("", 0)], ""),
  )
  def test_blame(self, frames, expected):
    self.assertEqual(user_code.blame(tuple(frames)), expected)


if __name__ == "__main__":
  absltest.main()
