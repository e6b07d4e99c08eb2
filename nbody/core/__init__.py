"""The loop, vectors, threads and compiling. docs/architecture.md explains how the parts fit."""

from nbody.machine import check_address_space

check_address_space(400 * 10**6)  # for LLVM, and the threads' stacks
