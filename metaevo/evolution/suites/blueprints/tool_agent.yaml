# A model that calls tools until it can answer. It needs a model with tool calls, named `main` in metaevo.yaml.
name: tool_agent
budget: {tokens: 8000, tool_calls: 8, seconds: 60}
tools:
  lookup:
    description: Look up the facts that the request needs.
    parameters: {type: object, properties: {query: {type: string}}, required: [query]}
    call: tools:lookup
nodes:
  - id: answer
    kind: agent
    params:
      system: Use the tools, then answer briefly.
      tools: [lookup]
      guard: true
    tune: {system: rewrite, max_steps: [4, 8]}
