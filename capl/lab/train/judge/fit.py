"""Trains the judge on the finished recognizer's low layers, and fits its limits on speakers that it has not heard."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from capl.audio.judged import Judged, RecordingLimits, voice_of
from capl.audio.spectrum import BANDS
from capl.audio.speech import Speech, find_speech
from capl.core.progress import say, track
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import assess_or_none
from capl.lab.experiment.volunteers import Use
from capl.lab.train.encoder.teacher import teacher_folder
from capl.lab.train.graph import Stage
from capl.lab.train.judge.examples import KINDS, Changer, Example, as_it_is, source_of
from capl.lab.train.work import Work
from capl.models.folder import JUDGE, ModelFolder
from capl.recognizer.builtin import load_network, real_frames
from capl.recognizer.export import write_judge
from capl.recognizer.network import Judge, Network, spectral_inputs

Speakers = Sequence[str | None]

RECORDINGS = {"natives": 130, "learners": 220, "volunteers": 240, "words": 400}
COPIES, EPOCHS = 3, 12
# Policy: how many faulty recordings may pass to spare one good one. Lost sound alone costs no word, since the
# alignment must miss something there too. Two takes of one text are far more alike than the pairs that we have.
COSTS = {"lost": 6, "audio_speed": 30, "audio_gated": 10, "second_voice": 30, "other_voice": 1}

_SHARPNESS = 3
_LEAST_RECORDINGS = 300
_MOST_WORDS = 14  # short recordings have more edges to learn from
_WIDTH, _BLOCKS, _TAPS = 80, 3, 15  # so it sees 0.4 s each way
_BATCH_FRAMES, _VOICE_FRAMES = 3000, 50
_RATE, _DROPOUT = 3e-3, 0.25
_WEIGHTS = torch.tensor([1.0, 4.0, 1.0, 0.5, 0.5])  # of each output's loss
_FAULTY = {"audio_speed": ("slowed", "quickened", "hurried"), "audio_gated": ("gate",), "second_voice": ("talker",)}


def _recordings(work: Work, use: Use, share: float) -> list[tuple[Recording, bool]]:
    """Each with whether its speaker is fluent."""
    data, is_heard = work.data, use == "heard"
    groups = {
        "natives": [*data.heard_natives, *data.more_natives] if is_heard else data.unheard_natives,
        "learners": [rated.recording for rated in (data.heard_learners if is_heard else data.unheard_learners)],
        "volunteers": data.volunteers(use),
        "words": data.words_alone(use),
    }
    chosen, rng = [], np.random.default_rng(0)
    for name, group in groups.items():
        short = [own for own in group if len(own.text.split()) <= _MOST_WORDS] or group
        some = rng.permutation(len(short))[: work.amount(round(RECORDINGS[name] * share), 2)]
        chosen += [
            (short[index], name in ("natives", "volunteers"))
            for index in some
            if assess_or_none(Recording.load, short[index]) is not None
        ]
    return chosen


def _batches(lengths: Sequence[int]) -> list[list[int]]:
    """Of indices, with like lengths together."""
    batches: list[list[int]] = [[]]
    for index in np.argsort(lengths).tolist():
        if len(batches[-1]) * lengths[index] > _BATCH_FRAMES:
            batches.append([])
        batches[-1].append(index)
    return batches


@torch.no_grad()
def _hear(network: Network, speech: Sequence[Speech], with_phones: bool = False) -> Iterator[tuple[Tensor, np.ndarray]]:
    """The judge's cues in each recording, and if wanted its phones' log-probabilities."""
    lengths, heard = [own.frames for own in speech], dict[int, tuple[Tensor, np.ndarray]]()
    for batch in track(_batches(lengths), "Hearing the judge's examples"):
        real = real_frames([lengths[index] for index in batch])
        inputs = spectral_inputs([speech[index].samples for index in batch], real)
        with torch.autocast("cpu", torch.bfloat16):
            features = network.features(inputs, real)
            cues = network.cues(inputs, features).bfloat16()
            phones = (network.heads(features, real).log_probs if with_phones else real).numpy()
        heard |= {at: (cues[row, : lengths[at]], phones[row, : lengths[at]]) for row, at in enumerate(batch)}
    return map(heard.__getitem__, range(len(speech)))


def gather(
    work: Work, network: Network, recordings: Sequence[tuple[Recording, bool]], copies: int
) -> tuple[list[Example], list[Tensor]]:
    """The recordings as they are and then their changed copies, with the cues in each."""
    speech = [find_speech(recording.load()) for recording, _ in recordings]
    cues, phones = zip(*_hear(network, speech, with_phones=True), strict=True)
    sources = list(map(source_of, speech, phones, (is_fluent for _, is_fluent in recordings)))
    changer = Changer(
        sorted(sources, key=lambda own: -len(own.peaks))[: len(sources) // 2],
        work.surroundings,
        np.random.default_rng(0),
    )
    changed = list(map(changer, track(sources * copies, "Changing the recordings")))
    more = [own for own, _ in _hear(network, [own.speech for own in changed])]
    return [*map(as_it_is, speech, sources), *changed], [*cues, *more]


def _new_judge(inputs: int) -> Judge:
    shapes = {"project": (_WIDTH, inputs), "norm": (_WIDTH,), "output": (len(Judged._fields), _WIDTH)}
    block = {"norm": (_WIDTH,), "taps": (_WIDTH, 1, 1, _TAPS)}
    block |= {"expand": (2 * _WIDTH, _WIDTH), "contract": (_WIDTH, 2 * _WIDTH)}
    shapes |= {f"blocks.{number}.{name}": own for number in range(_BLOCKS) for name, own in block.items()}
    weights = {f"{name}.bias": torch.zeros(shape[0]) for name, shape in shapes.items()}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = torch.randn(shape) * 0.5 / shape[-1] ** 0.5 if shape[1:] else torch.ones(shape)
    return Judge(weights)


def train(examples: Sequence[Example], cues: Sequence[Tensor], epochs: int) -> Judge:
    torch.manual_seed(0)
    sample = torch.cat(list(cues[::10])).float()
    mean, scale = sample.mean(dim=0).bfloat16(), (1 / (sample.std(dim=0) + 0.05)).bfloat16()
    judge, batches = _new_judge(len(mean)), _batches(list(map(len, cues)))
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.2, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, total_steps=epochs * len(batches) + 20, pct_start=0.1
    )
    for _ in track(range(epochs), "Training the judge"):
        for batch in (batches[index] for index in torch.randperm(len(batches))):
            rows = pad_sequence([cues[at] for at in batch], batch_first=True).sub_(mean)
            truth = pad_sequence([torch.tensor(examples[at].truth).float() for at in batch], True, padding_value=-1)
            real, kept = truth[..., 0] >= 0, F.dropout(scale.expand(len(batch), 1, -1), _DROPOUT)
            with torch.autocast("cpu", torch.bfloat16):
                logits = judge.logits(rows.mul_(kept), real)
            optimiser.zero_grad()
            F.binary_cross_entropy_with_logits(logits[real], truth[real], _WEIGHTS).backward()
            optimiser.step()
            schedule.step()
    judge.requires_grad_(False).project.weight.mul_(scale)
    judge.project.bias.sub_(judge.project.weight @ mean.float())
    return judge


def cheapest_limit(good: Sequence[float], bad: Sequence[float], cost: float) -> float:
    """A good recording above the limit costs `cost` times what a bad one below it does."""
    limits = np.geomspace(0.015, 5, 300)
    # Each measure stands for others somewhat above and below it, so that no single recording decides.
    alarms, hits = ((1 - 1 / (1 + np.outer(own, 1 / limits) ** _SHARPNESS)).mean(axis=0) for own in (good, bad))
    return round(float(limits[np.argmin(cost * alarms - hits)]), 3)


def _measures(examples: Sequence[Example], judged: Sequence[Judged]) -> Iterator[tuple[str, list[float], list[float]]]:
    """For each limit: its name, its measure in good recordings, and that in faulty ones."""

    def chosen(is_wanted: Callable[[Example], object]) -> list[Judged]:
        return [own for example, own in zip(examples, judged, strict=True) if is_wanted(example)]

    good = chosen(lambda own: own.kind in ("whole", "turns") and not own.is_cut)
    damaged = chosen(lambda own: own.kind in ("whole", "dropout") and own.truth[:, 1].any())
    yield "lost", [own.lost.max() for own in good], [own.lost.max() for own in damaged]
    for code, kinds in _FAULTY.items():
        bad = chosen(lambda own: own.kind in kinds and own.truth[:, 0].sum() >= _VOICE_FRAMES)  # noqa: B023
        yield code, [own.faults()[code] for own in good], [own.faults()[code] for own in bad]


def _voices(examples: Sequence[Example], speakers: Speakers) -> list[tuple[str | None, np.ndarray]]:
    """The first examples are the `speakers`' recordings as they are. A single word says too little of a voice."""
    voices = [voice_of(own.speech, own.truth[:, 0] == 0) for own in examples[: len(speakers)]]
    return [(speaker, own) for speaker, own in zip(speakers, voices, strict=True) if len(own) >= _VOICE_FRAMES]


