import numpy as np
import pytest
import torch
from conftest import NATIVE, write_table
from factories import make_reading

from capl.audio.speech import find_speech
from capl.core.errors import CaplError
from capl.core.phones import LABEL_OF
from capl.lab.experiment.data import Data
from capl.lab.experiment.volunteers import read_commands
from capl.lab.train.encoder import teacher
from capl.lab.train.encoder.examples import Batch
from capl.lab.train.encoder.fit import starting_weights
from capl.lab.train.encoder.languages import labelled_clips, nearest_english_phones
from capl.lab.train.encoder.losses import forced, losses
from capl.lab.train.work import Work
from capl.models.folder import DEFAULT_FOLDER, RECOGNIZER
from capl.recognizer.network import Network, read_tensors, spectral_inputs, under


def test_known_phones_move_only_the_frames_where_they_differ():
    log_probs = make_reading("low road").emissions.log_probs
    labels = torch.tensor([[LABEL_OF[phone] for phone in ("R", "OW", "R", "OW", "D")]])
    target = forced(torch.from_numpy(log_probs)[None], labels, ([len(log_probs)], [5]))[0].argmax(dim=1).numpy()
    (frame,) = np.flatnonzero(target != log_probs.argmax(axis=1))
    assert (log_probs[frame].argmax(), target[frame]) == (LABEL_OF["L"], LABEL_OF["R"])


def low_layers():
    """The shipped network without its upper layers, as the recipe's teacher is."""
    weights = {name: own for name, own in read_tensors(DEFAULT_FOLDER / RECOGNIZER).items() if "upper." not in name}
    for name in ("spoken.project.weight", "embedding.weight"):
        weights[name] = weights[name][:, : len(weights["mean"])]
    return Network(weights | {f"canonical.{name}": own for name, own in under(weights, "spoken").items()})


@pytest.mark.slow
def test_upper_layers_start_without_changing_the_spoken_head_and_learn_only_known_phones(native):
    low, samples = low_layers(), find_speech(native).samples
    real = torch.ones(1, (len(samples) - 80) // 320, dtype=torch.bool)
    labels, unknown = torch.tensor([[LABEL_OF["AY"], LABEL_OF["K"]]]), torch.tensor([False])
    batch = Batch(spectral_inputs([samples], real), real, labels, unknown, unknown, ([real.shape[1]], [2]))
    deep = Network(starting_weights(low, [samples], [batch]))
    assert len(deep.blocks) + len(deep.upper.blocks) == 9
    assert torch.allclose(deep(batch.inputs, real).log_probs, low(batch.inputs, real).log_probs, atol=1e-3)

    def loss(**known):
        return {name: own.item() for name, own in losses(deep, low, batch._replace(**known)).items()}

    meant, said = loss(is_meant=~unknown), loss(is_said=~unknown)
    assert meant["spoken"] < 1 and said["canonical"] == 0  # a learner's dictionary phones never reach the spoken head
    assert meant["canonical"] > 10 and said["spoken"] > 10


def test_another_recognizer_is_not_taken_for_the_pinned_one(tmp_path):
    (folder := tmp_path / "capl-0.3.0/capl/models/default").mkdir(parents=True)
    (folder / RECOGNIZER).write_bytes(b"other weights")
    with pytest.raises(CaplError, match="is not the recognizer of release 0.3.0"):
        teacher.run(Work(Data(tmp_path), tmp_path / "work"))


@pytest.mark.parametrize(
    ("kana", "phones"),
    [("そら", "S OW DX AA"), ("くさ", "K UW S AA"), ("です", "D EH S"), ("した", "SH T AA"), ("すな", "S UW N AA")],
)
def test_a_devoiced_vowel_keeps_its_label_unless_only_a_hiss_is_left(kana, phones):
    assert nearest_english_phones(kana) == phones.split()


def test_other_languages_get_the_nearest_english_phones(tmp_path):
    for language, texts in {"ja": ["空を見る。", "はち"], "es": ["pero"], "fi": ["yö"]}.items():
        (tmp_path / language / "clips").mkdir(parents=True)
        rows = [(language, f"{number}.mp3", text) for number, text in enumerate(texts)]
        for row in rows:
            (tmp_path / language / "clips" / row[1]).write_bytes(NATIVE.read_bytes())
        write_table(tmp_path / language / "validated.tsv", [("client_id", "path", "sentence"), *rows])
    found = [" ".join(phones) for _, _, phones in labelled_clips(tmp_path)]
    assert found == ["S OW DX AA OW M IY DX UW", "HH AA CH IY", "P EH DX OW"]  # no English sound is near the Finnish


def test_a_command_is_named_by_its_folder_or_its_file(tmp_path):
    for name in ("up/0c40e715_nohash_0.wav", "_unknown_/bird_0c540988_nohash_2.wav.wav", "_silence_/1024.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert [(own.text, own.speaker) for own in read_commands(tmp_path)] == [("bird", "0c540988"), ("up", "0c40e715")]
