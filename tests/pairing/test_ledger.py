from reid_plugin.pairing.ledger import Ledger


def test_a_new_attempt_offers_the_jobs_without_a_result():
    ledger = Ledger(4)
    assert (ledger.begin(), ledger.take(), ledger.take(), ledger.take()) == (1, 0, 1, 2)
    ledger.keep(1, b"one")
    assert (ledger.begin(), list(iter(ledger.take, None))) == (2, [0, 2, 3])
    assert (ledger.finished(), ledger.result(1)) == (1, b"one")
