"""Reads and prints the kspec language, as far as the oracle needs it. The text is trusted to be valid."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

TOKEN = re.compile(
    r"\s+|(?:#|//)[^\n]*|(\"[^\"]*\"|0x[0-9a-fA-F.]+p[-+]?\d+|0x[0-9a-fA-F]+|"
    r"(?:\d+\.(?!\.)\d*|\.\d+|\d+)(?:e[-+]?\d+)?f?|(?:min|max)=(?!=)|@?\w+"
    r"|\.\.|->|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S)"
)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LEVELS = [("||",), ("&&",), COMPARISONS, ("|",), ("^",), ("&",), ("<<", ">>"), ("+", "-"), ("*", "/", "%")]
PRECEDENCE = {operator: level for level, operators in enumerate(LEVELS, 1) for operator in operators}
UNARY = len(LEVELS) + 1
POSTFIX = UNARY + 1


@dataclass(frozen=True)
class Node:
    """Any piece of a spec. `show` tells what each kind's text and children are."""

    kind: str
    text: str = ""
    kids: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for kid in self.kids:
            yield from kid.walk()


NOTHING = Node("nothing")


class Parser:
    def __init__(self, text: str):
        self.tokens = [token for token in TOKEN.findall(text) if token] + ["", "", ""]
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return str(self.tokens[self.at + ahead])

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise SyntaxError(f"expected '{token}' at: {' '.join(self.tokens[self.at : self.at + 12])}")

    def until(self, close: str, entry: Callable[[], Node]) -> tuple[Node, ...]:
        entries = []
        while not self.accept(close):
            entries.append(entry())
            _ = self.accept(",") or self.accept(";")
        return tuple(entries)

    # ---- Items

    def item(self) -> Node:
        word = self.take()
        if word in ("packed", "extern"):
            word += " " + self.take()
        if word.startswith("@"):
            while word.startswith("@specialize") and not word.endswith(")"):
                word += " " + self.take()
            return Node("attribute", word, (self.item(),))
        if word == "type":
            return Node(word + " set", (members := self.variable("=")).text, members.kids)
        name = self.take()
        if word == "import":
            return Node(word, name)
        if word.endswith("struct"):
            self.expect("{")
            return Node(word, name, self.until("}", self.parameter))
        if word == "const":
            return self.definition(word, name)
        variables = Node("variables", "", self.until(">", self.variable) if self.accept("<") else ())
        self.expect("(")
        inputs = Node("parameters", "", self.until(")", self.parameter))
        results = []
        while self.accept("->") or self.accept(","):
            results.append(self.parameter() if word == "op" else self.type())
        body = Node("header", self.take()) if self.accept("from") else self.block()
        return Node(word, name, (variables, inputs, Node("parameters", "", tuple(results)), body))

    def variable(self, before_members: str = ":") -> Node:
        name, members = self.take(), []
        if before_members == ":" and self.accept("="):
            return Node("derived", name, (self.primary(),))
        while self.accept(before_members) or self.accept("|"):
            members.append(Node("name", self.take()))
        return Node("variable", name, tuple(members))

    def parameter(self) -> Node:
        policy = "" if self.peek(1) == ":" else self.take()
        name = self.take()
        self.expect(":")
        return Node("parameter", name, (Node("policy", policy), self.type()))

    def type(self) -> Node:
        name = self.take()
        if name == "like":
            return Node("like", self.take())
        if self.accept("["):
            return Node("array type", name, self.until("]", self.axis))
        return Node("type", name)

    def axis(self) -> Node:
        if self.accept(".."):
            return Node("batch")
        if self.peek(1) == "<=":
            name, _ = self.take(), self.take()
            return Node("bounded", name, (self.expression(),))
        return self.expression()

    # ---- Statements

    def block(self) -> Node:
        self.expect("{")
        return Node("block", "", self.until("}", self.statement))

    def definition(self, word: str, name: str) -> Node:
        indices = Node("indices", "", self.until("]", self.expression) if self.accept("[") else ())
        declared = self.type() if self.accept(":") else NOTHING
        self.expect("=")
        return Node(word, name, (indices, declared, self.expression()))

    def statement(self) -> Node:
        if self.peek() in ("let", "var"):
            return self.definition(self.take(), self.take())
        if self.peek() in ("break", "continue"):
            return Node(self.take())
        if self.accept("return"):
            return Node("return", "", (self.expression(),))
        if self.accept("while"):
            return Node("while", "", (self.expression(), self.block()))
        if self.accept("for"):
            return Node("for", "", (self.range(), self.block()))
        if self.accept("if"):
            return Node("if", "", (self.expression(), self.block(), self.otherwise()))
        target = self.postfix()
        return Node("assign", self.take(), (target, self.expression(), self.clauses()))

    def otherwise(self) -> Node:
        if not self.accept("else"):
            return NOTHING
        return Node("block", "", (self.statement(),)) if self.peek() == "if" else self.block()

    def range(self) -> Node:
        if self.accept(".."):
            return Node("batch")
        name = self.take()
        self.expect("in")
        first = self.expression()
        return Node("range", name, (first, self.expression()) if self.accept("..") else (first,))

    def clauses(self) -> Node:
        """A helper's statement must end in `;` if a loop or branch follows it."""
        entries = [self.range()] if self.accept("for") else []
        while entries and self.peek() == "," and self.peek(2) == "in":
            self.take()
            entries.append(self.range())
        if self.accept("if"):
            entries.append(Node("filter", "", (self.expression(),)))
        return Node("clauses", "", tuple(entries))

    # ---- Expressions

    def expression(self) -> Node:
        condition = self.binary(1)
        if not self.accept("?"):
            return condition
        chosen = self.expression()
        self.expect(":")
        return Node("choice", "", (condition, chosen, self.expression()))

    def binary(self, lowest: int) -> Node:
        left = self.unary()
        while (level := PRECEDENCE.get(self.peek(), 0)) >= lowest:
            left = Node("binary", self.take(), (left, self.binary(level + 1)))
        return left

    def unary(self) -> Node:
        return (
            Node("unary", self.take(), (self.unary(),)) if self.peek() in ("-", "!", "~") else self.postfix()
        )

    def postfix(self) -> Node:
        node = self.primary()
        while True:
            if self.accept("["):
                node = Node("index", "", (node, *self.until("]", self.expression)))
            elif self.accept("."):
                node = Node("field", self.take(), (node,))
            else:
                return node

    def primary(self) -> Node:
        token = self.take()
        if token == "(":
            return self.until(")", self.expression)[0]
        if token == "[":
            return Node("list", "", self.until("]", self.argument))
        if not re.match(r"\w|\.\d", token):
            raise SyntaxError(f"unexpected '{token}'")
        if token[0] in ".0123456789":
            return Node("number", token)
        return (
            Node("call", token, self.until(")", self.argument)) if self.accept("(") else Node("name", token)
        )

    def argument(self) -> Node:
        if self.peek(1) == ":":
            name, _ = self.take(), self.take()
            return Node("named", name, (self.expression(),))
        value, clauses = self.expression(), self.clauses()
        return Node("each", "", (value, clauses)) if clauses.kids else value


