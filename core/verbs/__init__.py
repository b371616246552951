"""The verbs, one to a module.

Each verb returns its result, and writes it too if `out` names a folder.
`requests.calls` lists its arguments, and `requests.options` explains the options.
`progress` is called with the share done and the current step, and may raise `Cancelled`.
"""
