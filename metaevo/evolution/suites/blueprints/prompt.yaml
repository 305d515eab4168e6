# Ask a model. The forge may change what is under `tune`.
name: prompt
budget: {tokens: 4000}
nodes:
  - id: answer
    kind: llm # the model named `main` in metaevo.yaml, or else the embedded one
    params:
      prompt: "Answer briefly: {{ input }}"
      max_tokens: 64
    tune: {prompt: rewrite, examples: pick}
