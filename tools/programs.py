"""Run a program that pip cannot install: `programs.py quarto --version`.

The first call fetches them all from conda-forge, into the virtual environment.
"""

import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
from rattler.shell import ActivationVariables, Shell, activate

PACKAGES = ["quarto=1.9.38", "actionlint=1.7.12"]
PREFIX = Path(sys.prefix).resolve() / "programs"
INSTALLED = PREFIX / "installed.txt"


async def install():
    print(f"Fetching {' and '.join(PACKAGES)} from conda-forge", flush=True)
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=machine)
    await rattler.install(records, PREFIX, show_progress=False)
    INSTALLED.write_text(" ".join(PACKAGES))


def run(*command, **options):
    if not INSTALLED.exists() or INSTALLED.read_text().split() != PACKAGES:
        asyncio.run(install())
    activation = activate(PREFIX, ActivationVariables(), Shell.bash).script
    return subprocess.run(["bash", "-c", f'{activation}\nexec "$@"', "-", *command], **options)


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]).returncode)
