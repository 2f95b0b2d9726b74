"""Few readers know how tightly operators on bits bind, and ruff has no rule for them."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ON_BITS = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift)


def mixed_operands(node):
    """Operations of another kind inside one on bits, and those on bits inside a comparison."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ON_BITS):
        inner = (side for side in (node.left, node.right) if isinstance(side, ast.BinOp))
        return [side for side in inner if type(side.op) is not type(node.op)]
    if isinstance(node, ast.Compare):
        inner = (side for side in (node.left, *node.comparators) if isinstance(side, ast.BinOp))
        return [side for side in inner if isinstance(side.op, ON_BITS)]
    return []


def unbracketed_lines(source):
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        for side in mixed_operands(node):
            before = b"".join(
                [*lines[: side.lineno - 1], lines[side.lineno - 1][: side.col_offset]]
            )
            after = b"".join(lines[side.end_lineno - 1 :])[side.end_col_offset :]
            if not (before.rstrip().endswith(b"(") and re.match(rb"\s*\)", after)):
                yield side.lineno


@pytest.mark.parametrize(
    ("source", "is_clear"),
    [
        (b"a & a - 1", False),
        (b"(a >> b & 1)", False),
        (b"a & b == 0", False),
        (b"(a & (a - 1)) == 0", True),
        (b"a | b | c", True),
    ],
)
def test_the_rule(source, is_clear):
    assert (not list(unbracketed_lines(source))) == is_clear


@pytest.mark.parametrize("folder", ["fool_env", "agents"])
def test_mixed_operators_on_bits_have_brackets(folder):
    files = (ROOT / folder).rglob("*.py")
    assert not [f"{file}:{line}" for file in files for line in unbracketed_lines(file.read_bytes())]
