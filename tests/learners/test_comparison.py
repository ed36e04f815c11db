import doctest

import numpy as np
import pytest

import learners.comparison
from learners.comparison import PairedTest


def proofs(pairs):
    return [PairedTest(0.05).update(champion, challenger) for champion, challenger in pairs]


def seeded(stream):
    return proofs(stream(np.random.default_rng(seed)) for seed in range(100))


def promoted(found, after=0, by=np.inf):
    return sum(index is not None and after <= index < by for index in found)


def errors(rng, rates, events=30_000):
    return (rng.random(events) < rates).astype(float)


def absolute_errors(rng, scales, events=30_000):
    return np.abs(rng.normal(0, scales, events))


@pytest.fixture(scope="module")
def logistic_losses():
    """Log losses, by learner and run, of online logistic regressions that each miss a feature.

    The first two miss equally useful features; the third misses none.
    """
    rng = np.random.default_rng(0)
    truth = np.array([1.0, 1.0, -1.5, 0.5])
    sees = np.array([[0, 1, 1, 1], [1, 0, 1, 1], [1, 1, 1, 1]])[:, None, :]
    weights, losses = np.zeros((3, 100, 4)), np.empty((3, 100, 20_000))
    for event in range(20_000):
        x = rng.normal(size=(100, 4))
        y = rng.random(100) < 1 / (1 + np.exp(-x @ truth))
        p = 1 / (1 + np.exp(-(weights * x).sum(axis=2)))
        losses[:, :, event] = -np.log(np.where(y, p, 1 - p))
        weights += 0.05 * (y - p)[:, :, None] * x * sees
    return losses


def test_of_two_equally_good_learners_neither_is_promoted(logistic_losses):
    one, other, _ = logistic_losses
    assert promoted(proofs(zip(one, other, strict=True))) <= 5
    assert promoted(proofs(zip(other, one, strict=True))) <= 5


def test_a_clearly_better_learner_is_promoted(logistic_losses):
    champion, _, challenger = logistic_losses
    assert promoted(proofs(zip(champion, challenger, strict=True)), by=6000) >= 95


def test_a_better_learner_added_cold_to_a_warm_champion_is_promoted(logistic_losses):
    warm, cold = logistic_losses[0, :, 10_000:], logistic_losses[2, :, :10_000]
    assert promoted(proofs(zip(warm, cold, strict=True))) >= 95


@pytest.mark.parametrize(
    ("stream", "level"), [(errors, 0.2), (errors, 0.002), (absolute_errors, 100)]
)
def test_equal_losses_are_not_promoted_however_long_we_look(stream, level):
    found = seeded(lambda rng: (stream(rng, level, 100_000), stream(rng, level, 100_000)))
    assert promoted(found) <= 5


@pytest.mark.parametrize(
    ("stream", "level"), [(errors, 0.2), (absolute_errors, 0.001), (absolute_errors, 100)]
)
def test_a_quarter_less_loss_is_promoted_in_any_unit(stream, level):
    found = seeded(lambda rng: (stream(rng, level), stream(rng, 0.75 * level)))
    assert promoted(found, by=8000) >= 95


@pytest.mark.parametrize("rarity", [20, 100, 1000])
@pytest.mark.parametrize("win", [0.01, 0.5])
def test_small_wins_paid_for_by_rare_large_losses_are_not_promoted(win, rarity):
    def stream(rng):
        champion = 1 + rng.random(30_000)
        return champion, champion - win + win * rarity * errors(rng, 1 / rarity)

    assert promoted(seeded(stream)) <= 5


def test_the_champions_lone_huge_loss_proves_nothing():
    def stream(rng):
        champion = absolute_errors(rng, 1)
        champion[5000] = 1e12
        return champion, absolute_errors(rng, 1)

    assert promoted(seeded(stream)) <= 5


@pytest.mark.parametrize("outlier", [1e12, np.inf, np.nan])
def test_the_challengers_lone_huge_loss_only_delays_it(outlier):
    def stream(rng):
        challenger = absolute_errors(rng, 0.7)
        challenger[2000] = outlier
        return absolute_errors(rng, 1), challenger

    assert promoted(seeded(stream), by=12_000) >= 95


@pytest.mark.parametrize(
    ("stream", "champion", "cold", "warm", "by"),
    [(errors, 0.2, 0.5, 0.1, 6000), (absolute_errors, 1, 100, 0.7, 14_000)],
)
def test_a_challenger_recovers_from_a_cold_start(stream, champion, cold, warm, by):
    levels = np.repeat([cold, warm], [3000, 27_000])
    found = seeded(lambda rng: (stream(rng, champion), stream(rng, levels)))
    assert promoted(found, after=3000, by=by) >= 95


def test_a_challenger_that_is_better_after_a_late_drift_is_promoted_soon():
    rates = np.repeat([0.1, 0.3], [100_000, 3000])
    found = seeded(lambda rng: (errors(rng, rates, 103_000), errors(rng, 0.15, 103_000)))
    assert promoted(found, after=100_000, by=102_000) >= 95


def test_an_early_lead_that_is_lost_is_not_promoted():
    rates = np.repeat([0.05, 0.25], [2000, 28_000])
    assert promoted(seeded(lambda rng: (errors(rng, 0.2), errors(rng, rates)))) <= 5


def test_a_smaller_alpha_asks_for_more_evidence():
    losses = np.ones(30_000), np.full(30_000, 0.99)
    assert PairedTest(0.05).update(*losses) < PairedTest(0.001).update(*losses)


def test_the_report_follows_the_learners():
    test = PairedTest()
    assert (test.report().events, test.report().difference) == (0, None)
    test.update(np.zeros(1000), np.zeros(1000))
    assert (test.report().verdict, test.report().p_value) == ("undecided", 1)
    test.update(np.full(9000, 1.0), np.full(9000, 2.0))
    report = test.report()
    assert (report.events, report.verdict, report.p_value) == (10_000, "worse", 1)
    assert (report.champion_loss, report.challenger_loss, report.difference) == (0.9, 1.8, 0.9)
    test.update(np.full(20_000, 1.0), np.full(20_000, 0.75))
    report = test.report()
    assert (report.verdict, report.recent_difference) == ("better", -0.25)
    assert report.p_value < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_cutting_the_stream_and_resuming_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    champion, challenger = (
        absolute_errors(rng, 1),
        absolute_errors(rng, np.linspace(1.2, 0.6, 30_000)),
    )
    whole, pieces = PairedTest(), PairedTest()
    expected, found, start = whole.update(champion, challenger), [], 0
    while start < len(champion):
        end = start + int(rng.choice([0, 1, 7, 256, 900]))
        if (index := pieces.update(champion[start:end], challenger[start:end])) is not None:
            found.append(start + index)
        saved, pieces = pieces.save(), PairedTest()
        pieces.load(saved)
        start = end
    assert found == [expected]
    assert (pieces.save(), pieces.report()) == (whole.save(), whole.report())


def test_nonsense_is_refused():
    test = PairedTest()
    test.update(np.ones(1000), np.ones(1000))
    good = test.save()
    junk = (None, -1, b"abc", [np.nan] * 2, [np.nan] * 6, [b"12345678", b""])
    for saved in [None, {}, *({**good, key: value} for key in good for value in junk)]:
        with pytest.raises(ValueError):
            PairedTest().load(saved)
    with pytest.raises(ValueError, match="one loss each"):
        test.update(np.ones(2), np.ones(3))
    assert test.save() == good
    with pytest.raises(ValueError, match="alpha"):
        PairedTest(0)


def test_the_example_runs():
    assert doctest.testmod(learners.comparison) == (0, 2)
