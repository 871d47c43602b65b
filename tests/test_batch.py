import csv
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, ROOT, errors_of, write_table

from capl import read_results
from capl.audio.decoding import encode, load_audio
from capl.batch import engine
from capl.batch.folder import claimed
from capl.core.frames import RATE
from capl.core.options import Options
from capl.core.stored import Batch, parse_result
from capl.core.workers import Workers
from capl.corpus.readers import read_corpus
from capl.recognizer.batching import BatchedRecognizer

pytestmark = pytest.mark.slow


def make_corpus(folder, count=2, extra=()):
    shutil.copy(NATIVE, folder / "n.opus")
    shutil.copy(LEARNER, folder / "l.opus")
    kinds = [("n.opus", NATIVE_TEXT, "native"), ("l.opus", LEARNER_TEXT, "learner")]
    rows = [(f"{index:03}", *kinds[index % 2]) for index in range(count)]
    return write_table(folder / "corpus.csv", [("id", "audio", "text", "speaker"), *rows, *extra])


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def start(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "capl", "batch", *arguments], stderr=subprocess.PIPE, text=True, **options
    )


def wait_for_results(folder, count, process):
    path = folder / "results.jsonl"
    while not path.exists() or path.read_bytes().count(b"\n") < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def plugin(folder, statement):
    """One that runs a statement for each recording."""
    (folder / "moody.py").write_text(
        "import sys, time\nfrom pathlib import Path\nimport capl\n"
        f"def extract(utterance):\n    {statement}\n    return [{{}} for _ in utterance.words]\n"
        "@capl.hookimpl\ndef register_feature_extractors(register):\n"
        "    register(capl.FeatureExtractor('moody', extract))\n"
    )
    return folder / "moody.py"


def assert_each_once(folder, count):
    assert sorted(result.id for result in read_results(folder)) == [f"{index:03}" for index in range(count)]


def assert_like_assess(results, expected):
    for result in results:
        single = expected[result.speaker]
        assert errors_of(result) == errors_of(single)
        assert result.options["arithmetic"] and result.models == single.models
        assert [w.score for w in result.words] == pytest.approx([w.score for w in single.words], abs=0.11)


def test_results_failures_and_speakers(run, tmp_path, native_result, learner_result):
    extra = [("004", "n.opus", NATIVE_TEXT, "learner"), ("gone", "gone.wav", "hello", "x"), ("mute", "n.opus", "", "x")]
    corpus = make_corpus(tmp_path, 4, extra)
    assert run("batch", corpus, "-o", tmp_path / "out", "--format", "textgrid").code == 1
    assert_each_once(tmp_path / "out", 5)
    failures = Batch.open(tmp_path / "out").failures()
    assert {failure.id: failure.code for failure in failures} == {"gone": "file_missing", "mute": "text_empty"}
    learner, native = lines(tmp_path / "out/speakers.jsonl")
    both_texts = sum(result.error_rates["other"].sites for result in (native_result, learner_result))
    assert learner["error_rates"]["other"]["sites"] == both_texts  # of two takes of one text, only one counts
    assert learner["score"] < native["score"]
    table = list(csv.DictReader((tmp_path / "out/speakers.csv").read_text("utf-8-sig").splitlines()))
    for name in ("completeness", "fluency", "prosody"):
        assert table[0][name] == ("" if learner[name] is None else str(learner[name]))
    assert len(list((tmp_path / "out/textgrids").iterdir())) == 5


def test_only_what_changed_is_redone_and_nothing_is_lost(run, tmp_path):
    corpus, out = make_corpus(tmp_path), tmp_path / "out"
    shutil.copy(ROOT / "examples/french.toml", tmp_path / "fr.toml")
    command = ("batch", corpus, "-o", out, "--l1", "fr", "--plugin", tmp_path / "fr.toml")
    assert "2 assessed" in run(*command).err
    assert "0 assessed, 2 already done" in run(*command).err
    corpus.write_text(corpus.read_text().replace("light", "right"))
    assert "1 assessed, 1 already done" in run(*command).err
    (tmp_path / "fr.toml").write_text((tmp_path / "fr.toml").read_text().replace("HH -> 0", "HH -> K"))
    assert "2 assessed" in run(*command).err
    shutil.copy(NATIVE, tmp_path / "l.opus")
    assert "1 already done, 1 failed" in run(*command).err
    assert (len(lines(out / "results.jsonl")), len(lines(out / "replaced.jsonl"))) == (1, 4)


def test_workers_resume_after_a_kill(run, tmp_path, native_result, learner_result):
    corpus, out = make_corpus(tmp_path, 24), tmp_path / "out"
    process = start(corpus, "-o", out, "--workers", "2")
    wait_for_results(out, 3, process)
    process.kill()
    process.communicate(timeout=60)  # returns only when the workers, which share the pipe, have ended too
    assert "unfinished" in run("report", out, "-o", tmp_path / "report").err
    assert run("batch", corpus, "-o", out, "--workers", "1").code == 0
    assert_each_once(out, 24)
    assert_like_assess(read_results(out), {"native": native_result, "learner": learner_result})