def parse(text: str) -> Node:
    parser = Parser(text)
    return Node("file", "", parser.until("", parser.item))


def show_operand(node: Node, lowest: int) -> str:
    """With as few brackets as the language allows, so that kgen's precedence is tested too."""
    level = {"choice": 0, "binary": PRECEDENCE.get(node.text, 0), "unary": UNARY}.get(node.kind, POSTFIX)
    return show(node) if level >= lowest else f"({show(node)})"


def show_operation(node: Node) -> str:
    first, *rest = node.kids
    match node.kind:
        case "unary":
            return node.text + show_operand(first, POSTFIX)
        case "binary":
            level = PRECEDENCE[node.text]
            left = show_operand(first, level + (node.text in COMPARISONS))
            return f"{left} {node.text} {show_operand(rest[0], level + 1)}"
        case "choice":
            return f"{show_operand(first, 1)} ? {show(rest[0])} : {show(rest[1])}"
        case "index":
            return f"{show_operand(first, POSTFIX)}[{', '.join(map(show, rest))}]"
        case "field":
            return f"{show_operand(first, POSTFIX)}.{node.text}"
    return f"{node.text} in " + "..".join(show_operand(kid, 1) for kid in node.kids)


# {0} is the first child, {text} the node's text, and {all} all its children with commas between them.
FORMS = {
    "attribute": "{text} {0}",
    "import": "import {text};",
    "header": "from {text};",
    "derived": "{text} = {0}",
    "struct": "struct {text} {{ {all} }}",
    "packed struct": "packed struct {text} {{ {all} }}",
    "parameters": "{all}",
    "parameter": "{0}{text}: {1}",
    "like": "like {text}",
    "array type": "{text}[{all}]",
    "batch": "..",
    "bounded": "{text} <= {0}",
    "break": "break;",
    "continue": "continue;",
    "return": "return {0};",
    "while": "while {0} {1}",
    "for": "for {0} {1}",
    "assign": "{0} {text} {1}{2};",
    "filter": " if {0}",
    "list": "[{all}]",
    "call": "{text}({all})",
    "named": "{text}: {0}",
    "each": "{0}{1}",
}


def show(node: Node) -> str:
    if node.kind in ("unary", "binary", "choice", "index", "field", "range"):
        return show_operation(node)
    kids = [show(kid) for kid in node.kids]
    listed = ", ".join(kids)

    def around(before: str, text: str, after: str = "") -> str:
        return before + text + after if text else ""

    match node.kind:
        case "file":
            return "\n".join(kids) + "\n"
        case "fn" | "extern fn" | "op":
            return f"{node.kind} {node.text}{kids[0]}({kids[1]}){around(' -> ', kids[2])} {kids[3]}"
        case "block":
            return "{" + "".join("\n" + kid for kid in kids).replace("\n", "\n    ") + "\n}"
        case "let" | "var" | "const":
            return f"{node.kind} {node.text}{kids[0]}{around(': ', kids[1])} = {kids[2]};"
        case "if":
            chained = [kid.kind for kid in node.kids[2].kids] == ["if"]
            otherwise = show(node.kids[2].kids[0]) if chained else kids[2]
            return f"if {kids[0]} {kids[1]}{around(' else ', otherwise)}"
        case "type set":
            return f"type {node.text} = {' | '.join(kids)};"
        case "clauses":
            ranges = [text for text, kid in zip(kids, node.kids, strict=True) if kid.kind != "filter"]
            return around(" for ", ", ".join(ranges)) + "".join(kids[len(ranges) :])
        case "variables":
            return around("<", listed, ">")
        case "variable":
            return node.text + around(": ", " | ".join(kids))
        case "indices":
            return around("[", listed, "]")
        case "policy":
            return around("", node.text, " ")
    return FORMS.get(node.kind, "{text}").format(*kids, text=node.text, all=listed)