def voice_axes(examples: Sequence[Example], speakers: Speakers) -> list[list[float]]:
    """They whiten the differences between one speaker's recordings."""
    means = [(speaker, own.mean(axis=0)) for speaker, own in _voices(examples, speakers)]
    apart = np.array([own - theirs for (a, own), (b, theirs) in itertools.combinations(means, 2) if a == b])
    if len(apart) < 10 * BANDS:
        return []
    return np.linalg.cholesky(np.linalg.inv(apart.T @ apart / len(apart) + 1e-3 * np.eye(BANDS))).round(3).tolist()


def fit_limits(
    judge: Judge, axes: list[list[float]], speakers: Speakers, examples: Sequence[Example], cues: Sequence[Tensor]
) -> RecordingLimits:
    judged = [Judged(*judge(own[None].float(), torch.ones(1, len(own), dtype=torch.bool))[0].numpy().T) for own in cues]
    limits, distances = RecordingLimits(voice_axes=axes), defaultdict(list)
    for (a, own), (b, theirs) in itertools.combinations(_voices(examples, speakers), 2):
        distances[a == b].append(limits.voice_distance(own, theirs))
    for name, good, bad in (*_measures(examples, judged), ("other_voice", distances[True], distances[False][::10])):
        if len(good) and any(bad):
            limit = cheapest_limit(good, bad, COSTS[name])
            limits = replace(limits, **{name: limit})  # type: ignore[arg-type]
            shares = (f"{np.mean(np.greater(own, limit)):.1%} of {len(own)}" for own in (good, bad))
            say(f"{name}: {limit:.3f} is passed by {' good recordings, and by '.join(shares)} faulty ones")
    return limits


