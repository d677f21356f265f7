"""The simulated stud. It writes ordinary files for the real readers."""
