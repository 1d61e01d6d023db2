"""Run nbdev_test on every notebook or, with --slow, on those that have slow cells."""

import os
import subprocess
import sys
from pathlib import Path

from book.links import NBS
from book.pages import notebooks


def run(*options):
    command = [Path(sys.executable).with_name("nbdev_test"), "--path", NBS, *options]
    one_thread_each = os.environ | {"OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"}
    result = subprocess.run(command, env=one_thread_each, stdout=subprocess.PIPE, text=True)
    print(result.stdout, end="")
    if result.returncode or "Success." not in result.stdout:  # it exits 0 if it finds no notebook
        sys.exit("The notebooks' tests failed.")


if __name__ == "__main__":
    if "--slow" in sys.argv:
        slow = [path.name for path in notebooks() if "#| slow" in path.read_text()]
        run("--flags", "slow", "--n_workers", "1", "--file_re", f"^({'|'.join(slow)})$")
    else:
        run()
