"""Runs in the peers' environment: inspect-ai on N trivial samples, with its mock model and its log."""

import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match


def reply(*_: object) -> ModelOutput:
    """Given the usage, the mock does not download a tokenizer to count it."""
    output = ModelOutput.from_content("mockllm/model", "ok")
    output.usage = ModelUsage(input_tokens=2, output_tokens=1, total_tokens=3)
    return output


if __name__ == "__main__":
    samples = [Sample(input=f"case {number}", target="ok") for number in range(int(sys.argv[1]))]
    model = get_model("mockllm/model", custom_outputs=map(reply, samples))
    [log] = inspect_ai.eval(inspect_ai.Task(samples, scorer=match()), model=model, display="none", log_dir="logs")
    if log.status != "success" or log.results.completed_samples != len(samples):
        sys.exit(f"inspect-ai did not finish: {log.error}")
