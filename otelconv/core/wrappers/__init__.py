"""What runtimes, the journal, kubectl and CI runners put around a program's lines. Start at table.py."""
