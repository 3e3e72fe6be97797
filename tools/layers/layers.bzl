"""Turns an ordered list of layers into visibility groups."""

def layers(name, rows, apart):
    """Declares a package_group for each layer: its own packages and those of all later layers.

    Args:
      name: the last group, of the packages that may use every layer.
      rows: a list of (layer, packages), lowest layer first.
      apart: for some layers, a later one that may not depend on it.
    """
    native.package_group(name = name, packages = [
        "//",
        "//benchmarks/...",
        "//docs/...",
        "//examples/...",
        "//tests/...",
    ])
    later = [name]
    for layer, packages in reversed(rows):
        users = [":" + user for user in later if user != apart.get(layer)]
        native.package_group(name = layer, includes = users, packages = packages)
        later.append(layer)
