"""Convert an Amaranth component to readable Verilog-2005, with its docstrings as comments."""

import inspect
import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

import amaranth
from amaranth import ClockSignal, Fragment, Instance, Module, Shape, Value
from amaranth.back import rtlil
from amaranth.hdl import MemoryInstance
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from spillbit.eda import yosys
from spillbit.eda.cache import cached
from spillbit.eda.source import Verilog
from spillbit.eda.tidy import tidy
from spillbit.files.cache import code_digest

UNINITIALISED_SUFFIX = "_ram"
"""Memories with this at the end of their name get no initial contents, which would take a line per word."""

FILLED_SUFFIX = "_store"
"""Those with this ending get theirs after the conversion."""
_WORDS_PER_BLOCK = 256
"""Yosys takes time by the square of an initial block's length."""
_FIRST_PLACEHOLDER = 0xA5C3_9E17_6B2D_0000
_MODULE = re.compile(r"(?ms)^module (\w+).*?^endmodule")
_AXI_STREAM_NAMES = {"payload": "tdata", "valid": "tvalid", "ready": "tready"}
_SCRIPT = f"""
read_rtlil design.il
delete t:$meminit_v2 r:MEMID=*{UNINITIALISED_SUFFIX} %i
proc -nomux -norom
memory_collect
setattr -mod -unset generator -unset top
write_verilog design.v
"""

Fragments = dict[str, tuple[Fragment, wiring.Component]]


@dataclass
class _Platform:
    """Collects the modules that are written once and instantiated many times, and the values of `preset`."""

    top: str
    shared: dict[str, wiring.Component] = field(default_factory=dict)
    apart: set[str] = field(default_factory=set)
    instances: Counter[str] = field(default_factory=Counter)
    presets: dict[int, int] = field(default_factory=dict)


def preset(platform: object, value: int) -> int:
    """The `init` for a 64-bit register with no reset that starts at `value`.

    A placeholder goes through the conversion in its place, so that one conversion serves every value.
    """
    if not isinstance(platform, _Platform):
        return value
    placeholder = _FIRST_PLACEHOLDER + len(platform.presets)
    platform.presets[placeholder] = value
    return placeholder


def copies(
    m: Module, platform: object, name: str, make: Callable[[], wiring.Component], count: int, *, apart: bool = False
) -> list[Any]:
    """Add `count` identical submodules, which have only plain ports and no reset, and return their interfaces.

    Amaranth would write a module for each. One shared module is quicker to read, convert and synthesise.
    `apart` sets `keep_hierarchy` on it: the simulator then compiles much sooner, but runs slower.
    """
    if not isinstance(platform, _Platform):
        instances = [make() for _ in range(count)]
        for index, instance in enumerate(instances):
            m.submodules[f"{name}_{index}"] = instance
        return instances
    module = f"{platform.top}_{name}"
    platform.instances[module] += count
    if apart:
        platform.apart.add(module)
    signature = platform.shared.setdefault(module, make()).signature
    interfaces = [signature.create(path=(f"{name}_{index}",)) for index in range(count)]
    for index, interface in enumerate(interfaces):
        ports = [
            ("i" if member.flow == wiring.In else "o", port, value)
            for (port,), member, value in signature.flatten(interface)
        ]
        m.submodules[f"{name}_{index}"] = Instance(module, ("i", "clk", ClockSignal()), ("i", "rst", 0), *ports)
    return interfaces


def ports_of(component: wiring.Component) -> dict[str, tuple[Value, wiring.Flow]]:
    """The ports by their names in Verilog, without the clock and the reset."""
    ports = {}
    for path, member, value in component.signature.flatten(component):
        last = _AXI_STREAM_NAMES.get(path[-1], path[-1]) if len(path) > 1 else path[-1]
        value.name = "_".join(map(str, (*path[:-1], last)))
        ports[value.name] = value, member.flow
    return ports


def _descriptions(fragment: Fragment, name: str) -> Iterator[tuple[str, str]]:
    """Yield each module's name with its component's docstring and state encoding. Amaranth's own are skipped."""
    for origin in fragment.origins or ():
        if isinstance(origin, wiring.Component) and not type(origin).__module__.startswith("amaranth"):
            text = inspect.getdoc(origin) or ""
            if fsm := fragment.generated.get("fsm"):
                text += "\n\nfsm_state: " + ", ".join(f"{code} {state}" for state, code in fsm.encoding.items())
            yield name, text
    for child, child_name, _ in fragment.subfragments:
        yield from _descriptions(child, f"{name}_{child_name}")


def fill(memory: Memory, words: list[int]) -> None:
    """Set a memory's first words, wrapped to its shape. Amaranth's own `init` takes seconds for a large model's."""
    shape = Shape.cast(memory.shape)
    lowest = -(1 << shape.width - 1) if shape.signed else 0
    assert len(words) <= memory.depth
    memory.init._raw[: len(words)] = [(word - lowest) % (1 << shape.width) + lowest for word in words]


