"""Stores what a stage has gathered: a list of records, each of named arrays."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from capl.models.storage import read_weights, write_weights


def write_records(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    """A value that is no array goes in the file's description."""
    arrays, plain = dict[str, np.ndarray](), []
    for number, record in enumerate(records):
        arrays |= {f"{number} {name}": own for name, own in record.items() if isinstance(own, np.ndarray)}
        plain.append({name: own for name, own in record.items() if not isinstance(own, np.ndarray)})
    write_weights(path, "arrays", arrays, {"count": len(records), "plain": plain if any(plain) else None})


def read_records(path: Path) -> list[dict[str, Any]]:
    arrays, about = read_weights(path, "arrays")
    records = about.get("plain") or [{} for _ in range(about["count"])]
    for key, array in arrays.items():
        number, name = key.split(" ", 1)
        records[int(number)][name] = array
    return records
