"""Time per model step: the stacked loop beside a plain PyTorch loop and SKADA's DANN, with the accuracy reached.

All train the paper's MLP (784-512-512-512-512-10) with AMSGrad at batch 128, from 10,000 MNIST rows to 10,000
others. "Steady" leaves out the first tenth of a run, and with it any warm-up, graph capture and compilation.
"""

import argparse
import sys
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.common import data_folder, print_table
from shiftgauge.core import devices
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.dann import DANN
from shiftgauge.methods.neural.network import Classifier, NetworkLearner
from shiftgauge.methods.neural.vat import VAT
from shiftgauge.methods.problem import Problem

ROWS, BATCH, RADIUS = 10_000, 128, 1.0
Data = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
# Seconds a model step in the steady part and over the whole call, and the target accuracy.
Timing = tuple[float, float, float]


def mnist() -> Data:
    file = np.load(data_folder() / "digits/mnist_train.npz")
    X, y = (file["X"][: 2 * ROWS].reshape(-1, 784) / 255).astype(np.float32), file["y"][: 2 * ROWS]
    return X[:ROWS], y[:ROWS], X[ROWS:], y[ROWS:]


class PlainMLP(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [(nn.Linear(n, 512), nn.BatchNorm1d(512), nn.LeakyReLU(0.1)) for n in (784, 512, 512, 512)]
        self.body, self.head = (
            nn.Sequential(*(part for layer in layers for part in layer)),
            nn.Linear(512, 10),
        )

    def forward(self, x: Tensor, sample_weight: None = None) -> Tensor:
        return self.head(self.body(x))


@torch.no_grad()
def accuracy_of(model: PlainMLP, data: Data) -> float:
    target, truth = data[2:]
    return float(np.mean(model.cpu().eval()(torch.as_tensor(target)).argmax(1).numpy() == truth))


def plain(data: Data, steps: int, device: torch.device) -> Timing:
    """VAT as one would write it for one model: float32, the default optimiser, the data already on the device."""
    X, y, target = (torch.as_tensor(part, device=device) for part in data[:3])
    torch.manual_seed(0)
    start = steady = time.perf_counter()
    model = PlainMLP().to(device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, amsgrad=True)
    for step in range(steps):
        rows, x = (
            torch.randint(ROWS, (BATCH,), device=device),
            target[torch.randint(ROWS, (BATCH,), device=device)],
        )
        with torch.no_grad():
            clean = model(x).softmax(1)
        probe = (RADIUS / 4 * functional.normalize(torch.randn_like(x))).requires_grad_()
        moved = functional.kl_div(model(x + probe).log_softmax(1), clean, reduction="batchmean")
        worst = RADIUS * functional.normalize(torch.autograd.grad(moved, probe)[0])
        smoothness = functional.kl_div(model(x + worst).log_softmax(1), clean, reduction="batchmean")
        loss = functional.cross_entropy(model(X[rows]), y[rows]) + smoothness
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step + 1 in (steps // 10, steps):
            loss.item()
            steady = time.perf_counter() - (0 if step + 1 < steps else steady)
    whole = time.perf_counter() - start
    return steady / (steps - steps // 10), whole / steps, accuracy_of(model, data)


def ours(method: type[NetworkLearner], data: Data, steps: int, members: int, device: str, **more: Any) -> Timing:
    class Clocked(method):
        def _objective(self, *arguments: Any) -> Classifier:
            objective = super()._objective(*arguments)
            objective.between_rounds = lambda *_: {"clock": time.perf_counter()}
            return objective

    X, y, target, truth = data
    recipe = {
        "network": "vat_mlp",
        "scaling": "none",
        "optimiser": "amsgrad",
        "learning_rate": 1e-3,
        "weight_decay": 0,
    }
    learners = [
        Clocked(steps=steps, batch_size=BATCH, seed=seed, device=device, **recipe, **more) for seed in range(members)
    ]
    start = time.perf_counter()
    fit_together(learners, [Problem(X, y, 10, (784,), target)] * members)
    whole = time.perf_counter() - start
    # Members of one stack share their seconds, so a run's time is that of its distinct stacks.
    spans: list[tuple[float, float]] = []
    for clock in sorted(learner.history_["clock"] for learner in learners):
        if not spans or clock[1] > spans[-1][1]:
            spans.append((clock[1], clock[-1]))
    steady = sum(end - begin for begin, end in spans) / (steps - learners[0].history_["step"][1])
    return (
        steady / members,
        whole / steps / members,
        float(np.mean([m.score(target, truth) for m in learners[:10]])),
    )


def skada_dann(data: Data, steps: int, device: torch.device) -> Timing:
    import skada.deep
    from skorch.callbacks import Callback

    clock: list[float] = []

    class Clock(Callback):
        def on_batch_end(self, *_: Any, **__: Any) -> None:
            clock.append(time.perf_counter())
            if len(clock) == steps:
                raise KeyboardInterrupt  # skorch's way to stop a fit early.

    X, y, target, _ = data
    torch.manual_seed(0)
    start = time.perf_counter()
    adversary = nn.Sequential(
        *(part for n in (512, 64) for part in (nn.Linear(n, 64), nn.ReLU(), nn.Dropout(0.5))),
        nn.Linear(64, 1),
    )
    classifier = skada.deep.modules.DomainClassifier(512)
    classifier.classifier = nn.Sequential(adversary, nn.Sigmoid())
    settings = {"optimizer": torch.optim.Adam, "optimizer__amsgrad": True, "lr": 1e-3, "train_split": None}
    network = PlainMLP()
    model = skada.deep.DANN(
        network, "body", domain_classifier=classifier, batch_size=BATCH, max_epochs=steps, **settings
    ).set_params(callbacks=[Clock()], verbose=0, device=str(device))
    domain = np.repeat([1, -1], ROWS)
    model.fit(np.concatenate([X, target]), np.append(y, np.full(ROWS, -1)), sample_domain=domain)
    whole = time.perf_counter() - start
    # SKADA's own predict fails on a GPU.
    return (clock[-1] - clock[steps // 10 - 1]) / (steps - steps // 10), whole / steps, accuracy_of(network, data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--members", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--only", choices=["vat", "dann"])
    options = parser.parse_args()
    device, data, steps = devices.resolve(options.device), mnist(), options.steps
    print(f"{device}, {torch.get_num_threads()} threads, bfloat16: {devices.has_bfloat16(device)}, {steps} steps\n")
    rows = []
    for method, peer, run, more in (
        (VAT, "plain loop", plain, {"radius": RADIUS}),
        (DANN, "SKADA", skada_dann, {}),
    ):
        if options.only not in (None, method.__name__.lower()):
            continue
        base = run(data, steps, device)
        sizes = options.members if method is VAT else options.members[:2]
        timings = {peer: base} | {
            f"ours, {k} at once": ours(method, data, steps, k, options.device, **more) for k in sizes
        }
        for name, (steady, whole, accuracy) in timings.items():
            speeds = f"{base[0] / steady:.2f}x", f"{base[1] / whole:.2f}x"
            rows.append([method.__name__, name, f"{1000 * steady:.3f}", *speeds, 100 * accuracy])
            print(*rows[-1], file=sys.stderr)
    print_table(["Method", "Trainer", "ms a model step", "Steady", "Whole call", "Accuracy, %"], rows)


if __name__ == "__main__":
    main()
