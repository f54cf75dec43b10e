"""Parse one statement: pick fparser's rule from the statement's outline, and run only that rule.

The outline is the text in lower case without blanks, strings or what brackets hold. Parsing
statement by statement avoids fparser's backtracking over whole constructs, and lets equal
statements be parsed once.
"""

import re
from itertools import pairwise

from estimator.frontends.fortran.syntax.conversion import NoMatch, match_rule
from estimator.frontends.fortran.syntax.tree import COINDEX, Name, Node, Parsed

_STRING = re.compile(r"'[^']*'|\"[^\"]*\"")
_PREFIX = re.compile(r"\s*(?:(\d+)\s*)?(?:([a-z_][\w$]*)\s*:(?!:))?\s*", re.IGNORECASE)
_NAME = r"[a-z_][\w$]*"
_DESIGNATOR = rf"{_NAME}(\(\)|\[\])*(%{_NAME}(\(\)|\[\])*)*"
_TYPE = (
    r"((integer|real|complex|logical|character|byte|double(precision|complex))(\*\d+|\*?\(\))?"
    r"|(type|class)\(\))"
)
_QUALIFIER = r"(recursive|non_recursive|pure|impure|elemental|module)"
_ENDS = "program|module|submodule|subroutine|function|procedure|blockdata|interface|type|enum"
_ENDS += "|if|do|select|where|forall|associate|block|critical"
_LISTS = "Allocatable Common Data Dimension Entry Equivalence External Implicit Intent Intrinsic"
_LISTS += " Namelist Optional Parameter Save Target Use Value Call Allocate Deallocate Nullify Read"
_LISTS += (
    " Write Print Open Close Inquire Rewind Backspace Endfile Flush Wait Return Stop Submodule"
)

# The first pattern that matches the whole outline names the rule, or the statement's own kind.
_OUTLINES = [
    (rf"{_DESIGNATOR}=>[^,]*", "Pointer_Assignment_Stmt"),
    (rf"{_DESIGNATOR}=[^,]*", "Assignment_Stmt"),
    (rf"end(({_ENDS}).*)?", "End"),
    (r"if\(\)then", "If_Then_Stmt"),
    (r"if\(\)\d+,\d+,\d+", "Arithmetic_If_Stmt"),
    (r"(if|where|forall)\(\).+", "Guarded"),
    (r"elseif\(\)then.*", "Else_If_Stmt"),
    (r"elsewhere\(\).*", "Masked_Elsewhere_Stmt"),
    (r"else[\w$]*", "Else"),
    (r"do,?([\w$]+=.*,.*|while\(\)|concurrent\(\).*)?", "Do"),
    (r"continue", "Continue"),
    (r"contains", "Contains"),
    (r"goto\(\).+", "Computed_Goto_Stmt"),
    (r"goto\d+", "Goto"),
    (r"(cycle|exit)[\w$]*", "Leave"),
    (r"errorstop.*", "Error_Stop_Stmt"),
    (r"selectcase\(\)", "Select_Case_Stmt"),
    (r"selecttype\(\)", "Select_Type_Stmt"),
    (r"case(\(\)|default).*", "Case_Stmt"),
    (r"((type|class)is\(\)|classdefault).*", "Type_Guard_Stmt"),
    (r"where\(\)", "Where_Construct_Stmt"),
    (r"forall\(\)", "Forall_Construct_Stmt"),
    (r"associate\(\)", "Associate_Stmt"),
    (r"block|critical", "Block"),
    (r"blockdata.*", "Block_Data"),
    (r"program.*", "Program"),
    (rf"{_QUALIFIER}*subroutine{_NAME}(\(\))?(bind\(\))?", "Subroutine_Stmt"),
    (
        rf"{_QUALIFIER}*{_TYPE}?{_QUALIFIER}*function{_NAME}\(\)((result|bind)\(\))*",
        "Function_Stmt",
    ),
    (r"moduleprocedure.+", "Procedure_Stmt"),
    (rf"module{_NAME}", "Module_Stmt"),
    (rf"{_TYPE}.+", "Type_Declaration_Stmt"),
    (r"type.+", "Derived_Type_Stmt"),
    (r"procedure.+", "Procedure"),
    (r"generic.+", "Generic_Binding"),
    (r"final.+", "Final_Binding"),
    (r"(abstract)?interface.*", "Interface_Stmt"),
    (r"enum,.*", "Enum"),
    (r"enumerator.+", "Enumerator_Def_Stmt"),
    (r"(public|private).*", "Access_Stmt"),
    (r"bind\(\).+", "Bind_Stmt"),
    (r"pointer\(\).*", "Cray_Pointer_Stmt"),
    (r"pointer.+", "Pointer_Stmt"),
    (r"implicitnone.*", "Implicit_None"),
    (r"include''", "Mpif"),
    (r"(import|sequence|volatile|asynchronous|protected|contiguous|codimension).*", "Ignored"),
    (r"(sync(all|images|memory|team)|lock|unlock|event(post|wait)|formteam).*", "Coarray"),
    *((rf"{word.lower()}.*", f"{word}_Stmt") for word in _LISTS.split()),
]
_PATTERNS = [(re.compile(pattern), kind) for pattern, kind in _OUTLINES]
_PLAIN = {"Continue", "Contains", "Else", "Block", "Block_Data", "Enum", "Implicit_None", "Mpif"}
_PLAIN |= {"Ignored", "Coarray"}
# Only blanks tell `module procedures` or `real functions(n)` from what their outlines suggest.
_MODULE = re.compile(rf"module\s+{_NAME}$", re.IGNORECASE), "Module_Stmt"
_ARRAY = re.compile(r"(?!.*function\s).*[\s)]function", re.IGNORECASE), "Type_Declaration_Stmt"
_SPACED = {"Procedure_Stmt": _MODULE, "Subroutine_Stmt": _MODULE, "Function_Stmt": _ARRAY}
_GUARDS = {"i": "If_Then_Stmt", "w": "Where_Construct_Stmt", "f": "Forall_Construct_Stmt"}
_COINDEX = re.compile(r"(?<=[\w)])\s*\[[^\]]*\]")


