"""The syntax of expressions.

It also accepts the forms that the text takes in an XML file, a shell or a word processor.
"""

import re

GRAMMAR = r"""
start: statements
statements: (statement | ";")*
?statement: assignment | branch | returning | expression -> last_value
assignment: "var"? NAME "=" expression
returning: RETURN expression
branch: IF "(" expression ")" body ["else" body]
body: "{" statements "}" | statement ";"?

?expression: either | either QUESTION expression ":" expression -> choice
?either: both | either (OR | OR_WORD) both -> any_of
?both: equality | both (AND | AND_WORD) equality -> all_of
?equality: order | equality (EQUAL | EQ | NE) order -> combine
?order: sum | order (COMPARE | LT | LE | GT | GE) sum -> combine
?sum: product | sum (PLUS | MINUS) product -> combine
?product: unary | product (TIMES | DIV | MOD) unary -> combine
?unary: atom | (PLUS | MINUS | BANG | NOT) unary -> prefix
?atom: NUMBER -> number
    | (TRUE | FALSE) -> truth
    | NAME ("." NAME)* -> variable
    | NAME ("." NAME)* "(" (argument ("," argument)*)? ")" -> call
    | "(" expression ")" -> group
?argument: STRING | expression

IF: "if"
RETURN: "return"
TRUE: "true"
FALSE: "false"
QUESTION: "?"
OR: "||"
OR_WORD: "or"
AND: "&&" | "&amp;&amp;"
AND_WORD: "and"
BANG: "!"
NOT: "not"
EQUAL: "==" | "!="
EQ: "eq"
NE: "ne"
COMPARE: /(<|>|&lt;|&gt;)=?/
LT: "lt"
LE: "le"
GT: "gt"
GE: "ge"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/" | "%"
DIV: "div"
MOD: "mod"
NAME: /[A-Za-z_][A-Za-z0-9_]*/
NUMBER: /([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?[lLdDfF]?/
QUOTE: /(\\?["'“”‘’]|&quot;|&apos;)/
STRING: QUOTE /[^"'“”‘’\\&;(),]*/ QUOTE
COMMENT.2: /(\/\/|##)[^\n]*/ | /\/\*.*?\*\//s

%ignore COMMENT
%ignore /(\s|\\(?=\s)|[\ufeff\u200b])+/
"""

SYMBOLS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SYMBOLS |= {"div": "/", "mod": "%"}

_WRAPPERS = [("<value>", "</value>"), ("<![CDATA[", "]]>")]
_WRAPPERS += [(quote[0], quote[-1]) for quote in ('"', "'", "`", "“”", "‘’")]


def unwrapped(text: str) -> str:
    """Replaces quotes and tags around the whole text with spaces, so errors keep their columns."""
    text = re.sub(r"\r\n?", "\n", text).replace("\ufeff", " ")
    for opening, closing in _WRAPPERS:
        inner = text.strip()
        if len(inner) > 1 and inner.startswith(opening) and inner.endswith(closing):
            text = text.replace(opening, " " * len(opening), 1)
            text = (" " * len(closing)).join(text.rsplit(closing, 1))
    return text
