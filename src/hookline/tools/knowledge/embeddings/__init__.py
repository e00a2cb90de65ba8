"""Search by meaning, for bases of the type `best`. Start reading at `embedder.py`.

The libraries of the `embeddings` extra load only in the process of `worker.py`.
"""
