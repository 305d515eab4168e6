# Find passages, then answer from them. The forge may change what is under `tune`.
name: question_answering
budget: {tokens: 4000, tool_calls: 6}
nodes:
  - id: passages
    kind: retrieve
    params: {method: bm25, top_k: 2}
    tune: {top_k: {min: 1, max: 4}, method: [bm25, hybrid, dense]}
  - id: answer
    kind: llm # the model named `main` in metaevo.yaml, or else the embedded one
    needs: [passages]
    params:
      prompt: |-
        Answer the question from the context.

        Context: {{ passages }}

        Question: {{ input }}
      max_tokens: 32
    tune: {prompt: rewrite}
