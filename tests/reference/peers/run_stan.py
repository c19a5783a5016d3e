"""Sample visits.stan and print the posterior summary and sampling speed as JSON.

python run_stan.py DATA.csv COMPILED_MODEL [WARMUP DRAWS]      (needs cmdstanpy, and CMDSTAN set)
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from cmdstanpy import CmdStanModel

frame = pd.read_csv(sys.argv[1])
warmup, draws = map(int, sys.argv[3:5] or (300, 700))
items = frame.filter(regex="^NP[23]")
subject = pd.factorize(frame["id"])[0] + 1
data = {
    "subjects": subject.max(),
    "visits": len(frame),
    "items": items.shape[1],
    "y": items.to_numpy().T + 1,
    "domain": [int(name[2]) - 1 for name in items],
    "subject": subject,
    "years": frame["years"].to_numpy(),
    "hy2": frame["hy2"].groupby(subject).first().to_numpy(),
}

# Start from the data, with a rough metric, as an experienced user would.
at_most = np.array([((items <= k).sum() + 0.5 * (k + 1)) / (len(items) + 2.5) for k in range(4)]).T
sums = [items.filter(like=part).sum(axis=1).groupby(subject).mean() for part in ("NP2", "NP3")]
u = np.random.default_rng(1).normal(0, 0.3, (subject.max(), 4))
u[:, ::2] = np.transpose([(s - s.mean()) / s.std() for s in sums])
start = {
    "a": np.ones(len(at_most)),
    "c": 1.3 * np.log(at_most / (1 - at_most)),
    "beta": np.zeros((3, 2)),
    "slope_sd": [0.3, 0.3],
    "L": np.eye(4),
    "u": u,
}
metric = np.r_[np.full(5 * len(at_most) + 14, 0.004), np.full(u.size, 0.05)]

began = time.perf_counter()
fit = CmdStanModel(exe_file=sys.argv[2]).sample(
    data,
    chains=2,
    iter_warmup=warmup,
    iter_sampling=draws,
    seed=1,
    inits=start,
    inv_metric=metric,
    save_warmup=True,
    show_progress=False,
)
seconds = time.perf_counter() - began
summary = fit.summary(percentiles=(2, 50, 98)).filter(regex=r"^(a|c|beta|slope_sd|correlation)\[", axis=0)
summary = summary[summary["StdDev"] > 1e-9]
print(
    json.dumps(
        {
            "peer": "Stan, NUTS, 2 chains",
            "warmup": warmup,
            "draws": draws,
            "seconds": seconds,
            "mean_leapfrogs": float(fit.method_variables()["n_leapfrog__"].mean()),
            "min_bulk_ess": summary["ESS_bulk"].min(),
            "max_r_hat": summary["R_hat"].max(),
            "mean": summary["Mean"].to_dict(),
            "sd": summary["StdDev"].to_dict(),
        }
    )
)
