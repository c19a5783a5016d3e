"""Clinic visits by MCMC, with the default settings, through Python."""

import modelcore
from benchmarks.timing import SPECS, TreeMemory, report, study_file


def run(folder, scales, seed):
    for scale in scales:
        if scale > 1:
            continue
        data = modelcore.read(study_file(folder, "longitudinal-irt", scale, seed))
        with TreeMemory() as memory:
            fit = modelcore.fit(data, method="bayes", **SPECS["longitudinal-irt"])
        table = fit.table(derived=False)
        mixing = f"smallest bulk ESS {table['ess'].min():,.0f}, largest R-hat {table['r_hat'].max():.3f}"
        report(f"longitudinal-irt ×{scale:g}", fit.seconds, f"s; {memory.peak:,.0f} MB; {mixing}")
