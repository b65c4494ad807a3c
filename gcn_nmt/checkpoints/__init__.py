"""Reading and writing of checkpoints. Reading one never runs code.

A checkpoint is the file that `fairseq-train` saves, or an exported safetensors file.
Either contains metadata: the format version, the model's options and the data's schema.
"""
