"""The rows and columns of the paper's tables, with the means that it reports."""

from dataclasses import dataclass

from benchmarks.paper.pairs import Pair


@dataclass(frozen=True)
class Table:
    """Column headings by figure, and for each row the paper's means in that order; None where it has none."""

    columns: dict[str, str]
    rows: dict[Pair, tuple[float | None, ...]]


# Source, source test, target and target test rows, from appendices B.1 and B.2.
_SIZES = {
    "mnist": (10_000, 10_000, 30_000, 10_000),
    "mnistm": (10_000, 10_000, 30_000, 10_000),
    "emnist": (40_000, 20_000, 160_000, 20_000),
    "cifar10": (10_000, 5000, 30_000, 5000),
    "svhn": (10_000, 5000, 30_000, 5000),
}
_SUPREMA = ("d_h", "s_disc", "d_h_held_out", "s_disc_held_out")
# B.1 gives MNIST's test file both target roles; section 6 says that they do not overlap, so it is halved.
_FIRST = {
    "mnist": ("mnist_train", "mnist_test", (50_000, 10_000, 5000, 5000)),
    "halves": ("mnist_train", "mnist_train", (25_000, 5000, 25_000, 5000)),
    "emnist": ("emnist", "emnist", (40_000, 40_000, 160_000, 40_000)),
}


def _pnu(data: str, network: str) -> Pair:
    source, target, sizes = _FIRST[data]
    return Pair(source, target, network, sizes, "pnu", True, _SUPREMA)


def _pair(source: str, target: str, network: str, partner: str = "vat", *, binary: bool = False) -> Pair:
    sizes = (*_SIZES[source][:2], *_SIZES[target][2:])
    return Pair(source, target, network, sizes, partner, binary, ("s_disc",) if binary else ())


def _same(data: str, network: str, *, binary: bool = False) -> Pair:
    return _pair(data, data, network, binary=binary)


_ACCURACY = {"accuracy": "h_S, %"}
_TERMS = {"phd": "PHD", "partner_infeasible": "R_T(partner, h_T)", "source_infeasible": "R_T(h_S, h_T)"}

TABLES = {
    "1": Table(
        _ACCURACY
        | {"d_h": "d_H", "s_disc": "S-disc", "phd": "PHD"}
        | {"d_h_held_out": "d_H, held out", "s_disc_held_out": "S-disc, held out"},
        {
            _pnu("mnist", "linear"): (90.36, 0.1169, 0.0056, 0.0147, None, None),
            _pnu("mnist", "pnu_mlp"): (97.859, 0.8783, 0.8449, 0.0128, None, None),
            _pnu("halves", "pnu_mlp"): (None,) * 6,
            _pnu("emnist", "linear"): (89.85, 0.0353, 0.0023, 0.0131, None, None),
            _pnu("emnist", "pnu_mlp"): (99.1, 0.3767, 0.3696, 0.0060, None, None),
        },
    ),
    "2": Table(
        _ACCURACY | {"s_disc": "S-disc"} | _TERMS,
        {
            _same("mnist", "vat_mlp", binary=True): (97.21, 0.6952, 0.0157, 0.0176, 0.0210),
            _same("emnist", "vat_mlp", binary=True): (99.03, 0.2379, 0.0069, 0.0069, 0.0086),
            _same("cifar10", "vat_mlp", binary=True): (72.53, 0.7220, 0.1496, 0.2374, 0.2461),
            _same("cifar10", "vgg11", binary=True): (84.21, 0.9699, 0.1268, 0.1385, 0.1402),
            _same("mnist", "vat_mlp"): (96.83, None, 0.0291, 0.0305, 0.0368),
            _same("cifar10", "vgg11"): (73.66, None, 0.2223, 0.2348, 0.2415),
            _same("svhn", "vat_mlp"): (75.73, None, 0.1833, 0.2246, 0.2374),
            _same("svhn", "vgg11"): (90.39, None, 0.0852, 0.0817, 0.0898),
        },
    ),
    "3": Table(
        _ACCURACY | _TERMS,
        {
            _same("mnistm", "vgg11"): (95.10, 0.0501, 0.0436, 0.0540),
            _pair("mnistm", "svhn", "vgg11"): (95.18, 0.8589, 0.8693, 0.5968),
            _pair("mnistm", "cifar10", "vgg11"): (95.03, 0.8960, 0.9007, 0.9223),
        },
    ),
    "4": Table(
        _ACCURACY | _TERMS,
        {
            _pnu("mnist", "pnu_mlp"): (97.828, 0.0071, 0.0176, 0.0172),
            Pair("mnist_train", "cifar10", "pnu_mlp", (50_000, 10_000, 30_000, 5000), "pnu", True): (
                97.828,
                0.6828,
                0.4874,
                0.4951,
            ),
        },
    ),
    "5": Table(
        _ACCURACY | _TERMS,
        {
            _same("mnistm", "vgg11"): (96.48, 0.0349, 0.0294, 0.0333),
            _same("mnistm", "cnn"): (98.03, 0.0189, 0.0166, 0.0208),
            _same("svhn", "vat_mlp"): (75.73, 0.1833, 0.2246, 0.2374),
            _same("svhn", "vgg11"): (90.39, 0.0852, 0.0817, 0.0898),
            _same("svhn", "cnn"): (91.83, 0.0729, 0.0652, 0.0751),
            _same("cifar10", "vgg11"): (73.66, 0.2223, 0.2348, 0.2415),
            _same("cifar10", "cnn"): (71.21, 0.2012, 0.2118, 0.2184),
            _pair("mnist", "svhn", "vat_mlp"): (96.72, 0.8888, 0.8852, 0.8695),
            _pair("mnistm", "svhn", "vgg11"): (95.18, 0.8589, 0.8693, 0.6391),
            _pair("mnistm", "svhn", "cnn"): (96.69, 0.8647, 0.8980, 0.7614),
            _pair("mnistm", "cifar10", "vgg11"): (95.03, 0.8960, 0.9007, 0.9223),
            _pair("mnistm", "cifar10", "cnn"): (96.63, 0.8142, 0.9145, 0.9167),
        },
    ),
    "6": Table(
        {"w1": "W1, critic", "w1_exact": "W1, exact on 2,000 rows"},
        {
            _pair(source, target, "dcgan", "critic"): (value, None)
            for source, target, value in [
                ("mnist", "mnist", 0.3893),
                ("svhn", "svhn", 0.1465),
                ("mnistm", "mnistm", 0.1642),
                ("cifar10", "cifar10", 0.2008),
                ("mnist", "svhn", 17.14),
                ("mnistm", "cifar10", 7.305),
                ("mnistm", "svhn", 8.036),
            ]
        },
    ),
}

# Table 7, at each of settings.NOISES.
SELECTION = {
    "score phd": (2.5, 2.5, 3.4, 3.6, 3.6, 3.9, 4.1, 3.8, 4.4),
    "score w1": (2.3, 2.1, 2.2, 2.1, 1.8, 1.7, 1.5, 1.8, 1.5),
    "accuracy phd": (93.55, 93.36, 93.57, 93.47, 93.31, 93.4, 93.49, 93.457, 93.53),
    "accuracy w1": (93.12, 93.35, 93.28, 92.74, 92.68, 91.98, 91.013, 91.23, 90.37),
}
