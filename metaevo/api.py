"""The operations, typed. Each takes a `Program` first, returns what `--json` prints, and never starts Prefect.

from metaevo import api

program = api.Program("demo")
result = api.forge(program, api.ForgeOptions(suite="rag_windtunnel_v1", rounds=2))
with api.Champion(program, api.ChampionOptions(suite="rag_windtunnel_v1")) as champion:
    print(champion.run("What does the Seedling plan cost?").output)
"""

from metaevo.advisor.advice import advise
from metaevo.advisor.applying import apply_champion, apply_proposals, pending
from metaevo.advisor.author import author
from metaevo.advisor.corrections import correct
from metaevo.advisor.options import AdviseOptions, AuthorOptions, ChampionOptions, TryOptions
from metaevo.advisor.runs import Champion, inspect_run, try_input
from metaevo.factory.run import FactoryOptions, run_factory
from metaevo.files.errors import BadInput, MetaevoError, NoEvidence
from metaevo.forge.briefing import Briefing, Proposer
from metaevo.forge.health import health
from metaevo.forge.inspection import audit_suite, generate
from metaevo.forge.machine import forge
from metaevo.forge.options import ForgeOptions, GenerateOptions, HealthOptions
from metaevo.forge.standing import rollback
from metaevo.home import Program
from metaevo.intake.confirm import ConfirmOptions, confirm
from metaevo.intake.ingest import IngestOptions, ingest
from metaevo.intake.search import search
from metaevo.overview.cycle import run
from metaevo.overview.glance import status
from metaevo.overview.options import RunOptions
from metaevo.overview.start import init
from metaevo.overview.validation import validate
from metaevo.synthesis.approval import ApproveOptions, approve
from metaevo.waves.judge import WavesOptions, judge_waves
from metaevo.waves.scheduled import ExportOptions, SynthesisOptions, export, synthesize
from metaevo.windtunnel.compare import compare
from metaevo.windtunnel.evaluate import windtunnel
from metaevo.windtunnel.importer import import_suite
from metaevo.windtunnel.options import CompareOptions, ImportOptions, ReplayOptions, WindtunnelOptions
from metaevo.windtunnel.replay import replay
from metaevo.workflow.patches import AddNode, Patch, SetParam, SetPolicy

__all__ = [
    "AddNode", "AdviseOptions", "ApproveOptions", "AuthorOptions", "BadInput", "Briefing", "Champion",
    "ChampionOptions", "CompareOptions", "ConfirmOptions", "ExportOptions", "FactoryOptions", "ForgeOptions",
    "GenerateOptions", "HealthOptions", "ImportOptions", "IngestOptions", "MetaevoError", "NoEvidence", "Patch",
    "Program", "Proposer", "ReplayOptions", "RunOptions", "SetParam", "SetPolicy", "SynthesisOptions", "TryOptions",
    "WavesOptions", "WindtunnelOptions", "advise", "apply_champion", "apply_proposals", "approve", "audit_suite",
    "author", "compare", "confirm", "correct", "export", "forge", "generate", "health", "import_suite", "ingest",
    "init", "inspect_run", "judge_waves", "pending", "replay", "rollback", "run", "run_factory", "search", "status",
    "synthesize", "try_input", "validate", "windtunnel",
]  # fmt: skip
