"""A supervised SCOOP pool.

    caller --pipe-- coordinator (SCOOP's broker and origin) ==CURVE== workers
                         `--pipe or ssh-- one agent per host --fork----'

Tasks, data and results go through SCOOP. The pipes carry the keys and heartbeats, and each process
exits when its supervisor does. SCOOP's state is global, so the caller never imports it.
"""
