"""The `gcn-nmt` command."""
