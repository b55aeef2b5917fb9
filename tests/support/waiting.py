import time

PATIENCE_S = 90


def eventually(condition, what="the condition", patience_s=PATIENCE_S):
    """Returns the first true value that the condition gives."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
