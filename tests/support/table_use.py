"""Finds, from their source, the tables that a group's reducers read and write."""

import ast
import inspect
import textwrap
from functools import cache
from types import FunctionType, ModuleType

_WRITING = {"put", "put_latest", "update", "remove", "remove_all", "clear", "amend", "keep_latest"}


def tables_used(group, state):
    """Returns those that it writes, and those that it only reads."""
    tables, written, used, seen = state.table_names, set(), set(), set()
    todo = [reducer for reducers in group.reducers.values() for reducer in reducers]
    while todo:
        if (function := todo.pop()) not in seen:
            seen.add(function)
            its_written, its_used, called = _direct_use(function, type(state))
            written, used = written | its_written, used | its_used
            todo += called
    return written & tables, used & tables - written


@cache
def _direct_use(function, state_type):
    (tree,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    nodes = [node for statement in tree.body for node in ast.walk(statement)]
    is_method = any(function.__qualname__.startswith(f"{c.__name__}.") for c in state_type.__mro__)
    states = {"state", "_state", *["self"] * is_method}

    def of_state(node):
        found = (each for each in ast.walk(node) if isinstance(each, ast.Attribute))
        return {e.attr for e in found if ast.unparse(e.value).rpartition(".")[2] in states}

    aliases = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    used, written, named = set().union(*map(of_state, tree.body)), set(), []
    for node in nodes:
        if isinstance(node, ast.Name):
            named.append(function.__globals__.get(node.id))
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            if node.attr in _WRITING:
                written |= of_state(aliases.get(owner, node.value))
            if isinstance(module := function.__globals__.get(owner), ModuleType):
                named.append(getattr(module, node.attr, None))
    named += [getattr(state_type, name, None) for name in used]
    return written, used, [each for thing in named for each in _functions(thing, state_type)]


def _functions(thing, state_type):
    thing = getattr(thing, "fget", thing)
    if isinstance(thing, dict):
        return [each for value in thing.values() for each in _functions(value, state_type)]
    if not str(getattr(thing, "__module__", "")).startswith("noema_") or thing is state_type:
        return []
    if isinstance(thing, type):
        methods = [
            each for each in vars(thing).values() if isinstance(each, FunctionType | property)
        ]
        return [each for method in methods for each in _functions(method, state_type)]
    is_written_out = isinstance(thing, FunctionType) and "noema_" in thing.__code__.co_filename
    return [thing] if is_written_out and thing.__name__ != "<lambda>" else []
