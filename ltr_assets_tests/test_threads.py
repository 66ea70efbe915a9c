from concurrent.futures import ThreadPoolExecutor

import lightgbm  # noqa: F401  (loads OpenMP)
from threadpoolctl import ThreadpoolController

from ltr_assets import threads
from ltr_assets.threads import lightgbm_threads


def test_lightgbms_threads_keep_to_the_quota_and_to_an_outer_limit_on_this_thread_alone(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    openmp = ThreadpoolController().select(user_api="openmp")

    def count():
        return min(library.num_threads for library in openmp.lib_controllers)

    with ThreadPoolExecutor(1) as other, openmp.limit(limits=64):
        before = other.submit(count).result()
        with lightgbm_threads():
            assert count() == 3
        with lightgbm_threads(1), lightgbm_threads(2):
            assert (count(), other.submit(count).result()) == (1, before)
        assert count() == 64
