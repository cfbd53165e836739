"""The Python API: a thin, blocking caller of the workspace. `arena` exports its public names."""
