"""The kinds of node. To add one, write a subclass of `NodeKind` and name it in `NODE_KINDS`."""

from metaevo.evolution.workflow.nodes.agent import AgentNode
from metaevo.evolution.workflow.nodes.base import NodeKind
from metaevo.evolution.workflow.nodes.command import CommandNode
from metaevo.evolution.workflow.nodes.dataset import DatasetNode
from metaevo.evolution.workflow.nodes.filter import FilterNode
from metaevo.evolution.workflow.nodes.guard import GuardNode
from metaevo.evolution.workflow.nodes.http import HttpNode
from metaevo.evolution.workflow.nodes.llm import LlmNode
from metaevo.evolution.workflow.nodes.python import PythonNode
from metaevo.evolution.workflow.nodes.retrieve import RetrieveNode
from metaevo.evolution.workflow.nodes.verify import VerifyNode
from metaevo.evolution.workflow.nodes.vote import VoteNode

NODE_KINDS: dict[str, type[NodeKind]] = {
    "retrieve": RetrieveNode,
    "filter": FilterNode,
    "guard": GuardNode,
    "llm": LlmNode,
    "agent": AgentNode,
    "verify": VerifyNode,
    "vote": VoteNode,
    "dataset": DatasetNode,
    "python": PythonNode,
    "command": CommandNode,
    "http": HttpNode,
}
ADDABLE = tuple(name for name, kind in NODE_KINDS.items() if kind.traits.addable)
TARGET_KEYS = tuple(kind.traits.target_key for kind in NODE_KINDS.values() if kind.traits.target_key)
