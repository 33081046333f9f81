"""Third-party models that saw nothing of the source, given as score columns beside the default encoder's features.

python -m benchmarks.pretrained [DATASET ...]      # embeds and scores the rows, which is otherwise done on first use

Each shift has a source of 200 rows and one of 1,000, and a target of up to 1,000. FLAN-T5 was tuned on MNLI's training
part, from which about a quarter of that table's rows come.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import RESULTS
from benchmarks.deployments import Deployment
from benchmarks.encoders import DATASETS, DINO, read_domain
from shiftgauge.core.outputs import atomic
from shiftgauge.core.seeds import generator
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.read.formats.images import LABEL

SOURCE_ROWS, _ROWS, _WORDS, _BATCH = (200, 1000), 1000, 32, 32
_SENTIMENT, _PROMPTED = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "google/flan-t5-small"
_NETWORKS = "microsoft/resnet-18", "microsoft/resnet-50"
# For each dataset of text: the prompt, and the word that answers it for each class in sorted order.
_PROMPTS = {
    "reviews": ("Review: {}\nIs this review positive or negative?", ("negative", "positive")),
    "text_mnli_genres": ("Premise: {}\nHypothesis: {}\nDoes the premise entail the hypothesis?", ("no", "yes", "it")),
    "text_travel_questions": ("Question: {}\nIs this question too broad, or a matter of opinion?", ("no", "yes")),
}
# For each dataset of images: those of its classes that ImageNet has, with their numbers there.
_IMAGENET: dict[str, dict[str, Sequence[int]]] = {
    "pacs": {
        **{"dog": range(151, 269), "elephant": (101, 385, 386), "guitar": (402, 546), "horse": (339,)},
        **{"house": (425, 449, 497, 660, 698)},
    },
    "office31": {
        **{"back_pack": (414,), "bike": (671,), "bike_helmet": (518,), "bookcase": (453,), "bottle": (898,)},
        **{"desk_lamp": (846,), "desktop_computer": (527,), "file_cabinet": (553,), "keyboard": (508,)},
        **{"laptop_computer": (620, 681), "mobile_phone": (487,), "monitor": (664,), "mouse": (673,), "mug": (504,)},
        **{"pen": (418, 563), "printer": (742,), "projector": (745,), "ruler": (769,), "speaker": (632,)},
        **{"trash_can": (412,)},
    },
}
MODELS = (
    dict.fromkeys(_PROMPTS, (_PROMPTED,)) | {"reviews": (_SENTIMENT, _PROMPTED)} | dict.fromkeys(_IMAGENET, _NETWORKS)
)


@dataclass(frozen=True)
class Pretrained:
    """A source of so many rows, and a target."""

    dataset: str
    source: str
    target: str
    rows: int

    @property
    def name(self) -> str:
        return f"{self.dataset}: {self.source} to {self.target}, {self.rows} rows"

    @property
    def group(self) -> str:
        return "pretrained, images" if self.dataset in _IMAGENET else "pretrained, text"

    @property
    def family(self) -> str:
        """As in the suite, which has other features of the reviews and of the office's images."""
        return {"reviews": "amazon", "office31": "office"}.get(self.dataset, self.dataset)

    def sides(self, model: str) -> list[tuple[pd.DataFrame, np.ndarray]]:
        """Each side's rows and labels. The column ``features`` comes first, and then a score for each class."""
        arrays, sides = _arrays(self.dataset), []
        for domain, rows in ((self.source, self.rows), (self.target, _ROWS)):
            X, scores, y = (arrays[f"{domain} {part}"][:rows] for part in ("X", model, "y"))
            frame = pd.DataFrame(scores).add_prefix("p_")
            frame.insert(0, "features", list(X.astype(np.float32)))
            sides.append((frame, y))
        return sides


def pretrained() -> list[Pretrained]:
    """Every ordered pair of a dataset's domains, or a table's own cuts."""
    return [Pretrained(dataset, *pair, rows) for dataset in MODELS for pair in _pairs(dataset) for rows in SOURCE_ROWS]


