import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests run two at a time on small data, where more threads only get in each other's way.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")
# LightGBM's own models take every core even so, and their idle threads would spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=HealthCheck,
)
settings.load_profile("quick")


def pytest_collection_finish():
    """Full collections would otherwise spend a tenth of the run on the imported libraries' objects."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def datasets():
    """The folder of real datasets that docs/benchmarks.md describes."""
    folder = os.environ.get("SHIFTGAUGE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SHIFTGAUGE_DATA to the folder of real datasets")
    return Path(folder)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each device in turn."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return request.param


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, with a feature cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture(scope="session")
def trained():
    """A model whose predicts depend on the category ``site``."""
    import shiftgauge as sg
    from tests.tables import FAST, with_site

    return sg.adapt(with_site(0, 400), with_site(1), label="y", method="source_only", **FAST)


@pytest.fixture
def text_encoder(here):
    """The folder of a tiny, untrained BERT."""
    import torch
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "awful", "great", "kettle", "lamp", "query", ":"]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(here / "bert")
    (here / "bert/vocab.txt").write_text("\n".join(words))
    transformers.BertTokenizer.from_pretrained(here / "bert").save_pretrained(here / "bert")
    return str(here / "bert")


@pytest.fixture
def picture_encoder(here):
    """The folder of a tiny, untrained ResNet, beside the images in ``day`` and ``night``."""
    import torch
    import transformers

    from tests.pictures import write_domain

    write_domain(here / "day", 10)
    write_domain(here / "night", 10, seed=1)
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    transformers.ResNetModel(config).save_pretrained(here / "resnet")
    (here / "resnet/preprocessor_config.json").write_text(
        '{"size": {"shortest_edge": 32}, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}'
    )
    return str(here / "resnet")


@pytest.fixture
def brief(monkeypatch):
    """Cuts the fast effort to a few steps, for tests in which it does not matter how well the networks learn."""
    from shiftgauge.methods.effort import EFFORTS
    from shiftgauge.methods.neural import backbone_recipe

    monkeypatch.setitem(EFFORTS, "fast", EFFORTS["fast"]._replace(steps=6, trees=30))
    monkeypatch.setitem(backbone_recipe._LENGTHS, "fast", (0, 2))
