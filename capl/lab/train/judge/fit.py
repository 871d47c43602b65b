"""Trains the judge on the finished recognizer's low layers, and fits its limits on speakers that it has not heard."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from capl.audio.judged import Judged, RecordingLimits, voice_distance, voice_of
from capl.audio.speech import Speech, find_speech
from capl.core.progress import say, track
from capl.corpus.recording import Recording
from capl.lab.experiment.volunteers import Use
from capl.lab.train.graph import Stage
from capl.lab.train.judge.examples import KINDS, Changer, Example, as_it_is, source_of
from capl.lab.train.work import Work
from capl.models.folder import JUDGE, ModelFolder
from capl.recognizer.builtin import load_network, real_frames
from capl.recognizer.export import write_judge
from capl.recognizer.network import Judge, Network
from capl.recognizer.spectra import spectral_inputs

RECORDINGS = {"natives": 130, "learners": 220, "volunteers": 240, "words": 400}
COPIES, EPOCHS = 3, 12
# Policy: how many faulty recordings may pass to spare one good one. Lost sound alone costs no word, since the
# alignment must miss something there too.
COSTS = {"lost": 2, "audio_speed": 30, "audio_gated": 10, "second_voice": 30, "other_voice": 10}

_LEAST_RECORDINGS = 300
_MOST_WORDS = 14  # short recordings have more edges to learn from
_WIDTH, _BLOCKS, _TAPS = 80, 3, 15  # so it sees 0.4 s each way
_BATCH_FRAMES = 3000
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
        chosen += [(short[index], name in ("natives", "volunteers")) for index in some]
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
    lengths, heard = [own.frames for own in speech], {}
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
    judge, mean, scale = _new_judge(sample.shape[1]), sample.mean(dim=0), 1 / (sample.std(dim=0) + 0.05)
    batches = [
        (
            ((pad_sequence([cues[at] for at in batch], batch_first=True) - mean) * scale).bfloat16(),
            pad_sequence([torch.tensor(examples[at].truth).float() for at in batch], True, padding_value=-1),
        )
        for batch in _batches(list(map(len, cues)))
    ]
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.2, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, total_steps=epochs * len(batches) + 20, pct_start=0.1
    )
    for _ in track(range(epochs), "Training the judge"):
        for rows, truth in (batches[index] for index in torch.randperm(len(batches))):
            real, kept = truth[..., 0] >= 0, F.dropout(torch.ones_like(rows[:, :1]), _DROPOUT)
            with torch.autocast("cpu", torch.bfloat16):
                logits = judge.logits(rows * kept, real)
            optimiser.zero_grad()
            F.binary_cross_entropy_with_logits(logits[real], truth[real], _WEIGHTS).backward()
            optimiser.step()
            schedule.step()
    judge.requires_grad_(False).project.weight.mul_(scale)
    judge.project.bias.sub_(judge.project.weight @ mean)
    return judge


def cheapest_limit(good: Sequence[float], bad: Sequence[float], cost: float) -> float:
    """Halfway between two measures. To pass it with a good recording costs `cost` times what a missed bad one does."""
    values = np.unique([0, *good, *bad])
    limits = (values[1:] + values[:-1]) / 2
    alarms, misses = np.greater.outer(good, limits).mean(axis=0), np.less_equal.outer(bad, limits).mean(axis=0)
    return float(limits[np.argmin(cost * alarms + misses)])


def _measures(examples: Sequence[Example], judged: Sequence[Judged], speakers: Sequence[str | None]) -> Iterator[tuple]:
    """For each limit: its name, its measure in good recordings, and that in faulty ones."""

    def chosen(is_wanted: Callable[[Example], bool]) -> list[Judged]:
        return [own for example, own in zip(examples, judged, strict=True) if is_wanted(example)]

    good = chosen(lambda own: own.kind in ("whole", "turns") and not own.is_cut)
    damaged = chosen(lambda own: own.kind in ("whole", "dropout") and own.truth[:, 1].any())
    yield "lost", [own.lost.max() for own in good], [own.lost.max() for own in damaged]
    for code, kinds in _FAULTY.items():
        bad = chosen(lambda own: own.kind in kinds)  # noqa: B023
        yield code, [own.faults()[code] for own in good], [own.faults()[code] for own in bad]
    voices = [voice_of(own.speech, heard.silent) for own, heard in zip(examples[: len(speakers)], judged, strict=False)]
    pairs = np.random.default_rng(0).permutation(list(itertools.combinations(range(len(voices)), 2))).tolist()
    by_sameness = ([(a, b) for a, b in pairs if (speakers[a] == speakers[b]) == same] for same in (True, False))
    yield "other_voice", *([voice_distance(voices[a], voices[b]) for a, b in own[:2000]] for own in by_sameness)


def fit_limits(
    judge: Judge, examples: Sequence[Example], cues: Sequence[Tensor], speakers: Sequence[str | None]
) -> RecordingLimits:
    """The first examples are the `speakers`' recordings as they are."""
    judged = [Judged(*judge(own[None].float(), torch.ones(1, len(own), dtype=torch.bool))[0].numpy().T) for own in cues]
    limits = {}
    for name, good, bad in _measures(examples, judged, speakers):
        if len(good) and any(bad):
            limits[name] = limit = cheapest_limit(good, bad, COSTS[name])
            shares = (f"{np.mean(np.greater(own, limit)):.1%} of {len(own)}" for own in (good, bad))
            say(f"{name}: {limit:.3f} is passed by {' good recordings, and by '.join(shares)} faulty ones")
    return RecordingLimits(**limits)


def run(work: Work) -> None:
    heard, unheard = _recordings(work, "heard", 1), _recordings(work, "unheard", 0.4)
    if len(heard) < _LEAST_RECORDINGS:
        say("too few recordings to train a judge, so speech and damage will be told by loudness alone")
        return
    network = load_network(ModelFolder.find(work.model))[0]
    network.judge = train(*gather(work, network, heard, COPIES), EPOCHS)
    limits = fit_limits(network.judge, *gather(work, network, unheard, 2), [own.speaker for own, _ in unheard])
    write_judge(work.model, network, {"limits": asdict(limits)})


STAGE = Stage(
    "judge",
    run,
    (f"model/{JUDGE}",),
    ("speechocean762", "librispeech", "mini-librispeech", "common-voice", "speech-commands", "rooms", "noise"),
    ("recognizer",),
    {"recordings": RECORDINGS, "amounts": (COPIES, EPOCHS), "kinds": KINDS, "costs": COSTS},
)