def test_resume_after_a_full_disk(run, tmp_path, native_result):
    corpus, out = make_corpus(tmp_path, 6), tmp_path / "out"
    process = start(corpus, "-o", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000)))
    assert "Traceback" not in process.communicate()[1] and process.returncode == 2
    assert any(path.stat().st_size == 15_000 for path in out.glob("*.jsonl"))
    assert run("batch", corpus, "-o", out).code == 0
    assert_each_once(out, 6)


def test_two_runs_cannot_share_a_folder(run, tmp_path):
    with claimed(tmp_path / "out"):
        assert "another capl batch" in run("batch", make_corpus(tmp_path), "-o", tmp_path / "out").err


def test_a_bad_corpus_is_reported_before_the_model_loads(run, tmp_path):
    corpus = make_corpus(tmp_path, extra=[("000", "n.opus", "again", "")])
    assert "duplicate id '000'" in run("batch", corpus, "-o", tmp_path / "out", "--model", tmp_path / "absent").err


@pytest.mark.parametrize("workers", [0, 1])
def test_the_gpus_path_on_the_cpu(workers, tmp_path, pipeline, native_result, learner_result):
    """Of one chunk, only the missing file and the recording that the recognizer fails on are lost."""
    (tmp_path / "odd.wav").write_bytes(encode(load_audio(NATIVE)[:RATE], "wav", "pcm_s16le"))
    corpus = make_corpus(tmp_path, 2, [("gone", "gone.wav", "hello", ""), ("odd", "odd.wav", "I can't", "")])

    def fussy(recordings):
        if min(map(len, recordings)) < 1.6 * RATE:
            raise RuntimeError("CUDA error: odd. A page of advice")
        return pipeline.recognizer(recordings)

    jobs = [engine.Job(recording, "") for recording in read_corpus(corpus)]
    with closing(Workers(workers)) as pool:
        gone, *done, odd = engine.run_batched(engine.Settings(Options(), ""), jobs, pool, BatchedRecognizer(fussy, 600))
    assert (gone.code, odd.id) == ("file_missing", "odd")
    assert odd.reason == "the recognizer failed on cpu (CUDA error: odd)"
    assert [outcome.id for outcome in done] == ["000", "001"]
    assert_like_assess([parse_result(o.line) for o in done], {"native": native_result, "learner": learner_result})


def test_a_cluster_with_little_memory_survives_a_killed_worker_and_names_a_lost_scheduler(tmp_path):
    from distributed import Client, LocalCluster

    corpus, out = make_corpus(tmp_path, 12), tmp_path / "out"
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings, memory_limit="400MB") as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        process = start(corpus.name, "-o", out, "--scheduler", cluster.scheduler_address, cwd=tmp_path)
        wait_for_results(out, 3, process)
        os.kill(victim, signal.SIGKILL)
        assert process.wait(timeout=300) == 0
        assert_each_once(out, 12)

        hanging = plugin(tmp_path, f"Path({str(tmp_path / 'hung')!r}).touch(); time.sleep(5)")
        process = start(corpus, "-o", tmp_path / "lost", "--scheduler", cluster.scheduler_address, "--plugin", hanging)
        wait_for(tmp_path / "hung", process)
    [line] = process.communicate(timeout=120)[1].splitlines()
    assert "lost the Dask scheduler" in line and process.returncode == 2


@pytest.mark.parametrize("workers", ["1", "2"])
def test_one_ctrl_c_stops_a_hanging_plugin(workers, tmp_path):
    hanging = plugin(tmp_path, f"Path({str(tmp_path / 'hung')!r}).touch(); time.sleep(3600)")
    arguments = (make_corpus(tmp_path), "-o", tmp_path / "out", "--plugin", hanging, "--workers", workers)
    process = start(*arguments, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(tmp_path / "hung", process)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=60)[1] == "stopped; run the same command to go on\n"
    assert process.returncode == 130


def test_a_plugin_that_exits_is_named(run, tmp_path):
    corpus, out = make_corpus(tmp_path), tmp_path / "out"
    assert run("batch", corpus, "-o", out, "--plugin", plugin(tmp_path, "sys.exit(0)")).code == 1
    assert [(failure.code, "moody" in failure.reason) for failure in Batch.open(out).failures()] == [
        ("plugin", True)
    ] * 2
    (tmp_path / "moody.py").write_text("import sys\nsys.exit(0)\n")
    finished = run("batch", corpus, "-o", out, "--plugin", tmp_path / "moody.py")
    assert finished.code == 2 and "moody.py" in finished.err


def test_a_clusters_workers_get_paths_that_hold_in_any_folder(tmp_path, monkeypatch):
    from capl.batch.cluster import _with_absolute_paths

    monkeypatch.chdir(tmp_path)
    (tmp_path / "whisper").mkdir()
    given = Options(model="on/a-hub", transcriber="whisper", lexicon=Path("own.txt"))
    sent = _with_absolute_paths(engine.Settings(given, "")).options
    assert sent == Options(model="on/a-hub", transcriber=str(tmp_path / "whisper"), lexicon=tmp_path / "own.txt")
