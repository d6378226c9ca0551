"""What runs in each replica: a class that loads one part and passes calls on to it.

Each has a module of its own, so that a replica imports no more than it needs, and is back sooner after a crash.
"""

from reid_plugin.serving.ports import close_replica_port

close_replica_port()
