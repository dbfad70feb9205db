"""The comparison with the peers as an SVG bar chart."""

from html import escape

WIDTH, LEFT, RIGHT, ROW = 720, 130, 70, 22


def _text(x, y, text, more=""):
    return f'<text x="{x:.0f}" y="{y}" {more}>{escape(text)}</text>'


def svg(formats):
    """One group of bars for each format: the median, with a line from the least run to the greatest."""
    speeds = {
        name: {contender: figures["events_per_cpu_second"] for contender, figures in entry["contenders"].items()}
        for name, entry in formats.items()
    }
    scale = (WIDTH - LEFT - RIGHT) / max(speed["max"] for group in speeds.values() for speed in group.values())
    title = "Thousand events per CPU-second: median and range; longer is faster"
    parts, y = [_text(12, 24, title, 'font-size="15" font-weight="bold"')], 30
    for name, group in speeds.items():
        y += ROW + 8
        parts.append(_text(12, y, f"{name}, {formats[name]['value_bytes']:,} bytes", 'font-weight="bold"'))
        for contender, speed in group.items():
            y += ROW
            low, high = (LEFT + speed[end] * scale for end in ("min", "max"))
            colour = "#1f6feb" if contender == "rowsieve" else "#afb8c1"
            parts += [
                _text(LEFT - 8, y, contender, 'text-anchor="end"'),
                f'<rect x="{LEFT}" y="{y - 13}" width="{speed["median"] * scale:.1f}" height="17" fill="{colour}"/>',
                f'<path d="M{low:.1f} {y - 4.5}H{high:.1f}" stroke="#1f2328" stroke-width="1.5"/>',
                _text(high + 6, y, f"{speed['median'] / 1000:,.1f}"),
            ]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 16}" viewBox="0 0 {WIDTH} {y + 16}" '
        f'role="img" font-family="sans-serif" font-size="13" fill="#1f2328">'
    )
    background = '<rect width="100%" height="100%" fill="#ffffff"/>'
    return "\n".join([head, f"<title>{title}</title>", background, *parts, "</svg>\n"])
