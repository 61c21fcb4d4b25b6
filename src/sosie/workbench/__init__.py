"""The workbench: pages on the user's own machine, over the public functions.

The server (`server`, `gate`, `pages`, `actions`, `session`) reads no table. It hands each `Request`
to a child process (`tasks`, `worker`), where `overview` and `outcomes` do the work.
"""
