import gc
import io
import wave

import av
import numpy as np
import pytest
from conftest import NATIVE, NATIVE_TEXT, errors_of
from scipy.signal import resample_poly

from capl import CaplError
from capl.audio.augment import music
from capl.audio.decoding import audio_frame, decode, from_array, load_audio
from capl.core.frames import RATE

FORMATS = {
    "8-bit wav": ("wav", "pcm_u8", 22050, "mono"),
    "16-bit wav": ("wav", "pcm_s16le", 44100, "stereo"),
    "24-bit wav": ("wav", "pcm_s24le", 96000, "5.1"),
    "float wav": ("wav", "pcm_f32le", 16000, "mono"),
    "flac": ("flac", "flac", 48000, "stereo"),
    "mp3": ("mp3", "libmp3lame", 44100, "stereo"),
    "m4a": ("ipod", "aac", 44100, "mono"),
    "ogg": ("ogg", "libopus", 48000, "mono"),
    "webm": ("webm", "libopus", 48000, "mono"),
}
OTHER_FORMATS = {
    "w64": ("w64", "pcm_s16le", 16000, "mono"),
    "aiff": ("aiff", "pcm_s16be", 16000, "mono"),
    "caf": ("caf", "pcm_s16le", 16000, "mono"),
    "aac": ("adts", "aac", 44100, "mono"),
    "wma": ("asf", "wmav2", 44100, "mono"),
}
MP3 = ("mp3", "libmp3lame", 44100, "mono")


def saved(samples, container, codec, rate, layout, video=False, title=None, gap=0, **options):
    """`gap` is the seconds that the timestamps skip halfway."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container, options=options) as file:
        if title:
            file.metadata["title"] = title
        picture = file.add_stream("mpeg4", rate=1, width=32, height=32) if video else None
        stream = file.add_stream(codec, rate=rate, layout=layout)
        stream.codec_context.bit_rate = 96_000
        channels = np.tile(
            resample_poly(samples, rate, RATE) / np.abs(samples).max() * 0.9,
            (len(stream.codec_context.layout.channels), 1),
        )
        frame = av.AudioFrame.from_ndarray(channels.astype(np.float32), format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        if picture:
            file.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode(None)])
        packets = [*stream.encode(frame), *stream.encode(None)]
        for packet in packets[len(packets) // 2 :] if gap else ():
            packet.pts = packet.dts = packet.pts + round(gap * rate)
        file.mux(packets)
    return buffer.getvalue()


def wav(channels, rate=RATE):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((len(channels), 2, rate, 0, "NONE", ""))
        file.writeframes((np.transpose(channels) * 32767).astype("<i2").tobytes())
    return buffer.getvalue()


def decoded(data):
    return decode(io.BytesIO(data), "file")


def refusal(data):
    with pytest.raises(CaplError) as refused:
        decoded(data)
    return refused.value


def assert_whole(data, original):
    """Its length and loudness over time are the original's, but for a few frames of a codec."""
    samples = decoded(data)
    assert len(samples) == pytest.approx(len(original), abs=0.16 * RATE)
    energy, expected = (np.cumsum(sound**2.0) / np.sum(sound**2.0) for sound in (samples, original))
    shares = [0.1, 0.4, 0.9]
    assert np.searchsorted(energy, shares) == pytest.approx(np.searchsorted(expected, shares), abs=0.16 * RATE)


def sure_errors(result):
    """A flag near the threshold may tip either way with the codec or the processor."""
    return {(w.text, e.type, e.phone, e.heard) for w in result.words for e in w.errors if e.probability > 0.7}


def assert_same_result(result, clean, delay=0):
    assert sure_errors(result) <= set(errors_of(clean)) and sure_errors(clean) <= set(errors_of(result))
    assert result.score == pytest.approx(clean.score, abs=2)
    assert [word.start - delay for word in result.words] == pytest.approx(
        [word.start for word in clean.words], abs=0.07
    )


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.slow
def test_every_format_gives_the_clean_result(kind, native, native_result, pipeline, tmp_path):
    path = tmp_path / "録音 1.wav"
    path.write_bytes(saved(native, *FORMATS[kind]))
    assert_same_result(pipeline(path, NATIVE_TEXT), native_result)


