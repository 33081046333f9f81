"""torch modules, and the Datasets that their owners have."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, SubsetRandomSampler, TensorDataset

import shiftgauge as sg
from shiftgauge.data.intake import read_study
from tests.data.frames import assert_same
from tests.tables import FAST, arrays, ask, table, three_classes

(X, Y), (NEW, TRUTH) = arrays(0), arrays(1)


class Rule(nn.Module):
    def __init__(self, rule):
        super().__init__()
        self.rule = rule

    def forward(self, *inputs, **named):
        return self.rule(*inputs, **named)


class LastState(nn.LSTM):
    def forward(self, x):
        return super().forward(x)[0][:, -1]


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 2)

    def forward(self, ids, mask):
        return (self.table(ids) * mask[..., None]).sum(1)


def logits(x):
    return torch.stack([-x[:, 0], x[:, 1]], dim=1)


@pytest.mark.parametrize(
    "output",
    [
        lambda x: x[:, 0] + x[:, 1],
        lambda x: (x[:, :1] + x[:, 1:2]).sigmoid(),
        lambda x: logits(x).log_softmax(1),
        lambda x: (x[:, 0] + x[:, 1], x),
        lambda x: (x, logits(x)),
        lambda x: [logits(x), x],
        lambda x: (x.sum(), logits(x), None, torch.full((len(x),), 7)),
        lambda x: {"features": x[:, 2:], "y": logits(x)},
        lambda x: SimpleNamespace(logits=logits(x)),
    ],
    ids=["logit", "probability", "log", "tuple", "features first", "list", "loss first", "dict", "attribute"],
)
def test_scores_are_found_in_any_output(output):
    asked = ask(Rule(output), (X, Y), NEW)
    assert asked.predictions == TRUTH.tolist() and asked.probabilities
    np.testing.assert_allclose(asked.scores[:, 1], 1 / (1 + np.exp(-NEW[:, 0] - NEW[:, 1])), atol=1e-6)


@pytest.mark.parametrize("role", ["drop", "id", "group", "time"])
def test_a_column_that_is_set_apart_does_not_reach_a_module(role):
    source, target = (table(seed).assign(batch=np.arange(200) % 70).iloc[:, [5, 0, 1, 2, 3, 4]] for seed in range(2))
    assert ask(Rule(logits), source, target, **{role: "batch"}).predictions == target.y.tolist()


@pytest.mark.parametrize("form", [np.int32, torch.as_tensor, pd.DataFrame])
def test_token_ids_stay_whole_numbers(form):
    torch.manual_seed(0)
    module, ids = nn.EmbeddingBag(50, 2), torch.randint(50, (2, 200, 10))
    asked = ask(module, (form(ids[0].numpy()), Y), form(ids[1].numpy()))
    assert asked.predictions == module(ids[1]).argmax(1).tolist()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_numbers_take_the_modules_type_and_it_is_left_in_training(dtype):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Dropout(), nn.Linear(4, 2)).to(dtype)
    counts = [np.round(rows * 5).astype(int) for rows in (X, NEW)]
    asked = ask(module, (counts[0], Y), counts[1])
    assert module.training and module[0].training
    assert asked.predictions == module.eval()(torch.tensor(counts[1], dtype=dtype)).argmax(1).tolist()


@pytest.mark.parametrize("form", ["dict", "tuple", "dataset", "dataset of dicts", "frame"])
def test_several_inputs(form):
    torch.manual_seed(0)
    module, (ids, new_ids), (mask, new_mask) = Tokens(), torch.randint(50, (2, 200, 6)), torch.rand(2, 200, 6) < 0.7
    y = torch.tensor(Y)

    class Records(torch.utils.data.Dataset):
        def __init__(self, *parts):
            self.parts = parts

        def __len__(self):
            return 200

        def __getitem__(self, i):
            return {name: part[i].tolist() for name, part in zip(("mask", "ids", "y"), self.parts, strict=True)}

    source, target, label = {
        "dict": (({"mask": mask, "ids": ids}, y), {"ids": new_ids, "mask": new_mask}, None),
        "tuple": (((ids, mask), y), (new_ids, new_mask), None),
        "dataset": (TensorDataset(ids, mask, y), TensorDataset(new_ids, new_mask, y), None),
        "dataset of dicts": (Records(mask, ids, y), Records(new_mask, new_ids, y), "y"),
        "frame": (
            pd.DataFrame({"mask": mask.tolist(), "ids": ids.tolist(), "y": Y}),
            pd.DataFrame({"mask": new_mask.tolist(), "ids": new_ids.tolist()}),
            "y",
        ),
    }[form]
    result = sg.assess(source, target, label=label, model=module, **FAST)
    assert result.predictions.tolist() == module(new_ids, new_mask).argmax(1).tolist()
    assert "<html" in result.to_html() and len(result.rows_to_label(10)) == 10


class MaskIsOptional(Tokens):
    def forward(self, ids, mask=None):
        return super().forward(ids, torch.ones_like(ids) if mask is None else mask)


@pytest.mark.parametrize("columns", ["mask ids", "ids", "words ids segments mask age", "tokens kept", "ids kept"])
@pytest.mark.parametrize("ragged", [False, True])
def test_columns_of_tokens_are_never_joined_end_to_end(columns, ragged):
    torch.manual_seed(0)
    module, rng = MaskIsOptional(), np.random.default_rng(0)
    lengths = rng.integers(3 if ragged else 6, 7, 200)
    ids, mask, segments = ([rng.integers(most, size=n).tolist() for n in lengths] for most in (50, 2, 2))
    every = {"ids": ids, "mask": mask, "tokens": ids, "kept": mask, "segments": segments, "words": list("ab" * 100)}
    rows = pd.DataFrame(every).assign(age=np.arange(200) % 40)[columns.split()]
    inputs = zip(*(ids, mask)[: len(rows.columns)], strict=True)
    own = [int(module(*(torch.tensor([part]) for part in row)).argmax()) for row in inputs]
    assert ask(module, rows.assign(y=own), rows).predictions == own


def test_a_forward_that_takes_any_keyword_gets_every_column_of_vectors():
    class Open(Tokens):
        def forward(self, ids, **more):
            return super().forward(ids, more.get("mask", torch.ones_like(ids)))

    torch.manual_seed(0)
    module, ids, mask = Open(), torch.randint(50, (200, 6)), torch.randint(2, (200, 6))
    rows = pd.DataFrame({"mask": mask.tolist(), "words": list("ab" * 100), "ids": ids.tolist()})
    own = module(ids, mask=mask).argmax(1).tolist()
    assert ask(module, rows.assign(y=own), rows).predictions == own


def test_a_sequence_model_gets_its_windows_unscaled():
    torch.manual_seed(0)
    module, windows = LastState(3, 2, batch_first=True), torch.rand(2, 200, 12, 3) * 200
    result = sg.assess((windows[0], Y), windows[1] * 0.01, model=module, **FAST)
    assert result.predictions.tolist() == module(windows[1] * 0.01).argmax(1).tolist()
    assert re.search(r"\[\d+, [012]\]", result.to_html())  # A step and a sensor that moved.


@pytest.mark.parametrize("shape", [(6, 8), (8, 8)], ids=["windows", "square"])
@pytest.mark.parametrize("kind", ["lstm", "conv1d", "conv2d"])
@pytest.mark.usefixtures("brief")
def test_a_network_to_adapt_gets_rows_in_the_shape_that_it_takes(kind, shape, tmp_path):
    network = {
        "lstm": LastState(8, 16, batch_first=True),
        "conv1d": nn.Conv1d(shape[0], 8, 3),
        "conv2d": nn.Conv2d(1, 2, 3),
    }[kind]
    rows, new = np.random.default_rng(0).normal(size=(2, 60, *shape)).astype(np.float32)
    model = sg.adapt((rows, Y[:60]), new, method="dann", network=network, out=tmp_path / "m", **FAST)
    np.testing.assert_allclose(sg.load(tmp_path / "m", network=network).predict_proba(new), model.predict_proba(new))


def test_outputs_for_classes_that_the_source_lacks():
    module = Rule(lambda x: torch.stack([-0.5 - x[:, 0], 0 * x[:, 0], x[:, 0] - 0.5], dim=1))
    source, target = (three_classes(seed, (0, 1, 2)) for seed in range(2))
    assert ask(module, source[source.y != 1], target).predictions == target.y.tolist()
    source, target = (three_classes(seed, ("c", "a", "b")) for seed in range(2))
    with pytest.raises(sg.InputError, match="3 scores a row.*classes_"):
        ask(module, source[source.y != "a"], target)
    module.classes_ = ["c", "a", "b"]
    assert ask(module, source[source.y != "a"], target).predictions == target.y.tolist()


def test_a_network_of_pictures_takes_a_transform(picture_encoder):
    module, options = Rule(lambda x: x.mean((2, 3))[:, [2, 0]]), {"encoder": picture_encoder, **FAST}
    with pytest.raises(sg.InputError, match="transform="):
        sg.assess("day", "night", model=module, **options)
    result = sg.assess(
        "day",
        "night",
        model=module,
        transform=lambda image: torch.tensor(np.array(image)).permute(2, 0, 1) / 255,
        **options,
    )
    assert result.predictions.tolist() == ["blue"] * 10 + ["red"] * 10


class OneByOne(IterableDataset):
    def __iter__(self):
        return zip(X, Y, strict=True)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: data,
        lambda data: DataLoader(data, 32, shuffle=True, drop_last=True),
        lambda data: DataLoader(data, 7, sampler=SubsetRandomSampler(range(200))),
        lambda data: DataLoader(
            data, 7, collate_fn=lambda items: [torch.stack(each) for each in zip(*items, strict=True)]
        ),
    ],
)
def test_datasets_and_loaders_give_every_row_in_order(wrap):
    source, target = TensorDataset(torch.tensor(X), torch.tensor(Y)), TensorDataset(torch.tensor(NEW))
    state, clean = torch.get_rng_state(), read_study((X, Y), NEW)
    assert_same(read_study(wrap(source), wrap(target)), clean)
    assert_same(read_study(OneByOne(), wrap(TensorDataset(torch.tensor(NEW), torch.zeros(200)))), clean)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("inputs", [1, 2])
def test_a_loader_that_pads_each_batch_to_its_own_length(inputs):
    def collate(items):
        ids = nn.utils.rnn.pad_sequence([ids for ids, _ in items], batch_first=True)
        return *(ids, ids > 0)[:inputs], torch.tensor([y for _, y in items])

    torch.manual_seed(0)
    module = Tokens() if inputs == 2 else nn.EmbeddingBag(50, 2)
    source, target = (
        DataLoader(
            [(torch.randint(1, 50, (int(n),)), n % 2) for n in torch.randint(2, most, (60,))], 4, collate_fn=collate
        )
        for most in (12, 20)
    )
    result = sg.assess(source, target, model=module, **FAST)
    assert result.predictions.tolist() == torch.cat([module(*batch[:-1]) for batch in target]).argmax(1).tolist()


def test_a_module_that_squeezes_and_an_exported_one():
    windows = torch.randn(193, 4, 3)
    module = Rule(lambda x: x.sum((1, 2), keepdim=True).squeeze())
    assert ask(module, (windows, Y[:193]), windows).predictions == (module(windows) > 0).tolist()
    layer, rows = nn.Linear(4, 2), torch.tensor(NEW)
    exported = torch.export.export(layer, (rows,), dynamic_shapes=[{0: torch.export.Dim("rows")}]).module()
    assert ask(exported, (X, Y), NEW).predictions == layer(rows).argmax(1).tolist()


def test_rows_of_unequal_length_are_refused_with_the_remedy():
    with pytest.raises(sg.InputError, match="Pad sequences"):
        read_study(DataLoader([(torch.zeros(i + 1), i % 2) for i in range(20)], 4), NEW)
