"""Fits the network that notices a wrong playback speed, on natives, learners and children at many speeds."""

from pathlib import Path

import numpy as np
import typer

from benchmarks.step_classifier import fit_classifier
from capl.audio.augment import add_noise, looped, narrow_band, noise_without_speech, shift_voice
from capl.audio.playback import MODEL_FILE, Playback, loud_steps
from capl.audio.spectrum import log_mel
from capl.core.frames import RATE
from capl.lab.experiment.data import Data

_NATIVES, _LEARNERS = 130, 370
_SPEEDS = {"right": (0.87, 1.12), "slowed": (0.33, 0.68), "quickened": (1.45, 3.0)}
_LENGTH = 3 * RATE


def main(folder: Path) -> None:
    data = Data(folder)
    rng, surroundings, spectra, classes = np.random.default_rng(0), data.surroundings("train"), [], []

    def add(samples: np.ndarray, kind: str) -> None:
        spectra.append(log_mel(samples / samples.std()))
        classes.append(np.full(len(spectra[-1]), -1))
        classes[-1][loud_steps(spectra[-1])] = Playback._fields.index(kind)

    groups = ((data.natives, _NATIVES), ([rated.recording for rated in data.learners], _LEARNERS))
    for recording in (group[at] for group, count in groups for at in rng.permutation(len(group))[:count]):
        clean = recording.load()[: 2 * _LENGTH]
        changed = surroundings.degrade(clean, rng) if rng.random() < 0.6 else narrow_band(clean)
        for kind, speeds in (("right", _SPEEDS["right"]), *_SPEEDS.items()):
            speed, samples = np.exp(rng.uniform(*np.log(speeds))), changed if rng.random() < 0.4 else clean
            samples = shift_voice(looped(samples, round(_LENGTH * speed), rng), speed)
            # A file that was made at 48 kHz still has its highest frequencies when it is slowed.
            add(add_noise(samples, rng.uniform(25, 60), rng) if rng.random() < 0.5 else samples, kind)
        is_real = surroundings.noises and rng.random() < 0.4
        noise = (
            surroundings.noises[int(rng.integers(len(surroundings.noises)))] if is_real else noise_without_speech(rng)
        )
        add(add_noise(looped(noise, _LENGTH // 2, rng), rng.uniform(5, 60), rng), "noise")
    widths = (96, 48, len(Playback._fields))
    fit_classifier(np.concatenate(spectra), np.concatenate(classes), widths, 3500).save(MODEL_FILE)


if __name__ == "__main__":
    typer.run(main)
