import time

PATIENCE_S = 90


def eventually(condition, what="the condition"):
    """Returns the first true value that the condition gives."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
