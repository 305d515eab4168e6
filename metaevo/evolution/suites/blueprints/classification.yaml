# Give the label of the most similar examples in the corpus. The forge may change what is under `tune`.
name: classification
nodes:
  - id: similar
    kind: retrieve
    params: {method: bm25, top_k: 1}
    tune: {method: [bm25, dense, hybrid], top_k: [1, 3, 5, 9]}
  - id: label
    kind: vote
    needs: [similar]
    params: {field: label}
    tune: {weighted: [false, true]}
