"""Paired tests of whether two systems differ on the same documents.

Yang and Liu, "A re-examination of text categorization methods", SIGIR 1999, section 4. Their
p-values are one-sided; these are two-sided, as a user seldom fixes the direction beforehand.
"""

import numpy as np

from lmstream.compiled import Floats
from lmstream.evaluation.outcome import Evaluation
from lmstream.quality import Confusion


def compare(first: Evaluation, second: Evaluation) -> dict[str, dict[str, float]]:
    """Each test's p-value, with the decisions or classes that the first system wins and loses."""
    from scipy import stats  # slow to import, and most evaluations compare nothing

    if list(map(set, first.truth)) != list(map(set, second.truth)):
        raise ValueError("paired tests need both evaluations to be of the same documents")

    def outcome(differences: Floats, p_value: float) -> dict[str, float]:
        wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
        return {"wins": wins, "losses": losses, "p_value": float(p_value)}

    def sign_test(differences: Floats) -> dict[str, float]:
        wins, trials = int((differences > 0).sum()), int(np.count_nonzero(differences))
        return outcome(differences, stats.binomtest(wins, trials).pvalue if trials else 1)

    def t_test(differences: Floats) -> dict[str, float]:
        differing = differences[differences != 0]
        if len(differing) < 2:
            return outcome(differences, 1)
        with np.errstate(divide="ignore"):
            t = differing.mean() / differing.std(ddof=1) * np.sqrt(len(differing))
        return outcome(differences, 2 * stats.t.sf(abs(t), len(differing) - 1))

    classes = sorted({*first.classes, *second.classes})
    truth, ours = first.indicators(classes)
    _, theirs = second.indicators(classes)
    f1 = np.array([Confusion.of(truth, given).f1 for given in (ours, theirs)])
    ranks = stats.rankdata(f1).reshape(f1.shape)
    differ = ours != theirs
    return {
        "micro_sign_test": sign_test(np.where(ours[differ] == truth[differ], 1.0, -1.0)),
        "macro_sign_test": sign_test(f1[0] - f1[1]),
        "macro_t_test": t_test(f1[0] - f1[1]),
        "macro_rank_t_test": t_test(ranks[0] - ranks[1]),
    }
