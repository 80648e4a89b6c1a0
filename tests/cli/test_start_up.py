"""Commands leave out the libraries that take longer to import than a small job takes to do."""

import json
import subprocess
import sys

import pytest

from spillbit.files import pump

pytestmark = pytest.mark.slow

SLOW = {"sklearn", "scipy.linalg", "scipy.sparse", "scipy.special", "matplotlib", "joblib"}
RUN = """
import json, sys
from spillbit.cli import main
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as stop:
        assert not stop.code, command
print(json.dumps(list(sys.modules)))
"""


def slow_imports(folder, *commands):
    """In the second run, since Numba's compiler imports SciPy."""
    for _ in range(2):
        run = subprocess.run([sys.executable, "-c", RUN, *commands], cwd=folder, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
    return SLOW & set(json.loads(run.stdout.splitlines()[-1]))


@pytest.mark.parametrize(
    "commands",
    [
        "train digits --hidden 2 --epochs 1 -o m; evaluate m digits --likelihood none; export m -o out",
        "train digits --hidden 3,2 --epochs 1 -o m; convert m --format Q4.12 -o n; sample m --sweeps 2 -o s.npy",
        "train digits --task classify --hidden 2 --epochs 1 -o m; evaluate m digits; predict m digits; export m -o out",
        f"train {pump.NORMAL} --task detect -o m; evaluate m {pump.FAULTY}; predict m {pump.FAULTY}; export m -o out",
    ],
    ids=["rbm", "dbn", "classifier", "detector"],
)
def test_a_small_job_imports_no_slow_library(commands, tmp_path):
    pump.write_recordings(tmp_path)
    assert not slow_imports(tmp_path, *commands.split("; "))


def test_a_likelihood_needs_no_scikit_learn(tmp_path):
    assert "sklearn" not in slow_imports(tmp_path, "train digits --hidden 2 --epochs 1 -o m", "evaluate m digits")
