"""The networks that find and describe people, and the runtimes that run them.

torch is imported only to convert a network or to run it on CUDA, so a warm start on a CPU never pays for it.
"""
