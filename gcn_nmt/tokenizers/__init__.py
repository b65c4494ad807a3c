"""Words to token ids, behind one protocol."""