def run(work: Work) -> None:
    heard, unheard = _recordings(work, "heard", 1), _recordings(work, "unheard", 0.4)
    network = load_network(ModelFolder.find(work.model))[0]
    if len(heard) < _LEAST_RECORDINGS:
        network.judge = load_network(teacher := teacher_folder(work))[0].judge
        if network.judge:  # it reads only the low layers, which are still the teacher's
            write_judge(work.model, network, {"limits": asdict(teacher.recording_limits())})
        else:
            say("too few recordings to train a judge, so speech and damage will be told by loudness alone")
        return
    examples, cues = gather(work, network, heard, COPIES)
    network.judge, axes = train(examples, cues, EPOCHS), voice_axes(examples, [own.speaker for own, _ in heard])
    del examples, cues  # gigabytes
    limits = fit_limits(network.judge, axes, [own.speaker for own, _ in unheard], *gather(work, network, unheard, 2))
    write_judge(work.model, network, {"limits": asdict(limits)})


STAGE = Stage(
    "judge",
    run,
    (f"model/{JUDGE}",),
    ("speechocean762", "librispeech", "mini-librispeech", "common-voice", "speech-commands", "rooms", "noise"),
    ("recognizer",),
    {"recordings": RECORDINGS, "amounts": (COPIES, EPOCHS), "kinds": KINDS, "costs": COSTS},
)
