"""Recognises images, and scales those that a provider would refuse as too large."""

import base64
import io
import re
import struct
from collections.abc import Sequence
from contextlib import suppress

from hookline.core.errors import HooklineError, ToolError
from hookline.core.messages import Image, Text

MAX_IMAGE_BYTES = 3_750_000  # 5 MB in base64, the smallest limit among the providers.
LONGEST_SIDE = 2000  # Anthropic refuses more in a request that has over 20 images.
MAX_SOURCE_BYTES = 64 * 2**20
_MAX_SOURCE_PIXELS = 89_000_000  # Beyond about this, Pillow suspects a decompression bomb.
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)",
    re.DOTALL,
)
_JPEG_SEGMENT = re.compile(rb"\xff+(.)(..)", re.DOTALL)
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_JPEG_SEGMENTS = 10_000


def image_format(start: bytes) -> str | None:
    """Return the format that a file's first 12 bytes show, if every provider accepts it."""
    signature = _SIGNATURE.match(start)
    return signature.lastgroup if signature else None


def image_of(data: bytes) -> Image:
    """Return an image file's content, scaled if it is too large. Raises `ToolError`."""
    if len(data) > MAX_SOURCE_BYTES:
        raise ToolError(f"The image is over {MAX_SOURCE_BYTES // 2**20} MiB. Scale it down first.")
    if _is_too_large(data):
        data = _scaled(data)
    return Image(f"image/{image_format(data)}", base64.b64encode(data).decode())


def fitted(image: Image) -> Image:
    """Return `image` itself, or a scaled copy if it is too large. Raises `ToolError`."""
    try:
        data = base64.b64decode(image.base64)
    except ValueError:
        raise ToolError("The image is not valid base64.") from None
    return image_of(data) if _is_too_large(data) else image


def fitted_attachments(parts: Sequence[Text | Image]) -> list[Text | Image]:
    """Scale the images that a user has attached. Raises `HooklineError`."""
    try:
        return [fitted(part) if isinstance(part, Image) else part for part in parts]
    except ToolError as error:
        raise HooklineError(str(error)) from None


def dimensions(data: bytes) -> tuple[int, int]:
    """Return the width and height in an image's header, or zeros if it does not have them.

    Pillow could tell, but most images need no scaling, and it is slow to import.
    """
    width = height = 0
    with suppress(struct.error):
        match image_format(data), data[12:16]:
            case "png", b"IHDR":
                width, height = struct.unpack_from(">II", data, 16)
            case "gif", _:
                width, height = struct.unpack_from("<HH", data, 6)
            case "jpeg", _:
                height, width = struct.unpack_from(">HH", data, _jpeg_frame(data) + 1)
            case "webp", b"VP8 ":
                width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
            case "webp", b"VP8L":
                [bits] = struct.unpack_from("<I", data, 21)
                width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
            case "webp", b"VP8X":
                width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
    return width, height


def _jpeg_frame(data: bytes) -> int:
    """Return where the content of the frame header starts, or the end if there is none."""
    at = 2
    for _ in range(_MOST_JPEG_SEGMENTS):
        if not (segment := _JPEG_SEGMENT.match(data, at)):
            break
        if ord(segment[1]) in _JPEG_FRAMES:
            return segment.end()
        at = segment.start(2) + int.from_bytes(segment[2])
    return len(data)


def _is_too_large(data: bytes) -> bool:
    return len(data) > MAX_IMAGE_BYTES or max(dimensions(data)) > LONGEST_SIDE


def _scaled(data: bytes) -> bytes:
    """Return a PNG, which keeps text sharp, or a JPEG for a photograph or if a PNG is too large."""
    width, height = dimensions(data)
    if width * height > _MAX_SOURCE_PIXELS:
        raise ToolError(f"The image has over {_MAX_SOURCE_PIXELS:,} pixels. Scale it down first.")

    import PIL.Image
    import PIL.ImageOps

    try:
        picture: PIL.Image.Image = PIL.Image.open(
            io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")
        )
        if picture.mode == "I;16":
            picture = picture.point(lambda value: value / 256).convert("L")
        elif picture.mode not in ("L", "RGB", "RGBA"):
            plain = "L" if picture.mode == "1" else "RGB"
            picture = picture.convert("RGBA" if picture.has_transparency_data else plain)
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        picture = PIL.ImageOps.exif_transpose(picture)
    except (OSError, ValueError, SyntaxError, struct.error, PIL.Image.DecompressionBombError):
        raise ToolError(
            "The image is too large, and it is damaged, so it cannot be scaled."
        ) from None

    if image_format(data) != "jpeg":
        picture.save(png := io.BytesIO(), "PNG", compress_level=3, icc_profile=None)
        if png.tell() <= MAX_IMAGE_BYTES:
            return png.getvalue()
    opaque = PIL.Image.new("RGB", picture.size, "white")
    opaque.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    for quality in (85, 60, 30):
        opaque.save(jpeg := io.BytesIO(), "JPEG", quality=quality)
        if jpeg.tell() <= MAX_IMAGE_BYTES:
            break
    return jpeg.getvalue()
