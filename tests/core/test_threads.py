import threading

from hookline.core.threads import in_daemon_thread
from tests.support.project import PATIENCE


def test_work_in_a_daemon_thread_never_waits_for_other_work():
    for _ in range(3):  # The later rounds meet threads that are idle.
        everyone = threading.Barrier(11, timeout=PATIENCE)
        for _ in range(10):
            in_daemon_thread(everyone.wait)
        assert everyone.wait() in range(11)
