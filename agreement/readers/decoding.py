"""Bytes to text, in whatever encoding the file was saved."""

import codecs
import re

from agreement.core import Fault, RatingsError
from agreement.readers.findings import Findings
from agreement.readers.headers import flag

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODE_PAGES = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "cp950"]


def as_utf8(raw: bytes, origin: str, encoding: str | None, findings: Findings) -> bytes:
    """Return the text as UTF-8 with no byte-order mark. A mark outranks `encoding`."""
    marked = next((name for mark, name in _MARKS if raw.startswith(mark)), None)
    chosen = marked or encoding or _unmarked_utf16(raw)
    if chosen is None and not raw.isascii():
        try:
            raw.decode()
        except UnicodeDecodeError:
            chosen = _code_page(raw, origin, findings)
    if chosen is not None:
        try:
            raw = raw.decode(chosen).lstrip("\ufeff").encode()
        except (ValueError, LookupError) as error:
            fix = f"Save it as UTF-8, or name its encoding with {flag('encoding')}."
            raise RatingsError(
                Fault(f"the text cannot be read as {chosen} ({error})", fix, origin)
            ) from error
    raw = raw.rstrip(b"\0\x1a")  # padding, and the end-of-file mark of DOS
    # A fixed-width export may pad a cell with NUL. A long run of them is a damaged file.
    if b"\0" in raw and re.search(rb"[\x01-\x08\x0e-\x19]|\x00{256}", raw):
        raise RatingsError(
            f"{origin} is neither text nor a format that can be read",
            "Give CSV, Excel, Parquet, JSON or JSONL.",
        )
    return raw


def _unmarked_utf16(raw: bytes) -> str | None:
    start = raw[:2000]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 > 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _code_page(raw: bytes, origin: str, findings: Findings) -> str:
    """Western text has accents among plain letters. Only whole words of high bytes call for a detector."""
    high = re.findall(rb"[\x80-\xff]+", raw[:1_000_000])
    page = "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", raw) else "cp1252"
    if sum(len(run) > 2 for run in high) > len(high) / 2:
        from charset_normalizer import from_bytes

        best = from_bytes(raw, cp_isolation=_CODE_PAGES).best()
        page = best.encoding if best else page
    findings.note(
        "guessed-encoding",
        f"{origin} is not UTF-8 and was read as {page}. If names look wrong, set {flag('encoding')}.",
    )
    return page
