"""The distance index: two-hop labels, which answer a distance without searching the graph.

Graphs with small separators get labels over an elimination tree (`tree_index`), and the others
get pruned landmark labels (`landmark_index`). `build` chooses, and `labels` queries either.
"""
