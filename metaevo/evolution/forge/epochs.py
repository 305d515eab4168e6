"""An epoch is a hash of what scores depend on. Scores can be compared only within one epoch."""

from metaevo.core.digests import digest
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.evolution.forge.options import ForgeOptions
from metaevo.evolution.forge.session import Epoch, Session
from metaevo.evolution.windtunnel.experiment import Experiment


def score_dependencies(experiment: Experiment) -> dict[str, str]:
    """A hash for each thing that scores depend on."""
    suite = experiment.suite
    models = experiment.models
    fingerprints = experiment.fingerprints
    proposers = [fingerprints.of_symbol(name) if ":" in name else name for name in suite.file.proposers]
    auxiliary = models.auxiliary
    faults = [suite.file.injections, suite.file.forbidden_tools]
    return {
        "cases": digest([(case.key, case.group, case.pinned) for case in suite.cases]),
        "holdout": digest(suite.file.holdout),
        "corpus": suite.corpus_id,
        "scorer": experiment.scorers_id,
        "gates": digest(suite.rules.model_dump()),
        "sweeps": digest(sorted(point.key for point in experiment.points), experiment.replications, faults),
        "brief": digest(suite.brief),
        "proposers": digest(proposers, auxiliary and models.identity(auxiliary)),
        "harness": fingerprints.of_workflow(suite.workflow),
    }


def changed_parts(session: Session, parts: dict[str, str]) -> list[str]:
    """What has changed since the session's epoch opened."""
    current = next(epoch for epoch in session.epochs if epoch.name == session.epoch)
    return [name for name, value in parts.items() if current.parts.get(name) != value]


def enter(session: Session, parts: dict[str, str], options: ForgeOptions) -> str:
    """Stay in the epoch or open the next. Returns which of these happened, for the journal."""
    names = [epoch.name for epoch in session.epochs]
    if names and options.epoch:
        if options.epoch not in names:
            raise BadInput(f'the session has no epoch "{options.epoch}".{did_you_mean(options.epoch, names)}')
        session.epoch = options.epoch
        return f"pinned to epoch {session.epoch}"
    changed = changed_parts(session, parts) if names else []
    if names and not changed:
        return f"epoch {session.epoch}"
    if changed and options.no_auto_epoch:
        raise BadInput(
            f"changed since epoch {session.epoch}: {', '.join(changed)}. Undo that, or drop --no-auto-epoch."
        )
    name = options.epoch or options.epoch_name or f"e{len(names) + 1}"
    session.epoch = name if name not in names else f"{name}-{len(names) + 1}"
    session.epochs.append(Epoch(name=session.epoch, parts=parts, changed=changed))
    kept = {entry.generation for entry in session.lineage}
    session.generations = {name: each for name, each in session.generations.items() if name in kept}
    session.unproven = session.gates = None
    if changed:
        return f"opened epoch {session.epoch} (changed: {', '.join(changed)})"
    return f"opened epoch {session.epoch}"
