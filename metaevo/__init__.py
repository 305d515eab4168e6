"""Turn research into measured improvements of LLM workflows. The operations are in `metaevo.api`."""
