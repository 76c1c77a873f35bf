"""Progress output when standard error is not a terminal."""

from knnparity.console import track_progress


def test_a_short_task_logs_nothing(capsys):
    with track_progress("task", 2) as advance:
        advance()
        advance()
    assert capsys.readouterr() == ("", "")
