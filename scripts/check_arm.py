"""On an x86 machine, compile the kernels to assembly for 64-bit ARM.

python scripts/check_arm.py [PART ...]     the parts of `fastclust warm-up`; default: all

The kernels take the shape that they have on ARM, and run here. The ARM code itself is not run.
"""

import os
import re
import sys
import tempfile
from typing import Any

TRIPLE = "aarch64-unknown-linux-gnu"


def main(parts: list[str]) -> None:
    import llvmlite.binding as llvm
    from numba.core.registry import cpu_target

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(features="+neon")
    cpu_target.target_context.codegen().magic_tuple = lambda: (TRIPLE, "generic", "+neon")

    from fastclust._runtime.cache import KernelCache
    from fastclust.warm_up import PARTS

    def assemble(_cache: KernelCache, _signature: Any, result: Any) -> None:
        name, code = result.fndesc.qualname, result.library.get_llvm_str()
        assert "llvm.x86" not in code, f"{name} uses an instruction of x86"
        module = llvm.parse_assembly(code)
        module.triple, module.data_layout = TRIPLE, str(machine.target_data)
        assembly = machine.emit_assembly(module)
        registers = set(re.findall(r"\bmrs\s+\w+, (\w+)", assembly))
        assert registers <= {"CNTVCT_EL0"}, f"{name} reads {registers}, which may be privileged"
        print(f"{name}: {len(assembly.splitlines())} lines", *registers, flush=True)

    KernelCache.save_overload = assemble
    for part in parts or PARTS:
        PARTS[part]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="fastclust-") as empty:
        os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=empty)
        main(sys.argv[1:])
