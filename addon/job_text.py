"""Turn the bytes of a job file into a table, however an editor saved them."""

import codecs
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from ..planning_core.errors import InputError

LARGEST_BYTES = 10_000_000

_MARKS = (  # UTF-32's first, since one of them begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_STRING = r'"[^"\n]*"'
_PATHS = re.compile(
    rf"""(\b(?:scene|output|clips|file)["']?\s*[=:]\s*)({_STRING}|\[(?:\s*(?:{_STRING}|'[^'\n]*'|,|#[^\n]*))*+)""",
    re.IGNORECASE,
)
_PATH_ESCAPES = re.compile(r"\\(?:[\\/]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")
# Strings and comments match first, so that the named groups match only outside them.
_TOKENS = re.compile(
    r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*'|#[^\n]*'''
    r"|(?P<space>[\u00a0\u202f\u3000\ufeff\u200b])"
    r"|(?P<flag>\b(?i:true|false)\b)"
    r'|[\u201c\u201e](?P<curly>[^\u201c\u201d\u201e"\n]*+)[\u201c\u201d]'
)
_FENCE = re.compile(r"\A\s*```\w*|^```\s*\Z", re.MULTILINE)  # copied along from a page in Markdown
_JSON_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\n]*|/\*[\s\S]*?(?:\*/|\Z))')
_LAST_COMMAS = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(,)(?=\s*[\]}])')


def read_table(path: Path) -> dict[str, Any]:
    """Read TOML or JSON, told apart by content. Raises InputError if the file is neither."""
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f'The job file "{path}" cannot be read: {error.strerror}.') from None
    if len(raw) > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 1_000_000} MB. Is it a job file?")
    return parse_table(_decode(path, raw), path)


def parse_table(text: str, path: Path | str) -> dict[str, Any]:
    """Likewise for text. The `path` begins an error, and need be no file's."""
    text = _FENCE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.strip():
        raise InputError(f"{path} is empty. A job needs a scene, an output and a task.")
    is_json = text.lstrip().startswith(("{", "//", "/*")) or (
        str(path).lower().endswith(".json") and "=" not in text
    )
    if is_json:
        text = _JSON_COMMENTS.sub(_blank, text)
    text = _TOKENS.sub(_retype, text)
    text = _PATHS.sub(lambda entry: entry[1] + re.sub(f"'[^'\n]*'|{_STRING}", _escape_path, entry[2]), text)
    try:
        if is_json:
            table = json.loads(_LAST_COMMAS.sub(_blank, text), object_pairs_hook=_once_each)
        else:
            table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}.") from None
    if not isinstance(table, dict):
        raise InputError(f'{path} must hold one object, with the keys "scene", "output" and "tasks".')
    return table


def _decode(path: Path, raw: bytes) -> str:
    encodings = [name for mark, name in _MARKS if raw.startswith(mark)][:1]
    if not encodings and b"\0" in raw:  # UTF-16 without a mark: ASCII letters have a zero high byte
        encodings = ["utf-16-le" if raw[1::2].count(0) > raw[::2].count(0) else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text and not text.startswith("{\\rtf"):
            return text.removesuffix("\x1a")  # the end mark that DOS's copy command appends
    raise InputError(f"{path} is not plain text. A job is a TOML or JSON file, best saved as UTF-8.")


def _blank(token: re.Match[str]) -> str:
    """Turn the first group into spaces, so that an error's line and column stay true."""
    return re.sub(r".", " ", token[1]) if token[1] else token[0]


def _retype(token: re.Match[str]) -> str:
    """Undo what word processors and habits from Python put in place of plain syntax."""
    if token["curly"] is not None:
        return f'"{token["curly"]}"'
    return " " if token["space"] else token[0].lower() if token["flag"] else token[0]


def _escape_path(string: re.Match[str]) -> str:
    """Double the backslashes of a pasted Windows path. No path holds a real tab or line break."""
    is_pasted = string[0].startswith('"') and "\\" in _PATH_ESCAPES.sub("", string[0])
    return string[0].replace("\\", "\\\\") if is_pasted else string[0]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON allows a key twice, and would drop the first silently."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f'the key "{key}" is given twice')
        table[key] = value
    return table
