"""The example study's log-likelihood beside the slow one of the tests, which takes minutes at this size."""

import modelcore
from benchmarks.timing import report
from tests.support import slow_diary

if __name__ == "__main__":
    data = modelcore.example()
    fit = modelcore.fit(data)
    report("Symptrace", fit.loglik, "")
    report("expm on a grid of 5³ nodes a subject", slow_diary.loglik(fit, data, points=5), "")
