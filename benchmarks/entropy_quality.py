"""Do spill bits learn as well as a PRNG? Mean cross-entropy over seeds, on each kind of data."""

import sys

import numpy as np
from datasets import bars_and_stripes, images, sparse_topics

from spillbit.files.sources import load_dataset
from spillbit.rbm.estimators.public import RBM

SEEDS = range(8)


def cases():
    train, test = (np.asarray(images("mnist", split), np.float32) for split in ("train", "test"))
    digits = np.asarray(load_dataset("digits"))
    yield "Grey: MNIST", train, test, 150, 1
    yield "Binary: MNIST above one half", train > 0.5, test, 150, 1
    yield "Binary: bars and stripes", *[np.tile(bars_and_stripes(), (50, 1))] * 2, 16, 100
    yield "Sparse: 2% ones", *[sparse_topics()] * 2, 32, 20
    yield "One-hot, 32 wide", *[np.tile(np.eye(32), (50, 1))] * 2, 16, 100
    yield "One-hot, 32 wide, early", *[np.tile(np.eye(32), (50, 1))] * 2, 16, 20
    yield "Coarse: digits in sixteenths", digits, digits, 16, 20
    yield "Coarse: digits in quarters", np.round(digits * 4) / 4, digits, 64, 20


def main():
    print("| Data | Hidden units | Epochs | spill | numpy | Difference |\n|---|---|---|---|---|---|")
    misses = 0
    for name, train, test, hidden, epochs in cases():
        spill, prng = (
            np.mean(
                [
                    RBM(hidden, n_iter=epochs, entropy=entropy, random_state=seed).fit(train).cross_entropy(test)
                    for seed in SEEDS
                ]
            )
            for entropy in ("spill", "numpy")
        )
        misses += abs(spill - prng) > max(0.03 * prng, 0.1)
        print(f"| {name} | {hidden} | {epochs} | {spill:.2f} | {prng:.2f} | {spill / prng - 1:+.1%} |", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
