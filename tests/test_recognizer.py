import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch
import transformers
from conftest import LEARNER, NATIVE, NATIVE_TEXT, ROOT
from safetensors.numpy import save_file

import capl
from capl.audio.decoding import load_audio
from capl.audio.speech import find_speech
from capl.core.frames import frame_count
from capl.core.phones import PHONES, to_ipa
from capl.models import hub
from capl.models.folder import DEFAULT_FOLDER, GRAPH, MANIFEST, RECOGNIZER, SCORER, EncoderSettings, ModelFolder
from capl.recognizer.batching import BatchedRecognizer
from capl.recognizer.builtin import NetworkRecognizer, load_network, real_frames
from capl.recognizer.devices import CPU
from capl.recognizer.export import write_network
from capl.recognizer.graph import EARLIER_GRAPH, GraphRecognizer
from capl.recognizer.network import Network, read_tensors
from capl.recognizer.weights import read_rounded

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def recordings(native):
    return [find_speech(samples).samples for samples in (native, load_audio(LEARNER), native[:20_000])]


@pytest.fixture(scope="module")
def recognizer():
    return NetworkRecognizer(ModelFolder.find(), CPU)


@torch.no_grad()
def test_the_network_with_wav2vec2s_weights_equals_transformers(recordings):
    stock = transformers.Wav2Vec2Model.from_pretrained(EncoderSettings.checkpoint, revision=EncoderSettings.revision)
    layers = stock.eval()(torch.from_numpy(recordings[0])[None], output_hidden_states=True).hidden_states
    network, inputs = load_network(ModelFolder.find(ROOT / "tests/stored/0.1.0/model"))
    real = real_frames([frame_count(len(samples)) for samples in recordings])
    features = network.encode(inputs(recordings, real), real)[0, real[0]]
    torch.testing.assert_close(features, torch.cat([layers[n][0] for n in (3, 6, 8)], dim=1), atol=1e-3, rtol=0)


def test_8_bits_stay_close_to_full_precision(pipeline, recognizer, recordings):
    fast, exact = (own(recordings[:1])[0] for own in (pipeline.recognizer, recognizer))
    assert (pipeline.recognizer.arithmetic, recognizer.arithmetic) == ("int8", "float32")
    assert torch.cosine_similarity(*(torch.tensor(own.embedding).float() for own in (fast, exact))).mean() > 0.98
    assert np.abs(np.exp(fast.log_probs) - np.exp(exact.log_probs)).sum(axis=1).mean() < 0.03


@pytest.fixture(scope="module")
def reshaped(tmp_path_factory):
    """A model folder whose network has a layer fewer in one head than the shipped one."""
    folder = tmp_path_factory.mktemp("model")
    weights = read_tensors(DEFAULT_FOLDER / RECOGNIZER)
    write_network(folder, Network({name: own for name, own in weights.items() if "spoken.blocks.3." not in name}))
    shutil.copy(DEFAULT_FOLDER / MANIFEST, folder)
    return ModelFolder.find(folder)


def test_the_graph_follows_the_network_that_was_stored(reshaped, recognizer, recordings):
    def distance(first, second):
        return np.abs(np.exp(first.log_probs) - np.exp(second.log_probs)).sum(axis=1).mean()

    graph, in_torch = GraphRecognizer(reshaped)(recordings), NetworkRecognizer(reshaped, CPU)(recordings)
    for fast, exact, shipped in zip(graph, in_torch, recognizer(recordings), strict=True):
        assert distance(fast, exact) < min(0.03, distance(fast, shipped) / 2)
    assert (reshaped.path / GRAPH).stat().st_size < (reshaped.path / RECOGNIZER).stat().st_size / 10


def test_weights_of_0_3_0_run_on_the_shipped_graph(recordings, tmp_path):
    """Random ones of that release's shapes, stored as it stored them."""
    rng, arrays = np.random.default_rng(0), {}
    for own in onnx.load(EARLIER_GRAPH, load_external_data=False).graph.initializer:
        if own.name.endswith(".integers"):
            arrays[own.name.replace("integers", "weight")] = rng.normal(0, own.dims[0] ** -0.5, own.dims[::-1])
        elif not own.name.endswith((".steps", ".balance")):
            arrays[own.name] = rng.normal(0, np.prod(own.dims[1:]) ** -0.5, own.dims)
    description = {"capl": json.dumps({"format": "capl-recognizer", "version": 1})}
    save_file({name: own.astype(np.float16) for name, own in arrays.items()}, tmp_path / RECOGNIZER, description)
    shutil.copy(DEFAULT_FOLDER / MANIFEST, tmp_path)
    folder = ModelFolder.find(tmp_path)
    [fast], [exact] = GraphRecognizer(folder)(recordings[2:]), NetworkRecognizer(folder, CPU)(recordings[2:])
    assert np.abs(fast.log_probs - exact.log_probs).mean() < 0.05 * exact.log_probs.std()


