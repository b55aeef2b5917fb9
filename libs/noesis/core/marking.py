import html


def as_data(label: str, text: str) -> str:
    """With no `<` left in it, the text can neither close its marker nor open a tag."""
    return f'<data label="{html.escape(label)}">\n{text.replace("<", "&lt;")}\n</data>'
