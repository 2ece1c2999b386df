# Not a namespace package: a vendor library installs a top-level `tests` of its own, which would win.