def test_no_two_products_can_overflow_16_bits():
    matrices = [own for own in read_rounded(DEFAULT_FOLDER / RECOGNIZER).values() if own.dtype == np.int8]
    assert matrices
    for integers in matrices:
        pairs = np.pad(integers, ((0, len(integers) % 2), (0, 0))).reshape(-1, 2, integers.shape[1]).astype(int)
        assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) < 2**15


def test_a_lost_or_damaged_graph_is_named(reshaped, tmp_path):
    reshaped.copy_recognizer(tmp_path)
    (tmp_path / GRAPH).write_bytes((tmp_path / GRAPH).read_bytes()[:5000])
    with pytest.raises(capl.CaplError, match="recognizer.onnx is damaged"):
        capl.load(model=tmp_path, device="cpu")
    (tmp_path / GRAPH).unlink()
    with pytest.raises(capl.CaplError, match="has lost its recognizer.onnx"):
        capl.load(model=tmp_path, device="cpu")


def test_a_damaged_download_says_what_to_delete(monkeypatch, tmp_path):
    (file := tmp_path / "snapshots/revision/model.safetensors").parent.mkdir(parents=True)
    file.write_bytes(b"cut")
    monkeypatch.setattr(hub, "fetch", lambda *names: file)
    with pytest.raises(capl.CaplError, match=f"is damaged; delete the folder {tmp_path}"):
        capl.load(model=ROOT / "tests/stored/0.1.0/model")


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("costs", lambda costs: costs | {"skip_word": 9}, "fitted for another recognizer"),
        ("scorer_inputs", lambda version: 1, "fitted for another recognizer"),
        ("labels", lambda labels: labels[::-1], "other phones"),
        ("version", lambda version: 99, "upgrade capl"),
    ],
)
def test_a_changed_manifest_spoils_nothing_silently(key, change, message, tmp_path):
    folder = shutil.copytree(DEFAULT_FOLDER, tmp_path / "model")
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {key: change(manifest[key])}))
    with pytest.raises(capl.CaplError, match=message):
        capl.load(model=folder)


def test_threads_and_other_recordings_change_nothing(pipeline, recordings):
    together = pipeline.recognizer(recordings)
    with ThreadPoolExecutor(len(recordings)) as threads:
        for batched, [alone] in zip(together, threads.map(pipeline.recognizer, zip(recordings)), strict=True):
            np.testing.assert_array_equal(batched.log_probs, alone.log_probs)


def test_padding_changes_nothing(recognizer, recordings):
    together, alone = BatchedRecognizer(recognizer, 600)(recordings), BatchedRecognizer(recognizer, 0)(recordings)
    for batched, single in zip(together, alone, strict=True):
        np.testing.assert_allclose(batched.log_probs, single.log_probs, atol=5e-3)


def test_a_batch_is_halved_when_memory_runs_out(recognizer, recordings):
    sizes = []

    def limited(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise MemoryError
        return recognizer(batch)

    emissions = BatchedRecognizer(limited, 600)([recordings[2]] * 8)
    assert sizes == [8, 4, 2, 2, 2, 2] and len(emissions) == 8


def test_windows_join_without_a_seam(pipeline, recordings):
    one = recordings[0][: len(recordings[0]) // 320 * 320]
    heard = pipeline.recognizer([np.tile(one, 14)])[0].log_probs.argmax(axis=1)
    period = len(one) // 320
    assert len(heard) == frame_count(14 * len(one))
    assert (heard[period:] == heard[:-period]).mean() > 0.95


def tiny_checkpoint(folder, symbols):
    vocabulary = {symbol: index for index, symbol in enumerate(["<pad>", "<unk>", "|", *symbols])}
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.Wav2Vec2Config(
        vocab_size=len(vocabulary), conv_dim=[8] * 7, num_conv_pos_embedding_groups=2, **sizes
    )
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    return folder


def test_a_checkpoint_gets_no_models_fitted_for_another(pipeline, native, tmp_path):
    other = capl.load(model=tiny_checkpoint(tmp_path, map(to_ipa, PHONES)))
    reading = other.prepare(native, NATIVE_TEXT)
    assert other.recognizer([reading.speech.samples])[0].log_probs.shape == (
        frame_count(len(reading.speech.samples)),
        41,
    )
    # Random weights hear nothing, so the later steps get real phones.
    result = other.finish(reading, pipeline.recognizer([reading.speech.samples])[0])
    assert (result.score, result.intelligibility, result.words[0].intelligibility) == (None, None, None)
    assert any("No scorer" in note for note in result.notes)
    shutil.copy(DEFAULT_FOLDER / SCORER, tmp_path)
    with pytest.raises(capl.CaplError, match="fitted for another recognizer"):
        capl.load(model=tmp_path)


def test_a_checkpoint_of_letters_is_refused(run, tmp_path):
    finished = run(
        "assess", NATIVE, "--text", "hello", "--model", tiny_checkpoint(tmp_path, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    )
    assert finished.code == 2 and "cannot be mapped" in finished.err


def test_an_absent_device_is_named(run):
    assert "'cuda:99' is not available" in run("assess", NATIVE, "--text", "hello", "--device", "cuda:99").err
