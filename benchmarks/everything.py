"""Every feature through Python and the command line, cold and warm, small and large; then each beside its peer.

Usage: everything.py [FEATURE ... | peers]. With no arguments it does all. The peers need Debian's r-cran-boolnet,
`pip install sp80022suite`, and $BRIAN_PYTHON to name a Python that has Brian2.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from datasets import source
from timing import ONE_THREAD, command, header, row

HERE = Path(__file__).resolve().parent
INPUTS = """
import numpy as np, spillbit
random = np.random.RandomState(7)
digits, images = spillbit.load_dataset("digits"), spillbit.load_dataset({fashion!r})[:20_000]
for size, data, hidden in (("small", digits, 16), ("large", images, 150)):
    np.save(size, X := np.asarray(data, np.float32))
    np.save(size + "_labels", data.labels)
    spillbit.RBM(hidden, n_iter=1, random_state=0).fit(X).save(size + ".rbm")
    spillbit.RBMClassifier(hidden, n_iter=1, random_state=0).fit(X, data.labels).save(size + ".classifier")
for size, rows, sensors in (("small", 2000, 6), ("large", 200_000, 60)):
    readings = random.normal(size=(rows, 3)) @ random.normal(size=(3, sensors)) + random.normal(size=(rows, sensors))
    np.save(size + "_readings", readings)
    spillbit.RBMDetector(random_state=0).fit(readings).save(size + ".detector")
for size, cells, steps, megabits in (("small", 6, 6, 1), ("large", 12, 20, 50)):
    np.savetxt(size + ".csv", random.randint(2, size=(steps, cells)), "%d", ",")
    spillbit.DBNN.ring(2 * cells + 2, (1, 1, -1), permutation=random.permutation(2 * cells + 2)).save(size + ".bnet")
    open(size + ".bits", "wb").write(random.bytes(megabits * 125_000))
"""
TIMER = """
import sys, time
start = time.perf_counter()
import numpy as np
exec(sys.argv[1])
for _ in range(2):
    exec(sys.argv[2])
    print(time.perf_counter() - start)
    start = time.perf_counter()
"""
OURS = "import spillbit; from spillbit import *; X = np.load('{size}.npy'); "
SCIKIT_LEARN = "from sklearn.neural_network import BernoulliRBM; X = np.load('{size}.npy'); "
FITTED = SCIKIT_LEARN + "rbm = BernoulliRBM({hidden}, n_iter=1).fit(X[:20])"
SIZES = {
    "small": {"hidden": 16, "chains": 32, "samples": 100, "neurons": 1, "words": 4, "rbm": "64 x 16"},
    "large": {"hidden": 150, "chains": 256, "samples": 100, "neurons": 10_000, "words": 1000, "rbm": "784 x 150"},
}


@dataclass(frozen=True)
class Feature:
    """`peer` is scikit-learn's set-up and call. The other peers have scripts of their own."""

    arguments: str | None
    call: str
    sizes: tuple[str, str] = ("{rbm}", "{rbm}")
    setup: str = ""
    peer: tuple[str, str] | None = None


