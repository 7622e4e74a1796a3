import re


def slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", title.lower())
