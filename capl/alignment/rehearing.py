"""Hears a recording again, at one level and without other sound, where the judge finds a need for either.

The recognizer has learned to overlook a faint voice, and all that it is given shifts what it hears in the rest.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from capl.alignment.reading import Prepared
from capl.audio.judged import Judged, runs, slices
from capl.audio.speech import PHRASE, Speech, excess_level, lowered
from capl.core.emissions import Emissions, Recognizer
from capl.core.frames import FRAME
from capl.core.phones import BLANK

Heard = tuple[Prepared, Emissions]

_BESIDE, _LONG = 12, 150  # frames: the margin that speech keeps, and the least other sound that is left out
_PIECE, _WORD = 60, 15  # frames: enough for the judge to know speech by, and the least that may hold a word


def at_one_level(prepared: Prepared, emissions: Emissions, recognizer: Recognizer | None) -> Heard:
    if not recognizer:
        return prepared, emissions
    # Free speech has no text to show what is missing, but so little of it may be a cough that drowned the rest.
    if not prepared.words and _is_said(prepared.speech, emissions).sum() < PHRASE:
        return with_drowned_speech(prepared, emissions, recognizer) or (prepared, emissions)
    if (excess := excess_level(prepared.speech, ~Judged.of(prepared.speech, emissions).silent)) is not None:
        prepared, emissions = _heard(_lowered(prepared, excess), recognizer)
    if (is_kept := _near_speech(prepared.speech, emissions)).any() and not is_kept.all():
        return _heard(replace(prepared, speech=prepared.speech.only(slices(is_kept))), recognizer)
    return prepared, emissions


def with_drowned_speech(prepared: Prepared, emissions: Emissions, recognizer: Recognizer) -> Heard | None:
    """The judge hears all that seemed no speech in short pieces, each alone, so that nothing louder can hide it."""
    speech, is_said = prepared.speech, _is_said(prepared.speech, emissions)
    pieces = [
        slice(at, min(at + _PIECE, end))
        for start, end in runs(~is_said).tolist()
        if end - start >= _BESIDE + _WORD
        for at in [*range(start, end - _WORD, _PIECE // 2), start + _BESIDE // 2]  # a loud word may ring on
    ]
    alone, is_found = [speech.only([own]) for own in pieces], is_said.copy()
    for piece, own, heard in zip(pieces, alone, recognizer([own.samples for own in alone]), strict=True):
        is_found[piece] |= _is_said(own, heard)
    if is_found.sum() - is_said.sum() < _WORD / 2:
        return None
    if (excess := excess_level(speech, is_found, min(PHRASE, int(is_found.sum()) // 3))) is not None:
        prepared = _lowered(prepared, excess)
    return _heard(replace(prepared, speech=prepared.speech.only(slices(_widened(is_found)))), recognizer)


def _heard(prepared: Prepared, recognizer: Recognizer) -> Heard:
    return prepared, recognizer([prepared.speech.samples])[0]


def _lowered(prepared: Prepared, decibels: np.ndarray) -> Prepared:
    """By so much in each frame. The speech keeps its frames, and the whole recording gives the stress its loudness."""
    speech, frames = prepared.speech, len(decibels)
    whole = lowered(prepared.samples, speech.frame_times(frames), decibels)
    short = lowered(speech.samples, (np.arange(frames) + 0.5) * FRAME, decibels)
    return replace(prepared, samples=whole, speech=replace(speech, samples=short / short.std()))


def _widened(flags: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter1d(flags, 2 * _BESIDE + 1)


def _near_a_phone(emissions: Emissions) -> np.ndarray:
    return _widened(emissions.log_probs.argmax(axis=1) != BLANK)


def _is_said(speech: Speech, emissions: Emissions) -> np.ndarray:
    """[frames]. The judge may take music for a voice, but music has no phones."""
    return _near_a_phone(emissions) & ~Judged.of(speech, emissions).silent


def _near_speech(speech: Speech, emissions: Emissions) -> np.ndarray:
    """[frames]: False in other sound that lasts long, or that outweighs the speech as a bang does."""
    is_said = _is_said(speech, emissions)
    # Beside a noise the judge may miss a soft word, so the phones that adjoin speech are kept with it.
    is_near = _widened(is_said) | ndimage.binary_propagation(is_said, mask=_near_a_phone(emissions))
    power = 10 ** (speech.loudness(len(is_near)) / 10)
    spoken = power[is_near].sum()
    for start, end in runs(~is_near):
        is_near[start:end] = end - start < _LONG and power[start:end].sum() < spoken
    return is_near
