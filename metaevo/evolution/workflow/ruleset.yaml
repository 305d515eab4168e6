# The audit's rules. A ruleset.yaml in the program or beside a suite changes these, or adds its own.
# HARD: the workflow does not run. RISK and ADVICE are reported. OFF silences a rule.
rules:
  cycle: {severity: HARD, fix: "Remove one of the needs. To repeat a node, give it a loop."}
  bad-template: {severity: HARD, fix: "Fix the template. For literal double braces write {{ '{{' }}."}
  unknown-placeholder: {severity: HARD, fix: "Use input, or the id of a node under needs."}
  unknown-model: {severity: HARD, fix: "Add the model to metaevo.yaml, or pass --harness-call-llm."}
  unknown-tool: {severity: HARD, fix: "Declare it under the workflow's tools."}
  nothing-to-search: {severity: HARD, fix: "Name a corpus in suite.yaml, or give the cases documents."}
  missing-input: {severity: HARD, fix: "Name the node that it works on under needs."}
  missing-code: {severity: HARD, fix: "Check `call`. A module goes beside the suite or in the program, or in the node's venv."}
  unfilled-stub: {severity: HARD, fix: "Write the code, and delete the marker."}
  dead-node: {severity: RISK, fix: "List it under the needs of a later node, or remove it."}
  no-budget: {severity: RISK, fix: "Add a budget, such as budget: {tokens: 4000, tool_calls: 10, seconds: 60}."}
  unguarded-tool: {severity: RISK, fix: "Put a guard node after the source, or set guard: true on the agent."}
  unused-need: {severity: RISK, fix: "Show it in the prompt, or take it out of needs."}
  input-unused: {severity: RISK, fix: "Put {{ input }} in the prompt."}
  no-retry:
    severity: ADVICE
    when: node.kind == "retrieve" and node.retry == 0
    message: a search that finds nothing is not tried again
    fix: "Add retry: 2."
  nothing-to-tune: {severity: ADVICE, fix: "List what the forge may change under a node's tune."}
