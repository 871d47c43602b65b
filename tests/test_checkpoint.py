"""Other people's checkpoints as the recognizer, and the choice of a device."""

import json
import pathlib
import warnings

import numpy as np
import pytest
import torch

from capl.core.errors import SetupError
from capl.core.frames import RATE
from capl.core.phones import BLANK, LABEL_OF, LABELS, PHONES, to_ipa
from capl.models import hub
from capl.recognizer import devices
from capl.recognizer.batching import BatchedRecognizer
from capl.recognizer.checkpoint import CheckpointRecognizer, Vocabulary, token_phones

IPA = [to_ipa(phone) for phone in PHONES]
TOKENS = {token: index for index, token in enumerate(["<pad>", *IPA, "ɑːɹ", "aɪɚ", "ɕʷ"])}


def test_vocabularies_map_to_our_phones():
    for symbols in (IPA, [phone.lower() for phone in PHONES]):
        vocabulary = Vocabulary({symbol: index for index, symbol in enumerate(["[PAD]", *symbols])}, blank=0)
        assert vocabulary.columns == [[label] for label in range(len(PHONES) + 1)]


@pytest.mark.parametrize(
    ("token", "phones"),
    [
        ("iː", "IY"),
        ("ə", "AH"),
        ("t͡ʃ", "CH"),
        ("ɑːɹ", "AA R"),
        ("ɛɹ", "EH R"),
        ("aɪɚ", "AY ER"),
        ("oːɹ", "AO R"),
        ("ɐɐ", "AH"),
        ("a5", ""),
        ("tS", ""),
    ],
)
def test_a_token_is_its_phones(token, phones):
    assert token_phones(token) == phones.split()


@pytest.mark.parametrize(
    "frames",
    ["k _ ɑːɹ _ _ t", "k ɑːɹ _ t", "k _ ɑːɹ t", "k ɑːɹ ɑːɹ ɑːɹ t", "k _ ɑːɹ ɑːɹ _ t"],
)
def test_each_phone_of_a_token_gets_a_frame(frames):
    spikes = [TOKENS.get(token, 0) for token in frames.split()]
    probs = np.exp(Vocabulary(TOKENS, 0).log_probs(np.eye(len(TOKENS))[spikes]))
    best = probs.argmax(axis=1)
    assert list(dict.fromkeys(LABELS[label] for label in best if label != BLANK)) == ["K", "AA", "R", "T"]
    assert probs.max(axis=1) == pytest.approx(1)


def test_a_token_at_the_very_end():
    probs = Vocabulary(TOKENS, 0).log_probs(np.eye(len(TOKENS))[[0, 0, TOKENS["aɪɚ"]]])
    assert probs.argmax(axis=1).tolist() == [BLANK, LABEL_OF["AY"], LABEL_OF["ER"]]


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return pathlib.Path.touch, (self.path,)


def test_pickled_weights_load_but_run_no_code(tmp_path, capsys):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.Wav2Vec2Config(
        vocab_size=len(TOKENS), conv_dim=[8] * 7, num_conv_pos_embedding_groups=2, **sizes
    )
    config.save_pretrained(tmp_path)
    (tmp_path / "vocab.json").write_text(json.dumps(TOKENS))
    weights = transformers.Wav2Vec2ForCTC(config).state_dict()
    weights["lm_head.bias"][TOKENS["s"]] = 50
    torch.save(weights, tmp_path / "pytorch_model.bin")

    [heard] = CheckpointRecognizer(tmp_path, "mine", devices.CPU)([np.ones(RATE, np.float32)])
    assert set(heard.log_probs.argmax(axis=1)) == {LABEL_OF["S"]}
    assert "ɕʷ" in capsys.readouterr().err

    torch.save({**weights, "extra": RunsCode(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(SetupError, match="cannot use the model mine"):
        CheckpointRecognizer(tmp_path, "mine", devices.CPU)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("published", [["model.safetensors", "pytorch_model.bin"], ["pytorch_model.bin"]])
def test_a_pickle_is_fetched_only_for_want_of_safetensors(published, tmp_path, monkeypatch):
    def download(repository, revision, allow_patterns, local_files_only=False):
        for name in [] if local_files_only else ["vocab.json", *published]:
            if any(pathlib.Path(name).match(pattern) for pattern in allow_patterns):
                (tmp_path / name).touch()
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert hub.weight_files(hub.snapshot("someone/model")) == [tmp_path / published[0]]
    assert len(list(tmp_path.iterdir())) == 2


def fails_off_the_cpu(error):
    def build(device):
        def recognize(recordings):
            if device != devices.CPU:
                raise error
            return []

        return recognize

    return build


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    monkeypatch.setattr(devices, "_tried", lambda device: device)


def test_auto_leaves_a_gpu_that_is_too_old(gpu, monkeypatch, capsys):
    def no_kernel(device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore lines")

    monkeypatch.setattr(devices, "_tried", no_kernel)
    assert devices.choose_device("auto") == devices.CPU
    assert capsys.readouterr().err.count("\n") == 1


def test_auto_leaves_a_gpu_that_is_too_small(gpu):
    recognizer = BatchedRecognizer.on_device("auto", fails_off_the_cpu(MemoryError("CUDA out of memory.")))
    assert (recognizer.device, recognizer.seconds) == (devices.CPU, 0)


def test_auto_takes_a_gpu_that_works(gpu):
    recognizer = BatchedRecognizer.on_device("auto", lambda device: lambda recordings: [])
    assert recognizer.device.type == "cuda" and recognizer.seconds > 0


def test_a_named_device_that_cannot_run_the_model_is_refused(gpu):
    with pytest.raises(SetupError, match=r"^the device 'mps' is not available \(no float64\); [^\n]+$"):
        BatchedRecognizer.on_device("mps", fails_off_the_cpu(TypeError("no float64. Use float32")))


@pytest.mark.parametrize(
    ("has_driver", "installed", "said"),
    [
        (False, "2.13.0", ""),
        (True, None, 'pip install ".[gpu]"'),
        (True, "2.13.0+cpu", "built without CUDA"),
        (True, "2.13.0", "(driver too old)"),
    ],
)
def test_a_gpu_that_is_passed_over_is_explained_once(has_driver, installed, said, monkeypatch, capsys):
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: has_driver)
    monkeypatch.setattr(devices.platform, "machine", lambda: "AMD64")
    monkeypatch.setattr(devices, "find_spec", lambda name: installed)
    monkeypatch.setattr(devices, "version", lambda name: installed)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("driver too old", stacklevel=1))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._say_using_cpu.cache_clear()
    assert devices.choose_device("auto") == devices.choose_device("auto") == "cpu"
    message = capsys.readouterr().err
    assert said in message and message.count("\n") == has_driver
