"""What the commands need from the system around them: signals, streams and the shell."""
