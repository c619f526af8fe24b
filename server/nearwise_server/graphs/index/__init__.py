"""The distance index: two-hop labels, which answer a distance without searching the graph.

`build` chooses one of two kinds, `slot` carries it from version to version, and `labels` and
`matrix` query either.

Graphs with small separators get a `tree_index`, made in the steps `dissection`,
`elimination_tree`, `shortcuts`, `tree_labels` and `new_edges`, and kept in `pages`. The others get
a `landmark_index`, whose `landmark_searches` fill `landmark_lists`.
"""
