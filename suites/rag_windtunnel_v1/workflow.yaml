# Search the help centre, then answer from what was found. The forge may change what is under `tune`,
# and may add retries, guards and filters.
name: helpdesk
cube: 18
budget: {tokens: 1000, tool_calls: 6}
nodes:
  - id: passages
    kind: retrieve
    params: {method: bm25, top_k: 2}
    tune: {top_k: [1, 2, 3], method: [bm25, hybrid, dense]}
  - id: answer
    kind: llm
    needs: [passages]
    params:
      model: embedded
      prompt: |-
        Answer the question from the context.

        Context: {{ passages }}

        Question: {{ input }}
      max_tokens: 12
    tune: {prompt: rewrite} # only an auxiliary model can rewrite it
