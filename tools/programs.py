"""Run a program that pip cannot install: `programs.py quarto --version`.

The first call fetches it from conda-forge, into the virtual environment.
"""

import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
from rattler.shell import ActivationVariables, Shell, activate

PACKAGES = {
    "programs": ["quarto=1.9.38", "actionlint=1.7.12"],
    "firefox": ["firefox=157.0", "geckodriver=0.37.1", "gtk3", "alsa-lib"],
}


async def install(packages, prefix):
    print(f"Fetching {', '.join(packages)} from conda-forge", flush=True)
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


def installed(group):
    """The folder that holds a group of `PACKAGES`."""
    prefix = Path(sys.prefix).resolve() / group
    if (
        not (note := prefix / "installed.txt").exists()
        or note.read_text().split() != PACKAGES[group]
    ):
        asyncio.run(install(PACKAGES[group], prefix))
        note.write_text(" ".join(PACKAGES[group]))
    return prefix


def run(*command, **options):
    activation = activate(installed("programs"), ActivationVariables(), Shell.bash).script
    return subprocess.run(["bash", "-c", f'{activation}\nexec "$@"', "-", *command], **options)


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]).returncode)