def parse(text: str) -> Parsed | None:
    """The statement's tree, or None if it is not Fortran."""
    prefix = _PREFIX.match(text)
    assert prefix
    label, name = prefix.groups()
    try:
        node = _statement(text[prefix.end() :].rstrip())
    except (NoMatch, RecursionError):
        return None
    return Parsed(node, label and label.lstrip("0"), name and name.lower())


def _masked(text: str) -> str:
    return _STRING.sub(lambda string: "'" + " " * (len(string[0]) - 2) + "'", text)


def _outer(text: str) -> list[tuple[int, str]]:
    """The characters that no bracket holds, with their positions."""
    kept, depth = [], 0
    for at, character in enumerate(_masked(text)):
        depth -= character in ")]"
        if depth == 0 and not character.isspace():
            kept.append((at, character))
        depth += character in "(["
    return kept


def _split(text: str) -> list[str]:
    commas = [-1, *(at for at, character in _outer(text) if character == ","), len(text)]
    return [text[start + 1 : stop] for start, stop in pairwise(commas)]


def _after_brackets(text: str) -> int:
    for at, character in _outer(text):
        if character == ")":
            return at + 1
    raise NoMatch


def _statement(text: str) -> Node:
    outline = "".join(character for _, character in _outer(text)).lower()
    kind = next((kind for pattern, kind in _PATTERNS if pattern.fullmatch(outline)), None)
    if kind in _SPACED and _SPACED[kind][0].match(text):
        kind = _SPACED[kind][1]
    if kind in _PLAIN:
        return Node(kind)
    match kind:
        case None:
            raise NoMatch
        case "End":
            found = re.match(rf"end({_ENDS})?", outline)
            return Node(kind, (found and found[1],))
        case "Guarded":
            cut = _after_brackets(text)
            head = text[:cut] + " then" * outline.startswith("if")
            guard = _statement(head)
            return Node(kind, (_GUARDS[outline[0]], guard, _statement(text[cut:].strip())))
        case "Do":
            control = text[2:].lstrip(", ")
            return Node(kind, (match_rule("Loop_Control", control) if control else None,))
        case "Program":
            return Node(kind, (Name(outline.removeprefix("program") or "main"),))
        case "Goto":
            return Node(kind, (outline[4:].lstrip("0"),))
        case "Leave":
            word = "exit" if outline.startswith("exit") else "cycle"
            return Node(kind, (word, outline.removeprefix(word) or None))
        case "Procedure":
            return _procedure(text)
        case "Type_Declaration_Stmt":
            return _declaration(text)
        case "Function_Stmt":
            return _first_of(text, kind, "Type_Declaration_Stmt")
    return _first_of(text, kind)


def _first_of(text: str, *rules: str) -> Node:
    for rule in rules:
        try:
            node = match_rule(rule, text)
        except NoMatch:
            continue
        if isinstance(node, Node):
            return node
    if (
        plain := _without_cobounds(text, "" if "Allocate_Stmt" in rules else f"%{COINDEX}")
    ) != text:
        return _first_of(plain, *rules)
    raise NoMatch


def _without_cobounds(text: str, stand_in: str) -> str:
    for found in reversed(list(_COINDEX.finditer(_masked(text)))):
        text = text[: found.start()] + stand_in + text[found.end() :]
    return text


def _procedure(text: str) -> Node:
    """PROCEDURE, whether it declares, binds or lists. Items: interface, attributes, pairs."""
    rest = text[len("procedure") :].strip()
    interface = None
    if rest.startswith("("):
        cut = _after_brackets(rest)
        inner, rest = rest[1 : cut - 1].strip(), rest[cut:]
        if re.fullmatch(_TYPE, "".join(c for _, c in _outer(inner)).lower()):
            interface = match_rule("Declaration_Type_Spec", inner)
        elif inner:
            interface = Name(inner.lower())
    attributes, _, entities = "".join(rest.lower().split()).rpartition("::")
    pairs = tuple(tuple(entity.partition("=>")[::2]) for entity in _split(entities))
    return Node("Procedure", (interface, tuple(filter(None, _split(attributes))), pairs))


def _declaration(text: str) -> Node:
    """A type declaration, less what fparser refuses: cobounds, TYPE(*) and `(..)`."""
    text = re.sub(r"(?i),\s*codimension\s*\[[^\]]*\]", "", text)
    text = re.sub(r"(?i)^type\s*\(\s*\*\s*\)", "integer", _without_cobounds(text, ""))
    return _first_of(re.sub(r"\(\s*\.\.\s*\)", "(*)", text), "Type_Declaration_Stmt")
