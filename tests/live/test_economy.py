from itertools import accumulate
from types import SimpleNamespace

from reid_plugin.live.economy import HOLD_S, THRIFT, Economy


def after(economy, start_s, *durations_s):
    for number, duration_s in enumerate(durations_s):
        economy.note(start_s + number, start_s + number + duration_s)
    return economy.is_saving, economy.thrift


def test_a_stray_late_frame_saves_nothing():
    assert after(Economy(), 0, 0.9, 0.1, 0.9, 0.9, 0.1) == (False, 1)


def test_saving_lasts_until_no_frame_has_been_late_for_a_while():
    economy = Economy()
    assert after(economy, 0, 0.9, 0.9, 0.9, 0.1) == (True, THRIFT)
    assert after(economy, HOLD_S, 0.9) == after(economy, 2 * HOLD_S, 0.1) == (True, THRIFT)
    assert after(economy, 2 * HOLD_S + 2, 0.1) == (False, 1)


def test_an_overload_is_told_from_a_stall_and_lasts_until_hardly_any_frame_is_dropped(monkeypatch):
    clock = SimpleNamespace(now_s=0)
    monkeypatch.setattr("reid_plugin.live.meters.time", SimpleNamespace(monotonic=lambda: clock.now_s))
    economy, said = Economy(), ""
    economy.is_saving = True
    for total in accumulate([0] * 5 + [6] + [0] * 5 + [4] * 5 + [1] * 5 + [0] * 5):
        clock.now_s += 1
        economy.note_drops(total, 6.25 * clock.now_s - total)
        said += "!" if economy.is_overloaded else "."
    assert said == "." * 13 + "!" * 11 + "." * 2
