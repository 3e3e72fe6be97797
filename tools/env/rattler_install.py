"""Installs conda-forge packages with py-rattler, for machines that have no conda client."""

import argparse
import asyncio
import os

import rattler


async def _install(prefix: str, specs: list[str], dependencies: bool) -> None:
  machine = rattler.VirtualPackage.detect()
  records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
  if not dependencies:
    names = {spec.split()[0] for spec in specs}
    records = [record for record in records if record.name.normalized in names]
  await rattler.install(records, target_prefix=prefix, show_progress=False)


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("prefix")
  parser.add_argument("specs", nargs="+")
  parser.add_argument("--no-deps", action="store_true")
  args = parser.parse_intermixed_args()
  asyncio.run(_install(args.prefix, args.specs, not args.no_deps))
  os._exit(0)  # py-rattler's threads can crash an interpreter that is shutting down.


if __name__ == "__main__":
  main()
