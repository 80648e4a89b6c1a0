"""784 x 150 beside scikit-learn, on one thread, with both held to AVX2. Takes the names of some parts, or runs all.

With $ANY_VECTORS set, both use whatever the processor has.
"""

import os
import sys

if not os.environ.keys() & {"OPENBLAS_CORETYPE", "ANY_VECTORS"}:  # These must be set before NumPy and Numba load.
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    held = {"OPENBLAS_CORETYPE": "Haswell", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    if features.get("avx512f"):
        held["NUMBA_CPU_FEATURES"] = features.flatten().replace("+avx512", "-avx512").replace("+evex", "-evex")
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | held)

import io
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from circuit_figures import figure, run_parts, trained
from datasets import images
from sklearn.neural_network import BernoulliRBM
from timing import ONE_THREAD, command, seconds_by_round

from spillbit import RBM

RELEASE = "7243454"
"""The commit that commands with no peer are compared with."""
TINY = "train", "digits", "--hidden", 16, "--epochs", 1, "-o", "m"
SCRIPT = """
import pickle
from sklearn.datasets import load_digits
from sklearn.neural_network import BernoulliRBM
pickle.dump(BernoulliRBM(16, batch_size=1, n_iter=1).fit(load_digits().data / 16), open("peer", "wb"))
"""


def compare(name, peer, ours, goals, rounds=9):
    """The median over the rounds, after one to warm up, since a shared machine's speed keeps changing."""
    theirs, *seconds = np.transpose(seconds_by_round(peer, *ours.values(), rounds=1 + rounds)[1:])
    for key, own, goal in zip(ours, seconds, goals, strict=True):
        times = f"{np.median(own):.3g} s against {np.median(theirs):.3g} s"
        figure(f"{name}, {key}: times as fast ({times})", np.median(theirs / own), least=goal)


def fits(data, count, size, formats):
    X = np.asarray(images(data)[:count], np.float32)
    settings = {"n_iter": 1, "batch_size": size, "learning_rate": 0.1 if size > 1 else 0.01, "random_state": 0}
    ours = {each: RBM(150, weight_format=each, persistent=size > 1, **settings) for each in formats}
    return partial(BernoulliRBM(150, **settings).fit, X), {each: partial(rbm.fit, X) for each, rbm in ours.items()}


def online():
    compare("Online, MNIST", *fits("mnist", 5000, 1, ("Q14.18", "Q4.12", "Q2.6")), (18, 30, 30), rounds=5)


def batches():
    for size, goals in ((10, (3, 2.5)), (100, (2, 2))):
        compare(f"Batches of {size}, Fashion-MNIST", *fits("fashion-mnist", 10_000, size, ("float32", "Q4.12")), goals)


def transform():
    X = np.asarray(images("fashion-mnist")[:20_000], np.float32)
    models = {
        each: RBM(150, weight_format=each, n_iter=1, random_state=0).fit(X) for each in ("Q14.18", "Q4.12", "Q2.6")
    }
    peer = BernoulliRBM(150, n_iter=1, random_state=0).fit(X[:2000])
    ours = {each: partial(rbm.transform, X) for each, rbm in models.items()}
    compare("transform, Fashion-MNIST", partial(peer.transform, X), ours, (1, 2, 2))


def gibbs():
    """256 chains of 200 sweeps, with the same weights."""
    rbm, start = trained("Q14.18"), np.float32(images("mnist")[:256].values > 127)
    peer = BernoulliRBM(150, n_iter=1, random_state=0).fit(start)
    for name in ("components_", "intercept_hidden_", "intercept_visible_"):
        setattr(peer, name, np.float32(getattr(rbm, name)))

    def chains():
        visible = start
        for _ in range(200):
            visible = peer.gibbs(visible)

    compare("Gibbs sampling", chains, {"Q14.18": partial(rbm.sample, start=start, sweeps=200)}, [4])


def tiny_train():
    """Warm, with start-up."""
    with tempfile.TemporaryDirectory() as folder:
        script = partial(
            subprocess.run, [sys.executable, "-c", SCRIPT], cwd=folder, env=os.environ | ONE_THREAD, check=True
        )
        compare("A tiny train", script, {"as a command": partial(command, *TINY, cwd=folder)}, [2])


@contextmanager
def both_versions():
    """A folder, and a way to run a command in it with the release and with this clone."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(__file__).resolve().parents[1]
        archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=clone, capture_output=True, check=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder)
        yield folder, partial(command, cwd=folder, env={"PYTHONPATH": f"{folder}/src"}), partial(command, cwd=folder)


def export():
    with both_versions() as (_, released, run):
        released(*TINY)
        ours = {"warm": partial(run, "export", "m", "-o", "new")}
        compare("export, beside the release", partial(released, "export", "m", "-o", "old"), ours, [2])


def annealing():
    with both_versions() as (folder, released, run):
        np.save(f"{folder}/train.npy", np.asarray(images("mnist"), np.float32))
        np.save(f"{folder}/test.npy", np.asarray(images("mnist", "test"), np.float32))
        released("train", "train.npy", "--hidden", 150, "--epochs", 1, "--seed", 0, "-o", "m")

        def evaluate(version):
            print(
                *(line for line in version("evaluate", "m", "test.npy")[0].splitlines() if "AIS" in line),
                file=sys.stderr,
            )

        compare(
            "evaluate with AIS, beside the release",
            partial(evaluate, released),
            {"warm": partial(evaluate, run)},
            [3],
            1,
        )


if __name__ == "__main__":
    run_parts(online, batches, transform, gibbs, tiny_train, export, annealing)
