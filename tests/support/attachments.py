"""Small images and PDFs, made on the spot."""

import struct
import zlib
from base64 import b64encode
from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def png(side=48, colour=(43, 89, 230)):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + bytes(colour) * side) * side))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def pdf(pages=1, text="Hello", password=None):
    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, file = PdfWriter(), BytesIO()
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for _ in range(pages):
        page, contents = writer.add_blank_page(200, 200), DecodedStreamObject()
        contents.set_data(f"BT /F 1 Tf ({text}) Tj ET".encode())
        page.update(entries(Resources=entries(Font=entries(F=font))))
        page.replace_contents(contents.flate_encode())
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


def data_url(data, media_type="application/octet-stream"):
    return f"data:{media_type};base64,{b64encode(data).decode()}"
