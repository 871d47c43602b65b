"""A refusal in a page's language: what went wrong and what to do, for a learner or a teacher with no command line."""

from collections.abc import Iterable, Mapping

from capl.core.stored import StoredFailure
from capl.report.wording import Wording

# Each code's sentences, the most exact first. The first whose details are all known is used.
SENTENCES: dict[str, tuple[str, ...]] = {
    "bad_input": ("This input cannot be used.",),
    "setup": ("capl is not fully set up on this computer. Tell the person who runs it.",),
    "plugin": ("A plugin failed. Tell the person who runs capl.",),
    "unexpected": ("Something went wrong inside capl. Try again, and if it fails again, tell the person who runs it.",),
    "file_missing": ("The audio file was not found, or cannot be opened. Check its name and where it is.",),
    "text_missing": ("This recording has no text. Give the text that was read.",),
    "audio_empty": ("The recording is empty. Record again.",),
    "audio_undecodable": (
        "“{file}” was handed in, which is not a recording. Hand in the audio file itself, such as M4A, MP3 or WAV.",
        "This file is not a recording that can be played. Use a file such as WAV, MP3 or M4A.",
    ),
    "audio_truncated": ("The file is damaged or was cut off. Save or send it again.",),
    "audio_too_long": (
        "The recording is longer than the limit of {minutes} minutes. Record the text in shorter parts.",
        "The recording is too long. Record the text in shorter parts.",
    ),
    "audio_too_short": ("The recording is too short. Record again, and stop only after the last word.",),
    "audio_low_rate": ("The sound quality is too low to tell sounds apart. Record again at a higher quality.",),
    "audio_silent": ("The recording is silent. Check the microphone and record again.",),
    "audio_clipped": ("The recording is too loud and distorted. Move back a little and record again.",),
    "audio_noisy": ("There is too much noise. Find a quieter place, or move closer to the microphone.",),
    "audio_echo": ("There is too much echo. Move closer to the microphone, or record in a smaller room.",),
    "audio_speed": ("The recording plays too fast or too slowly. Export it again, or record again.",),
    "audio_gated": (
        "Noise suppression has cut pieces out of the speech. Turn it off in the recording app, or move closer.",
    ),
    "second_voice": ("Someone else is speaking at the same time. Record again, away from other voices and the TV.",),
    "two_voices": ("Two people read the text, and either may be the learner. Hand in the learner's reading alone.",),
    "no_speech": ("No speech was heard. Check the microphone and record again.",),
    "other_language": ("This does not sound like English. Record again, and speak English.",),
    "text_empty": ("The text has no words. Enter an English text.",),
    "text_too_long": (
        "“{word}…” is too long to be a word. Check the spaces in the text.",
        "The text is too long. Use a shorter part of it.",
    ),
    "text_foreign_word": (
        "“{word}” is not written in English letters. Spell it in English letters, or take it out.",
        "A word is not written in English letters. Spell it in English letters, or take it out.",
    ),
    "text_longer_than_audio": ("The text is far longer than the recording. Give only the part that was read.",),
    "other_text": ("The recording does not sound like this text. Check that the two belong together.",),
    "stopped_early": ("The reading stops after the first few words. Read the text to its end.",),
    "unknown_l1": ("This first language is not available. Choose one from the list.",),
    "unknown_accent": ("This accent is not available. Choose one from the list.",),
    "unknown_role": (
        "The text has no lines for “{role}”. Begin each line with its speaker's label, such as “A:”, and name one.",
        "The text has no lines for this role. Begin each line with its speaker's label, such as “A:”, and name one.",
    ),
    "upload_too_large": ("The file is too large. Use a shorter recording, or a format such as MP3 or M4A.",),
    "forbidden": ("The server does not accept requests from this address. Tell the person who runs it.",),
    "busy": ("The server is busy. Try again in a moment.",),
}
_VAGUE = ("bad_input", "setup", "plugin", "unexpected")  # only the English message says what happened


def refusal_text(say: Wording, code: str | None, details: Mapping[str, object] | None, message: str) -> str:
    """`code`, `details` and `message` are a CaplError's. A failure that was stored without a code keeps its message."""
    if code not in SENTENCES:
        return message
    values = {name: f"{value:g}" if isinstance(value, float) else value for name, value in (details or {}).items()}
    sentence = next(own for own in SENTENCES[code] if "{" not in own or any(f"{{{name}}}" in own for name in values))
    text = say(sentence, **values)
    return f"{text} ({message})" if code in _VAGUE and message else text


def failure_reasons(failures: Iterable[StoredFailure], say: Wording) -> list[str]:
    """Each different reason once."""
    return list(dict.fromkeys(refusal_text(say, own.code, own.details, own.reason) for own in failures))
