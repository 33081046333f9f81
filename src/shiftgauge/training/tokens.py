"""The user's text network as a body: rows of token ids in, one vector each out."""

import copy
import inspect
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

_TABLES = nn.Embedding | nn.EmbeddingBag


def reads_tokens(module: Any) -> bool:
    """Whether a module's input is token ids: it says so, as Hugging Face's do, or it hands them to an embedding."""
    if not isinstance(module, nn.Module) or not any(isinstance(layer, _TABLES) for layer in module.modules()):
        return False
    if hasattr(module, "main_input_name"):
        return module.main_input_name == "input_ids"
    trial, given = copy.deepcopy(module).cpu().eval(), []
    for table in (layer for layer in trial.modules() if isinstance(layer, _TABLES)):
        table.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0]))
    with suppress(Exception), torch.no_grad():  # A table refuses floats, and the user's code may fail sooner.
        trial(torch.zeros(2, 2))
    return any(indices.is_floating_point() for indices in given)


class TokenReader(nn.Module):
    """Gives a module its ids as integers, and an attention mask if it takes one. A negative id is padding.

    If the module gives a state for each token, as a transformer does, their mean is the row's features.
    """

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = getattr(module, "base_model", module)
        table: Any = next(each for each in module.modules() if isinstance(each, _TABLES))
        self.padding = table.padding_idx or 0
        self.takes_mask = "attention_mask" in inspect.signature(self.module.forward).parameters

    def forward(self, x: Tensor) -> Tensor:
        mask = x >= 0
        ids = torch.where(mask, x.long(), self.padding)
        output = self.module(ids, attention_mask=mask.long()) if self.takes_mask else self.module(ids)
        states = getattr(output, "last_hidden_state", output)
        if states.ndim == 3 and states.shape[:2] == mask.shape:
            return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
        return states
