"""The one training loop: any objective, any number of independent members."""

import copy
import gc
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

import torch

from shiftgauge.core import devices, progress
from shiftgauge.core.libraries import torch_turn
from shiftgauge.training import checkpoints
from shiftgauge.training.batches import Rows, Stream
from shiftgauge.training.checkpoints import History
from shiftgauge.training.layers import runs_in_turn, stack
from shiftgauge.training.objective import Objective, Plan
from shiftgauge.training.stepper import Stepper

_MAX_ROUND_STEPS = 250
# A CPU gains from stacking while the weights stay in its cache, and loses once they do not.
_CPU_STACK_WEIGHTS = 2_000_000
# Weights times rows in a step. Below this a second thread gains little, and on a busy machine costs tenfold.
_THREADS_FROM = 50_000_000


@dataclass(frozen=True, eq=False)
class Member:
    """One network to train: its objective, its rows by stream, and the seed of its batches."""

    objective: Objective
    data: Mapping[str, Rows]
    seed: int


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch inside the block, under this library's settings, and restore the caller's afterwards."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch_turn(), torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def train(members: Sequence[Member], plan: Plan, device: torch.device, name: str = "network") -> list[History]:
    """Train members of one shape in place, in as few stacks as fit, and return their histories.

    A member ends as it would have alone, up to rounding, and is left on the CPU in eval mode. If a stack runs out
    of the device's memory, it starts again at half the size.
    """
    stacks = math.ceil(len(members) / _stack_limit(members[0], plan, device))
    size = math.ceil(len(members) / stacks)
    histories: list[History] = []
    with (
        progress.task(f"Training {name}", plan.steps * len(members)) as advance,
        torch_turn(),
        _denormals_flushed(),
        _threads_for(members[0], size, plan),
        torch.cuda.device(device) if device.type == "cuda" else nullcontext(),
    ):
        while len(histories) < len(members):
            waiting = members[len(histories) :][:size]
            trained = _try_stack(waiting, plan, device, advance)
            if trained is not None:
                histories += trained
                continue
            size = len(waiting) // 2
            if size == 0:
                raise devices.out_of_memory()
    if plan.checkpoint is not None:
        plan.checkpoint.unlink(missing_ok=True)
    return histories


def _try_stack(
    members: Sequence[Member], plan: Plan, device: torch.device, advance: Callable[[int], None]
) -> list[History] | None:
    """Train one stack and return its histories. If memory runs out, restore the members and return None."""
    # A lone member is not tried again, so it needs no copy.
    original = [
        (m, copy.deepcopy(m.objective.state_dict()), m.data["target"].y.copy() if "target" in m.data else None)
        for m in (members if len(members) > 1 else ())
    ]
    histories: list[History] = []
    done = 0
    try:
        with suppress(torch.OutOfMemoryError):
            for steps in _train_stack(members, plan, device, histories):
                advance(steps)
                done += steps
    finally:
        for member in members:
            member.objective.zero_grad(set_to_none=True)
            member.objective.cpu()
    if histories:
        return histories
    advance(-done)
    for member, weights, pseudo_labels in original:
        member.objective.load_state_dict(weights)
        if pseudo_labels is not None:
            member.data["target"].y[:] = pseudo_labels
    gc.collect()  # The traceback's frames hold the stack.
    return None


def _train_stack(members: Sequence[Member], plan: Plan, device: torch.device, finished: list[History]) -> Iterator[int]:
    """Train one stack, yielding the member-steps done as it goes; add its histories to ``finished``."""
    objective = stack([member.objective.to(device) for member in members])
    stepper = Stepper(objective, len(members), plan, device)
    seeds = [member.seed for member in members]
    streams = [Stream(name, [m.data[name] for m in members], seeds, device) for name in plan.batch_sizes]
    start = 0
    histories = [History() for _ in members]
    if plan.checkpoint is not None and plan.checkpoint.exists():
        start, histories = checkpoints.restore(plan.checkpoint, stepper)
        progress.announce(f"Going on from step {start} of {plan.steps}.")
        yield start * len(members)

    length = min(math.ceil(plan.steps / plan.rounds), _MAX_ROUND_STEPS)
    last = plan.steps
    for first in range(start, plan.steps, length):
        steps = min(length, plan.steps - first)
        _between_rounds(members, first, histories)
        objective.train()
        total = torch.zeros(len(members), device=device)
        parts = zip(*(stream.parts(first, steps, plan.batch_sizes[stream.name]) for stream in streams), strict=True)
        # Noise is shared by the members and follows the step, so it survives restacking and resuming.
        with seeded(first, device):
            for step, batch in enumerate(parts, first):
                total += stepper(dict(zip(plan.batch_sizes, batch, strict=True)), step)
                yield len(members)
        for history, loss in zip(histories, (total / steps).tolist(), strict=True):
            history.setdefault("loss", [math.nan]).append(loss)
        stepper.optimiser.flush_tiny_moments()
        if plan.checkpoint is not None:
            checkpoints.save(plan.checkpoint, stepper, first + steps, histories)
        if all(plan.has_converged(history["loss"][1:]) for history in histories):
            last = first + steps
            yield (plan.steps - last) * len(members)
            break
    _between_rounds(members, last, histories)
    finished += histories


@torch.no_grad()
def _between_rounds(members: Sequence[Member], step: int, histories: list[History]) -> None:
    for member, history in zip(members, histories, strict=True):
        values = {"step": step, **member.objective.eval().between_rounds(member.data, step)}
        for name, value in values.items():
            history.setdefault(name, []).append(value)


def _stack_limit(member: Member, plan: Plan, device: torch.device) -> int:
    """How many members like ``member`` to train at once: what fits the CPU's cache, or the GPU's free memory."""
    if runs_in_turn(member.objective):
        return 1
    parameters = list(member.objective.parameters())
    weights = sum(parameter.numel() for parameter in parameters)
    if device.type == "cpu":
        return max(1, _CPU_STACK_WEIGHTS // weights)
    activations = sum(plan.batch_sizes.values()) * sum(parameter.shape[-1] for parameter in parameters)
    rows = sum(math.prod(rows.x.shape) for rows in member.data.values())
    bytes_per_member = 4 * (8 * weights + 8 * activations + 2 * rows)
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return max(1, int(0.8 * (torch.cuda.mem_get_info(device)[0] + reusable) // bytes_per_member))


@contextmanager
def _threads_for(member: Member, members: int, plan: Plan) -> Iterator[None]:
    """Keep torch to one thread inside the block, if a step is too small to gain from more."""
    weights = sum(parameter.numel() for parameter in member.objective.parameters())
    has_images = any(len(rows.x.shape) > 2 for rows in member.data.values())
    small = not has_images and members * weights * sum(plan.batch_sizes.values()) < _THREADS_FROM
    original = torch.get_num_threads()
    torch.set_num_threads(1 if small else original)
    try:
        yield
    finally:
        torch.set_num_threads(original)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Treat denormal floats as zero inside the block, since processors are very slow on them."""
    already = (torch.tensor(1e-40) * 1.0).item() == 0.0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(already)
