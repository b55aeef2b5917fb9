"""An experiment's results as a table and as JUnit XML. Both need only the saved results."""

from collections.abc import Iterator
from xml.etree import ElementTree

from noema_app.experiments.results import Outcome, Results
from noema_app.terminal import say
from noema_cli.output import print_table
from noema_core.base.english import counted
from noema_core.base.printable import printable
from noema_core.base.values import format_duration

# The other counts are only in the results file.
_COMPARED = (
    "incidents",
    "intentions",
    "approvals",
    "executions",
    "notices",
    "beliefs",
    "warnings",
    "replies",
)


def print_comparison(results: Results) -> None:
    start, outcomes = f"{results.starts_at:%a %Y-%m-%d %H:%M} UTC", results.variants
    say(f"{results.experiment}: {results.mind}, for {format_duration(results.lasts)} from {start}")
    say()
    print_table(["", "", *(each.variant for each in outcomes)], _rows(outcomes))
    say()
    for outcome in outcomes:
        for call, count in outcome.unscripted_calls.items():
            calls = counted(count, "call")
            say(f"gap   {outcome.variant}: the script has no answer for {call} ({calls})")
        for service, cause in outcome.quarantined.items():
            say(f"FAIL  {outcome.variant}: quarantined in {service} {cause}")
        for check in outcome.checks:
            verdict, found = ("ok  ", "") if check.passed else ("FAIL", f"; found {check.found}")
            say(f"{verdict}  {outcome.variant}: {check.expected}{found}")
    checks = [check.passed for outcome in outcomes for check in outcome.checks]
    verdict = "Passed" if results.passed else "Failed"
    expected = counted(len(checks), "expectation was", "expectations were")
    say(f"{verdict}: {sum(checks)} of {expected} met.")


def _rows(outcomes: list[Outcome]) -> Iterator[list[str | int]]:
    for name in _COMPARED:
        counts = [outcome.counts.get(name, {}) for outcome in outcomes]
        for place, status in enumerate(sorted({status for each in counts for status in each})):
            yield ["" if place else name, status, *(each.get(status, 0) for each in counts)]


def junit(results: Results) -> bytes:
    """One suite for each variant. Durations are left out, so that every run gives the same file."""
    suites = ElementTree.Element("testsuites", name=printable(results.experiment))
    for outcome in results.variants:
        name = printable(f"{results.experiment}.{outcome.variant}")
        faults = "; ".join(f"in {where} {cause}" for where, cause in outcome.quarantined.items())
        cases = [("the mind is not quarantined", faults and f"quarantined {faults}")]
        cases += [
            (check.expected, "" if check.passed else f"found {check.found}")
            for check in outcome.checks
        ]
        failures = sum(bool(failure) for _, failure in cases)
        suite = ElementTree.SubElement(
            suites, "testsuite", name=name, tests=str(len(cases)), failures=str(failures)
        )
        for expected, failure in cases:
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=printable(expected)
            )
            if failure:
                ElementTree.SubElement(case, "failure", message=printable(failure))
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)) + b"\n"
