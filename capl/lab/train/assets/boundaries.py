"""Fits the network that finds phones' edges, on pocketsphinx's alignment of natives."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pocketsphinx
import torch

from capl.alignment.boundaries import BEGINNING, ENDING, MIDDLE, MODEL_FILE
from capl.audio.augment import Surroundings, shift_voice
from capl.audio.spectrum import BANDS, CONTEXT, StepClassifier, in_context, log_mel
from capl.core.phones import BLANK, LABEL_OF, LABELS
from capl.corpus.recording import Recording

_RECORDINGS, _WORDS = 260, range(6, 26)
_VOICE_SHIFTS = (0.9, 1.0, 1.1, 1.25)
_WIDTHS = (len(CONTEXT) * BANDS, 96, 64, 3 * len(LABELS))
_BATCH, _UPDATES = 384, 5000
_MICROPHONES = np.cos(np.arange(4)[:, None] * np.pi * (np.arange(BANDS) + 0.5) / BANDS)  # smooth tilts of the spectrum
_TILT = 0.2


def aligned_classes(decoder: pocketsphinx.Decoder, samples: np.ndarray, text: str) -> np.ndarray | None:
    """The class of each 10 ms, or None where pocketsphinx does not know a word."""
    data = (samples.clip(-1, 1) * 32767).astype(np.int16).tobytes()
    try:
        for choose_pass in (lambda: decoder.set_align_text(text.lower()), decoder.set_alignment):
            choose_pass()
            decoder.start_utt()
            decoder.process_raw(data, full_utt=True)
            decoder.end_utt()
    except RuntimeError:
        return None
    classes = []
    for phone in (phone for word in decoder.get_alignment() for phone in word):
        edge = 1 if phone.duration < 5 else 2
        parts = [BEGINNING] * edge + [MIDDLE] * (phone.duration - 2 * edge) + [ENDING] * edge
        classes += [3 * LABEL_OF.get(phone.name, BLANK) + part for part in parts]
    return np.array(classes)


def fit_boundaries(natives: Sequence[Recording]) -> Path:
    rng, decoder = np.random.default_rng(0), pocketsphinx.Decoder(lm=None, loglevel="FATAL", bestpath=False)
    recordings = [recording for recording in natives if len(recording.text.split()) in _WORDS]
    chosen = [recordings[index] for index in rng.permutation(len(recordings))[:_RECORDINGS]]
    surroundings, spectra, classes = Surroundings([recording.load() for recording in chosen[:10]]), [], []
    for recording in chosen:
        samples = recording.load()
        if (own := aligned_classes(decoder, samples, recording.text)) is None:
            continue
        for shift, is_degraded in ((1.0, False), (rng.choice(_VOICE_SHIFTS), False), (rng.choice(_VOICE_SHIFTS), True)):
            copy = samples if shift == 1 else shift_voice(samples, shift)
            copy = surroundings.degrade(copy, rng) if is_degraded else copy
            spectra.append(log_mel(copy / copy.std()))
            classes.append(own.take(((np.arange(len(spectra[-1])) + 0.5) * shift).astype(int), mode="clip"))
    fit_classifier(np.concatenate(spectra), np.concatenate(classes)).save(MODEL_FILE)
    return MODEL_FILE


def fit_classifier(spectrum: np.ndarray, classes: np.ndarray) -> StepClassifier:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    layers = [torch.nn.Linear(*shape) for shape in pairwise(_WIDTHS)]
    network = torch.nn.Sequential(*[module for layer in layers for module in (layer, torch.nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=_UPDATES, pct_start=0.1)
    for _ in range(_UPDATES):
        steps = rng.choice(len(classes), _BATCH)
        tilts = rng.normal(0, _TILT, (_BATCH, len(_MICROPHONES))) @ _MICROPHONES
        inputs = torch.tensor(in_context(spectrum, steps) + np.tile(tilts, len(CONTEXT))).float()
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs), torch.tensor(classes[steps])).backward()
        optimiser.step()
        schedule.step()
    return StepClassifier(tuple((layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in layers))
