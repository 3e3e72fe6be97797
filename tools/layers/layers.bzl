"""Turns an ordered list of layers into visibility groups."""

def layers(name, rows):
    """Declares a package_group for each layer: its own packages and those of all later layers.

    Args:
      name: the last group, of the packages that may use every layer.
      rows: a list of (layer, packages), lowest layer first.
    """
    native.package_group(name = name, packages = [
        "//",
        "//benchmarks/...",
        "//docs/...",
        "//examples/...",
        "//tests/...",
    ])
    users = name
    for layer, packages in reversed(rows):
        native.package_group(name = layer, includes = [":" + users], packages = packages)
        users = layer
