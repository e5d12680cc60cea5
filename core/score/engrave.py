"""Draw a score, with Verovio."""

from core.music.piece import Piece
from core.score.musicxml import to_musicxml

SCALE = 40
"""Per cent of Verovio's own size."""
PAGE_HEIGHT = 6_000


def engraved(piece: Piece, width: int) -> list[str]:
    """SVG pages of this many pixels across. Each bar is a group of the class "measure"."""
    import verovio

    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions(
        {
            "scale": SCALE,
            "pageWidth": width * 100 // SCALE,
            "pageHeight": PAGE_HEIGHT,
            "adjustPageHeight": True,
            "svgViewBox": True,
            "header": "none",
            "footer": "none",
        }
    )
    toolkit.loadData(to_musicxml(piece, "").decode())
    return [toolkit.renderToSVG(page + 1) for page in range(toolkit.getPageCount())]