def _pairs(dataset: str) -> list[tuple[str, ...]]:
    if dataset in DATASETS:
        return list(permutations(DATASETS[dataset][1], 2))
    return [(f"source {number}", f"target {number}") for number in range(2)]


def _domain(dataset: str, domain: str) -> tuple[list[Any], np.ndarray]:
    """A random sample of its texts or images, and their labels. Reviews are cut to their first words."""
    if dataset not in DATASETS:
        side, number = domain.split()
        X, y = Deployment(dataset, int(number)).sides()[side == "target"]
        return X["text"].tolist()[:_ROWS], y[:_ROWS]
    frame = read_domain(dataset, domain, None)
    if dataset in _IMAGENET:
        frame = frame[frame[LABEL].isin(_IMAGENET[dataset])]
    frame = frame.iloc[generator(0, "pretrained", dataset, domain).permutation(len(frame))[:_ROWS]]
    items = frame.iloc[:, 0].tolist()
    return [" ".join(text.split()[:_WORDS]) for text in items] if dataset == "reviews" else items, frame[
        LABEL
    ].to_numpy(str)


def _log_scores(model: str, dataset: str, items: list[Any]) -> Iterator[Any]:
    """Batches of (rows, classes), up to a constant in each row."""
    import torch
    import transformers

    batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    if dataset in _IMAGENET:
        prepare = transformers.AutoImageProcessor.from_pretrained(model)
        network = transformers.AutoModelForImageClassification.from_pretrained(model)
        network.to(torch.bfloat16, memory_format=torch.channels_last)
        for batch in batches:
            pixels = prepare([each.open() for each in batch], return_tensors="pt")["pixel_values"]
            logits = network(pixels.to(torch.bfloat16, memory_format=torch.channels_last)).logits.float()
            yield torch.stack([logits[:, list(own)].amax(dim=1) for _, own in sorted(_IMAGENET[dataset].items())], 1)
        return
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    if model == _SENTIMENT:
        network = transformers.AutoModelForSequenceClassification.from_pretrained(model)
        yield from (network(**tokenizer(batch, padding=True, return_tensors="pt")).logits for batch in batches)
        return
    network, (prompt, answers) = transformers.AutoModelForSeq2SeqLM.from_pretrained(model), _PROMPTS[dataset]
    options = "\nOPTIONS:\n- yes\n- it is not possible to tell\n- no" if len(answers) == 3 else ""
    words = [tokenizer.encode(answer)[0] for answer in answers]
    for batch in batches:
        asked = tokenizer(
            [prompt.format(*text.split(" [SEP] ")) + options for text in batch], padding=True, return_tensors="pt"
        )
        yield network(**asked, decoder_input_ids=torch.zeros((len(batch), 1), dtype=torch.long)).logits[:, 0, words]


def _worked_out(dataset: str) -> dict[str, np.ndarray]:
    import torch

    encoder, arrays = choose_encoder({"image": DINO}, "image" if dataset in _IMAGENET else "text"), {}
    for domain in dict.fromkeys(name for pair in _pairs(dataset) for name in pair):
        items, y = _domain(dataset, domain)
        arrays |= {f"{domain} X": encoder.embed(items).astype(np.float16), f"{domain} y": y}
        order = np.argsort([len(str(each)) for each in items], kind="stable")  # Texts of like length need less padding.
        for model in MODELS[dataset]:
            with torch.inference_mode():
                scores = torch.cat(list(_log_scores(model, dataset, [items[row] for row in order]))).softmax(dim=1)
            arrays[f"{domain} {model}"] = scores.numpy()[np.argsort(order)]
    return arrays


@cache
def _arrays(dataset: str) -> dict[str, np.ndarray]:
    if not (path := RESULTS / "pretrained" / f"{dataset}.npz").exists():
        arrays = _worked_out(dataset)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as new:
            np.savez_compressed(new, **arrays)
    with np.load(path) as file:
        return dict(file)


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        _arrays(name)
