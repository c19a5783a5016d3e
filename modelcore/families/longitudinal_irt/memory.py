"""The memory that a fit takes."""

from modelcore.common.compiled import cores
from modelcore.data.dataset import Dataset
from modelcore.families.longitudinal_irt.model import VisitSpec
from modelcore.families.memory import MB, PROCESS_MB, rough_parameter_count, usual_fitting_mb


def fitting_mb(data: Dataset, spec: VisitSpec) -> float:
    """A chain of MCMC is a process that keeps every position."""
    if spec.method != "bayes":
        return usual_fitting_mb(data, spec)
    dimensions = 4 * len(data.subject_ids) + rough_parameter_count(data, spec)
    chain_mb = PROCESS_MB + 24 * (spec.warmup + spec.draws) * dimensions / MB
    return usual_fitting_mb(data, spec) + min(spec.chains, cores()) * chain_mb
