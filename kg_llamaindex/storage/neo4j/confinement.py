"""Rewrites a Cypher query so that it can read one namespace only, or refuses it.

A query reaches nodes only through patterns. Every node and relationship in every pattern is given
the namespace's mark as a condition, and the query is written out again from its tokens, so the
server sees exactly what was checked. Whatever this small grammar does not cover is refused.
"""

import re

from kg_llamaindex.errors import InputError

MARK = "kg_space"
MAX_LENGTH = 20_000
MAX_DEPTH = 40

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n\r]*|/\*.*?\*/)
    |'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:`[^`]*`)+
    |(?:\d+|(?<![.\w)\]`])(?=\.\d))(?:\.\d+)?(?:[eE][+-]?\d+)?(?!\w)|\$?[^\W\d]\w*
    |\.\.|<>|<=|>=|=~|!=|::|\|\||[-+*/%^=<>()\[\]{},.:|&!;]""",
    re.VERBOSE | re.DOTALL,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_OPENING_CLAUSES = {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN"}
_AFTER_PATTERNS = {*_OPENING_CLAUSES, "WHERE", "UNION", "ORDER", "SKIP", "LIMIT", ""}
_SELECTORS = {"ANY", "ALL", "SHORTEST", "PATH", "PATHS", "GROUP", "GROUPS"}
_SAFE_FAMILIES = {"DATE", "DATETIME", "LOCALDATETIME", "LOCALTIME", "TIME", "DURATION", "POINT"}
_REFUSED = {
    **dict.fromkeys(
        ("CREATE", "MERGE", "SET", "DELETE", "DETACH", "REMOVE", "FOREACH", "INSERT"),
        "it would write, and queries are read-only",
    ),
    **dict.fromkeys(
        ("SHOW", "USE", "DROP", "ALTER", "GRANT", "DENY", "REVOKE", "TERMINATE", "USING"),
        "administration and hints are not allowed",
    ),
    "LOAD": "LOAD CSV would read files and URLs",
    "CALL": "procedures and CALL blocks cannot be confined to the namespace",
    **dict.fromkeys(
        ("SHORTESTPATH", "ALLSHORTESTPATHS"),
        "that function cannot be confined to the namespace. Write MATCH p = SHORTEST 1 (a)"
        "-[:!MENTIONS&!HAS_CHUNK]-+(b)",
    ),
}


class RefusedQueryError(InputError):
    """A query that is not allowed, or that the server could not run."""

    def __init__(self, why: str) -> None:
        super().__init__(f"The query was refused: {why}.")


def confine(query: str) -> str:
    """Return the query with a condition on `$kg_space` in each part of each pattern."""
    tokens = _tokens(query)
    if not tokens or tokens[0].upper() not in _OPENING_CLAUSES:
        why = _REFUSED.get(tokens[0].upper()) if tokens else None
        raise RefusedQueryError(why or "it must begin with MATCH, WITH, UNWIND or RETURN")
    return "CYPHER 5 " + " ".join(_Rewriter(tokens, 0).anything())


def column_names(query: str) -> dict[str, str]:
    """Map the name that the server gives each unaliased column to the text that was written."""
    spans = _spans(query)
    depth, items, start = 0, list[tuple[int, int]](), None
    for at, found in enumerate(spans):
        word, is_property = found[0].upper(), at > 0 and spans[at - 1][0] == "."
        depth += (word in _CLOSING) - (word in _CLOSING.values())
        if depth or is_property:
            continue
        if start is not None and word in (",", "ORDER", "SKIP", "LIMIT", "UNION", ";"):
            items.append((start, at))
            start = at + 1 if word == "," else None
        elif word == "RETURN" or (word == "DISTINCT" and at == start):
            start = at + 1
    items += [] if start is None else [(start, len(spans))]
    return {
        " ".join(_Rewriter([found[0] for found in spans[a:b]], 0).anything()): query[
            spans[a].start() : spans[b - 1].end()
        ]
        for a, b in items
        if a < b
    }


def _spans(query: str) -> list[re.Match[str]]:
    if len(query) > MAX_LENGTH:
        raise RefusedQueryError(f"it is over {MAX_LENGTH:,} characters")
    # The server decodes these before it parses, so one could end a string or a name.
    if re.search(r"\\[uU]", query):
        raise RefusedQueryError("it has a \\u escape. Write the character itself")
    tokens, position = [], 0
    while position < len(query):
        if not (found := _TOKEN.match(query, position)):
            raise RefusedQueryError(f"it cannot be read at {query[position : position + 20]!r}")
        position = found.end()
        if not found["skip"]:
            tokens.append(found)
    return tokens


def _tokens(query: str) -> list[str]:
    tokens = [found[0] for found in _spans(query)]
    while tokens and tokens[-1] == ";":
        tokens.pop()
    if ";" in tokens:
        raise RefusedQueryError("it holds more than one statement")
    if any(token.strip("$`") == MARK for token in tokens):
        raise RefusedQueryError(f"{MARK} is set for you, so leave it out")
    return tokens


def _is_name(token: str) -> bool:
    return token[:1] == "`" or token[:1] == "_" or token[:1].isalpha()


class _Rewriter:
    def __init__(self, tokens: list[str], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise RefusedQueryError(f"it nests more than {MAX_DEPTH} levels")
        self._tokens, self._depth, self._at = tokens, depth, 0
        self._out: list[str] = []

    def anything(self) -> list[str]:
        """Copy clauses and expressions, rewriting the patterns in them."""
        while token := self._peek():
            word, before = token.upper(), self._peek(-1)
            is_keyword = before not in (".", ":") and self._peek(1) not in (":", ".")
            if word in _REFUSED and (is_keyword or self._peek(1) == "("):
                hint = f". If {token} is a name, put it in backticks" * (not token.isupper())
                raise RefusedQueryError(_REFUSED[word] + hint)
            if self._peek(1) == "(" and (token[0] == "`" or (before == "." and _is_name(token))):
                if self._peek(-2).upper() not in _SAFE_FAMILIES or self._peek(-3) == ".":
                    raise RefusedQueryError("only Cypher's own functions can be confined")
                self._copy()
            elif word == "MATCH" and (is_keyword or self._peek(1) == "("):
                self._copy()
                self._patterns()
            elif word == "MATCH" and (self._peek(2) == "=" or self._peek(1).upper() in _SELECTORS):
                raise RefusedQueryError("MATCH is used as a name")
            elif token == "(" and self._starts_relationship(self._end_of_group() + 1):
                self._path()
            elif token in _CLOSING:
                is_subquery = token == "{" and before.upper() in ("EXISTS", "COUNT", "COLLECT")
                inner = self._inner()
                self._out += [token, *(inner.subquery() if is_subquery else inner.anything())]
                self._out.append(_CLOSING[token])
            elif token in _CLOSING.values():
                raise RefusedQueryError("its brackets do not match")
            else:
                self._copy()
        return self._out

    def subquery(self) -> list[str]:
        """The body of EXISTS, COUNT or COLLECT is clauses, or patterns with no MATCH before."""
        if self._peek().upper() not in _OPENING_CLAUSES or self._peek(1) == "=":
            self._patterns()
        return self.anything()

    def element(self) -> list[str]:
        """Rewrite what stands between a node's or a relationship's brackets."""
        while self._peek() not in ("", "{") and self._peek().upper() != "WHERE":
            token = self._peek()
            if not (
                _is_name(token) or token.isdigit() or token in (":", "|", "&", "!", "%", "*", "..")
            ):
                raise RefusedQueryError(f"a pattern holds {token!r}, which cannot be confined")
            self._copy()
            # The old form [:A|:B] may not have properties.
            self._at += token == "|" and self._peek() == ":"
        self._out += ["{", MARK, ":", f"${MARK}"]
        if self._peek() == "{" and (given := self._inner().anything()):
            self._out += [",", *given]
        self._out.append("}")
        if self._peek().upper() not in ("", "WHERE"):
            raise RefusedQueryError(f"a pattern holds {self._peek()!r}, which cannot be confined")
        return self.anything()

    def _patterns(self) -> None:
        while True:
            if _is_name(self._peek()) and self._peek(1) == "=":
                self._copy(2)
            while self._peek().upper() in _SELECTORS or self._peek().isdigit():
                self._copy()
            self._path()
            if self._peek() != ",":
                break
            self._copy()
        if (word := self._peek().upper()) not in _AFTER_PATTERNS:
            raise RefusedQueryError(_REFUSED.get(word, f"{self._peek()!r} cannot follow a pattern"))

    def _path(self) -> None:
        self._node()
        while self._starts_relationship(self._at):
            self._copy(2 if self._peek() == "<" else 1)
            inner = self._inner() if self._peek() == "[" else _Rewriter([], self._depth)
            self._out += ["[", *inner.element(), "]"]
            if self._peek() != "-":
                raise RefusedQueryError("a relationship in a pattern is not closed")
            self._copy(2 if self._peek(1) == ">" else 1)
            if self._peek() in ("+", "*"):
                self._copy()
            elif self._peek() == "{":
                bounds = self._inner()._tokens  # noqa: SLF001  Another of this class.
                if not all(token.isdigit() or token == "," for token in bounds):
                    raise RefusedQueryError("a pattern repeats by something other than numbers")
                self._out += ["{", *bounds, "}"]
            self._node()

    def _node(self) -> None:
        if self._peek() != "(":
            word = self._peek().upper()
            raise RefusedQueryError(_REFUSED.get(word, f"a node is expected at {self._peek()!r}"))
        self._out += ["(", *self._inner().element(), ")"]

    def _starts_relationship(self, at: int) -> bool:
        ahead = self._tokens[at : at + 3]
        ahead = ahead[1:] if ahead[:1] == ["<"] else ahead
        return ahead[:2] in (["-", "["], ["-", "-"])

    def _end_of_group(self) -> int:
        expected = []
        for at in range(self._at, len(self._tokens)):
            token = self._tokens[at]
            if token in _CLOSING:
                expected.append(_CLOSING[token])
            elif token in _CLOSING.values():
                if token != expected.pop():
                    break
                if not expected:
                    return at
        raise RefusedQueryError("its brackets do not match")

    def _inner(self) -> "_Rewriter":
        end = self._end_of_group()
        inner, self._at = self._tokens[self._at + 1 : end], end + 1
        return _Rewriter(inner, self._depth + 1)

    def _peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        return self._tokens[at] if 0 <= at < len(self._tokens) else ""

    def _copy(self, count: int = 1) -> None:
        self._out += self._tokens[self._at : self._at + count]
        self._at += count
