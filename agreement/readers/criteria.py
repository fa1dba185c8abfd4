"""A judge's criteria, from a table with one row for each."""

import os

from agreement.core import RatingsError, listed
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings
from agreement.readers.headers import bare
from agreement.readers.responses import response_records


def read_criteria(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return each criterion's text by its id: from the columns criterion and text, id and criterion, or criterion."""
    findings = Findings()
    criteria: dict[str, str] = {}
    for records in response_records(path, findings):
        headers = {bare(header): header for record in records.objects for header in record}
        names = [name for name in ("id", "criterion", "text") if name in headers]
        # Another column may hold the wording, and the judge would then see only a name.
        if (
            "criterion" not in names
            or (len(names) == 1 and len(headers) > 1)
            or {"item", "case"} & headers.keys()
        ):
            raise RatingsError(
                f"{records.origin} has the columns {listed(headers.values())}",
                "Give the columns criterion (its name in the ratings) and text. Criteria that differ by item or "
                "case belong in the responses' field criteria.",
            )
        for index, record in enumerate(records.objects):
            name, text = (cell_text(record.get(headers[column])).strip() for column in (names[0], names[-1]))
            if bool(name) != bool(text):
                findings.fault(
                    "this criterion lacks its name or its text", "Fill in both.", records.place(index)
                )
            elif name in criteria:
                findings.fault(
                    f"the criterion {name!r} is repeated", "Give each one row.", records.place(index)
                )
            elif name:
                criteria[name] = text
    findings.stop_if_faulty()
    if not criteria:
        raise RatingsError(f"{path} holds no criterion", "Give one row for each.")
    return criteria