def _take_contents(fragment: Fragment, module: str) -> Iterator[tuple[str, str, str]]:
    """Empty the `_ram` and `_store` memories. Yield each store's module, name and initial blocks.

    Amaranth and Yosys would take seconds to pass a large one's words along.
    """
    for child, name, _ in fragment.subfragments:
        if isinstance(child, MemoryInstance) and str(name).endswith((UNINITIALISED_SUFFIX, FILLED_SUFFIX)):
            words, child._data._init._raw, width = child._data._init._raw, [], Shape.cast(child._data.shape).width
            if name.endswith(FILLED_SUFFIX):
                lines = (f"    {name}[{index}] = {width}'h{word % 2**width:x};\n" for index, word in enumerate(words))
                blocks = ("".join(block) for block in batched(lines, _WORDS_PER_BLOCK, strict=False))
                yield module, name, "".join(f"  initial begin\n{block}  end\n" for block in blocks)
        yield from _take_contents(child, f"{module}_{name}")


def _with_contents(verilog: str, contents: list[tuple[str, str, str]]) -> str:
    """Put each memory's initial blocks after its declaration."""
    modules = {match[1]: match[0] for match in _MODULE.finditer(verilog)}
    for module, name, block in contents:
        before, declaration, after = re.split(rf"(?m)^(  reg .* {name} \[.*\n)", modules[module])
        modules[module] = before + declaration + block + after
    return _MODULE.sub(lambda match: modules[match[1]], verilog)


def _to_rtlil(fragments: Fragments) -> str:
    design = ""
    for name, (fragment, source) in fragments.items():
        ports = {port: (value, None) for port, (value, _) in ports_of(source).items()}
        design += rtlil.convert_fragment(fragment, ports, name, emit_src=False)[0]
    design = re.sub(r"(?m)^  cell \$meminit_v2 .*\n(    .*\n)*?    connect \\DATA \{ *\}\n.*\n  end\n", "", design)
    # Dots in module names and dollars in wire names would have to be escaped in Verilog.
    design = re.sub(r"(?m)^(\s*(?:module|cell) \\\S+)", lambda match: match[1].replace(".", "_"), design)
    return re.sub(r"\\[\w$]+", lambda match: match[0].replace("$", "_"), design)


def _without_twins(design: str) -> tuple[str, dict[str, str]]:
    """Leave out each module that repeats an earlier one, as lanes do. Also returns every module's first twin."""
    first_with_body: dict[str, str] = {}
    twins = {}

    def keep_first(module: re.Match[str]) -> str:
        name, body = module.groups()
        twins[name] = first_with_body.setdefault(body, name) if name.isidentifier() and name.isascii() else name
        return module[0] if twins[name] == name else ""

    return re.sub(r"(?m)^(?:attribute .*\n)*module \\(\S+)\n((?s:.*?))^end\n", keep_first, design), twins


def _convert(fragments: Fragments) -> str:
    design, twins = _without_twins(_to_rtlil(fragments))

    def run_yosys() -> bytes:
        return yosys.run_yosys(_SCRIPT, {"design.il": design}, "design.v").encode()

    verilog = cached("verilog", [design, _SCRIPT, yosys.version()], ".v", run_yosys).read_text(encoding="utf-8")
    found = re.finditer(r"(?ms)^module (?:(\w+)|\\(\S+)).*?^endmodule", tidy(verilog))  # A user's names may be escaped.
    modules = {match[1] or match[2]: match[0] for match in found}
    return "\n".join(modules[twins[name]].replace(twins[name], name, 1) + "\n\n" for name in sorted(twins))


def to_verilog(component: wiring.Component, top: str, blueprint: object = None) -> Verilog:
    """Convert to one text. Each module is named by its path from `top`, and streams get AXI-Stream's port names.

    A `blueprint` holds all that the component was built from, but for what its `_store` memories and `preset`
    registers start with. A second component with the same one is not converted again.
    """
    platform = _Platform(top)
    fragments = {top: (Fragment.get(component, platform), component)}
    fragments |= {name: (Fragment.get(shared, platform), shared) for name, shared in platform.shared.items()}
    descriptions: dict[str, str] = {}
    contents: list[tuple[str, str, str]] = []
    for name, (fragment, _) in fragments.items():
        descriptions.update(_descriptions(fragment, name))
        contents += _take_contents(fragment, name)
    if blueprint is None:
        verilog = _convert(fragments)
    else:
        inputs = [pickle.dumps(blueprint).hex(), top, code_digest(), amaranth.__version__, yosys.version()]
        verilog = cached("verilog", inputs, ".v", lambda: _convert(fragments).encode()).read_text(encoding="utf-8")
    for placeholder, value in platform.presets.items():
        verilog = verilog.replace(f"64'h{placeholder:016x}", f"64'h{value:016x}")

    def comment(match: re.Match[str]) -> str:
        lines = descriptions.get(match[1], "").splitlines()
        attribute = '(* keep_hierarchy = "yes" *)\n' if match[1] in platform.apart else ""
        return "".join(f"// {line}".rstrip() + "\n" for line in lines) + attribute + match[0]

    repeated = tuple(name for name, count in platform.instances.items() if count > 1)
    return Verilog(re.sub(r"(?m)^module (\w+)", comment, _with_contents(verilog, contents)), top, repeated=repeated)
