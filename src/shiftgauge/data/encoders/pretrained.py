"""A pretrained model's files: finding them, and loading them without running their code or a pickle."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra, torch_turn

# Settings, vocabularies and safetensors weights: all that is ever downloaded or read.
_FILES = ("*.json", "*.txt", "*.model", "model*.safetensors")
# sentence-transformers numbers the folder of each module: 1_Pooling, or in a Router query_0_Transformer.
_MODULES = ("[0-9]*/", "*_[0-9]*_*/", "[0-9]*/*[0-9]_*/")
# The revision of a local folder is a digest of its files, after a prefix that says which. Saved models hold all three.
LOCAL = "sha256-modules:"
_DIGESTED = {
    LOCAL: [folder + pattern for folder in ("", *_MODULES) for pattern in _FILES],
    "sha256-tree:": [folder + pattern for folder in ("", "[0-9]*/") for pattern in _FILES],
    "sha256:": [*_FILES, "1_Pooling/*.json"],
}
_NO_LIMIT = 10**9


def local_revision(folder: Path, prefix: str = LOCAL) -> str:
    """A digest of a local model's settings and weights."""
    digest = hashlib.sha256()
    try:
        for path in sorted(p for pattern in _DIGESTED[prefix] for p in folder.glob(pattern)):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"Cannot read the encoder in {folder}: {error}.") from error
    return prefix + digest.hexdigest()


def locate(name: str, revision: str | None = None) -> Path:
    """The folder of exactly this revision. A hub model is downloaded, to a folder named by its commit."""
    require_extra(f"The encoder {name}", "encoders", "transformers", "PIL", "torch")
    if revision is not None and revision.startswith(tuple(_DIGESTED)):
        if local_revision(Path(name), revision.partition(":")[0] + ":") != revision:
            raise InputError(
                f"The encoder in {name} is missing, or has changed since this model was fitted. "
                "Put the original files back, or fit the model again."
            )
        return Path(name)
    from huggingface_hub import snapshot_download

    try:
        with _silenced():
            return Path(snapshot_download(name, revision=revision, allow_patterns=_DIGESTED[LOCAL]))
    except Exception as error:  # The hub client's errors share no base class, and change with its version.
        raise InputError(
            f"{name!r} is not a folder, and could not be fetched from huggingface.co "
            f"({_first_line(error)}). Check the name and the connection, or give a local folder. "
            'A timm name needs pip install ".[timm]".'
        ) from error


def settings(folder: Path, file: str) -> Any:
    """One of a model's JSON files, empty if it has no such file."""
    try:
        return json.loads((folder / file).read_bytes()) if (folder / file).exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {folder / file}: {error}. Fetch the encoder again.") from error


def image_settings(folder: Path) -> Any:
    """How a model's images are prepared. A processor for images and texts keeps that inside its own file."""
    inside = settings(folder, "processor_config.json").get("image_processor")
    return inside or settings(folder, "preprocessor_config.json")


def kinds(folder: Path) -> list[str]:
    """What the model can embed, going by the files that prepare its input."""
    vocabularies = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "modules.json")
    has = {
        "image": "image_mean" in image_settings(folder),
        "text": any((folder / file).exists() for file in vocabularies),
    }
    return [kind for kind in has if has[kind]]


def load_model(folder: Path) -> Any:
    """The model without its task's head, in float32."""
    import torch
    from transformers import AutoModel

    check_weights(folder)
    with loading(folder), torch_turn(), torch.random.fork_rng([]):
        model, report = AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            output_loading_info=True,
        )
    unused = ("pooler.", "mask_token", "num_batches_tracked")
    if missing := sorted(key for key in report["missing_keys"] if not any(part in key for part in unused)):
        raise InputError(f"The encoder in {folder} lacks weights, such as {missing[0]}. Choose another.")
    return model


def token_limit(model: Any, tokenizer: Any) -> int | None:
    """The most tokens that a model reads, if either sets a limit. XLNet gives -1 for none."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    # RoBERTa and its like count positions from after the padding token's.
    table = getattr(getattr(getattr(model, "base_model", model), "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1
    return min((limit for limit in (positions, tokenizer.model_max_length) if 0 < limit < _NO_LIMIT), default=None)


def check_weights(folder: Path) -> None:
    """Refuse a folder whose weights would have to be unpickled."""
    shards = settings(folder, "model.safetensors.index.json").get("weight_map", {}).values()
    if not any(folder.glob("model*.safetensors")) or not all(s.endswith(".safetensors") for s in shards):
        raise InputError(
            f"The model in {folder} has no model.safetensors, and other weight files can run code. "
            "Choose another, or convert this one with save_pretrained."
        )


@contextmanager
def loading(encoder: object, role: str = "an encoder") -> Iterator[None]:
    """Keep transformers quiet inside the block, and report its failures as a fault of the encoder's files."""
    try:
        with _silenced():
            yield
    except InputError:
        raise
    except Exception as error:  # Damaged or foreign files fail anywhere inside transformers.
        raise InputError(
            f"Cannot use {encoder} as {role}: {_first_line(error)}. Choose a model that transformers "
            "loads by itself, since code that comes with a model is never run."
        ) from error


@contextmanager
def _silenced() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(". ")
