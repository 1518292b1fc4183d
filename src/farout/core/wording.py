"""Numbers and sentences as an analyst would write them."""

from collections.abc import Iterable
from string import Formatter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from farout.core.arrays import Floats, to_arrow


def rounded(values: ArrayLike, digits: int = 3, apart: ArrayLike = np.inf) -> Floats:
    """Round for reading: to `digits` figures, and finely enough to show a difference of `apart`.

    Whole digits are never dropped, and a number that six figures spell exactly stays as typed.
    """
    x = np.asarray(values, float)
    with np.errstate(all="ignore"):
        magnitude = np.floor(np.log10(np.abs(x)))
        fine = np.where(np.asarray(apart) > 0, 1 - np.floor(np.log10(apart)), 0)
        places = np.maximum(np.maximum(digits - 1 - magnitude, fine), 0)
        exact = 10.0 ** np.maximum(5 - magnitude, 0)
        typed = np.abs(np.round(x * exact) / exact - x) <= 1e-13 * np.abs(x)
        scale = np.where(typed, exact, 10.0**places)
        result = np.round(x * scale) / scale
    return np.where(np.isfinite(result), result, x) + 0.0  # adding zero turns -0 into 0


def _spell(x: float) -> str:
    return f"{x:,.15g}"


def number(value: Any, digits: int = 3, apart: float = np.inf) -> str:
    """One number for reading; see `rounded`.

    >>> number(1048.36058), number(42.57886), number(172.25), number(0.1 + 0.2)
    ('1,048', '42.6', '172.25', '0.3')
    """
    return _spell(float(rounded(value, digits, apart)))


def counted(count: Any, noun: str, plural: str = "") -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[Any], most: int = 8) -> str:
    """Items in a sentence, with any past `most` counted.

    >>> listed([4, 23, 30]), listed(range(5), most=2)
    ('4, 23 and 30', '0, 1 and 3 more')
    """
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def choose(index: ArrayLike, *words: str) -> pa.Array:
    """For each entry of `index`, that one of `words`; false picks the first, true the second."""
    return pa.array(words, pa.string()).take(to_arrow(np.asarray(index, np.int64)))


def sentences(template: str, apart: ArrayLike = np.inf, **fields: Any) -> pa.Array:
    """Fill a template once for each finding, wording each distinct number only once.

    A field is a string, an Arrow array of strings, or numbers. Numbers in the data's units are
    `rounded` with `apart`; a field with a format, such as `{z:.2f}`, follows that instead.

    >>> sentences("{x} is {z:.1f} out", x=[1048.36058, 5], z=[3.14, 2]).to_pylist()
    ['1,048 is 3.1 out', '5 is 2.0 out']
    """
    import pyarrow.compute as pc

    parts: list[Any] = []
    for text, name, spec, _ in Formatter().parse(template):
        parts.append(text)
        if name is None:
            continue
        field = fields[name]
        if not isinstance(field, str | pa.Array):
            values = np.asarray(field, float) if spec else rounded(field, apart=apart)
            if spec and spec.endswith("f"):
                values = values.round(int(spec[:-1].rpartition(".")[2]))
            coded = to_arrow(np.atleast_1d(values)).dictionary_encode()
            spell = ("{:" + spec + "}").format if spec else _spell
            words = pa.array([spell(x) for x in coded.dictionary.to_pylist()], pa.string())
            field = words.take(coded.indices) if values.ndim else words[0]
        parts.append(field)
    return pc.binary_join_element_wise(*parts, "")
