"""A token count that needs no vocabulary, so every replica decides limits alike."""


def estimate_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    marks = len(data) - len(data.translate(None, b'0123456789{}[]":,.-_/\\\n'))
    return round(len(data) * 0.21 + marks * 0.38)
