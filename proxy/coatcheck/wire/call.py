"""A tool call, in no API's terms."""

import msgspec


class Call(msgspec.Struct, frozen=True, gc=False):
    id: str
    name: str
    arguments: str
    free_text: bool = False  # the input of a custom tool, where other calls hold JSON
    structured: bool = False  # not a call on the wire: a reply bound to the client's JSON schema
    programmatic: bool = False  # made by code that the provider runs, which also reads the result
    form: str = ""  # the adapter's own name for its type, where results must match it
