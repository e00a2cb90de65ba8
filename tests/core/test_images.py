import base64
import io
import random
import struct

import PIL.Image
import pytest
from mcp import types

from hookline.core.errors import ToolError
from hookline.core.images import MAX_IMAGE_BYTES, dimensions, image_of
from hookline.tools.mcp.results import output_of
from tests.support.script import call

BOMB = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 50_000, 50_000)
KINDS = [
    *(("PNG", mode, {}) for mode in ("RGB", "RGBA", "P", "1", "LA", "I;16")),
    ("JPEG", "CMYK", {}),
    ("JPEG", "RGB", {"progressive": True}),
    ("GIF", "P", {}),
    ("WEBP", "RGB", {}),
    ("WEBP", "RGB", {"lossless": True}),
    ("WEBP", "RGBA", {}),
]


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def size_of(image):
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(image.base64)))
    assert picture.get_format_mimetype() == image.media_type
    return picture.size


@pytest.mark.parametrize(("kind", "mode", "options"), KINDS)
def test_only_a_large_image_is_scaled(kind, mode, options):
    small, wide = (saved(PIL.Image.new(mode, (w, 40)), kind, **options) for w in (2000, 4000))
    assert dimensions(small) == (2000, 40)
    assert base64.b64decode(image_of(small).base64) == small
    assert size_of(image_of(wide)) == (2000, 20)


def test_an_image_of_many_bytes_is_compressed():
    noise = PIL.Image.frombytes("RGBA", (1100, 1100), random.Random(0).randbytes(4 * 1100**2))
    image = image_of(saved(noise))
    assert size_of(image) == (1100, 1100)
    assert len(base64.b64decode(image.base64)) <= MAX_IMAGE_BYTES


def test_a_photograph_stays_upright():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    assert size_of(image_of(saved(PIL.Image.new("RGB", (4000, 40)), "JPEG", exif=exif))) == (
        20,
        2000,
    )


def test_a_bomb_is_refused_by_its_header():
    with pytest.raises(ToolError, match="pixels"):
        image_of(BOMB)


def test_reads_and_mentions_are_scaled(project, model):
    project.write("a.png", saved(PIL.Image.new("RGB", (9000, 90))))
    (result,) = project.results_of(call("read_file", path="a.png"))
    assert size_of(result.images[0]) == (2000, 20)
    assert result.images[0].base64 in project.first_request("see @a.png").text


def test_an_mcp_result_is_scaled_or_says_why_not():
    content = [
        types.ImageContent(
            type="image", mime_type="image/png", data=base64.b64encode(data).decode()
        )
        for data in (saved(PIL.Image.new("RGB", (9000, 90))), BOMB)
    ]
    output = output_of(types.CallToolResult(content=content))
    assert list(map(size_of, output.images)) == [(2000, 20)]
    assert "An image was left out" in output.text
