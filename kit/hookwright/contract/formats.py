"""The string formats that are checked, as regular expressions that mean the same in Python and in JavaScript.

Each must match the whole string. They use ASCII classes only, no flags and no look-behind, and compile under
JavaScript's `u` flag. A format that is not listed is not checked.
"""

_HEX = "[0-9A-Fa-f]"
_YEAR = "[0-9]{4}"
_LEAP_YEAR = "(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = f"(?:{_YEAR}-{_DAY}|{_LEAP_YEAR}-02-29)"
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_FRACTION = r"(?:\.[0-9]+)?"
# A leap second is accepted as UTC writes it.
_TIME = rf"(?:{_CLOCK}:[0-5][0-9]{_FRACTION}(?:[Zz]|[+-]{_CLOCK})|23:59:60{_FRACTION}(?:[Zz]|[+-]00:00))"
_DURATION_TIME = "T(?:[0-9]+H(?:[0-9]+M(?:[0-9]+S)?)?|[0-9]+M(?:[0-9]+S)?|[0-9]+S)"
_DURATION_DATE = "(?:[0-9]+Y(?:[0-9]+M(?:[0-9]+D)?)?|[0-9]+M(?:[0-9]+D)?|[0-9]+D)"

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = _HEX + "{1,4}"
_LAST_32 = f"(?:{_GROUP}:{_GROUP}|{_IPV4})"
_AFTER_GAP = [*(f"(?:{_GROUP}:){{{count}}}{_LAST_32}" for count in (4, 3, 2, 1, 0)), _GROUP, ""]
_IPV6 = "(?:{})".format(
    "|".join(
        [f"(?:{_GROUP}:){{6}}{_LAST_32}", f"::(?:{_GROUP}:){{5}}{_LAST_32}"]
        + [f"(?:(?:{_GROUP}:){{0,{before}}}{_GROUP})?::{after}" for before, after in enumerate(_AFTER_GAP)]
    )
)

_WIDE = r"[^\x00-\x9f]"
_ESCAPE = f"%{_HEX}{_HEX}"


def _hostname(more: str = "") -> str:
    edge, inner = (f"(?:{ascii_only}{more})" for ascii_only in ("[A-Za-z0-9]", "[A-Za-z0-9-]"))
    label = f"{edge}(?:{inner}{{0,61}}{edge})?"
    return rf"{label}(?:\.{label})*"


def _email(more: str = "") -> str:
    atom = f"(?:[A-Za-z0-9!#$%&'*+/=?^_`{{|}}~-]{more})+"
    quoted = rf'"(?:[ !\x23-\x5b\x5d-~]|\\[ -~]{more})*"'
    return rf"(?:{atom}(?:\.{atom})*|{quoted})@(?:{_hostname(more)}|\[(?:{_IPV4}|IPv6:{_IPV6})\])"


def _uri(more: str = "", *, relative: bool = False) -> str:
    def run(extra: str) -> str:
        """Any number of plain characters, `extra` ones and escapes, written so that it cannot backtrack far."""
        plain = f"[A-Za-z0-9._~!$&'()*+,;={extra}-]*"
        return f"{plain}(?:(?:{_ESCAPE}{more}){plain})*"

    host = rf"(?:\[(?:{_IPV6}|[Vv]{_HEX}+\.[A-Za-z0-9._~!$&'()*+,;=:-]+)\]|{run('')})"
    rest = f"(?://(?:{run(':')}@)?{host}(?::[0-9]*)?(?:/{run(':@/')})?|(?!//){run(':@/')})"
    scheme = "[A-Za-z][A-Za-z0-9+.-]*:"
    start = f"(?:{scheme}|(?![^/?#]*:))" if relative else scheme
    return rf"{start}{rest}(?:\?{run(':@/?')})?(?:#{run(':@/?')})?"


_POINTER = "(?:/(?:[^~/]|~[01])*)*"
_VARIABLE = rf"(?:[A-Za-z0-9_]|{_ESCAPE})(?:\.?(?:[A-Za-z0-9_]|{_ESCAPE}))*(?::[1-9][0-9]{{0,3}}|\*)?"
_LITERAL = r'[^\x00-\x20\x7f"%<>\\^`{|}]'
_SHORT = r"(?![\s\S]{254})"

# Format → the expression, without anchors
FORMATS = {
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "date": _DATE,
    "time": _TIME,
    "duration": f"P(?:{_DURATION_DATE}(?:{_DURATION_TIME})?|{_DURATION_TIME}|[0-9]+W)",
    "email": _email(),
    "idn-email": _email("|" + _WIDE),
    "hostname": _SHORT + _hostname(),
    "idn-hostname": _SHORT + _hostname("|" + _WIDE),
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "uri": _uri(),
    "uri-reference": _uri(relative=True),
    "iri": _uri("|" + _WIDE),
    "iri-reference": _uri("|" + _WIDE, relative=True),
    "uri-template": rf"""(?:{_LITERAL}|{_ESCAPE}|\{{[+#./;?&=,!@|]?{_VARIABLE}(?:,{_VARIABLE})*\}})*""",
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "json-pointer": _POINTER,
    "relative-json-pointer": f"(?:0|[1-9][0-9]*)(?:#|{_POINTER})",
}

EXAMPLES = {
    "date-time": "2026-01-31T09:30:00Z",
    "date": "2026-01-31",
    "time": "09:30:00Z",
    "duration": "PT1H30M",
    "email": "name@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/path",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}