MODEL = "rbm = load('{size}.rbm')"
LABELS, READINGS = "y = np.load('{size}_labels.npy'); ", "R = np.load('{size}_readings.npy'); "
CLASSIFIER = LABELS + "classifier = load('{size}.classifier')"
SENSORS = "6 sensors, 2,000 rows", "60 sensors, 200,000 rows"
MLP = (
    "from sklearn.neural_network import MLPClassifier; X = np.load('{size}.npy'); " + LABELS + "mlp = "
    "MLPClassifier({hidden}, solver='sgd', momentum=0, batch_size=1, max_iter=1).fit(X[:100], y[:100])"
)
FOREST = "from sklearn.ensemble import IsolationForest; " + READINGS + "forest = IsolationForest()"
FEATURES = {
    "train": Feature(
        "train {size}.npy --hidden {hidden} --epochs 1 -o out.rbm",
        "RBM({hidden}, n_iter=1).fit(X)",
        ("{rbm}, 1,797 samples", "{rbm}, 20,000 samples"),
        peer=(SCIKIT_LEARN, "BernoulliRBM({hidden}, n_iter=1, batch_size=1, learning_rate=0.01).fit(X)"),
    ),
    "transform": Feature(None, "rbm.transform(X)", setup=MODEL, peer=(FITTED, "rbm.transform(X)")),
    "evaluate": Feature(
        "evaluate {size}.rbm {size}.npy", "rbm.cross_entropy(X), rbm.score_samples(X), rbm.likelihood(X)", setup=MODEL
    ),
    "sample": Feature(
        "sample {size}.rbm -n {chains} -o out.npy",
        "rbm.sample({chains})",
        ("{rbm}, {chains} chains",) * 2,
        MODEL,
        (FITTED, "v = X[:{chains}]\nfor _ in range(1000): v = rbm.gibbs(v)"),
    ),
    "classify": Feature(
        "train {size}.npy --labels {size}_labels.npy --task classify --hidden {hidden} --epochs 1 -o out.classifier",
        "RBMClassifier({hidden}, n_iter=1).fit(X, y)",
        ("{rbm}, 1,797 samples", "{rbm}, 20,000 samples"),
        LABELS,
        (MLP, "mlp.fit(X, y)"),
    ),
    "predict": Feature(
        "predict {size}.classifier {size}.npy -o classes.csv",
        "classifier.predict_proba(X)",
        ("{rbm}, 1,797 samples", "{rbm}, 20,000 samples"),
        CLASSIFIER,
        (MLP, "mlp.predict_proba(X)"),
    ),
    "detect": Feature(
        "train {size}_readings.npy --task detect -o out.detector",
        "RBMDetector().fit(R)",
        SENSORS,
        READINGS,
        (FOREST, "forest.fit(R)"),
    ),
    "alarms": Feature(
        "predict {size}.detector {size}_readings.npy -o alarms.csv",
        "monitor.predict(R)",
        SENSORS,
        READINGS + "monitor = load('{size}.detector')",
        (FOREST + ".fit(R[:256])", "forest.predict(R)"),
    ),
    "sweep": Feature(
        "sweep {size}.npy --hidden {hidden} --epochs 1 --seeds 1 --jobs 1 --fresh",
        "sweep(X, n_components={hidden}, n_iter=1, seeds=1, resume=False)",
        ("{rbm}, 7 runs",) * 2,
    ),
    "export": Feature("export {size}.rbm -o out", "export(rbm, 'out')", setup=MODEL),
    "verify": Feature(
        "verify {size}.rbm {size}.npy --samples {samples}",
        "verify(rbm, X, samples={samples})",
        ("{rbm}, {samples} samples",) * 2,
        MODEL,
    ),
    "export-standalone": Feature(
        "export {size}.classifier --standalone -o out", "export(classifier, 'out', standalone=True)", setup=CLASSIFIER
    ),
    "verify-standalone": Feature(
        "verify {size}.classifier {size}.npy --labels {size}_labels.npy --standalone --samples {samples}",
        "verify(classifier, X, labels=y, standalone=True, samples={samples})",
        ("{rbm}, {samples} samples",) * 2,
        CLASSIFIER,
    ),
    "synth": Feature("synth {size}.rbm --no-simulate", "synthesize(rbm, simulate=False)", setup=MODEL),
    "design": Feature(
        "design {size}.csv -o out.json", "design(load_orbit('{size}.csv'))", ("6 cells, 6 steps", "12 cells, 20 steps")
    ),
    "attractors": Feature("attractors {size}.bnet", "load('{size}.bnet').attractors()", ("14 cells", "26 cells")),
    "randtest": Feature("randtest {size}.bits", "randtest('{size}.bits')", ("1 Mbit", "50 Mbit")),
    "spike": Feature(
        "spike --neurons {neurons} --steps 10000",
        "DSSN({neurons}).run(0.1, 10_000, record=False)",
        ("{neurons:,} x 10,000 steps",) * 2,
    ),
    "device": Feature(
        None,
        "inverter.invert(np.zeros(({words}, {words}), np.uint8))",
        ("{words} x {words} pixels, simulated",) * 2,
        "inverter = Inverter(connect('invert'))",
    ),
    "demo": Feature("demo", "", ("", "")),
}
PEER_SCRIPTS = "rbm_speed", "batch_speed", "dbnn_analysis", "randtest_speed", "platform_speed", "spiking_speed"


def empty_caches():
    folder = tempfile.mkdtemp(dir=".")
    return {"SPILLBIT_CACHE": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/kernels"}


def python_seconds(setup, call, caches):
    """With imports and set-up, and then the call again."""
    run = [sys.executable, "-c", TIMER, setup, call]
    output = subprocess.check_output(run, env=os.environ | ONE_THREAD | caches, text=True, stderr=subprocess.DEVNULL)
    return [float(seconds) for seconds in output.split()[-2:]]


def cold_and_warm(times):
    return " / ".join(f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}" for seconds in times)


def measure(feature, values):
    python, peer, whole, megabytes = (), (), (), ""
    if feature.call:
        python = python_seconds((OURS + feature.setup).format(**values), feature.call.format(**values), empty_caches())
    if feature.peer:
        peer = python_seconds(*(code.format(**values) for code in feature.peer), {})
    if feature.arguments:
        caches = empty_caches()
        runs = [command(*shlex.split(feature.arguments.format(**values)), env=caches) for _ in range(2)]
        whole, megabytes = [seconds for _, seconds, _ in runs], f"{runs[1][2]:,.0f}"
    return cold_and_warm(python), cold_and_warm(whole), megabytes, cold_and_warm(peer)


def interfaces(names):
    inputs = INPUTS.format(fashion=str(source("fashion-mnist")))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        subprocess.run([sys.executable, "-c", inputs], check=True)
        header("Feature", "Size", "Python, s", "Command, s", "Its memory, MB", "scikit-learn, s")
        for name in names:
            for (size, values), title in zip(SIZES.items(), FEATURES[name].sizes, strict=True):
                if title or size == "small":
                    row(f"`{name}`", title.format(**values), *measure(FEATURES[name], values | {"size": size}))


def peers():
    for script in PEER_SCRIPTS:
        print(f"\n{script}.py", flush=True)
        arguments = [os.environ["BRIAN_PYTHON"]] if script == "spiking_speed" else []
        subprocess.run([sys.executable, HERE / f"{script}.py", *arguments], check=True)


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*FEATURES, "peers"]
    if features := [name for name in chosen if name != "peers"]:
        interfaces(features)
    if "peers" in chosen:
        peers()
