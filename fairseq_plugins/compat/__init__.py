"""The workarounds for fairseq. Each module starts with the behavior that it corrects."""
