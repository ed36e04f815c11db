import doctest
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import learners.drift
from learners.drift import LossDrift


def errors(rng, rates):
    return (rng.random(len(rates)) < rates).astype(float)


def absolute_errors(rng, scales):
    return np.abs(rng.normal(0, scales))


def with_outliers(rng, scales):
    return absolute_errors(rng, scales) + 1e6 * (rng.random(len(scales)) < 0.001)


def heavy_tailed(rng, scales):
    return np.abs(rng.standard_t(2, len(scales))) * scales


def log_losses(rng, rates):
    """Of a model that believes in about 1% positives."""
    p = 0.01 * rng.lognormal(0, 0.5, len(rates))
    return -np.log(np.where(rng.random(len(rates)) < rates, p, 1 - p))


def runs(stream, levels):
    """The alarms of 100 seeded runs."""
    regression = stream not in (errors, log_losses)
    return [
        LossDrift(regression=regression).update(stream(np.random.default_rng(seed), levels))
        for seed in range(100)
    ]


CHANGES = [
    (errors, 0.1, 0.3),
    (absolute_errors, 0.001, 0.003),
    (absolute_errors, 100, 300),
    (with_outliers, 1, 3),
    (heavy_tailed, 1, 3),
    (log_losses, 0.01, 0.06),
]


@pytest.mark.parametrize("at", [1000, 20_000])
@pytest.mark.parametrize(("stream", "before", "after"), [*CHANGES, (errors, 0, 0.1)])
def test_a_rise_raises_exactly_one_alarm_within_1000_events(stream, before, after, at):
    if stream is log_losses:
        at += 4000  # a rare class takes longer to give a baseline
    found = runs(stream, np.repeat([before, after], [at, 10_000]))
    assert sum(len(alarms) == 1 and at <= alarms[0].index < at + 1000 for alarms in found) >= 95


@pytest.mark.parametrize(("stream", "level"), [change[:2] for change in CHANGES])
def test_a_stationary_stream_is_quiet(stream, level):
    assert sum(map(bool, runs(stream, np.full(100_000, level)))) <= 5


@pytest.mark.parametrize("stream", [errors, absolute_errors])
def test_a_model_that_is_still_learning_is_quiet(stream):
    assert sum(map(bool, runs(stream, 0.02 + 0.9 / np.sqrt(1 + np.arange(20_000) / 50)))) <= 5


def test_a_rise_is_seen_after_the_error_has_shrunk_a_thousandfold():
    scales = np.concatenate([1 + 1000 * np.exp(-np.arange(4000) / 200), np.full(3000, 3)])
    found = runs(absolute_errors, scales)
    assert sum(len(alarms) == 1 and 4000 <= alarms[0].index < 5000 for alarms in found) >= 95


def test_a_rise_spread_over_2000_events_is_one_change():
    found = runs(errors, np.interp(np.arange(15_000), [5000, 7000], [0.1, 0.4]))
    assert sum(len(alarms) == 1 for alarms in found) >= 90


@pytest.mark.parametrize("outlier", [1e9, np.inf, np.nan])
@pytest.mark.parametrize("at", [0, 40, 3000])
def test_a_lone_outlier_neither_alarms_nor_blinds(outlier, at):
    losses = absolute_errors(np.random.default_rng(0), np.repeat([1, 3], 5000))
    losses[at] = outlier
    [alarm] = LossDrift(regression=True).update(losses)
    assert 5000 <= alarm.index < 6000


def test_each_alarm_tells_when_and_by_how_much():
    losses = absolute_errors(np.random.default_rng(0), np.repeat([1, 3, 9, 1, 3], 5000))
    alarms = LossDrift(regression=True).update(losses * np.sqrt(np.pi / 2))
    began = [alarm.index - alarm.events_ago for alarm in alarms]
    assert began == pytest.approx([5000, 10_000, 20_000], abs=64)
    assert [alarm.before for alarm in alarms] == pytest.approx([1, 3, 1], rel=0.1)
    assert [alarm.after for alarm in alarms] == pytest.approx([3, 9, 3], rel=0.3)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_cutting_the_stream_and_resuming_changes_nothing(seed, regression):
    rng = np.random.default_rng(seed)
    losses = with_outliers(rng, np.repeat([1, 3, 0.1, 50], [12_000, 3000, 3000, 3001]))
    losses[:15_000] = np.minimum(losses[:15_000], 10)
    whole, pieces = LossDrift(regression=regression), LossDrift(regression=regression)
    expected, found, start = whole.update(losses), [], 0
    while start < len(losses):
        size = int(rng.choice([0, 1, 7, 32, 500]))
        alarms = pieces.update(losses[start : start + size])
        found += [replace(alarm, index=alarm.index + start) for alarm in alarms]
        saved, pieces = pieces.save(), LossDrift(regression=regression)
        pieces.load(saved)
        start += size
    assert found == expected != []
    assert pieces.save() == whole.save()


def saved_after(events):
    drift = LossDrift(regression=True)
    drift.update(np.random.default_rng(0).random(events))
    return drift.save()


def test_the_state_stays_small():
    assert sum(len(part) for part in saved_after(1_000_000).values()) < 10_000


def test_nonsense_is_refused():
    good = saved_after(1000)
    bad = [None, {}, *({**good, key: junk} for key in good for junk in (None, 3, b"abc"))]
    for key in ("cap", "groups", "bounded_sum", "raw_sum"):
        bad += [{**good, "window": {**good["window"], key: junk}} for junk in (-1, np.nan)]
    for saved in bad:
        with pytest.raises(ValueError):
            LossDrift(regression=True).load(saved)


def test_a_damaged_adwin_is_refused_or_harmless():
    good, refused = saved_after(1000), 0
    for at in range(len(good["adwin"])):
        for byte in (0, 6, 0x7F, 0xFF):
            adwin = good["adwin"][:at] + bytes([byte]) + good["adwin"][at + 1 :]
            drift = LossDrift(regression=True)
            try:
                drift.load({**good, "adwin": adwin})
            except ValueError:
                refused += 1
            else:
                drift.update(np.repeat([0.5, 5], 500))
    assert refused


def test_importing_it_does_not_load_scipy():
    code = "import sys, learners.drift; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_example_runs():
    assert doctest.testmod(learners.drift) == (0, 2)
