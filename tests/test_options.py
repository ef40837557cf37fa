import pytest

from trialwise.options import ON_COMMAND_LINE, worded


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Name it with negative=.", "Name it with --negative."),
        ("Use case='keep' or missing=\"drop\".", "Use --case keep or --missing drop."),
        (
            "An animal's rows need ordered=True and group=COL.",
            "An animal's rows need --ordered and --group COL.",
        ),
        (
            "Pass ordered=False, header=False or open_loop=True",
            "Pass --independent, --no-header or --open-loop",
        ),
        (
            "No column 'group=A', nor C(ward, base=3) or time==1",
            "No column 'group=A', nor C(ward, base=3) or time==1",
        ),
    ],
)
def test_keywords_become_flags_only_on_the_command_line(message, expected):
    assert worded(message) == message
    before = ON_COMMAND_LINE.set(True)
    try:
        assert worded(message) == expected
    finally:
        ON_COMMAND_LINE.reset(before)
