"""What the student is held to: for degraded speech, it must give what the teacher gives for the same speech clean."""

import torch
from torch import Tensor
from torch.nn import functional as F

from capl.lab.train.encoder.examples import Batch
from capl.recognizer.network import Dense, Network

WEIGHTS = {
    "spoken": 1.0,
    "canonical": 0.4,
    "ctc": 0.5,
    "canonical ctc": 0.2,
    "features": 2,
    "embedding": 0.3,
    "room": 1,
}


def _ctc(log_probs: Tensor, labels: Tensor, lengths: tuple[list[int], list[int]]) -> Tensor:
    return F.ctc_loss(log_probs.transpose(0, 1), labels, *lengths, reduction="none", zero_infinity=True)  # type: ignore[arg-type]


def corrected(log_probs: Tensor, labels: Tensor, lengths: tuple[list[int], list[int]]) -> Tensor:
    """The teacher's frames where they agree with the labels, and the labels' forced alignment where they do not."""
    teacher = log_probs.clamp(min=-25).log_softmax(dim=2).requires_grad_()
    (gradient,) = torch.autograd.grad(_ctc(teacher, labels, lengths).sum(), teacher)
    probabilities = teacher.detach().exp()
    occupancy = (probabilities - gradient).clamp(min=0).nan_to_num()  # torch's gradient is their difference
    agreement = torch.minimum(probabilities, occupancy).sum(dim=2, keepdim=True).clamp(max=1)
    return (agreement * probabilities + (1 - agreement) * occupancy + 1e-9).log().log_softmax(dim=2)


def losses(student: Network, to_teacher: Dense, teacher: Network, batch: Batch) -> dict[str, Tensor]:
    """Each is a sum over frames. `to_teacher` turns the student's features into the teacher's."""
    real = batch.real
    clean, degraded = batch.clean.inputs(real), batch.degraded.inputs(real)
    with torch.autocast(real.device.type, torch.bfloat16, enabled=real.is_cuda):
        with torch.no_grad():
            their_features = teacher.features(clean, real)
            theirs = teacher.heads(their_features, real)
        ours = student.heads(features := student.features(degraded, real), real)
        features = to_teacher(features)

    def of_phones(log_probs: Tensor, targets: Tensor, is_known: Tensor) -> tuple[Tensor, Tensor]:
        """The divergence has no temperature, which would make the student too sure of the blank wherever a room leaves
        it in doubt. CTC keeps its peaks sharp where a room blurs when they fall."""
        targets = torch.where(is_known[:, None, None], corrected(targets, batch.labels, batch.lengths), targets)
        divergence = F.kl_div(log_probs, targets, reduction="none", log_target=True).sum(dim=2)
        return (divergence * real).sum(), (_ctc(log_probs, batch.labels, batch.lengths) * is_known).sum()

    def squared(values: Tensor, targets: Tensor) -> Tensor:
        errors = F.mse_loss(values.float(), targets.float(), reduction="none").mean(dim=2)
        return (errors * (real & batch.is_sentence[:, None])).sum()

    spoken, ctc = of_phones(ours.log_probs, theirs.log_probs, batch.is_labelled)
    canonical, canonical_ctc = of_phones(ours.canonical, theirs.canonical, batch.is_canonical)
    frames = real.sum(dim=1, keepdim=True)
    room = (ours.room * real[..., None]).sum(dim=1) / frames
    return {
        "spoken": spoken,
        "canonical": canonical,
        "ctc": ctc,
        "canonical ctc": canonical_ctc,
        "features": squared(features, their_features),
        "embedding": squared(ours.embedding, theirs.embedding),
        "room": ((room - batch.room).square() * frames).sum(),
    }
