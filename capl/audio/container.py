"""Opens a file with FFmpeg, reads its sound track as a player would, and tells a cut file from a whole one."""

import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from capl.core.frames import Seconds

# Self-contained formats only: a playlist could make the decoder open other files or addresses.
_FORMATS = "wav,w64,flac,mp3,aac,mov,ogg,matroska,aiff,caf,amr,asf,avi,au,nistsphere,mpeg,mpegts,flv,wv,ac3"
# Tags in another encoding than UTF-8 would raise an error before PyAV 19, which dropped this option.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}

_SLACK: Seconds = 0.15  # for an encoder's delay and its last frame
_VAST_BYTES = 2**40
_LONGEST_CLAIM: Seconds = 48 * 3600
_OGG_HEADER_BYTES = 27  # the last of them counts the bytes that follow, whose sum is the page's length
# M4A and its kin, but not the pictures that share their start; WAV; WebM; Ogg; FLAC; MP3; CAF; AIFF.
_SIGNATURES = re.compile(
    rb"....ftyp(?!hei|mif1|avif)|R(IFF|F64)....WAVE|\x1a\x45\xdf\xa3|OggS|fLaC|ID3|caff|FORM....AIF", re.DOTALL
)


def starts_as_recording(file: BinaryIO) -> bool:
    """If such a file does not open, it was cut off. An M4A keeps its index at its end, so none of it can be read."""
    file.seek(0)
    return bool(_SIGNATURES.match(file.read(12)))


def open_container(file: Any, format_name: str | None = None, **options: str) -> InputContainer:
    file.seek(0)
    return av.open(file, "r", format_name, options={"format_whitelist": _FORMATS, **options}, **_TAG_OPTIONS)


class _SeemingVast:
    """A file that answers the question of its size with a vast one."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.read, self.tell = file, file.read, file.tell

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return _VAST_BYTES + offset if whence == io.SEEK_END else self._file.seek(offset, whence)


class SoundTrack:
    """One of a container's sound tracks. Once `frames` has run to its end, `is_cut` judges the file."""

    def __init__(self, container: InputContainer, file: BinaryIO, number: int = 0) -> None:
        self._container, self._file, self._format = container, file, container.format.name.split(",")[0]
        self._number, self.stream = number, container.streams.audio[number]
        self.origin = float((self.stream.start_time or 0) * (self.stream.time_base or 0))
        self._first_byte = self._last_byte = -1  # where its first and last packets start
        self._ends = [0] * len(container.streams)  # of each track's packets, in its own time base
        self._ends_in_broken_packet = self._ends_in_short_packet = False

    def frames(self, start: Seconds = 0) -> Iterator[av.AudioFrame]:
        """From `start` or a little before it. What cannot be decoded, such as a damaged frame or a tag, is skipped."""
        if start:
            self._container.seek(int((self.origin + start) * av.time_base))
        ends, sound, decode = self._ends, self.stream.index, self.stream.codec_context.decode
        for packet in self._container.demux():  # fifty times for each second of sound, so little is done here
            track, start_time, size = packet.stream_index, packet.pts, packet.size
            if size:
                self._ends_in_short_packet = packet.is_corrupt
            if start_time is not None and track < len(ends):
                ends[track] = max(ends[track], start_time + (packet.duration or 0))
            if track != sound:
                continue
            if (position := packet.pos) is not None:
                self._last_byte = position
                if self._first_byte < 0:
                    self._first_byte = position
            try:
                frames = decode(packet)
            except av.FFmpegError:
                self._ends_in_broken_packet = True
                continue
            if frames and size:
                self._ends_in_broken_packet = False
            yield from frames

    def is_cut(self, decoded_until: Seconds) -> bool:
        # Timestamps show how far the file goes, even where a dropout left no samples.
        ends = [
            float(end * (track.time_base or 0)) for end, track in zip(self._ends, self._container.streams, strict=False)
        ]
        reached = max(decoded_until, ends[self.stream.index] - self.origin)
        if self._format == "ogg":
            return self._ends_inside_ogg_page()
        if self._format == "mp3":
            return self._lacks_mp3_bytes(reached)
        of_track, of_file = self.stated_lengths()
        if of_track:
            return reached < of_track - _SLACK
        if of_file:
            # This may be a clock's reading, written in afterwards, or the length of a picture that is held.
            return max(reached, *ends) < of_file - min(max(_SLACK, of_file / 20), 1)
        # Plain samples of no stated size are read until the file ends, so their last packet is always short.
        has_size = self._format == "w64" or self.stream.frames > 0
        return self._ends_in_broken_packet or (has_size and self._ends_in_short_packet)

    def stated_lengths(self) -> tuple[Seconds, Seconds]:
        """The track's and the whole file's, as the header states them, or 0.

        FFmpeg guesses a missing length from the file's size, and trims a stated one to that size. In a file that
        seems vast, a guess becomes absurd and a statement stays as it was made.
        """
        if self._format in ("mp3", "ogg"):
            return 0, 0
        try:
            with open_container(_SeemingVast(self._file), self._format, max_probe_packets="1") as container:
                stream = container.streams.audio[self._number]
                of_track = float((stream.duration or 0) * (stream.time_base or 0))
                of_file = (container.duration or 0) / av.time_base
                stated_bytes = of_track * (stream.codec_context.bit_rate or 0) / 8
        except (av.FFmpegError, OSError, ValueError, IndexError):
            return 0, 0
        # A recorder that cannot go back to its header leaves about the largest size there.
        is_placeholder = any(abs(stated_bytes / largest - 1) < 0.01 for largest in (2**31, 2**32))
        return (0, 0) if is_placeholder or max(of_track, of_file) > _LONGEST_CLAIM else (of_track, of_file)

    def _lacks_mp3_bytes(self, reached: Seconds) -> bool:
        """A length that FFmpeg guessed needs just the bytes that are there, and so does a file with damaged frames."""
        seconds = float((self.stream.duration or 0) * (self.stream.time_base or 0))
        bytes_present = self._file.seek(0, io.SEEK_END) - self._first_byte
        bit_rate = self.stream.codec_context.bit_rate
        seconds_present = 8 * bytes_present / bit_rate if bit_rate else 0
        return max(seconds_present, reached) < seconds - _SLACK

    def _ends_inside_ogg_page(self) -> bool:
        """Ogg states no length, and FFmpeg drops a cut page without a word. So go on from the last page it read."""
        size = self._file.seek(0, io.SEEK_END)
        position = self._file.seek(max(self._last_byte, 0))
        while position < size:
            header = self._file.read(_OGG_HEADER_BYTES)
            if not b"OggS".startswith(header[:4]):
                return False  # padding or a tag
            position += _OGG_HEADER_BYTES + header[-1] + sum(self._file.read(header[-1]))
            self._file.seek(position)
        return position > size
