"""The registry of what one pipeline's plugins provide. docs/plugins.md describes each hook."""

import importlib.util
import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from itertools import product
from pathlib import Path
from types import ModuleType

import pluggy

from capl.core.azure import azure_text
from capl.core.errors import CaplError, PluginError, did_you_mean
from capl.core.files import digest, file_digest
from capl.core.options import DEFAULT_ACCENT, accent_code
from capl.packs.extensions import Analyser, CorpusLayout, FeatureExtractor, OutputFormat
from capl.packs.pack import NO_L1, ErrorType, Pack, load_pack, neutral_pack
from capl.packs.sites import check_native_rules
from capl.text.accents import Accent, built_in_accents, load_accent
from capl.text.user_files import read_toml

hookimpl = pluggy.HookimplMarker("capl")
Hooks = dict[str, Callable]  # what one plugin implements, by name

BUILT_IN_FORMATS = ("text", "json", "html", "textgrid")

_BUILT_IN = "built in"
_NAME = re.compile(r"[a-z][a-z0-9_-]*")  # fit for an option's value, a column and a folder
_OTHER_THAN = {"non", "not", "no", "other", "except", "sign", "以外"}
_SUFFIX = re.compile(r"(\.\w+)+")


class Plugins:
    """The installed plugins, then `files`. A file's pack or accent replaces an installed one of the same code.

    An installed package that has no hook provides its pack.toml.
    """

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.packs: dict[str, Pack] = {}
        self.accents: dict[str, Accent] = dict(built_in_accents())
        self.extractors: dict[str, FeatureExtractor] = {}
        self.analysers: dict[str, Analyser] = {}
        self.layouts: dict[str, CorpusLayout] = {}
        self.formats: dict[str, OutputFormat] = {}
        self.origins: dict[str, str] = {}  # a kind and a name, such as "pack ja" or "error ja.r-l" -> its plugin
        self._sources: dict[str, list[Path]] = {}
        self.origins |= {f"accent {code}": _BUILT_IN for code in self.accents}
        self._add_pack(neutral_pack(), _BUILT_IN)
        self._add_format(OutputFormat("azure", ".json", azure_text), _BUILT_IN)
        adders: dict[str, Callable] = {
            "register_accents": self._add_accent,
            "register_packs": self._add_pack,
            "register_error_types": self._add_error,  # to a pack, which is created if no plugin provides it
            "register_feature_extractors": self._add_extractor,
            "register_analyses": partial(self._add_named, "analysis", self.analysers),
            "register_corpus_layouts": partial(self._add_named, "layout", self.layouts),
            "register_output_formats": self._add_format,
        }
        plugins = dict(self._load(files))
        for origin, hooks in plugins.items():
            if not hooks:
                raise PluginError(f"plugin {origin} has no function marked with @capl.hookimpl")
            for name in hooks.keys() - adders.keys():
                raise PluginError(f"plugin {origin} has the unknown hook {name!r}; {did_you_mean(name, adders)}")
        for (name, add), (origin, hooks) in product(adders.items(), plugins.items()):
            if name in hooks:
                with _guarded(origin):
                    hooks[name](partial(add, origin=origin))
        self.packs[NO_L1] = self.packs.pop(NO_L1)  # last in every list

    def pack(self, l1: str, accent: str = DEFAULT_ACCENT) -> Pack:
        """The pack for a code or a language's name, or for several joined by commas, with their errors together."""
        codes = self.l1_code(l1).split(",")
        packs = [self.packs[code].for_accent(self.accent(accent)) for code in codes]
        if len(packs) == 1:
            return packs[0]
        errors = tuple(error for pack in packs for error in pack.errors)
        names = next((pack.names for pack in packs if pack.names), None)
        return Pack(",".join(codes), ", ".join(pack.name for pack in packs), errors, names=names)

    def l1_code(self, l1: str) -> str:
        """As results have it, such as "ko" for "Korean". A language with no pack is refused, since it may be a slip."""
        return ",".join(dict.fromkeys(self._code(name.strip()) for name in l1.split(",")))

    def _code(self, name: str) -> str:
        if name in self.packs:
            return name
        is_code = len(name) == 2 and name.isascii()
        if not is_code and (code := self.pack_for(name)) != NO_L1:
            return code
        known = [*self.packs, *(pack.name.lower() for pack in self.packs.values())]
        advice = f"{did_you_mean(name.lower(), known)} (packs: {', '.join(self.packs)})"
        raise CaplError(f"unknown L1 {name!r}; {advice}. Use 'none' for a language with no pack", "unknown_l1")

    def pack_for(self, language: str) -> str:
        """The code of the pack for a language as a class list names it: by code, name or alias. Otherwise NO_L1.

        A region does not matter, as in "es-MX" and "Spanish (Mexico)". Of two languages, the first counts.
        "Non-Spanish" names none.
        """
        codes = {_plain(name): code for code, pack in self.packs.items() for name in (*pack.aliases, pack.name)}
        codes |= {_plain(code): code for code in self.packs}
        whole = _plain(language)
        words = re.findall(r"[^\s,;/()&+_‐–-]+", whole)
        # "Chinese (Cantonese)" is not Mandarin, so only a word that can be a region is dropped after an alias.
        is_region = len(words) > 1 and all(len(word) == 2 or word in ("hans", "hant", "419") for word in words[1:])
        first = re.split(r"[,;/(&+]| and ", whole)[0].replace("-", " ").split()
        names = {_plain(pack.name) for pack in self.packs.values()}
        named = [word for word in (words if " ".join(first) in codes else first) if word in names]
        candidates = [whole] if _OTHER_THAN.intersection(words) else [whole, *(words[:1] if is_region else named)]
        return next((codes[name] for name in candidates if name in codes), NO_L1)

    def accent(self, name: str) -> Accent:
        if (code := accent_code(name)) not in self.accents:
            known = ", ".join(f"{own.code} ({own.name})" for own in self.accents.values())
            raise CaplError(f"unknown accent {code!r}; choose one of {known}", "unknown_accent")
        return self.accents[code]

    def extractors_named(self, names: Sequence[str]) -> list[FeatureExtractor]:
        for name in names:
            if name not in self.extractors:
                raise CaplError(
                    f"no extractor {name!r} is loaded (see --plugin); {did_you_mean(name, self.extractors)}"
                )
        return [self.extractors[name] for name in names]

    def format(self, name: str, built_in: Collection[str]) -> OutputFormat:
        """`built_in` are the command's own formats, for the message."""
        if name not in self.formats:
            raise CaplError(f"unknown format {name!r}; choose one of {', '.join([*built_in, *self.formats])}")
        return self.formats[name]

    def fingerprint(self) -> str:
        """Changes whenever a plugin's code or rules do."""
        return digest(sorted(file_digest(path) for paths in self._sources.values() for path in paths))

    def _load(self, files: Iterable[str | Path]) -> Iterator[tuple[str, Hooks]]:
        for entry in sorted(entry_points(group="capl"), key=lambda entry: entry.value):
            with _guarded(entry.value):
                plugin = entry.load()
                self._sources[entry.value] = own = _package_files(plugin)
                packs = [file for file in own if file.name == "pack.toml"]
                yield entry.value, _marked(plugin) or (_providing(load_pack(packs[0])) if packs else {})
        for path in dict.fromkeys(map(Path, files)):
            with _guarded(str(path)):
                self._sources[str(path)] = [path]
                yield str(path), _file_hooks(path)

    def _add_accent(self, accent: Accent, origin: str) -> None:
        check_native_rules(accent)
        self.accents[accent.code] = accent
        self.origins[f"accent {accent.code}"] = origin
        self._sources[origin] += accent.files

    def _add_pack(self, pack: Pack, origin: str) -> None:
        earlier = self.origins.get(f"pack {pack.l1}")
        if earlier and Path(earlier).is_file():
            raise CaplError(f"{origin}: the pack {pack.l1!r} is already defined by {earlier}")
        self.packs[pack.l1] = replace(pack, errors=())
        self.origins[f"pack {pack.l1}"] = origin
        for error in pack.errors:
            self._add_error(error, origin)

    def _add_error(self, error: ErrorType, origin: str) -> None:
        pack = self.packs.get(error.l1, Pack(error.l1, error.l1, ()))
        if any(known.id == error.id for known in pack.errors):
            raise CaplError(f"{origin}: duplicate id {error.type!r}, also in {self.origins[f'error {error.type}']}")
        self.packs[error.l1] = replace(pack, errors=(*pack.errors, error))
        self.origins.setdefault(f"pack {error.l1}", origin)
        self.origins[f"error {error.type}"] = origin

    def _add_extractor(self, extractor: FeatureExtractor, origin: str) -> None:
        if not extractor.name or "." in extractor.name:
            raise CaplError(f"{origin}: {extractor.name!r} cannot name a feature extractor; use no full stop")
        if extractor.name in self.extractors:
            raise CaplError(f"{origin}: there is already a feature extractor named {extractor.name!r}")
        self.extractors[extractor.name] = extractor
        self.origins[f"extractor {extractor.name}"] = origin

    def _add_format(self, format: OutputFormat, origin: str) -> None:
        if format.name in (*BUILT_IN_FORMATS, "textgrids"):  # the last is a batch's folder for its TextGrids
            raise CaplError(f"{origin}: the format {format.name!r} is built in; choose another name")
        if not _SUFFIX.fullmatch(format.suffix):
            raise CaplError(f"{origin}: {format.suffix!r} cannot end a file's name; give one such as '.txt'")
        self._add_named("format", self.formats, format, origin)

    def _add_named(self, kind: str, known: dict, item: Analyser | CorpusLayout | OutputFormat, origin: str) -> None:
        if not _NAME.fullmatch(item.name):
            raise CaplError(f"{origin}: the {kind} {item.name!r} needs a name of small letters, digits, - and _")
        if earlier := self.origins.get(f"{kind} {item.name}"):
            raise CaplError(f"{origin}: the {kind} {item.name!r} is already defined by {earlier}")
        known[item.name] = item
        self.origins[f"{kind} {item.name}"] = origin


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@contextmanager
def _guarded(origin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        named = isinstance(error, CaplError) and origin in str(error)
        raise PluginError(str(error) if named else f"plugin {origin} failed: {error!r}") from error


def _marked(plugin: object) -> Hooks:
    manager = pluggy.PluginManager("capl")
    manager.register(plugin)
    return {hook.name: hook.get_hookimpls()[0].function for hook in manager.get_hookcallers(plugin) or ()}


def _providing(item: Pack | Accent) -> Hooks:
    return {"register_packs" if isinstance(item, Pack) else "register_accents": lambda register: register(item)}


def _file_hooks(path: Path) -> Hooks:
    if not path.is_file():
        raise CaplError(f"no such plugin file: {path}")
    if path.suffix.lower() != ".py":
        return _providing(load_accent(path) if "accent" in read_toml(path) else load_pack(path))
    spec = importlib.util.spec_from_file_location(f"{path.stem}_{digest(str(path.resolve()))[:6]}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled afresh: cached bytecode can outlive an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return _marked(module)


def _package_files(plugin: object) -> list[Path]:
    module = plugin if isinstance(plugin, ModuleType) else sys.modules[plugin.__module__]
    path = Path(module.__file__ or "")
    if not module.__package__:
        return [path]
    return [file for pattern in ("*.py", "*.toml") for file in path.parent.rglob(pattern)]
