"""What an error's message says of its cause, and what in it is only this failure's."""

import re

#: APIs that came and went together, and so are one cause.
_FAMILIES = {
    "the experimental descriptor API": (
        r"experimental_\w*descriptor|nv_tma_desc|experimental_\w*tensormap|fill_[12]d_tma_desc"
        r"|nvTmaDesc"
    ),
    "the launch hooks of CompiledKernel": r"CompiledKernel.*launch_(enter|exit)_hook",
    "the hooks of JITFunction": r"JITFunction.*(cache|compiled)_hook",
    "block pointers": (
        r"[Bb]lock pointers have|language(\.core)?\.(advance|make_block_ptr)$"
        r"|\((boundary_check|padding_option)=\)"
    ),
    "the _builder argument of builtins": (
        r"^_(builder|semantic)$|`_(builder|semantic)` argument|argument: '_(builder|semantic)'"
    ),
    "the functions of triton.language.semantic": r"^triton\.language\.semantic\.\w+$",
    "the default cache folders": r"\.default_(cache|dump|override)_dir$",
    "the warp specialisation options": (
        r"(\(|option )(num_consumer_groups|num_buffers_warp_spec|reg_dec_producer|reg_inc_consumer)"
    ),
}
_PLAIN_TYPES = "NoneType|bool|int|float|str|bytes|list|tuple|dict|set|function"
#: Messages in which the name is the point, and how to spell the API from it. Where Python does not
#: name the function, `{}` stands for it.
_API_MESSAGES = {
    r"module '([\w.]+)' has no attribute '(\w+)'": r"\1.\2",
    r"type object '(\w+)' has no attribute '(\w+)'": r"\1.\2",
    rf"'(?!(?:{_PLAIN_TYPES})')([\w.]+)' object has no attribute '(\w+)'": r"\1.\2",
    r"<(?:module|class) '([\w.]+)'.* (?:has no|does not have the) attribute '(\w+)'": r"\1.\2",
    r"cannot import name '(\w+)' from '([\w.]+)'": r"\2.\1",
    r"No module named '([\w.]+)'": r"\1",
    r"(?:unexpected keyword argument|required [\w-]+ argument:) '(_semantic|_builder)'": r"\1",
    r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'": r"\1(\2=)",
    r"([\w.]+)\(\) (?:missing \d+ required|takes (?:from )?\d+ |got multiple values)": r"\1()",
    r"(\w+)\(\): incompatible function arguments": r"\1()",
    r"got an unexpected keyword argument '(\w+)'": r"{}(\1=)",
    r"missing a required .*argument|too many positional arguments|multiple values for": "{}()",
    r"Keyword argument (\w+) was specified but unrecognised": r"the launch option \1",
    r"unsupported AST node type: (\w+)": r"the syntax \1",
}
#: Python's own complaints, and others that say nothing of the cause. Where they were raised must.
_ACCIDENT = re.compile(
    r"^\w+$|^AssertionError: assert |^(Key|Index|ZeroDivision|Recursion|UnboundLocal|Overflow)Error"
    r"|'NoneType'|not supported between|unsupported operand type|bad operand type|has no attribute"
    r"|object (is not|cannot be|does not support|of type)|values to unpack|cannot unpack"
    r"|is not in list|indices must be|is not iterable|argument must be a|invalid literal"
    r"|PassManager::run failed|non-zero exit status|(CUDA|HIP) error|Triton Error|bad_cast"
)
_TYPES = r"\b(?:triton\.language\.)?(?:u?int|b?float|fp|bf)\d\w*"
#: Where the front end's messages put a name of the user's without quotes.
_USERS_NAME = (
    r"(?<=variable )\w+|(?<=[Kk]ernel )\w+|(?<=[Ff]unction )\w+|(?<=type for )\w+"
    r"|(?<=value for )\w+|\w+(?= is (?:not|already) defined)|(?<=referenced: ).*"
)


def removed_name(message: str, function: str = "") -> str:
    """The API that a message misses or cannot call, or "". `function` is what was being called."""
    found = (m.expand(how) for p, how in _API_MESSAGES.items() if (m := re.search(p, message)))
    name = next(found, "")
    if name.startswith("{}"):
        return name.format(function) if function else ""
    # Python gives a function's bare name, which may be a class's or a module's too.
    if function.startswith("tl.") and name.startswith(function.rpartition(".")[2] + "("):
        return function + name[name.index("(") :]
    return name


def family_of(name: str, message: str) -> str:
    found = (family for family, p in _FAMILIES.items() if re.search(p, name or message))
    return next(found, name)


def is_accident(message: str) -> bool:
    return bool(_ACCIDENT.search(message))


def named_apis(message: str) -> list[str]:
    """Triton's functions, Python's protocols, attributes, ops and PTX modifiers."""
    names = r"\b(?:tl|triton(?:\.language)?)\.(?!language|u?int\d|b?float\d)[\w.]*\w"
    names += r"|\b__\w+__|(?<=no attribute ')\w+"
    return re.findall(rf"{names}|'[a-z_]+\.[\w.]+' op|'\.[\w:]+'", re.sub(r"<\w+ .*>", "", message))


def without_particulars(message: str) -> str:
    """Drops the user's names, and types, shapes, paths and addresses."""
    apis = named_apis(message)
    for pattern in (
        r"""(?<!\w)('[^']*'|"[^"]*"|`[^`']*[`'])""",
        r"(?<!\S)[^\s/]*/\S+",
        r"<(?![= ])(?:[^<>]|<[^<>]*>)*>|constexpr\[[^]]*\]",
        _USERS_NAME,
        rf"{_TYPES}|\b(?:constexpr|pointer|True|False|None)\b",
        r"\b(?=\w*[\d_])\w+",
        r"[\[(][-+_,.x\s\[\]()]*[\])]",
        r"[-+]?_([-+_,.x\s]*_)?",
    ):
        message = re.sub(pattern, "_", message)
    return " ".join([*apis, message])


def without_words(message: str, source: str) -> str:
    """Drops each word that is a name in `source`."""
    names = set(re.findall(r"\w+", re.sub(r"#.*|\.\w+", "", source)))
    return without_particulars(re.sub(r"\w+", lambda x: "_" if x[0] in names else x[0], message))
