"""The model format: a preamble, a JSON header, and little-endian arrays.

    magic (8 bytes) | format (4) | header length (4) | SHA-256 of the rest (32) | header | arrays

The header and each array are padded to a multiple of 64 bytes from the start of the file.
"""

import hashlib
import json
import struct
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lmstream.compiled import Ints
from lmstream.decision import Rule
from lmstream.errors import ModelFileError
from lmstream.lanes import LANES
from lmstream.language.models import LanguageModels
from lmstream.margin.layer import MarginLayer
from lmstream.options import Options
from lmstream.scorer import Refinement, Scorer

FORMAT = 1
_MAGIC = b"lmstream"
_PREAMBLE = struct.Struct("<8sII32s")
_ALIGNMENT = 64

_Part = TypeVar("_Part", bound=NamedTuple)


class _Reading(NamedTuple):
    keys: Ints
    emphasis: Ints


# The type of each array, and of each number, by part.
_LAYOUT: dict[type[NamedTuple], tuple[Any, ...]] = {
    _Reading: ("<i8", "<i4"),
    LanguageModels: (int, bool, int, int, "<f4", "<f4", "<f4", "<i4", "<i4", "<f4"),
    MarginLayer: ("<i4", "<f4", "<i4", "<i4", "<f4", "i1"),
    Rule: (float, int, float, float, float, "<f8", "<f8", "<f8"),
}


def encode(
    classes: tuple[str, ...], options: Options, report: dict[str, Any], scorer: Scorer, rule: Rule
) -> bytes:
    reading = _Reading(scorer.keys, scorer.emphasis)
    parts: dict[str, NamedTuple] = {"reading": reading, "language": scorer.language, "rule": rule}
    header: dict[str, Any] = {"classes": classes, "options": asdict(options), "report": report}
    if scorer.refinement:
        parts["layer"], header["blend"] = scorer.refinement
    chunks: list[Any] = []
    offset = 0
    for name, part in parts.items():
        header[name] = {}
        for field, value, kind in zip(part._fields, part, _LAYOUT[type(part)], strict=True):
            if isinstance(kind, str):
                array = np.ascontiguousarray(value, kind)
                header[name][field] = {"at": offset, "shape": array.shape}
                chunks += [array.data, bytes(-array.nbytes % _ALIGNMENT)]
                offset += array.nbytes + len(chunks[-1])
            else:
                header[name][field] = kind(value)
    text = json.dumps(header, default=np.generic.item).encode()
    text += b" " * (-(_PREAMBLE.size + len(text)) % _ALIGNMENT)
    body = b"".join([text, *chunks])
    return _PREAMBLE.pack(_MAGIC, FORMAT, len(text), hashlib.sha256(body).digest()) + body


def decode(data: bytes) -> tuple[tuple[str, ...], Options, dict[str, Any], Scorer, Rule]:
    if len(data) < _PREAMBLE.size or data[: len(_MAGIC)] != _MAGIC:
        raise ModelFileError("this is not an lmstream model: it does not start as one")
    _, version, length, checksum = _PREAMBLE.unpack_from(data)
    if version > FORMAT:
        raise ModelFileError(
            f"the model is in format {version}, newer than this lmstream reads ({FORMAT}): "
            "upgrade lmstream"
        )
    body = memoryview(data)[_PREAMBLE.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise ModelFileError("the model is corrupt or cut short: its checksum does not match")
    try:
        header, arrays = json.loads(bytes(body[:length])), body[length:]
        classes, options = tuple(header["classes"]), Options(**header["options"])
        refinement = None
        if options.refine:
            layer = _read(MarginLayer, header["layer"], arrays)
            refinement = Refinement(layer, float(header["blend"]))
        keys, emphasis = _read(_Reading, header["reading"], arrays)
        language = _read(LanguageModels, header["language"], arrays)
        scorer = Scorer(options.tokenizer, keys, language, emphasis, refinement)
        rule = _read(Rule, header["rule"], arrays)
        _check(len(classes), scorer, rule)
        _ = scorer.vocabulary  # built now, so that the first document does not wait for it
        return classes, options, header["report"], scorer, rule
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise ModelFileError(f"the model is corrupt: {error}") from error


def _read(part: type[_Part], fields: dict[str, Any], arrays: memoryview) -> _Part:
    def value(entry: Any, kind: Any) -> Any:
        if not isinstance(kind, str):
            return kind(entry)
        stored = np.frombuffer(arrays, kind, int(np.prod(entry["shape"])), entry["at"])
        # A copy is writable, as a new model's arrays are, so both use the same compiled code.
        return stored.reshape(entry["shape"]).copy()

    return part._make(map(value, (fields[name] for name in part._fields), _LAYOUT[part]))


def _check(classes: int, scorer: Scorer, rule: Rule) -> None:
    """Kernels trust their indexes, so a model from elsewhere must prove them."""

    def within(values: Ints, most: int) -> bool:
        return values.ndim == 1 and bool(
            0 <= values.min(initial=0) <= values.max(initial=0) <= most
        )

    def shaped(length: int, *arrays: np.ndarray) -> bool:
        return all(array.shape == (length,) for array in arrays)

    language, rows = scorer.language, len(scorer.keys)
    numbers = [language.priors, language.baselines, language.dense, language.weights]
    curves = [rule.best_curve, rule.other_curve]
    checks = [
        classes > 0 and rule.top_k > 0 and scorer.keys.ndim == 1 and language.size >= 0,
        language.order == (1 if scorer.refinement else scorer.tokenizer.order),
        language.order == 1 or language.ngrams == rows,
        shaped(classes, language.priors, language.baselines, rule.cuts),
        within(scorer.emphasis - 1, 15) and len(scorer.emphasis) > 0,
        language.dense.shape[1:] == (classes + -classes % LANES,),
        shaped(len(language.classes), language.weights),
        within(language.starts, len(language.classes)) and within(language.classes, classes - 1),
        all(curve.ndim == 2 and len(curve) == 2 and curve.size for curve in curves),
    ]
    if scorer.refinement:
        layer = scorer.refinement.layer
        numbers += [layer.biases, layer.scales]
        checks += [
            shaped(classes, layer.columns, layer.biases) and within(layer.columns, classes - 1),
            shaped(rows + 1, layer.starts),
            within(layer.starts, len(layer.offsets)) and within(layer.offsets, classes - 1),
            shaped(len(layer.offsets), layer.scales),
            layer.weights.shape == (len(layer.offsets), LANES),
        ]
    if not all(checks):
        raise ValueError("its arrays do not fit each other")
    if not all(np.isfinite(array).all() for array in numbers + curves):
        raise ValueError("it holds numbers that are not finite")