def test_a_video_and_a_browsers_stream(native):
    for data in (saved(native, "mp4", "aac", 48000, "stereo", video=True), saved(native, *FORMATS["webm"], live="1")):
        assert len(decode(io.BytesIO(data), "file")) == pytest.approx(len(native), abs=0.06 * RATE)


@pytest.mark.parametrize("kind", FORMATS | OTHER_FORMATS)
def test_a_truncated_file_is_refused(kind, native):
    data = saved(native, *(FORMATS | OTHER_FORMATS)[kind])
    assert_whole(data, native)
    assert refusal(data[: len(data) * 3 // 4]).code == "audio_truncated"


def test_half_of_an_rf64_is_refused(native):
    data = saved(native, *FORMATS["16-bit wav"], rf64="always")
    assert_whole(data, native)
    assert refusal(data[: len(data) // 2]).code == "audio_truncated"


def test_half_of_an_mp3_with_a_large_tag_is_refused(native):
    long = np.tile(native, 4)
    data = saved(long, *MP3, title="x" * 70_000)
    assert_whole(data, long)
    assert refusal(data[: len(data) // 2]).code == "audio_truncated"


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_wav_has_no_length_and_is_whole(size, native):
    data = bytearray(wav([native]))
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    assert len(decoded(data)) == len(native)


def test_tags_are_only_tags(native):
    assert_whole(saved(native, *FORMATS["16-bit wav"], title="Metadata 1"), native)
    assert_whole(saved(native, *MP3, title="Information gap task", write_xing="0"), native)
    assert_whole(saved(native, *FORMATS["16-bit wav"], title="abcd").replace(b"abcd", "録音".encode("cp932")), native)


@pytest.mark.parametrize("kind", ["mp3", "ogg", "flac", "webm"])
@pytest.mark.parametrize(
    "tail", [bytes(5000), b"LYRICSBEGINLYR00005hello000024LYRICS200TAG" + bytes(125)], ids=["zeros", "lyrics"]
)
def test_what_follows_the_sound_is_ignored(kind, tail, native):
    assert_whole(saved(native, *FORMATS[kind]) + tail, native)


def test_a_damaged_frame_is_skipped(native):
    data = bytearray(saved(native, *MP3))
    # The damage takes a header, and ends where a frame does. Else FFmpeg may find false headers in the rest of that
    # frame, and how long it follows them depends on the encoder's version.
    with av.open(io.BytesIO(data)) as file:
        end = next(packet.pos for packet in file.demux() if packet.pos > len(data) - 5600)
    data[end - 400 : end] = bytes(range(200)) * 2
    assert_whole(data, native)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MP3, MP3),
        (MP3, ("mp3", "libmp3lame", 32000, "stereo")),
        (OTHER_FORMATS["aac"], ("adts", "aac", 44100, "stereo")),
    ],
)
def test_joined_files_play_through(first, second, native):
    assert_whole(saved(native, *first) + saved(native, *second), np.tile(native, 2))


@pytest.mark.parametrize("kind", ["webm", "m4a", "ogg"])
def test_a_dropout_in_the_timestamps_is_no_cut(kind, native):
    assert_whole(saved(native, *FORMATS[kind], gap=0.4), native)


@pytest.mark.parametrize("other", ["silence", "hiss", "music"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_track_that_has_speech_is_taken(other, order, native):
    rng = np.random.default_rng(0)
    sounds = {"silence": 0 * native, "hiss": rng.normal(0, 0.1, len(native)), "music": music(len(native), rng) / 20}
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as container:
        streams = [container.add_stream("aac", rate=RATE, layout="mono") for _ in range(2)]
        for stream, samples in zip(streams, (sounds[other], native)[::order], strict=True):
            container.mux([*stream.encode(audio_frame(samples, RATE)), *stream.encode(None)])
    assert np.corrcoef(decoded(buffer.getvalue())[: len(native)], native)[0, 1] > 0.9


def test_an_inverted_channel_does_not_cancel_the_other(native):
    np.testing.assert_array_equal(decoded(wav([native, -native])), decoded(wav([native])))
    np.testing.assert_array_equal(from_array(np.stack([native, -native]), RATE), native)


def test_clipping_is_found_at_the_files_own_rate(native):
    clipped = np.clip(resample_poly(native, 3, 1) * 63, -1, 1)
    assert refusal(wav([clipped], 48_000)).code == "audio_clipped"
    assert refusal(wav([np.pad(clipped, 30 * 48_000)], 48_000)).code == "audio_clipped"
    assert refusal(saved(np.clip(native * 300, -1, 1), "wav", "pcm_s16le", RATE, "stereo")).code == "audio_clipped"
    assert len(decoded(wav([np.clip(native * 4, -1, 1)]))) == len(native)


def test_a_muted_microphones_dither_is_not_clipping():
    assert len(decoded(wav([np.random.default_rng(0).integers(-1, 2, 48_000) / 32_000], 48_000))) == RATE


@pytest.mark.slow
def test_level_and_silence_change_nothing(native, native_result, pipeline):
    assert_same_result(pipeline(np.pad(native * 0.001, 7 * RATE + 123), NATIVE_TEXT), native_result, 7 + 123 / RATE)


@pytest.mark.slow
def test_an_array_at_another_rate(native, native_result, pipeline):
    stereo = np.tile(resample_poly(native, 3, 1) * 20_000, (2, 1)).T.astype(np.int16)
    assert_same_result(pipeline(stereo, NATIVE_TEXT, sample_rate=48_000), native_result)


def test_a_segment_matches_the_whole_file(native, tmp_path):
    (tmp_path / "long.flac").write_bytes(saved(np.tile(native, 3), "flac", "flac", RATE, "mono"))
    whole = load_audio(tmp_path / "long.flac")
    np.testing.assert_array_equal(load_audio(tmp_path / "long.flac", 5.5, 7), whole[88_000:112_000])


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile '{}'\n", "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{}\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_is_refused(playlist, monkeypatch):
    monkeypatch.chdir(NATIVE.parent)
    with pytest.raises(CaplError, match="not an audio"):
        decode(io.BytesIO(playlist.format(NATIVE.name).encode()), "file")


def test_too_long_is_refused(tmp_path):
    with wave.open(str(tmp_path / "long.wav"), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000 * 7300))
    with pytest.raises(CaplError, match="limit of 120 minutes"):
        load_audio(tmp_path / "long.wav")


def test_too_long_is_refused_where_no_length_is_stated(native):
    with pytest.raises(CaplError) as refused:
        decode(io.BytesIO(saved(native, *FORMATS["webm"], live="1")), "file", max_seconds=2)
    assert refused.value.code == "audio_too_long"


@pytest.mark.slow
def test_poor_audio_says_why(native, pipeline):
    noise = np.random.default_rng(0).normal(size=len(native)) * native.std()
    with pytest.raises(CaplError, match="nois"):
        pipeline(native + 1.5 * noise, NATIVE_TEXT)
    with pytest.raises(CaplError, match="no speech"):
        pipeline(noise, NATIVE_TEXT)
    with pytest.raises(CaplError, match="clipped"):
        pipeline(np.clip(native * 1000, -1, 1), NATIVE_TEXT)


def test_decoding_leaves_no_resampler_in_memory():
    def resamplers():
        return sum(type(thing) is av.filter.Graph for thing in gc.get_objects())

    gc.collect()
    before = resamplers()
    gc.disable()  # as good as the command line's high threshold
    try:
        load_audio(NATIVE)
        assert resamplers() == before
    finally:
        gc.enable()
