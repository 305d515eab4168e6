"""`advise`: at most five additive proposals, each with counted evidence. Nothing is applied."""

from collections.abc import Sequence

from metaevo.advisor.drafting import Advisor
from metaevo.advisor.editing import WorkflowFile
from metaevo.advisor.observations import Observed, observe
from metaevo.advisor.options import AdviseOptions
from metaevo.advisor.proposals import Advice, Proposal, advice_blocks, advice_records
from metaevo.files.blocks import markdown
from metaevo.files.digests import digest
from metaevo.files.text import write_text
from metaevo.files.wording import plural
from metaevo.home import Program
from metaevo.windtunnel import stats
from metaevo.windtunnel.compare import difference
from metaevo.windtunnel.options import TunnelOptions
from metaevo.windtunnel.session_files import latest
from metaevo.windtunnel.suite import Suite, load_suite
from metaevo.windtunnel.tunnel import Tunnel
from metaevo.workflow.patches import apply


def advise(program: Program, options: AdviseOptions) -> Advice:
    suite = load_suite(program, options.suite)
    suite.require_runnable(suite.workflow, options.harness_call_llm)
    seen, evidence = observe(suite, options.runs), latest(program).get(suite.name)
    given = options.model_dump(exclude={"runs", "test"}, exclude_defaults=True)
    sweep = evidence.spec.options.model_dump() if evidence else {}
    with Tunnel(program, TunnelOptions(**sweep | given)) as tunnel:
        advisor = Advisor(tunnel, seen, WorkflowFile(suite), [])
        proposals = advisor.proposals() if seen.clusters else []
        if options.test:
            _measure(tunnel, proposals)
    advice = Advice(
        suite=suite.name,
        summary=_summary(suite, seen, proposals),
        proposals=proposals,
        refused=advisor.refused,
        workflow_digest=advisor.document.digest,
    )
    if proposals:
        advice.file = f".metaevo/advice/{suite.name}/{digest([each.id for each in proposals])[:8]}.md"
        write_text(program.root / advice.file, markdown(advice_blocks(advice)))
    advice_records(program).put(suite.name, advice)
    return advice


def _summary(suite: Suite, seen: Observed, proposals: Sequence[Proposal]) -> str:
    read = plural(seen.total, seen.noun)
    if not seen.total:
        return f"There is nothing to learn from yet. Run: metaevo try {suite.name} --input ..., or the windtunnel."
    if not seen.clusters:
        return (
            f"There is nothing to learn from {read}: none failed. If an answer was wrong, say so with: metaevo correct"
        )
    causes = ", ".join(f"{cluster.cause} in {cluster.cases}" for cluster in seen.clusters)
    return f"Of {read}: {causes}. " + (
        f"{plural(len(proposals), 'proposal')}." if proposals else "No addition would help."
    )


def _measure(tunnel: Tunnel, proposals: Sequence[Proposal]) -> None:
    suite, patched = tunnel.suite, [each for each in proposals if each.patch]
    workflows = [suite.workflow, *(apply(suite.workflow, each.patch) for each in patched if each.patch)]
    if patched and suite.search:
        tunnel.admit(workflows, 1 - suite.file.holdout)
        base, *results = tunnel.measure(workflows, suite.search, f"advise {suite.name}")
        for proposal, result in zip(patched, results, strict=True):
            proposal.effect = difference(base, result, stats.ALPHA / 2)
