"""Which of a study's columns, or arrays, are images for an encoder."""

from collections.abc import Collection, Sequence

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.kinds import is_id_name
from shiftgauge.data.read.formats import image_cells
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Table


def first_with_images(
    first: Table, others: Sequence[Table], apart: Collection[str | None], reading: ReadOptions, has_encoder: bool
) -> Table:
    """The first table with its images read.

    Pixel arrays are images if an encoder was named or another domain has images. Paths are if the user says so, or
    if the table has no other feature: beside measurements, a file's name may only say where they came from,
    so then the user must say.
    """
    are_wanted = has_encoder or any(map(image_cells.object_columns, others))
    if image_cells.is_pixel_array(first):
        return image_cells.array_as_images(first) if are_wanted else first
    typed = {first.find(name): kind for name, kind in (reading.get("types") or {}).items()}
    names = [*image_cells.object_columns(first), *(name for name, kind in typed.items() if name and kind == "image")]
    paths = [name for name in image_cells.path_columns(first) if name not in apart and name not in typed]
    rest = [name for name in first.columns if name not in (*apart, *paths) and not is_id_name(name)]
    if len(paths) == 1 and not rest:
        names += paths
    elif unread := [name for name in paths if image_cells.has_files(first, name)]:
        raise InputError(
            f"The column {unread[0]!r} names image files, and there are other columns too: {listed(rest or paths, 3)}. "
            f"To learn from the images, pass --type {unread[0] + '=image'!r}, and --drop for any column that is no "
            f"feature. To leave them out, pass --drop {unread[0]!r}."
        )
    return image_cells.with_images(first, names)


def like_first(table: Table, first: Table) -> Table:
    """Another table, with its images read wherever the first has them."""
    names = image_cells.object_columns(first)
    if len(names) == 1:
        return image_cells.with_image_column(table, names[0])
    return image_cells.with_images(table, [found for name in names if (found := table.find(name, position=False))])
