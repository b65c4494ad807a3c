"""How a process computes: its device, numeric precision, threads and memory."""
